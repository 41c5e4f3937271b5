"""Statements tried in a transaction."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import apsw
import msgspec

from sayso.text import count, shorten
from sayso.tools.contract import OutcomeUnknown, ToolError
from sayso.tools.sql.backend import NO_STATEMENT, Request, quoted
from sayso.tools.sql.effects import Effect, Pin, Row, TableEffect
from sayso.tools.sql.results import Rows
from sayso.tools.sql.sqlite.capture import Capture
from sayso.tools.sql.sqlite.connection import Clock, bindable, seed_randomness
from sayso.tools.sql.sqlite.guard import Guard
from sayso.tools.sql.sqlite.keys import without_generated_keys
from sayso.tools.sql.sqlite.layout import COUNTERS, Layout, Tally, read_counters, read_layouts
from sayso.tools.sql.sqlite.record import Record, TableRecord, find_orphans

Changed = list[tuple[Layout, list[Row]]]


class SqliteTrial:
    def __init__(
        self, connection: apsw.Connection, clock: Clock, request: Request, changing: Sequence[str]
    ) -> None:
        self._connection = connection
        self._clock = clock
        self._request = request
        connection.execute("PRAGMA foreign_keys = ON; BEGIN IMMEDIATE; SAVEPOINT attempt")
        self._layouts = read_layouts(connection)
        self._schema_version = connection.pragma("schema_version")
        self._counters = read_counters(connection)
        self._orphans = find_orphans(connection, changing)
        self._sizes: dict[str, int] = {}  # of the tables that are dropped
        self._changed: Changed = []
        self._effect = Effect()

    def attempt(self, pin: Pin) -> Effect:
        connection, effect = self._connection, Effect()
        connection.execute("ROLLBACK TO attempt")
        seed_randomness(connection, pin.seed)
        self._clock.pinned, self._clock.was_read = pin.clock, False
        guard, capture = Guard(writing=True), Capture(connection, self._layouts)
        with capture.recording():
            with guard.watching(connection):
                self._execute(effect.returned)
            connection.execute("SAVEPOINT flushed")  # a full-text index holds its changes back until now
        if connection.status(apsw.SQLITE_DBSTATUS_DEFERRED_FKS)[0]:
            raise ToolError("SQLite: FOREIGN KEY constraint failed")
        if self._count_rows(guard.dropped):
            return self.attempt(pin)
        effect.reads_clock = self._clock.was_read
        if connection.pragma("schema_version") == self._schema_version and not guard.changes_upkeep:
            guard.schema_changes.clear()  # IF NOT EXISTS, and it did
        reshaped = self._reshaped(guard)
        self._changed = list(capture.changed_rows(reshaped))
        effect.tables = self._visible(guard)
        gaps = [why for name, why in capture.gaps.items() if name not in reshaped]
        effect.changes_schema = bool(guard.schema_changes)
        effect.undoable = not gaps and not effect.changes_schema
        effect.unseen = [*gaps, *self._hidden_changes(effect, guard), *self._schema_notes(guard)]
        effect.counted = not effect.unseen
        self._effect = effect
        return effect

    def commit(self, keep: Callable[[bytes], None]) -> Effect:
        if self._effect.undoable and not self._effect.is_idle:
            tables = [TableRecord.of(layout, rows) for layout, rows in self._changed]
            keep(msgspec.msgpack.encode(Record(tables, self._moved_counters(), self._orphans)))
        if not self._effect.is_idle:
            try:
                self._connection.execute("COMMIT")
            except apsw.IOError as error:
                raise OutcomeUnknown(f"SQLite failed while committing: {error}.") from error
        return self._effect

    def _execute(self, returned: Rows) -> None:
        statements = 0

        def on_statement(cursor: apsw.Cursor, sql: str, bindings: Any) -> bool:
            nonlocal statements
            statements += cursor.has_vdbe
            columns = [column[0] for column in cursor.get_description()]
            if columns and columns != returned.columns:
                returned.columns, returned.rows = columns, []
            return True

        cursor = self._connection.cursor()
        cursor.exec_trace = on_statement
        try:
            found = cursor.executemany(self._request.sql, map(bindable, self._request.bindings))
            returned.take(found)
            for _ in found:  # the statements after a long result must run too
                pass
        finally:
            cursor.close(force=True)
        if not statements:
            raise ToolError(NO_STATEMENT)

    def _reshaped(self, guard: Guard) -> set[str]:
        """The tables whose rows before and after cannot be compared."""
        if not guard.schema_changes:
            return set()
        now = read_layouts(self._connection)
        return {x for x, old in self._layouts.items() if x in guard.schema_changes or now.get(x) != old}

    def _visible(self, guard: Guard) -> list[TableEffect]:
        changed = [x for x in self._changed if not x[0].shadow or x[0].name.endswith("_content")]
        tables = []
        steady = without_generated_keys(self._connection, changed, self._counters)
        for (layout, rows), steady_rows in zip(changed, steady, strict=True):
            name, columns = self._as_declared(layout)
            cause = "trigger" if name in guard.written_by_trigger else "cascade"
            if layout.shadow and cause == "trigger":  # a virtual table writes with statements of its own
                rows = [(*row[:3], True) for row in rows]
            tables.append(TableEffect(name, columns, layout.primary_key, rows, steady_rows, cause))
        if (
            COUNTERS in guard.written_directly
            and not guard.schema_changes
            and (moved := self._moved_counters())
        ):
            rows = [(x, old and (x, old[1]), new and (x, new[1]), False) for x, (old, new) in moved.items()]
            tables.append(TableEffect(COUNTERS, ("name", "seq"), (0,), rows, rows))
        return sorted(tables, key=lambda table: all(row[3] for row in table.rows))

    def _moved_counters(self) -> dict[str, tuple[Tally | None, Tally | None]]:
        old, new = self._counters, read_counters(self._connection)
        return {x: (old.get(x), new.get(x)) for x in old | new if old.get(x) != new.get(x)}

    def _as_declared(self, layout: Layout) -> tuple[str, Sequence[str]]:
        """A full-text table keeps its rows in another, under numbered columns."""
        if not layout.shadow:
            return layout.name, layout.columns
        name = layout.name.removesuffix("_content")
        declared = self._connection.execute("SELECT name FROM pragma_table_info(?)", [name])
        columns = ["rowid", *(column for (column,) in declared)]
        return name, (*columns, *layout.columns[len(columns) :])[: len(layout.columns)]

    def _hidden_changes(self, effect: Effect, guard: Guard) -> Iterator[str]:
        """An index that a trigger keeps in step with the rows shown needs no mention."""
        indexes = {layout.name.rpartition("_")[0] for layout, _ in self._changed if layout.shadow}
        for name in sorted(indexes - {table.name for table in effect.tables}):
            if name in guard.written_directly or not effect.tables:
                yield f"It changes the index {name}, whose entries cannot be shown."

    def _schema_notes(self, guard: Guard) -> Iterator[str]:
        if not guard.schema_changes:
            return
        steps = shorten(", ".join(guard.schema_changes.values()), 400)
        yield f"It {steps}. A preview cannot show a schema change, or the rows of a table that it changes."
        for name in sorted(guard.dropped):
            if lost := self._sizes.get(name):
                yield f"Dropping {name} deletes its {count(lost, 'row')}."

    def _count_rows(self, names: set[str]) -> bool:
        """Count, as they were at the start, the tables not yet counted. True if that ended the attempt."""
        names = {name for name in names if name in self._layouts and name not in self._sizes}
        if names:
            self._connection.execute("ROLLBACK TO attempt")
        for name in names:
            self._sizes[name] = self._connection.execute(f"SELECT count(*) FROM main.{quoted(name)}").get
        return bool(names)
