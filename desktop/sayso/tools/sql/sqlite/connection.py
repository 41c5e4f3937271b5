"""Opening a user's SQLite file, within limits."""

import hashlib
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from typing import Any

import apsw
import msgspec

from sayso.journal.values import Json
from sayso.tools.contract import ToolError
from sayso.tools.sql.backend import LOCK_SECONDS, too_slow
from sayso.tools.sql.jobs import Job

_MAX_VALUE_BYTES = 250_000_000
# The user's own views and triggers must go on working.
_MAY_QUOTE_TEXT = (
    """SELECT count(*) FROM sqlite_schema WHERE type IN ('view', 'trigger') AND instr(sql, '"')"""
)
_UNIX_EPOCH = 210_866_760_000_000  # in milliseconds of the Julian calendar


def bindable(row: Json) -> Json:
    return {name: _as_stored(x) if isinstance(x, list | Decimal) else x for name, x in row.items()}


def _as_stored(value: list[Any] | Decimal) -> str:
    """SQLite has neither type. A numeric column turns such text into a number."""
    return str(value) if isinstance(value, Decimal) else msgspec.json.encode(value).decode()


@contextmanager
def connect(path: str, job: Job, seconds: float, vfs: str | None = None) -> Iterator[apsw.Connection]:
    """An open transaction is rolled back at the end, and SQLite's errors become ToolError."""
    if not os.path.isfile(path):
        raise ToolError(f"There is no SQLite file at {path}.")
    deadline = time.monotonic() + seconds

    def wait_for_lock(tries: int) -> bool:
        time.sleep(0.01)
        return tries < LOCK_SECONDS * 100 and not job.cancelled

    try:
        # Also for reading: only a writer can recover from a crash, or clear the WAL files away.
        opened = apsw.Connection(path, flags=apsw.SQLITE_OPEN_READWRITE, vfs=vfs)
        with closing(opened) as connection, job.interrupted_by(connection.interrupt):
            connection.config(apsw.SQLITE_DBCONFIG_DEFENSIVE, 1)
            connection.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
            connection.limit(apsw.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
            connection.set_busy_handler(wait_for_lock)
            connection.set_progress_handler(lambda: job.cancelled or time.monotonic() > deadline, 100_000)
            yield connection
    except apsw.InterruptError:
        raise too_slow(seconds) from None
    except apsw.BusyError:
        raise ToolError("Another program has the database locked. Nothing was changed; try again.") from None
    except apsw.NotADBError:
        raise ToolError(f"{path} is not a SQLite database, or it is encrypted.") from None
    except apsw.BindingsError:
        raise ToolError("Write each placeholder as :name, and give its value in `parameters`.") from None
    except UnicodeDecodeError:
        raise ToolError("A value is text that is not UTF-8. Read it as CAST(column AS BLOB).") from None
    except (apsw.Error, OverflowError) as error:
        raise ToolError(f"SQLite: {error}") from error


def require_real_names(connection: apsw.Connection, sql: str) -> None:
    """SQLite takes a misspelt "column" for text, so that sum("Totl") is 0 and "Stat" <> 'x' is every row."""
    if '"' in sql and not connection.execute(_MAY_QUOTE_TEXT).get:
        connection.config(apsw.SQLITE_DBCONFIG_DQS_DML, 0)


class Clock(apsw.VFS):
    """SQLite asks its file system for the time, so this pins every use, also in triggers and defaults."""

    def __init__(self) -> None:
        self.name = f"sayso-{os.urandom(8).hex()}"
        self.pinned: float | None = None
        self.was_read = False
        super().__init__(self.name, "")

    def xCurrentTimeInt64(self) -> int:
        self.was_read = True
        return int((time.time() if self.pinned is None else self.pinned) * 1000) + _UNIX_EPOCH


def seed_randomness(connection: apsw.Connection, seed: str) -> None:
    counter = itertools.count()

    def blob(*size: Any) -> bytes:
        length = max(int(size[0] or 1), 1)
        if length > _MAX_VALUE_BYTES:
            raise apsw.TooBigError("string or blob too big")
        return hashlib.shake_128(f"{seed} {next(counter)}".encode()).digest(length)

    flags = apsw.SQLITE_INNOCUOUS
    connection.create_scalar_function("randomblob", blob, 1, flags=flags)
    connection.create_scalar_function(
        "random", lambda *_: int.from_bytes(blob(8), signed=True), 0, flags=flags
    )
