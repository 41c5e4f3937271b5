"""What has been indexed: a table in the index's own file, so that the two are kept or lost together."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from sayso.knowledge.documents.values import Trouble
from sayso.knowledge.search.database import LAYOUT, connect
from sayso.tools.changes.names import from_stored, spelled

# Raise it when this table, `Place` or the text of passages changes. The index is then built anew.
_VERSION = 1
FILE_NAME = f"index-{LAYOUT}.{_VERSION}.db"

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS items (
        scope TEXT, name TEXT, stamp TEXT, passages INTEGER, problem TEXT, retry_at REAL, base TEXT,
        PRIMARY KEY (scope, name)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS items_by_base ON items (base);
"""


class Record(NamedTuple):
    scope: str
    name: str
    stamp: str  # empty while its passages are being replaced
    passages: int  # until then, the most that it can have
    problem: str = ""
    retry_at: float | None = None  # for a failure that may pass


def _base(name: str) -> str:
    return os.path.basename(name).casefold()


class Ledger:
    """Every method blocks."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def stamps(self) -> dict[str, dict[str, str]]:
        """By scope and name."""
        found: dict[str, dict[str, str]] = {}
        with self._open() as database:
            query = "SELECT scope, name, CASE WHEN retry_at < ? THEN '' ELSE stamp END FROM items"
            for scope, name, stamp in database.execute(query, (time.time(),)):
                found.setdefault(scope, {})[name] = stamp
        return found

    def sizes(self, items: Iterable[tuple[str, str]]) -> list[int]:
        with self._open() as database:
            query = "SELECT coalesce(max(passages), 0) FROM items WHERE scope = ? AND name = ?"
            return [database.execute(query, item).fetchone()[0] for item in items]

    def write(self, records: Iterable[Record], gone: Iterable[tuple[str, str]] = ()) -> None:
        with self._open() as database:
            rows = ((*record, _base(record.name)) for record in records)
            database.executemany("INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            database.executemany("DELETE FROM items WHERE scope = ? AND name = ?", gone)

    def retry_failures(self) -> None:
        with self._open() as database:
            database.execute("UPDATE items SET retry_at = 0 WHERE problem != '' AND passages = 0")

    def totals(self) -> dict[str, tuple[int, int, int]]:
        """For each scope: items read, their passages, and items that could not be read."""
        query = """
            SELECT scope, sum(passages > 0 OR problem = ''), sum(passages),
                sum(passages = 0 AND problem != '')
            FROM items WHERE stamp != '' GROUP BY scope
        """
        with self._open() as database:
            return {row[0]: row[1:] for row in database.execute(query)}

    def troubles(self, scopes: set[str]) -> list[Trouble]:
        with self._open() as database:
            query = "SELECT scope, name, problem, passages FROM items WHERE problem != '' ORDER BY name"
            found = (
                Trouble(spelled(from_stored(name)), problem, passages > 0)
                for scope, name, problem, passages in database.execute(query)
                if scope in scopes
            )
            return list(dict.fromkeys(found))

    def namesakes(self, names: Iterable[str]) -> set[str]:
        """Every file that is called as one of these is."""
        with self._open() as database:
            query = "SELECT name FROM items WHERE base = ?"
            return {name for base in set(map(_base, names)) for (name,) in database.execute(query, (base,))}

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with closing(connect(self._path)) as database, database:
            database.executescript(_SCHEMA)
            yield database
