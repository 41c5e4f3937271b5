"""What a call puts into one cell."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any, Literal

from sayso.text import well_formed
from sayso.tools.contract import ToolError
from sayso.tools.formats.numbers import epoch
from sayso.tools.spreadsheet.formulas import as_stored

_TEXT_LIMIT = 32_767
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_FORMAT_PIECE = r'"[^"]*"|[\\_*].|\[[^\]]+\]|general|am/pm|a/p|e[+-]|[\dymdhs#?.,%@;:/()+ \-$£¥\u20a0-\u20bf]'


@dataclass(frozen=True, slots=True)
class Entry:
    kind: Literal["unchanged", "empty", "text", "number", "boolean", "formula"]
    stored: str = ""
    format: str = ""
    date_format: str = ""  # for a cell that does not show dates yet


def entry_of(given: Any, sheets: Collection[str], *, from_1904: bool) -> Entry:
    fields = given if isinstance(given, dict) else {"value": given}
    if len(fields.keys() - {"format"}) > 1:
        raise ToolError("Give only one of value, formula and date.")
    code = fields.get("format", "")
    if len(code) > 255 or not code.isprintable() or re.sub(_FORMAT_PIECE, "", code, flags=re.IGNORECASE):
        raise ToolError('format is an Excel code such as General, 0.00, #,##0, 0%, yyyy-mm-dd or 0 "kg".')
    if "formula" in fields:
        return Entry("formula", as_stored(fields["formula"], sheets), code)
    if "date" in fields:
        days, date_format = _serial(fields["date"], from_1904=from_1904)
        return Entry("number", f"{days:.15g}", code, date_format)
    if "value" not in fields:
        return Entry("unchanged", format=code)
    match fields["value"]:
        case None | "":
            return Entry("empty", format=code)
        case bool(truth):
            return Entry("boolean", str(int(truth)), code)
        case str(text):
            return Entry("text", _escaped(text), code)
        case number:
            if not abs(number) < 1e308 or (
                isinstance(number, int) and len(str(abs(number)).rstrip("0")) > 15
            ):
                raise ToolError("Excel keeps only 15 digits of a number. Give this one as a string.")
            return Entry("number", repr(number), code)


def _escaped(text: str) -> str:
    text = well_formed(text).replace("\r\n", "\n")
    if len(text.encode("utf-16-le")) > 2 * _TEXT_LIMIT:
        raise ToolError(f"A cell holds at most {_TEXT_LIMIT:,} characters.")
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _serial(text: str, *, from_1904: bool) -> tuple[float, str]:
    start = epoch(from_1904=from_1904)
    is_time = text[2:3] == ":"
    try:
        when = datetime.combine(start, time.fromisoformat(text)) if is_time else datetime.fromisoformat(text)
    except ValueError:
        raise ToolError("date is like 2026-01-31, 2026-01-31 09:30 or 09:30.") from None
    if when.tzinfo:
        raise ToolError("A cell holds no time zone. Give the local time without one.")
    if not is_time and when < max(start, datetime(1900, 3, 1)):
        raise ToolError("Excel cannot hold so early a date. Give it as a string.")
    clock = "hh:mm:ss" if when.second else "hh:mm"
    code = clock if is_time else f"yyyy-mm-dd {clock}" if when.time() != time() else "yyyy-mm-dd"
    return (when - start) / timedelta(days=1), code
