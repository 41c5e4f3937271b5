"""Opening an index's file, which several processes may use at once."""

import sqlite3
from pathlib import Path

# Raise it when the store's tables, the terms or the embedding model change. It is part of the file's name.
LAYOUT = 1

_WRITER_SECONDS = 60.0  # that a write waits for another process's. Reads never wait.


def connect(path: Path | None) -> sqlite3.Connection:
    database = sqlite3.connect(path or ":memory:", timeout=_WRITER_SECONDS, check_same_thread=False)
    try:
        database.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL")
        if path and database.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            from filelock import FileLock

            with FileLock(path.with_name(".creating")):  # here SQLite fails rather than waits
                database.execute("PRAGMA journal_mode = WAL")
    except BaseException:
        database.close()
        raise
    return database
