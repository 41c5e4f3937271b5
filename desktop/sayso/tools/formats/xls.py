"""Compound files: workbooks from before 2007, and whatever else Office wraps in one."""

import io
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from sayso.text import well_formed
from sayso.tools.formats.document import Check, Document, Unreadable, corrupt, encrypted
from sayso.tools.formats.grid import Row, Sheets
from sayso.tools.formats.numbers import BUILT_IN, Show, plain_number, shower

if TYPE_CHECKING:
    from xlrd.sheet import Sheet


def has_stream(data: bytes, name: str) -> bool:
    return f"{name}\0".encode("utf-16-le") in data


def read_compound(data: bytes, check: Check) -> Document:
    import xlrd

    if has_stream(data, "EncryptedPackage"):
        raise encrypted()
    if not (has_stream(data, "Workbook") or has_stream(data, "Book")):
        if has_stream(data, "WordDocument"):
            raise Unreadable("binary", "it is in Word's old .doc format. Save it as .docx.")
        raise Unreadable("binary", "of the old Office formats, only .xls is read.")
    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    except Exception as error:  # the library fails in any way on a damaged file
        if "encrypted" in str(error):
            raise encrypted() from None
        raise corrupt() from None
    codes = {key: item.format_str or "" for key, item in book.format_map.items()} | BUILT_IN
    showers = {
        number: shower(codes.get(style.format_key, ""), from_1904=bool(book.datemode))
        for number, style in enumerate(book.xf_list)
    }
    sheets = Sheets(check)
    for sheet in book.sheets():
        sheets.add(sheet.name, _rows(sheet, showers), hidden=bool(sheet.visibility))
    return Document(tuple(sheets.parts))


def _rows(sheet: Sheet, showers: Mapping[int, Show]) -> Iterator[Row]:
    import xlrd

    for index in range(sheet.nrows):
        cells = {}
        for column, cell in enumerate(sheet.row(index), 1):
            if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                cells[column] = showers.get(cell.xf_index or 0, plain_number)(float(cell.value))
            elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                cells[column] = "TRUE" if cell.value else "FALSE"
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                cells[column] = xlrd.error_text_from_code.get(int(cell.value), "#ERROR!")
            elif cell.value:
                cells[column] = well_formed(str(cell.value))
        yield index + 1, cells
