"""A file, link or whole folder getting another path."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from sayso.journal.blobs import Blobs, sync_folder
from sayso.journal.values import Change, FileMove
from sayso.tools.changes.disk import (
    Place,
    differ_only_in_case,
    entries_under,
    is_spelled_so,
    kind_of,
    open_regular,
    place_of,
)
from sayso.tools.changes.names import from_stored, spelled
from sayso.tools.changes.states import conflict, is_in, matches
from sayso.tools.changes.step import Touched
from sayso.tools.contract import OutcomeUnknown


class FileMoveStep:
    """The mode travels with what is moved, so it is never a conflict."""

    replaces_content = True

    def __init__(self, change: FileMove) -> None:
        self._change = change
        self._source = from_stored(change.source)
        self._destination = from_stored(change.destination)
        self._state = change.state
        self.paths = (self._source, self._destination)
        self.filled = (self._destination,)

    def inverse(self) -> Change:
        return FileMove(self._change.destination, self._change.source, self._state)

    def check(self, earlier: Touched) -> None:
        if not earlier.overlaps(self._source) and not is_in(self._source, self._state, any_mode=True):
            raise conflict(self._source, self._state)
        if earlier.covers(self._destination) or differ_only_in_case(*self.paths):
            return
        if not is_in(self._destination, None):
            raise conflict(self._destination, None)

    def check_copies(self, blobs: Blobs, coming: set[str]) -> None:
        """A move needs no copy."""

    def is_made(self) -> bool:
        left = (
            is_spelled_so(self._destination)
            if differ_only_in_case(*self.paths)
            else is_in(self._source, None)
        )
        return left and is_in(self._destination, self._state, any_mode=True)

    def apply(self, blobs: Blobs, done: list[Change]) -> None:
        with place_of(self._source) as source, place_of(self._destination) as destination:
            self._verify(source)
            try:
                if differ_only_in_case(*self.paths):
                    source.rename_over(destination)
                else:
                    self._move(source, destination)
            except FileExistsError as error:
                raise conflict(self._destination, None) from error
            done.append(self._change)

    def _verify(self, source: Place) -> None:
        if not matches(source, source.info(), self._state, any_mode=True):
            raise conflict(self._source, self._state)

    def _move(self, source: Place, destination: Place) -> None:
        try:
            source.rename_to_new(destination)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            self._move_across_devices(source, destination)

    def _move_across_devices(self, source: Place, destination: Place) -> None:
        with destination.temporary() as copy:
            try:
                _copy_all(source.path, copy.path)
                self._verify(source)
                copy.rename_to_new(destination)
            except BaseException:
                shutil.rmtree(copy.path, ignore_errors=True)
                raise
        _sync(os.path.dirname(destination.path))
        try:
            self._remove(source)
        except OSError as error:
            if not matches(source, source.info(), self._state, any_mode=True):
                raise OutcomeUnknown(
                    f"All of {spelled(source.path)} was copied to {spelled(destination.path)}, "
                    f"but only part of it could be removed: {error.strerror}."
                ) from error
            self._remove(destination)
            raise

    def _remove(self, place: Place) -> None:
        if self._state.kind == "folder":
            shutil.rmtree(place.name, dir_fd=place.folder)
        else:
            place.unlink()


def _copy_all(source: str, destination: str) -> None:
    top = os.lstat(source)
    entries = [(source, top), *(entries_under(source) if kind_of(top) == "folder" else ())]
    folders = []
    for path, info in entries:
        copy = destination + path[len(source) :]
        if kind_of(info) == "folder":
            os.mkdir(copy, 0o700)
            folders.append((path, copy))
        elif kind_of(info) == "link":
            os.symlink(os.readlink(path), copy)
        else:
            with open_regular(path) as old, Place(copy, None, copy).create() as new:
                shutil.copyfileobj(old, new)
                new.flush()
                _copy_attributes(path, copy)
                os.fsync(new.fileno())
    for path, copy in reversed(folders):  # last, since a folder may be read-only
        _copy_attributes(path, copy)
        _sync(copy)


def _copy_attributes(source: str, destination: str) -> None:
    """As far as the other file system and this user's rights go."""
    if os.name == "posix":
        with suppress(OSError):
            info = os.lstat(source)
            shutil.chown(destination, info.st_uid, info.st_gid)
    with suppress(OSError):
        shutil.copystat(source, destination)


def _sync(folder: str) -> None:
    with suppress(OSError):
        sync_folder(Path(folder))
