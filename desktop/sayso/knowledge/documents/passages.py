"""Cutting a document into passages, each of which knows where it came from."""

import re
from collections.abc import Iterator

from msgspec import Struct

SIZE = 800  # characters; about what the embedding model reads
_SLACK = 200  # a last passage may be this much longer, rather than leave a scrap
_LONGEST_HEADER = 400
# Where to cut, the best first: between paragraphs, after a line that ends a sentence, after any line.
_BETWEEN_LINES = (re.compile(r"\n[ \t]*\n"), re.compile(r"[.!?:。！？][\"'”’)]?[ \t]*\n"), re.compile(r"\n"))
_WITHIN_A_LINE = (re.compile(r"[.!?][\"'”’)]?\s|[。！？]"), re.compile(r"\s"), re.compile(r"[,;、，]"))
_VISIBLE = re.compile(r"\S")


class Place(Struct, frozen=True, array_like=True):
    """Kept with a passage in the index, so that a hit can be checked against its source on its own."""

    scope: str
    item: str  # a file's path in stored form, or a row's key as JSON
    stamp: str  # changes whenever the item does
    part: int
    label: str
    page: int | None
    start: int
    end: int


def spans(text: str) -> Iterator[tuple[int, int]]:
    """They cover all but white space, and keep a line whole if it fits into one."""
    position = 0
    while first := _VISIBLE.search(text, position):
        start = first.start()
        position = len(text) if len(text) - start <= SIZE + _SLACK else _cut(text, start)
        yield start, start + len(text[start:position].rstrip())


def _cut(text: str, start: int) -> int:
    end = start + SIZE
    if cut := _last(_BETWEEN_LINES, text, start + SIZE // 2, end):
        return cut
    line = text.rfind("\n", start, end) + 1
    if line and (text.find("\n", end, line + SIZE) >= 0 or len(text) - line <= SIZE):
        return line
    return _last(_WITHIN_A_LINE, text, start + SIZE // 2, end) or end


def _last(boundaries: tuple[re.Pattern[str], ...], text: str, start: int, end: int) -> int:
    for boundary in boundaries:
        if found := [match.end() for match in boundary.finditer(text, start, end)]:
            return found[-1]
    return 0


def under_header(header: str, text: str) -> str:
    """Rows of a table mean little without the names of its columns."""
    return text if header.strip() in text else f"{header[:_LONGEST_HEADER]}\n{text}"
