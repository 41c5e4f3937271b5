"""All settings and data as one zip file, and back. Everything here blocks.

Keys stay in the keyring, and what can be downloaded or computed again is left out.
"""

import os
import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath

from sayso.errors import SaysoError
from sayso.journal.tables import REVISION
from sayso.settings.folders import Folders, make_private

MAX_FILES = 2_000_000
_DATABASE, _MARK, _STAGED = "sayso.db", "sayso-backup", "restore-at-next-start"
_SETTINGS = ("settings.toml", "assistants", "recipes")
_DATA = (_DATABASE, "blobs", "skills", "evals", "apis", "mcp", "window.ini", "drafts")
# Made from the rest, so it must not outlive a restore.
_DERIVED = ("sayso.db-wal", "sayso.db-shm", "memories*.index*", "documents")


def back_up(folders: Folders, destination: Path) -> None:
    """It is safe while Sayso runs. The file is for its owner alone, since undo copies can hold secrets."""
    if destination.exists() and not _is_backup(destination):
        raise SaysoError(f"{destination} is there already, and is not a backup. Choose another name.")
    if not destination.parent.is_dir():
        raise SaysoError(f"There is no folder {destination.parent} to put the backup in.")
    try:
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".sayso-") as scratch:
            archive_path, snapshot = Path(scratch, "backup.zip"), Path(scratch, _DATABASE)
            archive_path.touch(mode=0o600)
            with zipfile.ZipFile(
                archive_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                archive.writestr(_MARK, REVISION)
                for name, place in _places(folders):
                    if name == _DATABASE and place.exists():
                        with (
                            closing(sqlite3.connect(place)) as live,
                            closing(sqlite3.connect(snapshot)) as copy,
                        ):
                            live.backup(copy)
                        place = snapshot
                    for file in (x for x in (place, *place.rglob("*")) if x.is_file() or x.is_dir()):
                        archive.write(file, PurePosixPath(name, *file.relative_to(place).parts).as_posix())
            archive_path.replace(destination)
    except (OSError, sqlite3.Error) as error:
        raise SaysoError(f"No backup was made: {error}.") from error


def stage_restore(folders: Folders, source: Path) -> None:
    """Check and unpack a backup. It takes effect at `finish_restore`, which every start calls."""
    make_private(folders.data)
    staged = folders.data / _STAGED
    try:
        with tempfile.TemporaryDirectory(dir=folders.data) as scratch:
            _unpack(source, unpacked := Path(scratch, "backup"))
            shutil.rmtree(staged, ignore_errors=True)
            unpacked.replace(staged)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, sqlite3.Error) as error:
        raise SaysoError(f"{source} cannot be restored: {error}. Nothing was changed.") from error


def finish_restore(folders: Folders) -> Path | None:
    """Put a staged backup in place. Returns the folder that keeps what was there before.

    Each step is a rename that can be taken up again, so a crash loses nothing.
    """
    staged = folders.data / _STAGED
    if not staged.is_dir():
        return None
    if _is_in_use(folders.data / _DATABASE):
        raise SaysoError("A backup is waiting to be restored. Close every other Sayso, then start it again.")
    cleared = staged / "cleared"
    staged_at = time.localtime((staged / _MARK).stat().st_mtime)
    kept = folders.data / time.strftime("before-restore-%Y-%m-%d-%H%M%S", staged_at)
    try:
        if not cleared.exists():
            make_private(kept)
            derived = ((x.name, x) for pattern in _DERIVED for x in folders.data.glob(pattern))
            for name, place in (*_places(folders), *derived):
                if os.path.lexists(place):
                    shutil.move(place, kept / name)
            cleared.touch()
        make_private(folders.settings)
        for name, place in _places(folders):
            if (staged / name).exists():
                shutil.move(staged / name, place)
        shutil.rmtree(staged)
    except OSError as error:
        raise SaysoError(f"The restore is not finished: {error}. It goes on at the next start.") from error
    return kept


def _places(folders: Folders) -> Iterator[tuple[str, Path]]:
    yield from ((name, folders.settings / name) for name in _SETTINGS)
    yield from ((name, folders.data / name) for name in _DATA)


def _is_backup(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return _MARK in archive.namelist()


def _unpack(source: Path, folder: Path) -> None:
    if source.exists() and not _is_backup(source):
        raise SaysoError(f"{source} is not a backup of Sayso's.")
    with zipfile.ZipFile(source) as archive:
        members = archive.infolist()
        if (
            len(members) > MAX_FILES
            or sum(x.file_size for x in members) > shutil.disk_usage(folder.parent).free
        ):
            raise SaysoError(f"{source} is too large for the free space on this disk.")
        for member in members:
            path = Path(archive.extract(member, folder))  # which keeps every name inside `folder`
            path.chmod(0o700 if member.is_dir() or member.external_attr >> 16 & 0o100 else 0o600)
    if (folder / _MARK).read_bytes() > REVISION.encode():
        raise SaysoError(f"{source} was made by a newer Sayso. Upgrade Sayso to restore it.")
    if (folder / _DATABASE).exists():
        with closing(sqlite3.connect(folder / _DATABASE)) as database:
            if database.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                raise SaysoError(f"The database in {source} is damaged. Nothing was changed.")


def _is_in_use(database: Path) -> bool:
    """Leaving WAL mode needs the file to oneself."""
    try:
        if database.exists():
            with closing(sqlite3.connect(database, timeout=0.2)) as connection:
                connection.execute("PRAGMA journal_mode=DELETE")
    except sqlite3.Error as error:
        return error.sqlite_errorcode in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
    return False
