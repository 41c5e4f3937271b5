"""A table's stored columns, and reading its rows by key."""

import re
from collections.abc import Collection, Iterator
from itertools import batched, groupby
from typing import Any

import apsw
from msgspec import Struct

from sayso.tools.sql.backend import quoted
from sayso.tools.sql.effects import Values

_COLUMNS = """
SELECT t.name, t.type = 'shadow', t.wr, c.name, c.pk, c.hidden, upper(c.type),
    t.wr OR EXISTS (SELECT 1 FROM pragma_index_list(t.name, 'main') WHERE origin = 'pk')
FROM pragma_table_list AS t, pragma_table_xinfo(t.name, 'main') AS c
WHERE t.schema = 'main' AND t.type IN ('table', 'shadow') AND t.name <> 'sqlite_sequence'
"""
_REAL = re.compile(r"(?!.*(INT|CHAR|CLOB|TEXT|BLOB)).*(REAL|FLOA|DOUB)")  # SQLite's rule for the affinity
_VIRTUAL, _STORED = 2, 3  # generated columns, as table_xinfo numbers them

# SQLite moves the AUTOINCREMENT counters without calling any hook, so they are compared, not captured.
COUNTERS = "sqlite_sequence"
Tally = tuple[int, Any]  # its rowid and its value
Counters = dict[str, Tally]  # by table


class Layout(Struct, frozen=True):
    """A row's key is its rowid or, in a WITHOUT ROWID table, the values of its primary key."""

    name: str
    columns: tuple[str, ...]  # all that are stored
    primary_key: tuple[int, ...]
    generated: tuple[int, ...]
    reals: tuple[int, ...]
    rowid: str  # a name that reaches it; empty when there is none
    key_is_rowid: bool  # INTEGER PRIMARY KEY
    without_rowid: bool
    has_virtual_columns: bool
    shadow: bool  # the storage of a virtual table, such as a full-text index

    def key_of(self, values: Values) -> Values:
        return tuple([values[index] for index in self.primary_key])

    def mend_reals(self, rows: dict[Any, Values | None]) -> None:
        """The hook gives the default of a REAL column that was added later as an integer."""
        for index in self.reals:
            for key, values in rows.items():
                if values and type(values[index]) is int:
                    rows[key] = (*values[:index], float(values[index]), *values[index + 1 :])

    @property
    def where_key(self) -> str:
        if self.without_rowid:
            return " AND ".join(f"{quoted(self.columns[index])} = ?" for index in self.primary_key)
        return f"{self.rowid} = ?"

    @property
    def select(self) -> str:
        return f"SELECT {', '.join(map(quoted, self.columns))} FROM main.{quoted(self.name)}"

    def read(self, connection: apsw.Connection, keys: Collection[Any]) -> dict[Any, Values]:
        if self.without_rowid:
            found = connection.executemany(f"{self.select} WHERE {self.where_key}", keys)
            return {self.key_of(values): values for values in found}
        select = self.select.replace("SELECT", f"SELECT {self.rowid},", 1)
        rows: dict[Any, Values] = {}
        for chunk in batched(keys, 1000, strict=False):
            query = f"{select} WHERE {self.rowid} IN ({','.join('?' * len(chunk))})"
            rows |= {row[0]: row[1:] for row in connection.execute(query, chunk)}
        return rows


def read_layouts(connection: apsw.Connection) -> dict[str, Layout]:
    return {layout.name: layout for layout in _layouts(connection)}


def _layouts(connection: apsw.Connection) -> Iterator[Layout]:
    for name, group in groupby(connection.execute(_COLUMNS).fetchall(), key=lambda row: str(row[0])):
        rows: list[Any] = list(group)
        stored = [row[3:7] for row in rows if row[5] != _VIRTUAL]
        _, shadow, without_rowid, *_, has_key_index = rows[0]
        taken = {row[3].lower() for row in rows}
        key = sorted((rank, index) for index, (_, rank, *_) in enumerate(stored) if rank)
        yield Layout(
            name,
            columns=tuple(column for column, *_ in stored),
            primary_key=tuple(index for _, index in key),
            generated=tuple(index for index, (_, _, kind, _) in enumerate(stored) if kind == _STORED),
            reals=tuple(index for index, (*_, declared) in enumerate(stored) if _REAL.match(declared)),
            rowid=next((x for x in ("rowid", "_rowid_", "oid") if x not in taken and not without_rowid), ""),
            key_is_rowid=len(key) == 1 and not has_key_index,
            without_rowid=bool(without_rowid),
            has_virtual_columns=len(stored) < len(rows),
            shadow=bool(shadow),
        )


def read_counters(connection: apsw.Connection) -> Counters:
    if not connection.table_exists("main", COUNTERS):
        return {}
    rows = connection.execute(f"SELECT name, rowid, seq FROM main.{COUNTERS}")
    return {name: (rowid, value) for name, rowid, value in rows}
