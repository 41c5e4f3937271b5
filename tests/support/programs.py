"""Programs from conda-forge for tests, installed without root into .tools/ in the checkout.

    node = shutil.which("node", path=conda_programs("nodejs 26.*"))

The first call downloads, so give such a test a long `pytest.mark.timeout`.
"""

import asyncio
import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from sayso import conda

CACHE = Path(__file__).resolve().parents[2] / ".tools" / "conda"


def conda_programs(*specs: str) -> Path:
    """The folder that holds the programs of these conda specs. Each set of specs is installed once."""
    # The cache's path is in the name because installed programs hold their prefix, and cannot move.
    name = hashlib.sha256(ascii([str(CACHE), sorted(specs)]).encode()).hexdigest()[:12]
    prefix = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if conda.programs_in(prefix) is None:
            with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running an event loop
                thread.submit(asyncio.run, _install(specs, prefix)).result()
    return conda.programs_in(prefix)


async def _install(specs, prefix):
    await conda.install(await conda.packages_for(specs), prefix)
