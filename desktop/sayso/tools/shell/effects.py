"""From the overlay's upper layer to the changes that would make the workspace the same."""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from sayso.journal.blobs import Blobs
from sayso.journal.values import FileChange, FileState
from sayso.tools.changes.disk import kind_of, mode_of, open_regular
from sayso.tools.changes.names import from_stored, spelled, stored
from sayso.tools.changes.states import is_in, state_of
from sayso.tools.files.planning import ENTRY_LIMIT, UNDO_LIMIT
from sayso.tools.shell import git
from sayso.tools.shell.masks import OPAQUE, Survey
from sayso.tools.threads import Watch

_CACHE = re.compile(
    r"(^|/)(__pycache__|\.(pytest|mypy|ruff|import_linter)_cache|\.hypothesis|\.(es|style)lintcache"
    r"|node_modules/\.(cache|vite|vite-temp))$"
)


class Disturbed(Exception):
    """Something else changed this path while the command was at work on it."""


class NotKept(Exception):
    """Why none of the command's changes can be applied."""


@dataclass(frozen=True, slots=True)
class Effect:
    name: str  # relative to the workspace
    before: FileState | None
    after: FileState | None

    @property
    def kinds(self) -> set[str]:
        return {state.kind for state in (self.before, self.after) if state}


@dataclass(frozen=True, slots=True)
class _Entry:
    name: str
    old: os.stat_result | None
    new: os.stat_result | None


class Layer:
    """Links are never followed, on either side."""

    def __init__(self, upper: str, workspace: str, survey: Survey, began_ns: int, watch: Watch) -> None:
        self._upper = upper
        self._workspace = workspace
        self._survey = survey
        self._began_ns = began_ns
        self._watch = watch
        self.dropped_caches = False
        self.specials: list[str] = []

    def effects(self, most_bytes: int) -> list[Effect]:
        """Each folder comes before its content. Raises Disturbed and NotKept."""
        entries = []
        for entry in self._entries():
            entries.append(entry)
            if len(entries) > ENTRY_LIMIT:
                raise NotKept(f"it changes over {ENTRY_LIMIT:,} files and folders")
        if sum(_size(entry.new) for entry in entries) > most_bytes:
            raise NotKept("its files are larger than the sandbox's disk limit")
        self._refuse_masks(entries)
        too_much_to_keep = sum(_size(entry.old) for entry in entries if not entry.new) > UNDO_LIMIT
        effects = (self._effect(entry, stamped=too_much_to_keep and not entry.new) for entry in entries)
        return [effect for effect in effects if effect]

    def keep(self, effects: list[Effect], blobs: Blobs) -> None:
        def opened(names: Iterator[str]) -> Iterator[BinaryIO]:
            for name in names:
                self._watch.raise_if_cancelled()
                with open_regular(self.new_path(name)) as file:
                    yield file

        names = {
            x.after.content: x.name
            for x in effects
            if x.after and x.after.kind == "file" and not (x.before and x.before.content == x.after.content)
        }
        blobs.put_streams(opened(name for digest, name in names.items() if not blobs.path(digest).exists()))

    def old_path(self, name: str) -> str:
        return os.path.join(self._workspace, name) if name else self._workspace

    def new_path(self, name: str) -> str:
        return os.path.join(self._upper, name)

    def _entries(self) -> Iterator[_Entry]:
        # With each entry: whether the folder that it is in hides the real one.
        waiting = [(_Entry("", os.lstat(self._workspace), self._new_info("")), False)]
        while waiting:
            self._watch.raise_if_cancelled()
            entry, hides = waiting.pop()
            yield entry
            was_folder, is_folder = (bool(x and kind_of(x) == "folder") for x in (entry.old, entry.new))
            if self.old_path(entry.name) in self._survey.masked:
                continue
            hides = hides or not is_folder or _is_opaque(self.new_path(entry.name))
            written = set(os.listdir(self.new_path(entry.name)) if is_folder else ())
            hidden = os.listdir(self.old_path(entry.name)) if was_folder and hides else ()
            surveyed = set(self._survey.entries(self.old_path(entry.name)))
            for child in sorted(written.union(hidden), reverse=True):
                name = os.path.join(entry.name, child)
                old = _info(self.old_path(name)) if was_folder else None
                new = self._new_info(name) if child in written else None
                if new and _CACHE.search(name):  # a cache that is deleted whole was meant to go
                    self.dropped_caches = True
                elif new and not old and child in surveyed:
                    raise Disturbed(name)
                elif old or new:
                    waiting.append((_Entry(name, old, new), hides))

    def _new_info(self, name: str) -> os.stat_result | None:
        path = self.new_path(name)
        info = os.lstat(path)
        if kind_of(info) == "special":
            if not stat.S_ISCHR(info.st_mode):  # which is how the overlay notes a deletion
                self.specials.append(name)
            return None
        needed = {"file": stat.S_IRUSR, "folder": stat.S_IRUSR | stat.S_IXUSR}.get(kind_of(info), 0)
        if info.st_mode & needed != needed:
            os.chmod(path, mode_of(info) | needed)
        return info

    def _refuse_masks(self, entries: list[_Entry]) -> None:
        """A masked file may be deleted, but neither written over nor moved: only its mask would move."""
        masked = [entry for entry in entries if self.old_path(entry.name) in self._survey.masked]
        sizes = {_size(entry.old): entry for entry in masked}
        for entry in masked:
            if entry.new or (entry.old and kind_of(entry.old) == "folder"):
                raise NotKept(f"it changes {spelled(entry.name)}, which the sandbox masks")
        for entry in entries:
            if entry.new and kind_of(entry.new) == "file" and (source := sizes.get(entry.new.st_size)):
                with open_regular(self.new_path(entry.name)) as file:
                    if not file.read(1 << 16).strip(b"\0") and (
                        entry.new.st_size or not entry.new.st_mode & 0o400
                    ):
                        raise NotKept(f"it moves {spelled(source.name)}, which the sandbox masks")

    def _effect(self, entry: _Entry, *, stamped: bool) -> Effect | None:
        self._watch.raise_if_cancelled()
        old_path, new_path = self.old_path(entry.name), self.new_path(entry.name)
        try:
            before = entry.old and state_of(old_path, entry.old, stamped=stamped)
        except FileNotFoundError:
            raise Disturbed(entry.name) from None
        effect = Effect(entry.name, before, entry.new and state_of(new_path, entry.new))
        if effect.before == effect.after:
            return None
        if git.name_in_repository(entry.name) == "index" and git.same_but_for_times(old_path, new_path):
            return None
        # Looked at after the content was read, so that no edit can fall in between.
        if before and (
            (now := _info(old_path)) is None or self._began_ns <= now.st_ctime_ns <= time.time_ns()
        ):
            raise Disturbed(entry.name)
        return effect


