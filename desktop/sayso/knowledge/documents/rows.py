"""A database query as a source. It only ever reads."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sayso.errors import SaysoError
from sayso.journal.values import Json
from sayso.knowledge.documents.scan import Item
from sayso.knowledge.documents.sources import digest
from sayso.settings.documents import Source
from sayso.text import shorten, well_formed
from sayso.tools.sql.backend import Request, quoted
from sayso.tools.sql.databases import Databases
from sayso.tools.sql.jobs import Job, Jobs
from sayso.tools.sql.results import SCRIPT_BYTES, SCRIPT_ROWS, Cell, Rows, cell


@dataclass(frozen=True, slots=True)
class Row:
    item: Item
    columns: tuple[str, ...]
    values: tuple[Cell, ...]


def _rows_of(sql: str) -> str:
    return f"SELECT * FROM ({sql.strip().rstrip(';')}\n) AS source"


def _row(columns: tuple[str, ...], values: Sequence[Any], key: int) -> Row:
    cells = tuple(map(cell, values))
    pairs = zip(columns, cells, strict=True)
    text = well_formed("\n".join(f"{column}: {value}" for column, value in pairs if value not in (None, "")))
    name = json.dumps(values[key] if isinstance(values[key], int) else str(values[key]))
    return Row(Item(name, digest(text), text), columns, cells)


class Queries:
    """Every method raises SaysoError when the database cannot answer."""

    def __init__(self, databases: Databases) -> None:
        self._databases = databases
        self._jobs = Jobs()

    def file_of(self, source: Source) -> str:
        """The SQLite file, if it is one. It may block."""
        return self._databases.link(source.database).address.path

    async def first_column(self, database: str, sql: str) -> str:
        rows = await self._jobs.run(lambda job: self._ask(database, f"{_rows_of(sql)} LIMIT 0", {}, job))
        return rows.columns[0]

    async def every_row(self, source: Source) -> list[Item]:
        rows = await self._jobs.run(lambda job: self._read(source, _rows_of(source.sql), {}, job))
        return [row.item for row in rows.values()]

    async def rows_now(self, source: Source, names: Sequence[str]) -> dict[str, Row]:
        """Those of the named rows that the query still gives."""
        keys = {f"key{number}": json.loads(name) for number, name in enumerate(names)}
        sql = f"{_rows_of(source.sql)} WHERE {quoted(source.key)} IN ({', '.join(f':{x}' for x in keys)})"
        return await self._jobs.run(lambda job: self._read(source, sql, keys, job))

    async def close(self) -> None:
        await self._jobs.close()

    def _ask(self, database: str, sql: str, parameters: Json, job: Job) -> Rows:
        rows = Rows(complete=True)
        try:
            self._databases.link(database).backend().query(
                Request.of(sql, parameters), rows, job, approved=False
            )
        except SaysoError as error:
            if "a script can get" in str(error):
                limit = f"{SCRIPT_ROWS:,} rows or {SCRIPT_BYTES // 10**6} MB"
                raise SaysoError(f"The query gives over {limit}. Narrow it.") from None
            raise
        return rows

    def _read(self, source: Source, sql: str, parameters: Json, job: Job) -> dict[str, Row]:
        rows = self._ask(source.database, sql, parameters, job)
        columns = tuple(rows.columns)
        if source.key not in columns:
            raise SaysoError(f"The query has no column {source.key}. It has: {', '.join(columns)}.")
        key = columns.index(source.key)
        found: dict[str, Row] = {}
        for number, values in enumerate(rows.rows, 1):
            if number % 100 == 0:
                job.raise_if_cancelled()
                time.sleep(0.0002)  # lets the window's thread have the interpreter
            row = _row(columns, values, key)
            if values[key] is None or isinstance(values[key], bytes | float) or row.item.name in found:
                raise SaysoError(
                    f"{source.key} cannot tell the rows apart, because of {shorten(repr(values[key]), 60)}. "
                    "The key must be a column of whole numbers or text that differs in every row."
                )
            found[row.item.name] = row
        return found
