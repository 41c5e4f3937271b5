"""A query's rows, for the model, the window, a script and a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import msgspec

from sayso.journal.values import Table
from sayso.text import count
from sayso.tools.contract import Result, ToolError

MODEL_ROWS = 200
TABLE_ROWS, TABLE_BYTES = 10_000, 10_000_000
SCRIPT_ROWS, SCRIPT_BYTES = 200_000, 100_000_000

# Arguments are JSON, in which bytes would silently become text. {"$blob": "00ff"} makes the round trip.
BLOB = "$blob"
DECIMAL = "$decimal"  # the same for an exact number

Cell = str | int | float | bool | None

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


@dataclass(slots=True)
class Rows:
    complete: bool = False  # for a script, which gets every row or an error
    columns: Sequence[str] = ()
    rows: list[Sequence[Any]] = field(default_factory=list)
    cut: bool = False
    _size: int = 0

    def take(self, source: Iterable[Sequence[Any]]) -> None:
        """Read rows until they end or the limit is passed."""
        most, room = (SCRIPT_ROWS, SCRIPT_BYTES) if self.complete else (TABLE_ROWS, TABLE_BYTES)
        for row in source:
            if len(self.rows) >= most or self._size > room:
                if self.complete:
                    raise ToolError(
                        f"The result is over {most:,} rows or {room // 1_000_000} MB, the most that a "
                        "script can get. Narrow the query, or aggregate in SQL."
                    )
                self.cut = True
                return
            self.rows.append(row)
            self._size += size_of(row)

    def result(self, title: str) -> Result:
        columns, total = _distinct(self.columns), len(self.rows)
        found = f"more than {count(total, 'row')}" if self.cut else count(total, "row")
        cells = tuple(tuple(map(cell, row)) for row in self.rows[:TABLE_ROWS])
        note = f"The first {len(cells):,} of {found}" if self.cut or total > len(cells) else ""
        shown = cells[:MODEL_ROWS]
        heading = f"{found}:"
        if self.cut or total > len(shown):
            heading = f"Cut: only the first {len(shown):,} of {found}. Narrow the query, or aggregate."
        text = "\n".join((heading, msgspec.json.encode(columns).decode(), *map(_line, shown)))
        data = None
        if self.complete:
            data = [dict(zip(columns, map(_typed, row), strict=True)) for row in self.rows]
        return Result(text, title, found, data, Table(columns, cells, note))


def size_of(row: Sequence[Any]) -> int:
    return sum([len(value) if isinstance(value, str | bytes | list) else 8 for value in row])


def cell(value: Any) -> Cell:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, bytes):
        return f"x'{value.hex()}'" if len(value) <= 64 else f"({len(value):,} bytes of binary data)"
    if isinstance(value, Decimal):
        if value.is_finite() and len(value.as_tuple().digits) <= 15 and abs(value.adjusted()) < 15:
            # A number, so that it sorts as one, and no digit is lost.
            return float(value) if "." in format(value, "f") else int(value)
        return format(value, "f")
    return msgspec.json.encode(value, enc_hook=str).decode()


def _line(cells: Sequence[Cell]) -> str:
    return msgspec.json.encode(cells).decode()


def _typed(value: Any) -> Any:
    return {BLOB: value.hex()} if isinstance(value, bytes) else value


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    """A join often has two columns of one name, and a dict would lose one."""
    found: list[str] = []
    for name in names:
        free, number = name, 1
        while free in found or (number > 1 and free in names):
            number += 1
            free = f"{name}_{number}"
        found.append(free)
    return tuple(found)


def csv_text(table: Table) -> str:
    """No cell becomes a formula. Save it as "utf-8-sig" with newline="", so that Excel reads it right."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for row in (table.columns, *table.rows):
        writer.writerow([f"'{value}" if _is_formula(value) else value for value in row])
    return text.getvalue()


def _is_formula(value: Cell) -> bool:
    return isinstance(value, str) and bool(_FORMULA.match(value)) and not _NEGATIVE_NUMBER.fullmatch(value)
