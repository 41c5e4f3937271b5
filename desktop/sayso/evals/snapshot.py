"""A copy of a workspace and its SQLite files, wound back to before a run. Everything here blocks."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import apsw
from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.evals.scratch import DATABASES, WORKSPACE
from sayso.journal.blobs import Blobs
from sayso.journal.values import Change, FileChange, FileMove, RowChanges
from sayso.text import count, shorten, well_formed
from sayso.tools.changes import apply_changes, reverse
from sayso.tools.changes.names import from_stored, stored
from sayso.tools.contract import CallContext
from sayso.tools.files.walk import Walk

MOST_FILES, MOST_MEGABYTES = 10_000, 200
_SQLITE = b"SQLite format 3\0"
_SIDE_FILES = ("-wal", "-shm", "-journal")


@dataclass
class _View:
    """As much of a call's context as a walk needs."""

    workspace: Path
    may_scan: Callable[[Path], bool]


class Snapshot:
    def __init__(
        self, folder: Path, workspace: Path | None, may_scan: Callable[[Path], bool], blobs: Blobs
    ) -> None:
        self.databases: dict[str, str] = {}  # by name, within `folder`
        self._folder = folder
        self._workspace = workspace
        self._may_scan = may_scan
        self._blobs = blobs
        self._places: dict[Path, Path] = {}  # of databases that the walk does not reach
        self._left_out: list[Path] = []
        self._newer: set[Path] = set()
        self._unwound: list[Path] = []

    @property
    def notes(self) -> list[str]:
        reasons = {
            "left out, as secret, guarded or a link": self._left_out,
            "changed since the run began, and saved as now": sorted(self._newer),
            "could not be put back as before the run": self._unwound,
        }
        return [
            f"{count(len(paths), 'file')} {reason}: {_names(paths)}"
            for reason, paths in reasons.items()
            if paths
        ]

    def take(self, sqlite: dict[str, Path], since: float) -> None:
        """Raises SaysoError, before copying anything, if it is too much."""
        files = self._list()
        for number, (name, path) in enumerate(sqlite.items(), 1):
            if path not in files and path not in self._places:
                self._places[path] = self._folder / DATABASES / f"{number}.db"
            self.databases[name] = cast(Path, self.copy_of(path)).relative_to(self._folder).as_posix()
        files += self._places
        if sum(path.stat().st_size for path in files if path.is_file()) > MOST_MEGABYTES << 20:
            raise _too_much()
        for path in files:
            copy = cast(Path, self.copy_of(path))
            (copy if path.is_dir() else copy.parent).mkdir(parents=True, exist_ok=True)
            if path.is_file():
                copy_file(path, copy)
                if path.stat().st_mtime > since:
                    self._newer.add(path)

    def copy_of(self, path: Path) -> Path | None:
        if path in self._places:
            return self._places[path]
        if self._workspace and path.is_relative_to(self._workspace) and self._may_scan(path):
            return self._folder / WORKSPACE / path.relative_to(self._workspace)
        return None

    def wind_back(self, changes: Iterable[Change]) -> None:
        for change in reverse([*changes]):
            path = Path(from_stored(change.source if isinstance(change, FileMove) else change.path))
            self._newer.discard(path)
            try:
                self._make(change, self.copy_of(path))
            except OSError, SaysoError:
                self._unwound.append(path)

    def _make(self, change: Change, copy: Path | None) -> None:
        match change:
            case FileMove():
                goal = self.copy_of(Path(from_stored(change.destination)))
                if copy and goal:
                    goal.parent.mkdir(parents=True, exist_ok=True)
                    copy.rename(goal)
                elif copy:  # it came from a secret's name, or from outside
                    shutil.rmtree(copy) if copy.is_dir() else copy.unlink()
                elif goal:
                    raise FileNotFoundError
            case RowChanges() if copy:
                apply_changes([replace(change, path=stored(str(copy)))], self._blobs)
            case FileChange(after=state) if copy:
                if copy.is_dir():
                    with suppress(OSError):  # something else has been put in it since
                        copy.rmdir()
                else:
                    copy.unlink(missing_ok=True)
                if state and state.kind != "link":
                    (copy if state.kind == "folder" else copy.parent).mkdir(parents=True, exist_ok=True)
                if state and state.kind == "file":
                    shutil.copyfile(self._blobs.path(state.content), copy)
                    copy.chmod(state.mode | 0o600)

    def _list(self) -> list[Path]:
        if self._workspace is None:
            return []
        found = []
        view = cast(CallContext, _View(self._workspace, self._may_scan))
        for entry in Walk(str(self._workspace), "", view).entries(lambda: None):
            path = Path(entry.path)
            if entry.is_symlink() or not self._may_scan(path):
                self._left_out.append(path)
            elif not entry.name.endswith(_SIDE_FILES) or not os.path.isfile(entry.path.rpartition("-")[0]):
                found.append(path)
            if len(found) > MOST_FILES:
                raise _too_much()
        return found


def copy_file(source: Path, copy: Path) -> None:
    """A SQLite file through SQLite, since its latest rows may be in a side file."""
    with source.open("rb") as file:
        is_database = file.read(len(_SQLITE)) == _SQLITE
    if not is_database:
        shutil.copyfile(source, copy)
        copy.chmod(source.stat().st_mode & 0o777 | 0o600)
        return
    try:
        with (
            closing(apsw.Connection(str(source), flags=apsw.SQLITE_OPEN_READWRITE)) as original,
            closing(apsw.Connection(str(copy))) as target,
        ):
            original.set_busy_timeout(5000)
            with target.backup("main", original, "main") as backup:
                backup.step()
    except apsw.Error as error:
        raise SaysoError(f"The database {source} cannot be copied: {error}.") from error


def _names(paths: list[Path]) -> str:
    return shorten(well_formed(", ".join(path.name for path in paths[:20])), 200)


def _too_much() -> SaysoError:
    return SaysoError(
        f"A case can start from {MOST_FILES:,} files and {MOST_MEGABYTES} MB, and this workspace with its "
        "databases has more. Do the task in a smaller folder, and save that run."
    )
