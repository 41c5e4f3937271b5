"""File system calls that follow no link, overwrite nothing unasked and never block on a pipe."""

import errno
import os
import stat
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import BinaryIO, Literal

from sayso.journal.values import Change, FileChange, FileMove
from sayso.tools.changes.names import from_stored, spelled
from sayso.tools.contract import Stale

Kind = Literal["file", "folder", "link", "special"]

if sys.platform == "win32":
    _READ = os.O_RDONLY | os.O_BINARY
    _CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_BINARY
else:
    _READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    _CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    _ENTER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW

_JUNCTION = 0xA0000003


class FolderGone(Stale):
    def __init__(self, path: str) -> None:
        super().__init__(f"The folder of {spelled(path)} is gone or has been replaced.")


def kind_of(info: os.stat_result) -> Kind:
    if stat.S_ISREG(info.st_mode):
        return "file"
    if stat.S_ISLNK(info.st_mode):
        return "link"
    if stat.S_ISDIR(info.st_mode) and getattr(info, "st_reparse_tag", 0) != _JUNCTION:
        return "folder"
    return "special"


def mode_of(info: os.stat_result) -> int:
    # Windows makes up the execute bits from the name.
    return info.st_mode & (0o666 if sys.platform == "win32" else 0o7777)


def open_regular(name: str, folder: int | None = None) -> BinaryIO:
    descriptor = os.open(name, _READ, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file", name)
    return open(descriptor, "rb")


def entries_under(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """Everything inside, in a fixed order, each folder before its content."""
    waiting = [folder]
    while waiting:
        with os.scandir(waiting.pop()) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            info = entry.stat(follow_symlinks=False)
            yield entry.path, info
            if kind_of(info) == "folder":
                waiting.append(entry.path)


def differ_only_in_case(source: str, destination: str) -> bool:
    """Whether these are two spellings of one entry, on a file system that ignores case."""
    if source == destination or source.casefold() != destination.casefold():
        return False
    folder = os.path.dirname(source)
    return (
        folder == os.path.dirname(destination)
        and os.path.lexists(source)
        and os.path.lexists(destination)
        and not (is_spelled_so(source) and is_spelled_so(destination))
    )


def is_spelled_so(path: str) -> bool:
    folder, name = os.path.split(path)
    return name in os.listdir(folder)


@dataclass(frozen=True, slots=True)
class Place:
    """A name in a folder that is held open, so that no link can be slipped in above it."""

    path: str
    folder: int | None  # None on Windows, where `name` is the whole path
    name: str

    def info(self) -> os.stat_result | None:
        try:
            return os.stat(self.name, dir_fd=self.folder, follow_symlinks=False)
        except FileNotFoundError:
            return None

    def open(self) -> BinaryIO:
        return open_regular(self.name, self.folder)

    def create(self) -> BinaryIO:
        return open(os.open(self.name, _CREATE, 0o600, dir_fd=self.folder), "wb")

    def set_mode(self, mode: int) -> None:
        if sys.platform == "win32":
            os.chmod(self.name, mode)
            return
        try:
            os.chmod(self.name, mode, dir_fd=self.folder, follow_symlinks=False)
        except NotImplementedError, ValueError:  # an older C library, or a link
            descriptor = os.open(self.name, _READ, dir_fd=self.folder)
            try:
                os.fchmod(descriptor, mode)
            finally:
                os.close(descriptor)

    def unlink(self) -> None:
        self._unlock()
        os.unlink(self.name, dir_fd=self.folder)

    def rename_over(self, other: Place) -> None:
        other._unlock()
        os.replace(self.name, other.name, src_dir_fd=self.folder, dst_dir_fd=other.folder)

    def rename_to_new(self, other: Place) -> None:
        """Raises FileExistsError rather than overwrite."""
        if _rename_exclusively(self, other):
            return
        if other.info():
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), other.path)
        os.rename(self.name, other.name, src_dir_fd=self.folder, dst_dir_fd=other.folder)

    @contextmanager
    def temporary(self) -> Iterator[Place]:
        """An unused name beside this one. A file or link still there at the end is removed."""
        name = f"{_temporary_prefix(self.path)}{os.urandom(4).hex()}.tmp"
        path = os.path.join(os.path.dirname(self.path), name)
        beside = Place(path, self.folder, path if self.folder is None else name)
        try:
            yield beside
        finally:
            with suppress(OSError):
                beside.unlink()

    def _unlock(self) -> None:
        # Windows neither replaces nor removes a read-only file.
        if sys.platform == "win32" and (info := self.info()) and kind_of(info) == "file":
            os.chmod(self.name, stat.S_IWRITE)


@contextmanager
def place_of(path: str) -> Iterator[Place]:
    """Raises FolderGone unless every folder above `path` is a real one."""
    parent, name = os.path.split(path)
    if sys.platform == "win32":
        if not os.path.isdir(parent) or PurePath(os.path.realpath(parent)) != PurePath(parent):
            raise FolderGone(path)
        yield Place(path, None, path)
        return
    folder = os.open("/", _ENTER)
    try:
        for part in PurePath(parent).parts[1:]:
            try:
                outer, folder = folder, os.open(part, _ENTER, dir_fd=folder)
            except OSError as error:
                if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                    raise FolderGone(path) from None
                raise
            os.close(outer)
        yield Place(path, folder, name)
    finally:
        os.close(folder)


def _rename_exclusively(source: Place, destination: Place) -> bool:
    """False where the system or the file system has no such call."""
    if source.folder is None:
        return False  # a plain rename on Windows never overwrites
    import ctypes

    function, flag = ("renameatx_np", 4) if sys.platform == "darwin" else ("renameat2", 1)
    rename = getattr(ctypes.CDLL(None, use_errno=True), function, None)
    if rename is None:
        return False
    old, new = os.fsencode(source.name), os.fsencode(destination.name)
    if rename(source.folder, old, destination.folder, new, flag) == 0:
        return True
    code = ctypes.get_errno()
    if code in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        return False
    raise OSError(code, os.strerror(code), destination.path)


def _temporary_prefix(path: str) -> str:
    return f".sayso-{zlib.crc32(os.fsencode(os.path.basename(path))):08x}"


def sweep_temporaries(changes: Sequence[Change]) -> None:
    """Remove the half-written files that a crash left beside the targets of `changes`."""
    prefixes = defaultdict(set)
    for change in changes:
        if isinstance(change, FileChange | FileMove):
            path = from_stored(change.path if isinstance(change, FileChange) else change.destination)
            prefixes[os.path.dirname(path)].add(_temporary_prefix(path))
    for folder, own in prefixes.items():
        with suppress(OSError):
            for name in os.listdir(folder):
                if name.endswith(".tmp") and name[:-12] in own:
                    os.unlink(os.path.join(folder, name))
