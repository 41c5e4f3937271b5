"""What went wrong with Sayso's own storage, in words that name the fix."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from sayso.errors import NO_ROOM, ROOM_ADVICE, DamagedDatabase, StorageError

RESTORE_ADVICE = "Sayso leaves it as it is. To go back to a backup, run: sayso restore FILE"
_RIGHTS_ADVICE = "Check that you may write to it and to its folder."
_ADVICE = {
    sqlite3.SQLITE_FULL: ROOM_ADVICE,
    sqlite3.SQLITE_IOERR: f"The disk may be full or failing. {ROOM_ADVICE}",
    sqlite3.SQLITE_BUSY: "Another program has locked it. Close that, then try again.",
    sqlite3.SQLITE_READONLY: _RIGHTS_ADVICE,
    sqlite3.SQLITE_CANTOPEN: _RIGHTS_ADVICE,
}


def damaged_conversation(conversation: str, cause: object) -> StorageError:
    what = f"Conversation {conversation} is damaged, or was written by a newer Sayso: {cause}."
    return StorageError(f"{what} {RESTORE_ADVICE}")


def database_failure(path: Path, cause: BaseException | None) -> StorageError:
    code = getattr(cause, "sqlite_errorcode", 0)
    if code == sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY:
        return StorageError("This conversation has been deleted in another Sayso process.")
    what = f"Sayso cannot use its database {path}: {cause}."
    if isinstance(cause, OSError):
        return StorageError(f"{what} {ROOM_ADVICE if cause.errno in NO_ROOM else _RIGHTS_ADVICE}")
    if advice := _ADVICE.get(code & 0xFF):
        return StorageError(f"{what} {advice}")
    # Damage also shows as a missing table or as text that cannot be decoded.
    return DamagedDatabase(f"{what} It seems to be damaged. {RESTORE_ADVICE}")


@contextmanager
def explaining_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except sa.exc.DBAPIError as error:
        raise database_failure(path, error.orig) from error
    except (sqlite3.Error, UnicodeDecodeError, OSError) as error:
        raise database_failure(path, error) from error
