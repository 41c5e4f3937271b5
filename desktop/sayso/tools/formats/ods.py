"""OpenDocument spreadsheets."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, groupby

from sayso.tools.formats.document import Check, Document, encrypted
from sayso.tools.formats.grid import LAST_COLUMN, LAST_ROW, Row, Sheets
from sayso.tools.formats.numbers import CURRENCY_SIGN, clock, moment, money, percentage, plain_number
from sayso.tools.formats.package import Element, Package
from sayso.tools.formats.xlsx import not_calculated

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_MANIFEST = "META-INF/manifest.xml"


def is_ods(package: Package) -> bool:
    return "mimetype" in package and b"opendocument.spreadsheet" in package.read("mimetype")


def read_ods(package: Package, check: Check) -> Document:
    if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
        raise encrypted()
    sheets = Sheets(check)
    for (name, hidden), rows in groupby(_rows_by_sheet(package), key=lambda item: item[0]):
        sheets.add(name, _numbered(row for _, row in rows), hidden=hidden)
    return Document(tuple(sheets.parts))


def _rows_by_sheet(package: Package) -> Iterator[tuple[tuple[str, bool], Element]]:
    hidden_styles = set()
    for element in package.stream("content.xml", f"{_STYLE}style", f"{_TABLE}table-row"):
        if element.tag == f"{_STYLE}style":
            if any(child.get(f"{_TABLE}display") == "false" for child in element):
                hidden_styles.add(element.get(f"{_STYLE}name"))
        else:
            for table in element.iterancestors(f"{_TABLE}table"):
                hidden = table.get(f"{_TABLE}style-name") in hidden_styles
                yield (table.get(f"{_TABLE}name", ""), hidden), element
                break


def _numbered(rows: Iterator[Element]) -> Iterator[Row]:
    number = 1
    for row in rows:
        cells: dict[int, str] = {}
        column = 1
        for cell in row:
            end = column + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            if text := _shown(cell):
                cells.update(dict.fromkeys(range(column, min(end, LAST_COLUMN + 1)), text))
            column = end
        end = number + int(row.get(f"{_TABLE}number-rows-repeated", 1))
        if cells:
            yield from ((each, cells) for each in range(number, min(end, LAST_ROW + 1)))
        number = end


def _shown(cell: Element) -> str:
    paragraphs = cell.findall(f"{_TEXT}p")
    text = "\n".join(map(_text, paragraphs))
    value = cell.get(f"{_OFFICE}value", "")
    match cell.get(f"{_OFFICE}value-type"):
        case "float" if symbol := CURRENCY_SIGN.search(text):
            return money(symbol[0], float(value))
        case "float" if not re.fullmatch(r"0[\d -]+|TRUE|FALSE", text):  # leading zeros stay
            return plain_number(float(value))
        case "percentage":
            return percentage(float(value))
        case "currency":
            return money(cell.get(f"{_OFFICE}currency", ""), float(value)).strip()
        case "date":
            return moment(datetime.fromisoformat(cell.attrib[f"{_OFFICE}date-value"]).replace(tzinfo=None))
        case "time" if span := _DURATION.fullmatch(cell.get(f"{_OFFICE}time-value", "")):
            days, hours, minutes, seconds = (float(piece or 0) for piece in span.groups()[1:])
            return clock((days + hours / 24 + minutes / 1440 + seconds / 86_400) * (-1 if span[1] else 1))
        case "boolean":
            return cell.get(f"{_OFFICE}boolean-value", "").upper()
        case None if not paragraphs and (formula := cell.get(f"{_TABLE}formula")):
            return not_calculated(formula.removeprefix("of:"))
    return text or cell.get(f"{_OFFICE}string-value", "")


def _text(element: Element) -> str:
    if element.tag == f"{_TEXT}s":
        return " " * min(int(element.get(f"{_TEXT}c", 1)), 100)
    if element.tag in (f"{_TEXT}tab", f"{_TEXT}line-break"):
        return "\t" if element.tag == f"{_TEXT}tab" else "\n"
    inner = chain.from_iterable((_text(child), child.tail or "") for child in element)
    return "".join([element.text or "", *inner])
