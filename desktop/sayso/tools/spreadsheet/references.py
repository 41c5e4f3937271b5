"""Cell addresses, and the cells and sheets that a formula refers to."""

import re
from typing import NamedTuple

from sayso.tools.formats.grid import LAST_COLUMN, LAST_ROW, column_letters, column_number

_COLUMN, _ROW = r"\$?[A-Za-z]{1,3}", r"\$?\d{1,7}"
_AREA = rf"{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW}"
_CORNER = re.compile(r"(?:(\$?)([A-Z]+))?(?:(\$?)(\d+))?")
_PLAIN_CELL = re.compile(r"([A-Z]+)(\d+)")  # by far the commonest
_BARE = r"[^\s'\"!:,;()\[\]{}+\-*/^&=<>%#@]+"
_BRACKETS = r"\[(?:'.|[^\[\]']|\[(?:'.|[^\[\]'])*\])*\]"
# Text and errors come first, so that nothing in them passes for a reference.
TOKEN = re.compile(
    rf"""(?P<constant>"(?:[^"]|"")*"|\#(?:N/A|DIV/0!|[A-Z]+[!?]))
    |(?:(?P<sheet>'(?:[^']|'')+'|(?:\[\d+\])?(?!{_COLUMN}{_ROW}:){_BARE}(?::{_BARE})?|\[\d+\])!)?
     (?:(?P<area>{_AREA})(?![\w.(\[!])|(?P<word>[\w.\\]+)(?P<opens>\(|{_BRACKETS})?|\#REF!)
    |(?P<columns>{_BRACKETS})""",
    re.VERBOSE,
)


class Area(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right

    @property
    def size(self) -> int:
        return (self.bottom - self.top + 1) * (self.right - self.left + 1)

    def cells(self) -> list[tuple[int, int]]:
        columns = range(self.left, self.right + 1)
        return [(row, column) for row in range(self.top, self.bottom + 1) for column in columns]

    def __str__(self) -> str:
        first = address(self.top, self.left)
        return first if self.size == 1 else f"{first}:{address(self.bottom, self.right)}"


def address(row: int, column: int) -> str:
    return f"{column_letters(column)}{row}"


def is_area(text: str) -> bool:
    if not re.fullmatch(_AREA, text):
        return False
    area = area_of(text)
    return area.top > 0 and area.bottom <= LAST_ROW and area.right <= LAST_COLUMN


def area_of(text: str, down: int = 0, across: int = 0) -> Area:
    """Of "B2", "B2:C9", "B:B" or "2:2", as it would be in a formula that was copied that far."""
    if cell := _PLAIN_CELL.fullmatch(text):
        row, column = int(cell[2]) + down, column_number(cell[1]) + across
        return Area(row, column, row, column)
    rows, columns = [], []
    for corner in text.upper().split(":"):
        if not (match := _CORNER.fullmatch(corner)):
            raise ValueError(f"{text} is not a range")
        fixed_column, letters, fixed_row, digits = match.groups()
        columns += [column_number(letters) + (0 if fixed_column else across)] if letters else [1, LAST_COLUMN]
        rows += [int(digits) + (0 if fixed_row else down)] if digits else [1, LAST_ROW]
    return Area(min(rows), min(columns), max(rows), max(columns))


def sheets_named(prefix: str) -> list[str]:
    """One, or the two ends of a run of sheets. None for another workbook's."""
    name = prefix[1:-1].replace("''", "'") if prefix.startswith("'") else prefix
    return [] if "[" in name else name.split(":")


def with_sheet_renamed(formula: str, old: str, new: str) -> str:
    def renamed(token: re.Match[str]) -> str:
        names = sheets_named(token["sheet"] or "")
        if old.casefold() not in map(str.casefold, names):
            return token[0]
        joined = ":".join(new if name.casefold() == old.casefold() else name for name in names)
        return "'" + joined.replace("'", "''") + "'" + token[0][len(token["sheet"]) :]

    return TOKEN.sub(renamed, formula) if "!" in formula else formula
