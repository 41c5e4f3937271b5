"""Finding what a command may not read in the workspace, and covering it.

The masks are a layer of the overlay, so they hold by name, even if an editor replaces the real file.
"""

import os
import stat
import time
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sayso.tools.contract import ToolError
from sayso.tools.threads import Watch

OPAQUE = "user.overlay.opaque"  # marks a folder that hides the one of the same name below it

_MOST_ENTRIES = 1_000_000
_COARSEST_TIME_NS = 2_000_000_000  # of any file system
_INSTALLED_CODE = ("/site-packages/", "/node_modules/")

# For each folder, a hash of its listing and the guarded names in it.
Verdicts = dict[str, tuple[int, frozenset[str]]]


@dataclass(frozen=True, slots=True)
class Survey:
    """The workspace just before a rehearsal. Paths are absolute."""

    masked: frozenset[str]
    listings: dict[str, list[str]]
    began_ns: int

    def entries(self, folder: str) -> list[str]:
        return self.listings.get(folder, [])


def survey(
    workspace: str,
    may_scan: Callable[[Path], bool],
    known: Verdicts,
    watch: Watch,
    skipping: Container[str] = (),
) -> Survey:
    """`known` spares asking again about folders whose names are the same, and is brought up to date."""
    masked: set[str] = set()
    listings = {}
    waiting, seen, began = [workspace], 0, time.time_ns()
    while waiting:
        watch.raise_if_cancelled()
        folder = waiting.pop()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
        except OSError:
            if folder == workspace:
                raise
            masked.add(folder)
            continue
        if (seen := seen + len(entries)) > _MOST_ENTRIES:
            raise ToolError(
                f"The workspace has over {_MOST_ENTRIES:,} entries, too many to check for secrets."
            )
        listings[folder] = list(entries)
        key = hash(tuple(entries.items()))
        if folder not in known or known[folder][0] != key:
            known[folder] = key, _guarded(folder, entries, may_scan)
        guarded = known[folder][1]
        masked.update(os.path.join(folder, name) for name in guarded)
        inner = (os.path.join(folder, x) for x, is_dir in entries.items() if is_dir and x not in guarded)
        waiting += [path for path in inner if path not in skipping]
    return Survey(frozenset(masked), listings, began)


def newly_guarded(
    before: Survey, may_scan: Callable[[Path], bool], known: Verdicts, watch: Watch
) -> set[str]:
    """What has turned up since, and so had no mask. Only folders that have changed are looked at."""
    found: set[str] = set()
    for folder in before.listings:
        with suppress(OSError):
            if os.lstat(folder).st_ctime_ns > before.began_ns - _COARSEST_TIME_NS:
                found |= survey(folder, may_scan, known, watch, skipping=before.listings).masked
    return found - before.masked


def _guarded(folder: str, entries: dict[str, bool], may_scan: Callable[[Path], bool]) -> frozenset[str]:
    base = Path(folder)
    names = {name for name in entries if not may_scan(base / name)}
    if any(part in f"{folder}/" for part in _INSTALLED_CODE):
        # A library's package named `credentials` is code. Its files are still judged one by one.
        names -= {name for name in names if entries[name] and may_scan(base / name / "code")}
    return frozenset(names)


def lay_masks(masked: frozenset[str], workspace: str, layer: str) -> None:
    """A mask cannot be read, so that no program takes it for the content.

    It has the size and time of the real file, so that git can tell that the file is unchanged.
    """
    folders: set[str] = set()
    for path in masked:
        with suppress(FileNotFoundError):
            info = os.lstat(path)
            name = os.path.relpath(path, workspace)
            mask = os.path.join(layer, name)
            os.makedirs(os.path.dirname(mask), exist_ok=True)
            folders.update(map(str, Path(name).parents))
            if stat.S_ISDIR(info.st_mode):
                os.mkdir(mask)
                os.setxattr(mask, OPAQUE, b"y")
            else:
                with open(mask, "wb") as file:
                    file.truncate(info.st_size)
            os.utime(mask, ns=(info.st_atime_ns, info.st_mtime_ns))
            os.chmod(mask, info.st_mode & stat.S_IXUSR if stat.S_ISREG(info.st_mode) else 0)
    for name in folders:  # the command sees these in place of the real ones
        info = os.lstat(os.path.join(workspace, name))
        os.utime(os.path.join(layer, name), ns=(info.st_atime_ns, info.st_mtime_ns))
        os.chmod(os.path.join(layer, name), stat.S_IMODE(info.st_mode))
