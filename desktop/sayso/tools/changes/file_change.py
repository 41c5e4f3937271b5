"""One path going from one state to another."""

import errno
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from sayso.errors import SaysoError
from sayso.journal.blobs import Blobs, copy_hashing, sync_files
from sayso.journal.values import Change, FileChange, FileState
from sayso.tools.changes.disk import FolderGone, Place, place_of
from sayso.tools.changes.names import from_stored, spelled
from sayso.tools.changes.states import PARENT_FOLDER, conflict, is_in, is_stamp, matches
from sayso.tools.changes.step import Touched
from sayso.tools.contract import Stale, ToolError


class FileChangeStep:
    """A folder is removed only when empty, and gets its mode at once: what is inside has its own changes."""

    def __init__(self, change: FileChange) -> None:
        self._change = change
        self._path = from_stored(change.path)
        self._before = change.before
        self._after = change.after
        self._kinds = tuple(state and state.kind for state in (change.before, change.after))
        self.paths = (self._path,)
        self.filled = self.paths if change.after else ()
        self.replaces_content = self._kinds not in (("folder", "folder"), (None, "folder"))
        self.only_about_files = set(self._kinds) <= {None, "file"}
        self._ready: Place | None = None  # the new file, written beforehand under a temporary name

    @staticmethod
    @contextmanager
    def copied_together(steps: Sequence[FileChangeStep], blobs: Blobs) -> Iterator[None]:
        """Make the copies that these will need, and wait for the disk once. No target is touched yet."""
        with ExitStack() as kept:
            # Whatever goes wrong comes up again, and is reported, when its step is applied.
            with suppress(OSError, SaysoError), ExitStack() as made:
                copying = [step for step in steps if not step._only_mode_differs()]
                blobs.put_streams(file for step in copying for file in step._unsaved_old(blobs))
                ready: dict[FileChangeStep, Place] = {}
                with ExitStack() as closing:
                    files = []
                    for step in copying:
                        if step._after:
                            place = made.enter_context(place_of(step._path))
                            ready[step] = made.enter_context(place.temporary())
                            files.append(closing.enter_context(ready[step].create()))
                            step._fill(files[-1], ready[step], place, step._after, blobs)
                    sync_files(files)
                for step, temporary in ready.items():
                    step._ready = temporary
                kept.enter_context(made.pop_all())
            yield

    def inverse(self) -> Change:
        return FileChange(self._change.path, self._after, self._before)

    def check(self, earlier: Touched) -> None:
        if earlier.covers(self._path) or self._before == PARENT_FOLDER:
            return
        try:
            with place_of(self._path) as place:
                self._verify(place)
        except FolderGone:
            if self._before or not earlier.covers(os.path.dirname(self._path)):
                raise
        if self._kinds[0] == "folder" != self._kinds[1]:
            for name in os.listdir(self._path):
                if not earlier.covers(inside := os.path.join(self._path, name)):
                    raise Stale(f"{spelled(inside)} is new, and would be lost with its folder.")

    def check_copies(self, blobs: Blobs, coming: set[str]) -> None:
        if self._before and self._before.kind == "file" and not is_stamp(self._before):
            coming.add(self._before.content)
        after = self._after
        if after is None or after.kind != "file" or after.content in coming or self._only_mode_differs():
            return
        if is_stamp(after):
            raise ToolError(f"{spelled(self._path)} cannot be brought back: no copy of it was kept.")
        if not blobs.path(after.content).exists():
            raise ToolError(f"The saved copy of {spelled(self._path)} is missing.")

    def is_made(self) -> bool:
        return is_in(self._path, self._after, any_mode=self._before is None)

    def apply(self, blobs: Blobs, done: list[Change]) -> None:
        if self._before and self._after and self._kinds.count("folder") == 1:
            # No rename puts a folder in the place of a file, or the other way round.
            FileChangeStep(FileChange(self._change.path, self._before, None)).apply(blobs, done)
            FileChangeStep(FileChange(self._change.path, None, self._after)).apply(blobs, done)
            return
        if self._before == PARENT_FOLDER:
            with suppress(OSError, FolderGone), place_of(self._path) as place:
                os.rmdir(place.name, dir_fd=place.folder)
                done.append(self._change)
            return
        with place_of(self._path) as place:
            seen = self._verify(place)
            if seen and self._after == PARENT_FOLDER:
                return
            try:
                self._make(place, seen, blobs)
            except OSError as error:
                if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
                    raise conflict(self._path, self._before) from error
                raise
            done.append(self._change)

    def _verify(self, place: Place) -> os.stat_result | None:
        info = place.info()
        # A file that is about to go may have any mode: FAT, for one, never took the mode it was given.
        if matches(place, info, self._before, any_mode=self._after is None):
            return info
        if self._after == PARENT_FOLDER and matches(place, info, PARENT_FOLDER):
            return info
        raise conflict(self._path, self._before)

    def _only_mode_differs(self) -> bool:
        before, after = self._before, self._after
        if before is None or after is None or before.kind == "link":
            return False
        return (before.kind, before.content) == (after.kind, after.content)

    def _make(self, place: Place, seen: os.stat_result | None, blobs: Blobs) -> None:
        after = self._after
        if after and self._only_mode_differs():
            place.set_mode(after.mode)
        elif after and after.kind == "folder":
            _make_folder(place, after)
        elif after:
            self._save_old(place, blobs)
            self._put(place, seen, after, blobs)
        elif self._kinds[0] == "folder":
            os.rmdir(place.name, dir_fd=place.folder)
        elif seen:
            self._save_old(place, blobs)
            self._confirm_untouched(place, seen)
            place.unlink()

    def _needs_saving(self, blobs: Blobs) -> bool:
        old = self._before
        return bool(old and old.kind == "file" and not is_stamp(old) and not blobs.path(old.content).exists())

    def _unsaved_old(self, blobs: Blobs) -> Iterator[BinaryIO]:
        if self._needs_saving(blobs):
            with place_of(self._path) as place, place.open() as file:
                yield file

    def _save_old(self, place: Place, blobs: Blobs) -> None:
        if self._before and self._needs_saving(blobs):
            with place.open() as file:
                if blobs.put_stream(file) != self._before.content:
                    raise conflict(self._path, self._before)

    def _put(self, place: Place, seen: os.stat_result | None, new: FileState, blobs: Blobs) -> None:
        if self._ready:
            self._rename_in(self._ready, place, seen)
            return
        with place.temporary() as temporary:
            if new.kind == "link":
                os.symlink(from_stored(new.content), temporary.name, dir_fd=temporary.folder)
            else:
                with temporary.create() as file:
                    self._fill(file, temporary, place, new, blobs)
                    os.fsync(file.fileno())
            self._rename_in(temporary, place, seen)

    def _fill(self, file: BinaryIO, temporary: Place, place: Place, new: FileState, blobs: Blobs) -> None:
        with blobs.path(new.content).open("rb") as blob:
            if copy_hashing(blob, file) != new.content:
                raise ToolError(f"The saved copy of {spelled(self._path)} is damaged.")
        if self._kinds[0] == "file" and (info := place.info()):
            _inherit(place, info, file)
        _give_mode(temporary, new.mode)

    def _rename_in(self, temporary: Place, place: Place, seen: os.stat_result | None) -> None:
        if seen:
            self._confirm_untouched(place, seen)
            temporary.rename_over(place)
        else:
            temporary.rename_to_new(place)

    def _confirm_untouched(self, place: Place, seen: os.stat_result) -> None:
        """Copying takes time, in which another program may have saved the file."""
        now = place.info()
        if now is None or _version(now) != _version(seen):
            raise conflict(self._path, self._before)


def _version(info: os.stat_result) -> tuple[int, ...]:
    return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns


def _make_folder(place: Place, state: FileState) -> None:
    os.mkdir(place.name, 0o777 if state == PARENT_FOLDER else 0o700, dir_fd=place.folder)
    if state != PARENT_FOLDER:
        _give_mode(place, state.mode)


def _give_mode(place: Place, mode: int) -> None:
    with suppress(OSError):  # a file system without modes
        place.set_mode(mode)


def _inherit(old: Place, info: os.stat_result, new: BinaryIO) -> None:
    """Carry over the owner and the extended attributes, as far as this user may."""
    if sys.platform != "win32":
        for owner, group in ((-1, info.st_gid), (info.st_uid, -1)):
            with suppress(OSError):
                os.fchown(new.fileno(), owner, group)
    if sys.platform == "linux":
        with suppress(OSError), old.open() as file:
            for name in os.listxattr(file.fileno()):
                with suppress(OSError):
                    os.setxattr(new.fileno(), name, os.getxattr(file.fileno(), name))
