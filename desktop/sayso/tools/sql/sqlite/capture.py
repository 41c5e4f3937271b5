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
_SAMPLE = 16  # weighing every row would be slow


@dataclass(slots=True)
class _Touched:
    layout: Layout
    is_plain: bool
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
            table.layout.mend_reals(table.before)
            rows = [
                (key, old, new, key not in table.direct)
                for key, old in table.before.items()
                if old != (new := after.get(key)) or not identical(old, new)
            ]
            if rows:
                yield table.layout, rows

    def _note(self, update: apsw.PreUpdate) -> None:
        """Runs for every row, so it does little."""
        name = update.table_name
        if update.database_name != "main" or (self.gaps and ("" in self.gaps or name in self.gaps)):
            return
        try:
            table = self._tables.get(name) or self._begin(name)
            if table is None:
                return
            if table.is_plain:
                keys: tuple[Any, ...] = (update.rowid, update.rowid_new)
                table.before.setdefault(keys[0], update.old)
                table.before.setdefault(keys[1], None)
            else:
                keys = self._record_by_key(table, update)
            if not update.depth:
                table.direct.update(keys)
            self._count += 1
            if self._count % _SAMPLE == 1 or self._count > MAX_CHANGED_ROWS:
                self._weigh(table, update)
        except UnicodeDecodeError, KeyError, IndexError, apsw.RangeError, apsw.SQLError:
            self.gaps[name] = _UNREADABLE.format(name)

    def _begin(self, name: str) -> _Touched | None:
        layout = self._layouts.get(name)
        if layout is None:
            return None
        is_plain = not layout.without_rowid and not layout.has_virtual_columns
        table = self._tables[name] = _Touched(layout, is_plain)
        if not layout.without_rowid and not layout.rowid:
            self.gaps[name] = _UNREADABLE.format(name)
        elif _needs_snapshot(layout):
            table.before.update(self._snapshot(layout))
            self._count += len(table.before)
        return table

    def _record_by_key(self, table: _Touched, update: apsw.PreUpdate) -> tuple[Any, ...]:
        layout = table.layout
        if _needs_snapshot(layout):
            return (None,)
        keys: tuple[Any, ...]
        if layout.without_rowid:
            old = update.old
            keys = tuple(layout.key_of(values) for values in (old, update.new) if values)
        else:  # the hook cannot give a row with virtual columns, but it is still there
            is_new = update.opcode == apsw.SQLITE_INSERT
            old = None if is_new else layout.read(self._connection, [update.rowid])[update.rowid]
            keys = (update.rowid, update.rowid_new)
        table.before.setdefault(keys[0], old)
        table.before.setdefault(keys[-1], None)
        return keys

    def _weigh(self, table: _Touched, update: apsw.PreUpdate) -> None:
        if not table.layout.has_virtual_columns:
            self._size += min(self._count, _SAMPLE) * (size_of(update.old or ()) + size_of(update.new or ()))
        if self._count > MAX_CHANGED_ROWS or self._size > MAX_CHANGED_BYTES:
            self.gaps = {"": TOO_MANY}
            self._tables.clear()

    def _snapshot(self, layout: Layout) -> dict[Any, Values]:
        rows = self._connection.execute(f"{layout.select} NOT INDEXED LIMIT {MAX_CHANGED_ROWS + 1}")
        return {layout.key_of(values): values for values in rows}


def _needs_snapshot(layout: Layout) -> bool:
    """The hook gives neither a rowid nor values for such a table, so all of it is compared."""
    return layout.without_rowid and layout.has_virtual_columns
