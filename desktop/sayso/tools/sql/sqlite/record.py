"""The exact record of a transaction, and playing it forwards or backwards."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import batched
from typing import Any

import apsw
import msgspec
from msgspec import Struct

from sayso.tools.contract import Stale
from sayso.tools.sql.backend import WRITE_SECONDS, quoted
from sayso.tools.sql.effects import Values, identical
from sayso.tools.sql.jobs import Job
from sayso.tools.sql.sqlite.connection import connect
from sayso.tools.sql.sqlite.layout import COUNTERS, Counters, Layout, Tally, read_counters, read_layouts

_PIECE = 5_000  # rows to encode or decode at a time, since that holds the GIL
_LINKS = """
SELECT t.name, lower(k."table") FROM sqlite_schema AS t, pragma_foreign_key_list(t.name) AS k
WHERE t.type = 'table'
"""

Orphan = tuple[str, int | None, str]  # a table, a rowid, and the table in which its parent is missing
Version = tuple[Any, Values | None, Values | None]  # a key, and its row before and after
_StoredVersion = tuple[int | Values, Values | None, Values | None]


class TableRecord(Struct):
    layout: Layout
    pieces: list[bytes]

    @classmethod
    def of(cls, layout: Layout, rows: Sequence[Sequence[Any]]) -> TableRecord:
        pieces = batched(rows, _PIECE, strict=False)
        return cls(layout, [msgspec.msgpack.encode([row[:3] for row in piece]) for piece in pieces])

    def versions(self, backwards: bool) -> list[Version]:
        rows = (
            row for piece in self.pieces for row in msgspec.msgpack.decode(piece, type=list[_StoredVersion])
        )
        return [(key, after, before) if backwards else (key, before, after) for key, before, after in rows]


class Record(Struct):
    """It is stored, so a renamed field needs a migration."""

    tables: list[TableRecord]
    counters: dict[str, tuple[Tally | None, Tally | None]]  # AUTOINCREMENT, before and after
    orphans: list[Orphan]  # broken references that were there before, and so may come back


def find_orphans(connection: apsw.Connection, tables: Iterable[str]) -> list[Orphan]:
    """The broken references from and to these tables."""
    names = {table.lower() for table in tables}
    links = connection.execute(_LINKS).fetchall() if names else []
    found: list[Orphan] = []
    for table in {child for child, parent in links if names & {str(child).lower(), parent}}:
        with suppress(apsw.SQLError):  # a foreign key that names no key
            check = "SELECT \"table\", rowid, parent FROM pragma_foreign_key_check(?, 'main')"
            found += connection.execute(check, [table])
    return found


class Replay:
    def __init__(self, path: str, record: bytes, *, backwards: bool) -> None:
        self._path = path
        self._record = msgspec.msgpack.decode(record, type=Record)
        self._backwards = backwards
        self._tables = [(table.layout, table.versions(backwards)) for table in self._record.tables]

    def check(self) -> None:
        """Raise Stale unless every row is as this would find it."""
        with connect(self._path, Job(), WRITE_SECONDS) as connection:
            connection.execute("BEGIN")
            self._verify(connection)

    def apply(self) -> None:
        with connect(self._path, Job(), WRITE_SECONDS) as connection:
            # The record holds what triggers and cascades did, and what is stored for virtual tables.
            connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
            connection.config(apsw.SQLITE_DBCONFIG_DEFENSIVE, 0)
            connection.execute("PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON")
            connection.execute("BEGIN IMMEDIATE")
            self._verify(connection)
            changed = [layout.name for layout, _ in self._tables]
            known = Counter(find_orphans(connection, changed)) + Counter(self._record.orphans)
            counters = read_counters(connection)
            for layout, versions in self._tables:
                try:
                    _rewrite(connection, layout, versions)
                except apsw.ConstraintError:
                    raise self._conflict(layout.name, "has a newer row that is in the way") from None
            self._set_counters(connection, counters)
            for table, _, parent in Counter(find_orphans(connection, changed)) - known:
                raise self._conflict(table, f"would be left with a row that refers to nothing in {parent}")
            connection.execute("COMMIT")

    def _verify(self, connection: apsw.Connection) -> None:
        layouts = read_layouts(connection)
        for layout, versions in self._tables:
            if layouts.get(layout.name) != layout:
                raise self._conflict(layout.name, "has been altered or dropped since")
            found = layout.read(connection, [version[0] for version in versions])
            if not all(identical(found.get(key), before) for key, before, _ in versions):
                raise self._conflict(layout.name, "has a row that has changed since")

    def _set_counters(self, connection: apsw.Connection, counters: Counters) -> None:
        """A counter that has moved on since stays, so that no key is ever given out twice."""
        for name, pair in self._record.counters.items():
            old, new = pair[::-1] if self._backwards else pair
            if counters.get(name) == old:
                counters.pop(name, None)
                counters |= {name: new} if new else {}
        if read_counters(connection) == counters:
            return
        connection.execute(f"DELETE FROM {COUNTERS}")
        free = 1
        for name, (rowid, value) in sorted(counters.items(), key=lambda item: item[1][0]):
            free = max(free, rowid) + 1  # a newer counter may have taken the rowid of one that comes back
            connection.execute(
                f"INSERT INTO {COUNTERS} (rowid, name, seq) VALUES (?, ?, ?)", [free - 1, name, value]
            )

    def _conflict(self, table: str, problem: str) -> Stale:
        return Stale(f"The table {table} in {self._path} {problem}.")


def _rewrite(connection: apsw.Connection, layout: Layout, versions: list[Version]) -> None:
    """All the old rows go before any new one comes, so that swapped unique values never collide."""
    table = f"main.{quoted(layout.name)}"
    keys = [key if layout.without_rowid else (key,) for key, before, _ in versions if before]
    connection.executemany(f"DELETE FROM {table} WHERE {layout.where_key}", keys)
    kept = [index for index in range(len(layout.columns)) if index not in layout.generated]
    own_rowid = not layout.without_rowid and not layout.key_is_rowid
    names = [quoted(layout.columns[index]) for index in kept] + [layout.rowid] * own_rowid
    connection.executemany(
        f"INSERT OR ABORT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
        ([after[index] for index in kept] + [key] * own_rowid for key, _, after in versions if after),
    )
