"""Which files a source has now. Everything here blocks."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sayso.errors import SaysoError
from sayso.tools.changes.disk import kind_of
from sayso.tools.changes.names import stored
from sayso.tools.files.formats import binary_format
from sayso.tools.formats import is_supported

MOST_FILES = 500_000

_DEPENDENCIES = frozenset({"node_modules", "bower_components", "venv", "site-packages", "__pycache__"})
# They are tried even where no reader knows them, so that the user learns why they are not found.
_EXPECTED = ("a document", "a spreadsheet", "a presentation")


@dataclass(frozen=True, slots=True)
class Item:
    """A file or a row."""

    name: str
    stamp: str
    text: str | None = None  # of a row
    problem: str = ""  # known without reading it


def stamp_of(info: os.stat_result) -> str:
    # Programs that copy or unpack can set the time of modification back, but not that of change.
    return f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"


def stamp_now(path: str) -> str:
    """Empty if it is gone, or if a link now stands anywhere on the way to it."""
    try:
        return stamp_of(os.lstat(path)) if os.path.realpath(path) == path else ""
    except OSError:
        return ""


def files_of(root: str, refusal: Callable[[str], str], check: Callable[[], None]) -> list[Item]:
    """Raises SaysoError when nothing can be said of them, as with a drive that is not plugged in."""
    if reason := refusal(root):
        return [Item(stored(root), "refused", problem=f"left out: {reason}")]
    if (real := os.path.realpath(root)) != root:
        raise SaysoError(f"A link leads from here to {real}. Add that instead.")
    try:
        info = os.lstat(root)
    except OSError as error:
        raise SaysoError(f"It cannot be opened: {error.strerror}.") from None
    if kind_of(info) != "folder":
        return [Item(stored(root), stamp_of(info))]
    found: list[Item] = []
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        try:
            found += _files_in(folder, waiting, refusal, check)
        except OSError as error:
            found.append(Item(stored(folder), "closed", problem=f"closed: {error.strerror}."))
        if len(found) > MOST_FILES:
            raise SaysoError(f"It has over {MOST_FILES:,} documents. Add some of its folders instead.")
    return found


def _files_in(
    folder: str, waiting: list[str], refusal: Callable[[str], str], check: Callable[[], None]
) -> Iterator[Item]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        check()
        name, path = entry.name, entry.path
        if name.startswith((".", "~$")) or name in _DEPENDENCIES:
            continue
        if not (
            entry.is_dir(follow_symlinks=False)
            or is_supported(Path(name))
            or binary_format(name) in _EXPECTED
        ):
            continue
        try:
            info = os.lstat(path)
        except FileNotFoundError:
            continue
        kind, reason = kind_of(info), refusal(path)
        if kind == "folder" and not reason:
            waiting.append(path)
        elif kind == "file" and reason:
            yield Item(stored(path), "refused", problem=f"left out: {reason}")
        elif kind == "file":
            yield Item(stored(path), stamp_of(info))
