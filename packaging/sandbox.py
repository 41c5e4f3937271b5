"""Gets the bubblewrap that commands are rehearsed in, where the system's lacks overlays.

Run by the environment's own Python, on Linux. It needs no root.
"""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

PREFIX = Path(sys.prefix, "bubblewrap")


def has_overlays(program: str | None) -> bool:
    if program is None or not Path(program).exists():
        return False
    return b"--overlay" in subprocess.run([program, "--help"], capture_output=True).stdout


async def install() -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["bubblewrap >=0.11"], virtual_packages=machine)
    await rattler.install(records, PREFIX, show_progress=False)


if not any(map(has_overlays, (shutil.which("bwrap"), str(PREFIX / "bin" / "bwrap")))):
    print("Installing bubblewrap from conda-forge, to rehearse commands in.", file=sys.stderr)
    try:
        asyncio.run(asyncio.wait_for(install(), 300))
    except Exception as error:
        sys.exit(f"That failed ({error}). Until bubblewrap 0.11 is installed, every command asks first.")
