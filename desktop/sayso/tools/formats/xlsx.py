"""Excel workbooks, row by row, with the number formats and formulas that give values their meaning."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sayso.text import well_formed
from sayso.tools.formats.document import Check, Document, require_text_fits
from sayso.tools.formats.grid import Row, Sheets, column_letters, column_number
from sayso.tools.formats.numbers import BUILT_IN, Show, moment, plain_number, shower
from sayso.tools.formats.package import Element, Package, link_id, namespace

ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")  # how a workbook spells what XML cannot hold
DIGITS = "0123456789"
_PREFIXES = re.compile(r'("(?:[^"]|"")*")|_xl(?:fn|ws|pm)\.')


class Tab(NamedTuple):
    name: str
    part: str
    hidden: bool
    has_cells: bool  # a sheet may be one chart


def as_typed(stored: str) -> str:
    return _PREFIXES.sub(lambda match: match[1] or "", stored)


def not_calculated(formula: str) -> str:
    return f"{as_typed(formula)} [not calculated]"


def read_xlsx(package: Package, check: Check) -> Document:
    book = Book(package)
    sheets = Sheets(check)
    notes = []
    for tab in book.tabs:
        if tab.has_cells:
            sheets.add(tab.name, book.rows(tab), hidden=tab.hidden)
            if package.linked(tab.part, "comments"):
                notes.append(f"Not read: the comments on sheet {tab.name}.")
        else:
            notes.append(f"Not read: sheet {tab.name}, which is a chart or a dialog.")
    return Document(tuple(sheets.parts), tuple(notes))


class SharedFormulas:
    """A filled-down formula is stored once, in its first cell."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[str, str]] = {}

    def note(self, formula: Element, address: str) -> None:
        if formula.text and (group := formula.get("si")):
            self._first[group] = (formula.text, address)

    def text(self, formula: Element, address: str) -> str:
        if formula.text or formula.get("si") not in self._first:
            return f"={formula.text or ''}"
        from openpyxl.formula.tokenizer import TokenizerError
        from openpyxl.formula.translate import Translator, TranslatorError

        text, origin = self._first[formula.get("si", "")]
        try:
            return str(Translator(f"={text}", origin).translate_formula(address))
        except (TokenizerError, TranslatorError) as error:
            raise ValueError(text) from error


class Book:
    def __init__(self, package: Package) -> None:
        self._package = package
        self.part = package.main
        root = package.tree(self.part)
        self.ns = ns = namespace(root)
        self._value, self._formula, self._text = f"{ns}v", f"{ns}f", f"{ns}t"
        self.from_1904 = any(item.get("date1904") in ("1", "true") for item in root.iter(f"{ns}workbookPr"))
        links = {link.id: link for link in package.links(self.part)}
        self.tabs = [
            Tab(
                unescaped(sheet.get("name", "")),
                links[link_id(sheet)].target,
                sheet.get("state", "visible") != "visible",
                links[link_id(sheet)].kind == "worksheet",
            )
            for sheet in root.iterfind(f"{ns}sheets/{ns}sheet")
            if link_id(sheet)  # an old macro module has none
        ]
        self._strings = list(self._shared_strings())
        self.formats: list[str] = []  # by style number
        self._showers: dict[str, Show] = {}
        for part in package.linked(self.part, "styles"):
            styles = package.tree(part)
            codes = BUILT_IN | {
                int(item.attrib["numFmtId"]): item.get("formatCode", "")
                for item in styles.iterfind(f"{ns}numFmts/{ns}numFmt")
            }
            for style in styles.iterfind(f"{ns}cellXfs/{ns}xf"):
                self.add_format(codes.get(int(style.get("numFmtId", 0)), ""))

    def add_format(self, code: str) -> None:
        """That of the next style."""
        self._showers[str(len(self.formats))] = shower(code, from_1904=self.from_1904)
        self.formats.append(code)

    def _shared_strings(self) -> Iterator[str]:
        size = 0
        for part in self._package.linked(self.part, "sharedStrings"):
            for item in self._package.stream(part, f"{self.ns}si"):
                text = self._string(item)
                require_text_fits(size := size + len(text) + 8)
                yield text

    def _string(self, item: Element) -> str:
        """Without the reading aids that Japanese text carries."""
        if len(item) == 1 and (only := item[0]).tag == self._text:
            return unescaped(only.text or "")
        pieces = [*item.iterfind(self._text), *item.iterfind(f"{self.ns}r/{self._text}")]
        return unescaped("".join(piece.text or "" for piece in pieces))

    def shown(self, cell: Element, value: str | None) -> str:
        """`value` is the text of the cell's <v>."""
        kind = cell.get("t")
        if kind == "inlineStr":
            return "".join(self._string(item) for item in cell if item.tag == f"{self.ns}is")
        if not value:
            return ""
        if kind is None or kind == "n":
            return self._showers.get(cell.get("s", "0"), plain_number)(float(value))
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value in ("1", "true") else "FALSE"
        if kind == "d" and "-" in value:
            return moment(datetime.fromisoformat(value).replace(tzinfo=None))
        return unescaped(value)

    def rows(self, tab: Tab) -> Iterator[Row]:
        formulas = SharedFormulas()
        number = 0
        for row in self._package.stream(tab.part, f"{self.ns}row"):
            number = int(row.get("r") or number + 1)
            yield number, self._cells(row, number, formulas)

    def _cells(self, row: Element, number: int, formulas: SharedFormulas) -> dict[int, str]:
        cells = {}
        column = 0
        for cell in row:
            address = cell.get("r")
            column = column_number(address.rstrip(DIGITS)) if address else column + 1
            value = formula = None
            for child in cell:
                if (tag := child.tag) == self._value:
                    value = child.text or ""
                elif tag == self._formula:
                    formula = child
            text = self.shown(cell, value)
            if formula is not None:
                address = address or f"{column_letters(column)}{number}"
                formulas.note(formula, address)
                if not text and (value is None or cell.get("t") != "str"):  # else its result is ""
                    text = not_calculated(formulas.text(formula, address))
            if text:
                cells[column] = text
        return cells


def unescaped(text: str) -> str:
    if "_x" in text:
        text = well_formed(ESCAPE.sub(lambda match: chr(int(match[1], 16)), text))
    return text.replace("\r\n", "\n")
