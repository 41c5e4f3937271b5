"""Cutting a growing text into segments that are each quick to render.

Only the last segment changes as text arrives, and the cuts do not depend on how it arrived.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

MAX_CHARACTERS = 2_000
MAX_LINES = 30
MAX_COLUMNS = 40
_ENOUGH = 900  # past this, a segment ends with its paragraph
_CELLS = 120

_FENCE = re.compile(r"([ \t]*)(`{3,}(?=[^`]*$)|~{3,})[ \t]*(\S*)")
_TABLE_RULE = re.compile(r"(?=[^|]*\|)(?=[^-]*-)[-|: \t\r\n]+")


@dataclass(frozen=True, slots=True)
class Segment:
    kind: Literal["prose", "code", "plain"]
    text: str
    language: str = ""
    opens: bool = True  # False: the rest of the code block before it
    closes: bool = True


@dataclass(frozen=True, slots=True)
class _Place:
    """Where a segment starts, and what it is in the middle of."""

    offset: int = 0
    fence: str = ""
    indent: int = 0
    language: str = ""
    opens: bool = True
    table_head: str = ""  # repeated above the rest of a long table


_Cut = tuple[Segment, _Place | None]  # with no next place, the segment may still grow


class Segmenter:
    def __init__(self) -> None:
        self._settled: list[Segment] = []
        self._place = _Place()

    def split(self, text: str) -> list[Segment]:
        """`text` must extend the text of the call before."""
        while True:
            cut = _cut_code if self._place.fence else _cut_prose
            segment, following = cut(text, self._place)
            shown = [segment] if segment.kind == "code" or segment.text.strip() else []
            if following is None:
                return self._settled + shown
            self._settled += shown
            self._place = following


def whole_code(segments: list[Segment], first: int) -> str:
    """The text of the code block that opens at `first`."""
    last = next(i for i in range(first, len(segments)) if segments[i].closes)
    return "".join(segment.text for segment in segments[first : last + 1])


def _lines(text: str, start: int) -> Iterator[tuple[int, str]]:
    """The finished lines from `start`, with their offsets. An overlong one comes in pieces."""
    while True:
        limit = start + MAX_CHARACTERS
        end = text.find("\n", start, limit) + 1
        if not end:
            if len(text) <= limit:
                return
            end = text.rfind(" ", limit - 100, limit) + 1 or limit
        yield start, text[start:end]
        start = end


def _is_full(place: _Place, lines: int, end: int) -> bool:
    return lines >= MAX_LINES or end - place.offset > MAX_CHARACTERS


def _cut_prose(text: str, place: _Place) -> _Cut:
    def up_to(end: int) -> Segment:
        return Segment("prose", place.table_head + text[place.offset : end])

    head, previous = place.table_head, ""
    cells = 0
    for number, (start, line) in enumerate(_lines(text, place.offset)):
        if fence := _FENCE.match(line):
            return up_to(start), _Place(start + len(line), fence[2], len(fence[1]), fence[3])
        if not line.strip():
            head = ""
        elif not head and "|" in previous and _TABLE_RULE.fullmatch(line):
            if line.count("|") <= MAX_COLUMNS and len(previous + line) < MAX_CHARACTERS:
                head, previous = previous + line, line
                continue  # a table's head stays with its rule
        elif previous.isspace() and not line[0].isspace() and start - place.offset >= _ENOUGH:
            return up_to(start), _Place(start)
        may_head_table = not head and "|" in line and "|" not in previous
        if cells >= _CELLS or _is_full(place, number - may_head_table, start + len(line)):
            return up_to(start), _Place(start, table_head=head)
        cells += head.count("|") // 2
        previous = line
    return up_to(len(text)), None


def _cut_code(text: str, place: _Place) -> _Cut:
    def up_to(end: int, *, closes: bool) -> Segment:
        code = text[place.offset : end]
        if place.indent:
            code = re.sub(rf"(?m)^[ \t]{{1,{place.indent}}}", "", code)
        return Segment("code", code, place.language, place.opens, closes)

    def is_closing(line: str) -> bool:
        mark = line.strip()
        indent = len(line) - len(line.lstrip())
        return mark.startswith(place.fence) and not mark.strip(mark[0]) and indent < place.indent + 4

    end = place.offset
    for number, (start, line) in enumerate(_lines(text, place.offset)):
        end = start + len(line)
        if is_closing(line):
            return up_to(start, closes=True), _Place(end)
        if _is_full(place, number, end):
            return up_to(start, closes=False), replace(place, offset=start, opens=False)
    return up_to(end if is_closing(text[end:]) else len(text), closes=True), None
