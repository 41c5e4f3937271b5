"""A sheet as text: CSV with row numbers and column letters, so that every cell has its address."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import cache

from sayso.tools.formats.document import Check, Part, Unreadable, require_text_fits

CELL_LIMIT = 5_000_000  # filled cells in one workbook
LAST_ROW, LAST_COLUMN = 1_048_576, 16_384

Row = tuple[int, dict[int, str]]  # its number, and the text of its filled cells by column, both from 1


@cache
def column_number(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(f"{letters} is not a column")
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def column_letters(number: int) -> str:
    return column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number else ""


def header_of(lines: Sequence[str], widths: Sequence[int]) -> str:
    """The first line that fills most of the table's width, which passes over titles."""
    widest = max(widths, default=0)
    return next((line for line, width in zip(lines, widths, strict=True) if width * 3 >= widest * 2), "")


class Sheets:
    """Collects a workbook's sheets within the limits."""

    def __init__(self, check: Check) -> None:
        self.parts: list[Part] = []
        self._check = check
        self._cells = self._characters = 0

    def add(self, name: str, rows: Iterable[Row], *, hidden: bool) -> None:
        filled = []
        used: set[int] = set()
        for number, cells in rows:
            self._check()
            if cells:
                filled.append((number, cells))
                used.update(cells)
                self._cells += len(cells)
                self._characters += sum(map(len, cells.values())) + len(used)
                require_text_fits(self._characters)
                if self._cells > CELL_LIMIT:
                    raise Unreadable("too large", f"it has over {CELL_LIMIT:,} filled cells.")
        require_text_fits(len(filled) * len(used))
        columns = sorted(used)  # empty rows and columns are left out, so a stray far cell costs nothing
        letters = ",".join(["row", *map(column_letters, columns)])
        top = filled[:30]
        header = header_of([_csv([row], columns) for row in top], [len(cells) for _, cells in top])
        text = f"{letters}\n{_csv(filled, columns)}" if filled else ""
        self.parts.append(Part(f"sheet {name}{' (hidden)' * hidden}", text, header=header))


def _csv(rows: Iterable[Row], columns: Sequence[int]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, cells in rows:
        writer.writerow([number, *map(cells.get, columns)])
    return text.getvalue()[:-1]
