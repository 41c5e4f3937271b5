"""Gets the bubblewrap that commands are rehearsed in, where the system's lacks overlays.

Run by the environment's own Python, on Linux. It needs no root. With --always it ignores the
system's, for a build that other machines will run.
"""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

from sayso import conda

PREFIX = Path(sys.prefix, "bubblewrap")


def has_overlays(program: str | None) -> bool:
    if program is None or not Path(program).exists():
        return False
    return b"--overlay" in subprocess.run([program, "--help"], capture_output=True).stdout


async def install() -> None:
    await conda.install(await conda.packages_for(["bubblewrap >=0.11"]), PREFIX)


system = None if "--always" in sys.argv else shutil.which("bwrap")
if not any(map(has_overlays, (system, str(PREFIX / "bin" / "bwrap")))):
    print("Installing bubblewrap from conda-forge, to rehearse commands in.", file=sys.stderr)
    try:
        asyncio.run(asyncio.wait_for(install(), 300))
    except Exception as error:
        sys.exit(f"That failed ({error}). Until bubblewrap 0.11 is installed, every command asks first.")
