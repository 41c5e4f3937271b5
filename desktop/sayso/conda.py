"""Installing a program from conda-forge into a folder, without conda and without root."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rattler import RepoDataRecord


async def packages_for(specs: Sequence[str]) -> "list[RepoDataRecord]":
    import rattler

    return await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())


async def install(packages: "list[RepoDataRecord]", prefix: Path, cache: Path | None = None) -> None:
    import rattler

    shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
    await rattler.install(packages, prefix, cache_dir=cache, show_progress=False)
    (prefix / "finished").touch()


def programs_in(prefix: Path) -> Path | None:
    """The folder with its programs, once an install has finished."""
    if not (prefix / "finished").exists():
        return None
    # On Windows, C programs go to Library/bin, and interpreters such as Node to the prefix itself.
    if any(prefix.glob("*.exe")):
        return prefix
    return prefix / "Library" / "bin" if (prefix / "Library").exists() else prefix / "bin"
