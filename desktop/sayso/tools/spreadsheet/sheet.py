"""The cells of one worksheet, read and written in its XML."""

import re
from bisect import bisect
from collections import defaultdict
from itertools import chain

from sayso.tools.contract import ToolError
from sayso.tools.formats.grid import column_number
from sayso.tools.formats.numbers import is_date_format
from sayso.tools.formats.package import Element
from sayso.tools.formats.xlsx import DIGITS, Book, SharedFormulas, as_typed
from sayso.tools.spreadsheet.draft import add_child
from sayso.tools.spreadsheet.entries import Entry
from sayso.tools.spreadsheet.references import Area, address, area_of
from sayso.tools.spreadsheet.styles import Styles

_FORMULA_START = ("=", "+", "-", "@")
_PASSES_FOR_A_VALUE = re.compile(r"=.*|[-+]?\d[\d.,:/ -]*%?|TRUE|FALSE", re.DOTALL)
_DEFAULT_WIDTH = 9


def clear_value(cell: Element, ns: str) -> None:
    cell[:] = [child for child in cell if child.tag not in (f"{ns}v", f"{ns}is")]
    for name in ("t", "vm"):
        cell.attrib.pop(name, "")


class Sheet:
    def __init__(self, root: Element, book: Book, styles: Styles) -> None:
        self._root = root
        self._book = book
        self._styles = styles
        self._ns = ns = book.ns
        self._data = root.findall(f"{ns}sheetData")[0]
        self._rows: dict[int, Element] = {}
        number = 0
        for row in self._data:
            number = int(row.get("r") or number + 1)
            row.set("r", str(number))
            self._rows[number] = row
        self._numbers = sorted(self._rows)
        self._cells: dict[int, dict[int, Element]] = {}
        self._columns = root.findall(f"{ns}cols/{ns}col")
        self._widths: dict[int, int] = {}
        self._was_empty = not self._rows
        self._merged = [
            area_of(item.attrib["ref"]) for item in root.iterfind(f"{ns}mergeCells/{ns}mergeCell")
        ]
        self._arrays: list[Area] = []
        self._shared = SharedFormulas()
        self._groups: dict[str, list[tuple[Element, str]]] = defaultdict(list)
        self._index_formulas()

    def _index_formulas(self) -> None:
        for formula in self._data.iter(f"{self._ns}f"):
            if formula.get("t") == "shared":
                place = place_of(formula)
                self._shared.note(formula, place)
                self._groups[formula.get("si", "")].append((formula, place))
            elif (filled := formula.get("ref")) and (area := area_of(filled)).size > 1:
                self._arrays.append(area)

    def _cells_of(self, row: int) -> dict[int, Element]:
        if row not in self._cells:
            self._cells[row] = cells = {}
            column = 0
            for cell in self._rows[row].iterfind(f"{self._ns}c") if row in self._rows else ():
                column = column_number(cell.attrib["r"].rstrip(DIGITS)) if cell.get("r") else column + 1
                cell.set("r", address(row, column))
                cells[column] = cell
        return self._cells[row]

    def last_row(self) -> int:
        """That has content. Rows that are only formatted do not count."""
        filled = (
            row for row in reversed(self._numbers) if any(self.shown(row, at) for at in self._cells_of(row))
        )
        return next(filled, 0)

    def shown(self, row: int, column: int) -> str:
        """For the card: a formula as it is typed, and text that could pass for something else in quotes."""
        if (cell := self._cells_of(row).get(column)) is None:
            return ""
        if (formula := cell.find(f"{self._ns}f")) is not None:
            return as_typed(self._shared.text(formula, address(row, column)))
        text = self._book.shown(cell, cell.findtext(f"{self._ns}v"))
        is_text = cell.get("t") in ("s", "str", "inlineStr")
        return f'"{text}" (text)' if is_text and _PASSES_FOR_A_VALUE.fullmatch(text) else text

    def style(self, row: int, column: int) -> int:
        """A cell that is not stored looks like its row, or else like its column."""
        if (cell := self._cells_of(row).get(column)) is not None:
            return int(cell.get("s", 0))
        if row in self._rows and self._rows[row].get("customFormat") in ("1", "true"):
            return int(self._rows[row].get("s", 0))
        return 0 if (span := self._span_of(column)) is None else int(span.get("style", 0))

    def _span_of(self, column: int) -> Element | None:
        spans = (
            span for span in self._columns if int(span.attrib["min"]) <= column <= int(span.attrib["max"])
        )
        return next(spans, None)

    def continued_style(self, last: int, column: int) -> int:
        """For a row under `last`. A look that the last two rows do not share is a heading's or a total's."""
        style = self.style(last, column)
        if style == self.style(last - 1, column):
            return style
        return self._styles.derive(self.style(last + 1, column), self._styles.code(style), quoted=False)

    def put(self, row: int, column: int, entry: Entry, style: int) -> None:
        code = entry.format or self._styles.code(style)
        if entry.date_format and not entry.format and not is_date_format(code):
            code = entry.date_format
        quoted = entry.kind == "text" and entry.stored.startswith(_FORMULA_START)
        cell = self._cell(row, column)
        if (style := self._styles.derive(style, code, quoted=quoted)) or cell.get("s"):
            cell.set("s", str(style))
        if entry.kind != "unchanged":
            self._require_free(row, column, entry)
            self._write(cell, entry)
        if entry.kind != "formula" and (self._was_empty or entry.kind != "text"):
            width = max(len(self.shown(row, column)), len(code) if code != "General" else 0)
            self._widths[column] = max(self._widths.get(column, 0), width)

    def _require_free(self, row: int, column: int, entry: Entry) -> None:
        for area in self._merged if entry.kind != "empty" else ():
            if area.holds(row, column) and (row, column) != area[:2]:
                raise ToolError(f"It is merged into {area}, which shows only its first cell.")
        for area in self._arrays:
            if area.holds(row, column):
                raise ToolError(f"It is part of the array formula in {area}, which must be changed in Excel.")

    def _write(self, cell: Element, entry: Entry) -> None:
        for old in cell.findall(f"{self._ns}f"):
            if old.text and old.get("t") == "shared":  # the others are stored as copies of this one
                for formula, place in self._groups.pop(old.get("si", "")):
                    formula.text = self._shared.text(formula, place)[1:]
                    formula.attrib.clear()
            cell.remove(old)
        clear_value(cell, self._ns)
        cell.attrib.pop("cm", "")
        if entry.kind == "text":
            cell.set("t", "inlineStr")
            cell.insert(0, holder := add_child(cell, "is"))
            text = add_child(holder, "t")
            text.text = entry.stored
            text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        elif entry.kind != "empty":
            cell.insert(0, value := add_child(cell, "f" if entry.kind == "formula" else "v"))
            value.text = entry.stored
            if entry.kind == "boolean":
                cell.set("t", "b")

    def _cell(self, row: int, column: int) -> Element:
        cells = self._cells_of(row)
        if row not in self._rows:
            self._rows[row] = add_child(self._data, "row", r=str(row))
            at = bisect(self._numbers, row)
            if at < len(self._numbers):
                self._rows[self._numbers[at]].addprevious(self._rows[row])
            self._numbers.insert(at, row)
        if column not in cells:
            self._rows[row].attrib.pop("spans", "")
            cell = add_child(self._rows[row], "c", r=address(row, column))
            self._rows[row].insert(sum(other < column for other in cells), cell)
            cells[column] = cell
        return cells[column]

    def finish(self, written: Area) -> None:
        for dimension in self._root.iterfind(f"{self._ns}dimension"):
            dimension.set("ref", str(area_of(f"{dimension.get('ref') or 'A1'}:{written}")))
        for column, width in self._widths.items():
            if width >= _DEFAULT_WIDTH:
                self._widen(column, min(width + 3, 60))

    def _widen(self, column: int, width: int) -> None:
        """Or a date would show as ####. A column that has settings of its own stays as it is."""
        default = self._root.find(f"{self._ns}sheetFormatPr[@defaultColWidth]")
        if self._span_of(column) is not None or (
            default is not None and float(default.attrib["defaultColWidth"]) >= width
        ):
            return
        if (spans := self._root.find(f"{self._ns}cols")) is None:
            self._data.addprevious(spans := add_child(self._root, "cols"))
        span = add_child(spans, "col", min=str(column), max=str(column), width=str(width), customWidth="1")
        spans.insert(sum(int(other.attrib["min"]) < column for other in spans), span)


def place_of(formula: Element) -> str:
    """The address of its cell, which a file may leave to be counted."""
    cell = next(formula.iterancestors())
    return cell.get("r") or address(_position(next(cell.iterancestors())), _position(cell))


def _position(element: Element) -> int:
    steps = 0
    for steps, earlier in enumerate(chain([element], element.itersiblings(preceding=True))):
        if known := earlier.get("r"):
            return steps + (int(known) if known.isdigit() else column_number(known.rstrip(DIGITS)))
    return steps + 1
