"""What is at a path, as a `FileState`, and whether it still is.

A file's `content` is its digest, or a stamp of its size and time when no copy of it is to be kept.
A folder's is empty, a digest of everything inside (for a move), or marks it as `PARENT_FOLDER`.
"""

import hashlib
import os
from contextlib import suppress

from sayso.journal.values import FileState
from sayso.tools.changes.disk import (
    FolderGone,
    Place,
    entries_under,
    kind_of,
    mode_of,
    open_regular,
    place_of,
)
from sayso.tools.changes.names import spelled, stored
from sayso.tools.contract import Stale, ToolError

# Made only to hold something else: it may be there already, and it stays while anything is in it.
PARENT_FOLDER = FileState("folder", "parent")

_STAMP = "stamp:"
_TREE_READ_LIMIT = 64_000_000  # a larger folder is told by its names and sizes alone


def state_of(path: str, info: os.stat_result, *, stamped: bool = False) -> FileState:
    match kind_of(info):
        case "file":
            return FileState("file", _stamp(info) if stamped else _digest(path), mode_of(info))
        case "folder":
            return FileState("folder", "", mode_of(info))
        case "link":
            return FileState("link", stored(os.readlink(path)))
    raise ToolError(f"{spelled(path)} is a pipe, socket or device, which Sayso leaves alone.")


def is_stamp(state: FileState) -> bool:
    return state.content.startswith(_STAMP)


def tree_digest(folder: str) -> str:
    entries = list(entries_under(folder))
    small = sum(info.st_size for _, info in entries if kind_of(info) == "file") <= _TREE_READ_LIMIT
    hasher = hashlib.sha256()
    for path, info in entries:
        kind = kind_of(info)
        content = os.readlink(path) if kind == "link" else ""
        if kind == "file":
            content = str(info.st_size)
            if small:
                with suppress(PermissionError):
                    content = _digest(path)
        hasher.update(os.fsencode(f"{path[len(folder) :]}\0{kind}\0{content}\0"))
    return hasher.hexdigest()


def is_in(path: str, state: FileState | None, *, any_mode: bool = False) -> bool:
    try:
        with place_of(path) as place:
            return matches(place, place.info(), state, any_mode=any_mode)
    except FolderGone:
        return state is None


def matches(
    place: Place, info: os.stat_result | None, state: FileState | None, *, any_mode: bool = False
) -> bool:
    if info is None or state is None:
        return info is None and state is None
    if kind_of(info) != state.kind:
        return False
    if state.kind == "link":
        return stored(os.readlink(place.name, dir_fd=place.folder)) == state.content
    if state == PARENT_FOLDER:
        return True
    if not any_mode and mode_of(info) != state.mode:
        return False
    if state.kind == "folder":
        return not state.content or tree_digest(place.path) == state.content
    return state.content == (_stamp(info) if is_stamp(state) else _digest(place.name, place.folder))


def conflict(path: str, expected: FileState | None) -> Stale:
    if expected is None:
        return Stale(f"{spelled(path)} exists now, and would be overwritten.")
    return Stale(f"{spelled(path)} has {'changed' if os.path.lexists(path) else 'gone'} since.")


def _stamp(info: os.stat_result) -> str:
    return f"{_STAMP}{info.st_size}:{info.st_mtime_ns}"


def _digest(name: str, folder: int | None = None) -> str:
    hasher = hashlib.sha256()
    with open_regular(name, folder) as file:
        while chunk := file.read(1 << 18):
            hasher.update(chunk)
    return hasher.hexdigest()