def _info(path: str) -> os.stat_result | None:
    with suppress(FileNotFoundError):
        return os.lstat(path)
    return None


def _size(info: os.stat_result | None) -> int:
    return info.st_size if info and kind_of(info) == "file" else 0


def _is_opaque(folder: str) -> bool:
    return OPAQUE in os.listxattr(folder) and os.getxattr(folder, OPAQUE) == b"y"


def in_order(effects: list[Effect], workspace: str) -> tuple[FileChange, ...]:
    """Folders are made and opened, then files change, then folders are removed or get their final mode."""
    by_name = {effect.name: effect for effect in effects}
    parents = {os.path.dirname(effect.name) for effect in effects if effect.name}
    opening, closing, files = [], [], []
    for name in sorted(by_name.keys() | parents):
        path = os.path.join(workspace, name) if name else workspace
        if name in by_name:
            before, after = by_name[name].before, by_name[name].after
        else:
            before = after = state_of(path, os.lstat(path))
        folder = next((state for state in (before, after) if state and state.kind == "folder"), None)
        if folder is None:
            files.append(FileChange(stored(path), before, after))
            continue
        meanwhile = FileState("folder", mode=folder.mode | stat.S_IRWXU) if name in parents else folder
        opening.append(FileChange(stored(path), before, meanwhile))
        closing.append(FileChange(stored(path), meanwhile, after))
    return tuple(change for change in (*opening, *files, *reversed(closing)) if change.before != change.after)


def still_apply(changes: tuple[FileChange, ...]) -> bool:
    """Whether all that these would change is as it was when they were worked out."""
    first = {from_stored(change.path): change.before for change in reversed(changes)}
    last = {from_stored(change.path): change.after for change in changes}
    for path, before in first.items():
        parent, after = os.path.dirname(path), last[path]
        if not is_in(path, before):
            return False
        if parent not in first and not (os.path.isdir(parent) and os.path.realpath(parent) == parent):
            return False
        goes = before and before.kind == "folder" and not (after and after.kind == "folder")
        if goes and any(os.path.join(path, name) not in first for name in os.listdir(path)):
            return False
    return True
