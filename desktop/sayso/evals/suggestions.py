"""Criteria that a run suggests. They are a start, for the user to edit."""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import apsw

from sayso.evals.case import CallCheck, FileCheck, RowCheck, Scalar, is_prose
from sayso.journal.blobs import Blobs
from sayso.journal.state import Call, Run
from sayso.journal.values import Change, FileChange, FileMove, FileState, Json
from sayso.text import shorten
from sayso.tools.sql.backend import quoted

_MOST = 10  # of each kind
_SMALL_FILE = 100_000
_TABLES = """
    SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT GLOB 'sqlite_*'
"""
_TIME = re.compile(r"\d{4}-\d\d-\d\d")


def key_arguments(arguments: Json) -> dict[str, Scalar]:
    """Those that say what a call is aimed at, rather than how it is worded."""
    return {
        name: value
        for name, value in arguments.items()
        if isinstance(value, Scalar)
        and not is_prose(name, value)
        and name not in ("content", "old", "new", "code")
    }


def call_checks(run: Run, outside: Container[str], asked: dict[str, Json]) -> list[CallCheck]:
    """Local writes are judged by what they leave, whichever tool makes them."""
    done = [call for call in run.calls if call.finished and call.finished.status == "ok"]
    checks = [
        CallCheck(x.tool, arguments=key_arguments(asked[x.id]) if x.started and x.edit is None else {})
        for x in done
        if x.tool in outside
    ]
    checks += (
        CallCheck(call.tool, made=False, arguments=key_arguments(asked[call.id]))
        for call in run.calls
        if call.finished and call.finished.status == "rejected" and not done_after_all(call, run, asked)
    )
    return [check for number, check in enumerate(checks[:200]) if check not in checks[:number]][:_MOST]


def done_after_all(refused: Call, run: Run, asked: dict[str, Json]) -> bool:
    aim = key_arguments(asked[refused.id])
    return any(
        call.tool == refused.tool and call.started and key_arguments(asked[call.id]) == aim
        for call in run.calls
    )


def file_checks(changes: Sequence[Change], workspace: Path, blobs: Blobs) -> Iterator[FileCheck]:
    first: dict[str, FileState | None] = {}
    last: dict[str, FileState | None] = {}
    for change in changes:
        if isinstance(change, FileChange):
            first.setdefault(change.path, change.before)
            last[change.path] = change.after
        elif isinstance(change, FileMove):
            last[change.source] = None
            first[change.destination] = last[change.destination] = change.state
    inside = ((x, state) for x, state in last.items() if Path(x).is_relative_to(workspace))
    for path, state in islice(((x, y) for x, y in inside if y is None or y.kind == "file"), _MOST):
        old = set(_lines(first.get(path), blobs))
        facts = (x for x in _lines(state, blobs) if x not in old and len(x) <= 60 and not is_prose("", x))
        place = Path(path).relative_to(workspace).as_posix()
        yield FileCheck(place, exists=state is not None, contains=tuple(islice(facts, 3)))


def _lines(state: FileState | None, blobs: Blobs) -> list[str]:
    path = blobs.path(state.content) if state and state.kind == "file" else None
    if path is None or not path.is_file() or path.stat().st_size > _SMALL_FILE:
        return []
    try:
        lines = (line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines())
    except UnicodeDecodeError:
        return []
    return [
        line for line in lines if line.isprintable() and re.search(r"\d", line) and not _TIME.search(line)
    ]


def row_checks(database: str, before: Path, after: Path) -> list[RowCheck]:
    """How many rows each changed table ends with, and a few of those that came or went."""
    checks = []
    with closing(apsw.Connection(str(after))) as connection:
        connection.execute("ATTACH ? AS before", (str(before),))
        for (name,) in connection.execute(_TABLES).fetchall():
            table = quoted(str(name))
            columns = [
                str(x) for (x,) in connection.execute("SELECT name FROM pragma_table_info(?)", (name,))
            ]
            every = ", ".join(map(quoted, columns))
            rows: list[Sequence[Any]] = []
            try:
                for one, other in (("main", "before"), ("before", "main")):
                    sql = f"SELECT {every} FROM {one}.{table} EXCEPT SELECT {every} FROM {other}.{table}"
                    rows += connection.execute(f"{sql} LIMIT 2")
            except apsw.SQLError:  # the run made or altered the table
                rows = [()]
            for condition in dict.fromkeys(["", *(_condition(columns, row) for row in rows)]) if rows else ():
                sql = f"SELECT count(*) FROM {table}{condition}"
                checks.append(RowCheck(database, sql, connection.execute(sql).get))
    return checks[:_MOST]


def _condition(columns: list[str], row: Sequence[Any]) -> str:
    terms = [
        f"{quoted(column)} = {apsw.format_sql_value(value)}"
        for column, value in zip(columns, row, strict=False)
        if isinstance(value, int | float)
        or (isinstance(value, str) and len(value) <= 60 and not (is_prose("", value) or _TIME.match(value)))
    ]
    return f" WHERE {' AND '.join(terms)}" if terms else ""


def rubric_of(run: Run) -> str:
    if run.rating and not run.rating.good:
        complaint = run.rating.note and f" It avoids this complaint about an earlier try: {run.rating.note}"
        return f"The task is done as asked.{complaint}"
    if run.finished and run.finished.status == "answered" and run.finished.text:
        return f"The answer agrees in substance with this one: {shorten(run.finished.text, 1500)}"
    return "The task is done as asked."
