"""Programs from conda-forge for tests, installed without root into .tools/ in the checkout.

    node = shutil.which("node", path=conda_programs("nodejs 22.*"))

The first call downloads, so give such a test a long `pytest.mark.timeout`.
"""

import asyncio
import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

CACHE = Path(__file__).resolve().parents[2] / ".tools" / "conda"


def conda_programs(*specs: str) -> Path:
    """The folder that holds the programs of these conda specs. Each set of specs is installed once."""
    # The cache's path is in the name because installed programs hold their prefix, and cannot move.
    name = hashlib.sha256(ascii([str(CACHE), sorted(specs)]).encode()).hexdigest()[:12]
    prefix = CACHE / name
    finished = prefix / "finished"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not finished.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running an event loop
                thread.submit(asyncio.run, _install(specs, prefix)).result()
            finished.write_text("\n".join(specs))
    if os.name != "nt":
        return prefix / "bin"
    # On Windows, C programs go to Library/bin, and interpreters such as Node to the prefix itself.
    return prefix if any(prefix.glob("*.exe")) else prefix / "Library" / "bin"


async def _install(specs, prefix):
    import rattler

    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
