"""One SQLite file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import apsw

from sayso.tools.contract import ToolError
from sayso.tools.sql import backend
from sayso.tools.sql.backend import CANNOT_WRITE, NO_STATEMENT, ONE_QUERY, Request, Trial
from sayso.tools.sql.jobs import Job
from sayso.tools.sql.results import Rows
from sayso.tools.sql.sqlite.connection import Clock, bindable, connect, require_real_names
from sayso.tools.sql.sqlite.guard import Guard
from sayso.tools.sql.sqlite.trial import SqliteTrial

_DEFINITIONS = """
SELECT s.tbl_name, s.sql FROM sqlite_schema AS s
WHERE s.sql IS NOT NULL AND s.tbl_name NOT LIKE 'sqlite\\_%' ESCAPE '\\'
    AND s.tbl_name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')
ORDER BY lower(s.tbl_name), s.type NOT IN ('table', 'view'), s.name
"""


class Sqlite:
    def __init__(self, path: str) -> None:
        self._path = path

    def schema(self, job: Job) -> dict[str, str]:
        tables: dict[str, tuple[str, list[str]]] = {}
        with connect(self._path, job, backend.QUERY_SECONDS) as connection:
            for table, definition in connection.execute(_DEFINITIONS):
                lines = filter(None, map(str.strip, definition.splitlines()))
                tables.setdefault(table.lower(), (table, []))[1].append("\n".join(lines) + ";")
        return {table: "\n".join(definitions) for table, definitions in tables.values()}

    def concern(self, sql: str, job: Job) -> str:
        return ""  # whatever would do more than read is refused

    def query(self, request: Request, rows: Rows, job: Job, *, approved: bool) -> None:
        bindings = bindable(request.bindings[0])
        with connect(self._path, job, backend.QUERY_SECONDS) as connection:
            connection.execute("PRAGMA query_only = ON")
            require_real_names(connection, request.sql)
            with Guard(writing=False).watching(connection):
                sql, rows.columns = _the_one_query(connection, request.sql, bindings)
                cursor = connection.execute(sql, bindings)
                try:
                    rows.take(cursor)
                finally:
                    cursor.close(force=True)

    @contextmanager
    def trial(self, request: Request, job: Job, changing: Sequence[str] = ()) -> Iterator[Trial]:
        clock = Clock()
        try:
            with connect(self._path, job, backend.WRITE_SECONDS, clock.name) as connection:
                require_real_names(connection, request.sql)
                yield SqliteTrial(connection, clock, request, changing)
        finally:
            clock.unregister()


def _the_one_query(connection: apsw.Connection, sql: str, bindings: Any) -> tuple[str, list[str]]:
    """The statement and its columns, from compiling all of the text and running none of it."""
    found: list[tuple[str, list[str]]] = []
    compiled = ""

    def on_statement(cursor: apsw.Cursor, statement: str, _: Any) -> bool:
        nonlocal compiled
        compiled = statement
        if cursor.has_vdbe:
            if not cursor.is_readonly:
                raise ToolError(CANNOT_WRITE)
            if found:
                raise ToolError(ONE_QUERY)
            found.append((statement, [column[0] for column in cursor.get_description()]))
        return False

    while sql.strip():
        cursor = connection.cursor()
        cursor.exec_trace = on_statement
        try:
            cursor.execute(sql, bindings)
        except apsw.ExecTraceAbort:
            sql = sql[len(compiled) or len(sql) :]
        else:
            break
    if not found:
        raise ToolError(NO_STATEMENT)
    return found[0]
