"""Installs conda-forge's Python: interpreter.py VERSION FOLDER. Any Python that has py-rattler can run it."""

import asyncio
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "desktop"))

from sayso import conda


async def install(version: str, folder: str) -> None:
    await conda.install(await conda.packages_for([f"python {version}.*", "python-gil"]), Path(folder))


try:
    asyncio.run(install(*sys.argv[1:]))
except Exception as error:
    sys.exit(str(error))
