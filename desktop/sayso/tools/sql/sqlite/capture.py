"""Recording the rows that statements change.

It listens to SQLite's pre-update hook, as the session extension does. A session would miss rows with a
NULL key, and would give a restored row a new rowid, on which full-text indexes and row order depend.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import apsw

from sayso.tools.sql.effects import MAX_CHANGED_BYTES, MAX_CHANGED_ROWS, TOO_MANY, Row, Values, identical
from sayso.tools.sql.results import size_of
from sayso.tools.sql.sqlite.layout import Layout

_UNREADABLE = "It changes rows in {} that cannot be read back, so they are not shown."
_SAMPLE = 16  # weighing every row would double the time


@dataclass(slots=True)
class _Touched:
    layout: Layout
    before: dict[Any, Values | None] = field(default_factory=dict)
    direct: set[Any] = field(default_factory=set)


class Capture:
    def __init__(self, connection: apsw.Connection, layouts: dict[str, Layout]) -> None:
        self.gaps: dict[str, str] = {}  # by table, why its rows are not known; under "", all rows
        self._connection = connection
        self._layouts = layouts
        self._tables: dict[str, _Touched] = {}
        self._count = 0
        self._size = 0

    @contextmanager
    def recording(self) -> Iterator[None]:
        self._connection.preupdate_hook(self._note)
        try:
            yield
        finally:
            self._connection.preupdate_hook(None)

    def changed_rows(self, reshaped: set[str]) -> Iterator[tuple[Layout, list[Row]]]:
        """Each table's rows, in the order of their first change, as they were and as they are now."""
        for name, table in self._tables.items():
            if name in reshaped or name in self.gaps:
                continue
            try:
                if _needs_snapshot(table.layout):
                    after = self._snapshot(table.layout)
                    table.before = dict.fromkeys(after) | table.before
                    table.direct = set(table.before) if table.direct else set()
                else:
                    after = table.layout.read(self._connection, table.before)
            except UnicodeDecodeError:
                self.gaps[name] = _UNREADABLE.format(name)
                continue
            rows = [
                (key, old, new, key not in table.direct)
                for key, old in table.before.items()
                if old != (new := after.get(key)) or not identical(old, new)
            ]
            if rows:
                yield table.layout, rows

    def _note(self, update: apsw.PreUpdate) -> None:
        name = update.table_name
        layout = self._layouts.get(name)
        if layout is None or update.database_name != "main" or "" in self.gaps or name in self.gaps:
            return
        try:
            table = self._tables.get(name) or self._begin(layout)
            self._record(table, update)
        except (UnicodeDecodeError, IndexError, apsw.RangeError, apsw.SQLError):
            self.gaps[name] = _UNREADABLE.format(name)
        if self._count > MAX_CHANGED_ROWS or self._size > MAX_CHANGED_BYTES:
            self.gaps = {"": TOO_MANY}
            self._tables.clear()

    def _begin(self, layout: Layout) -> _Touched:
        table = self._tables[layout.name] = _Touched(layout)
        if not layout.without_rowid and not layout.rowid:
            self.gaps[layout.name] = _UNREADABLE.format(layout.name)
        elif _needs_snapshot(layout):
            table.before.update(self._snapshot(layout))
            self._count += len(table.before)
        return table

    def _record(self, table: _Touched, update: apsw.PreUpdate) -> None:
        layout, before, operation = table.layout, table.before, update.opcode
        keys: list[Any] = []
        old: Values | None = None
        if _needs_snapshot(layout):
            keys.append(None)
        else:
            if operation != apsw.SQLITE_INSERT:
                if layout.has_virtual_columns:  # the hook cannot give such a row, but it is still there
                    old = layout.read(self._connection, [update.rowid])[update.rowid]
                else:
                    old = layout.as_read(update.old or ())
                keys.append(layout.key_of(old or ()) if layout.without_rowid else update.rowid)
                before.setdefault(keys[0], old)
            if operation != apsw.SQLITE_DELETE:
                keys.append(layout.key_of(update.new or ()) if layout.without_rowid else update.rowid_new)
                before.setdefault(keys[-1], None)
            if self._count % _SAMPLE == 0 and not layout.has_virtual_columns:
                weight = _SAMPLE if self._count else 1
                self._size += weight * (size_of(old or ()) + size_of(update.new or ()))
        if not update.depth:
            table.direct.update(keys)
        self._count += 1

    def _snapshot(self, layout: Layout) -> dict[Any, Values]:
        rows = self._connection.execute(f"{layout.select} NOT INDEXED LIMIT {MAX_CHANGED_ROWS + 1}")
        return {layout.key_of(values): values for values in rows}


def _needs_snapshot(layout: Layout) -> bool:
    """The hook gives neither a rowid nor values for such a table, so all of it is compared."""
    return layout.without_rowid and layout.has_virtual_columns
