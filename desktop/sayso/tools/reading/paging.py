"""One result's worth of a text, with the way to go on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from sayso.journal.values import Json
from sayso.text import count
from sayso.tools.contract import RESULT_LIMIT, ToolError
from sayso.tools.reading.weight import fitting
from sayso.tools.threads import Watch

PAGE_ARGUMENTS: Json = {name: {"type": "integer"} for name in ("start_line", "end_line", "column")}

WHOLE_LIMIT = 50_000_000  # characters that a script is given at once

_CLOSING_LINE = 200
_COUNT_AHEAD = 32_000_000  # past this many more characters, the total of lines is not worth the wait


@dataclass(frozen=True, slots=True)
class Page:
    text: str
    detail: str


def count_lines(text: str) -> int:
    return text.count("\n") + (text[-1:] not in ("", "\n"))


def read_page(
    read: Callable[[], Iterable[str]],
    arguments: Json,
    watch: Watch,
    room: int = RESULT_LIMIT,
    *,
    whole: bool = False,
) -> Page:
    """`read` gives the text in chunks, from its start each time. `whole`: all that is asked for, bare."""

    def chunks() -> Iterator[str]:
        for chunk in read():
            watch.raise_if_cancelled()
            if chunk:
                yield chunk

    first = int(arguments.get("start_line") or 1)
    last = int(arguments.get("end_line") or -1)
    column = max(int(arguments.get("column") or 1), 1)
    if first < 0 or last < -1:
        total = _lines_in(chunks()) or 0
        first = max(total + 1 + first, 1) if first < 0 else first
        last = max(total + 1 + last, 0) if last < 0 else last
    if -1 < last < first:
        raise ToolError(f"end_line ({last}) is before start_line ({first}).")
    rest = _from_column(_from_line(chunks(), first), first, column)
    if whole:
        return _whole(rest, None if last == -1 else last - first + 1)
    text = ""
    for chunk in rest:
        text += chunk
        if len(text) > room:
            break
    if not text:
        return Page("[It is empty.]", "empty")
    if (first, column) == (1, 1) and len(text) <= fitting(text, room) and not -1 < last < count_lines(text):
        return Page(text, count(count_lines(text), "line"))
    remaining = _lines_in(chain([text], rest), _COUNT_AHEAD)
    room = fitting(text, room - _CLOSING_LINE)
    return _part(text, first, last, column, remaining and first - 1 + remaining, room)


def _whole(chunks: Iterable[str], lines: int | None) -> Page:
    pieces, size = [], 0
    for chunk in chunks:
        if lines is not None and (lines := lines - chunk.count("\n")) <= 0:
            pieces.append(chunk.rsplit("\n", 1 - lines)[0] + "\n")
            break
        pieces.append(chunk)
        if (size := size + len(chunk)) > WHOLE_LIMIT:
            raise ToolError(f"That is over {WHOLE_LIMIT:,} characters. Give start_line and end_line.")
    text = "".join(pieces)
    return Page(text, count(count_lines(text), "line"))


def _part(text: str, first: int, last: int, column: int, total: int | None, room: int) -> Page:
    of_total = f" of {total:,}" if total else ""
    shown = text if len(text) <= room else text[: text.rfind("\n", 0, room) + 1]
    if not shown:
        ending = "" if last == -1 else f", end_line={last}"
        span = f"Line {first:,}{of_total}, characters {column:,}-{column + room - 1:,}"
        onward = f"Go on with start_line={first}, column={column + room}{ending}."
        return Page(f"{text[:room]}\n[{span}. {onward}]", f"part of line {first:,}")
    if -1 < last < first - 1 + count_lines(shown):
        shown = "\n".join(shown.split("\n")[: last - first + 1]) + "\n"
    reached = first - 1 + count_lines(shown)
    span = f"{first:,}-{reached:,}{of_total}"
    onward = "That is the end." if reached == total else f"Go on with start_line={reached + 1}."
    body = shown.removesuffix("\n")
    return Page(f"{body}\n[Lines {span}. {onward}]", f"lines {span}")


def _lines_in(chunks: Iterable[str], limit: float = float("inf")) -> int | None:
    lines = 0
    chunk = "\n"
    for chunk in chunks:
        lines += chunk.count("\n")
        limit -= len(chunk)
        if limit < 0:
            return None
    return lines + (not chunk.endswith("\n"))


def _from_line(chunks: Iterator[str], first: int) -> Iterator[str]:
    passed = 0
    chunk = "\n"
    for chunk in chunks:
        ends = chunk.count("\n")
        if passed + ends >= first - 1 and (start := chunk.split("\n", first - 1 - passed)[-1]):
            return chain([start], chunks)
        passed += ends
    if first == 1:
        return chunks
    total = passed + (not chunk.endswith("\n"))
    raise ToolError(f"start_line is {first}, past the end: the text has {count(total, 'line')}.")


def _from_column(chunks: Iterator[str], line: int, column: int) -> Iterator[str]:
    if column == 1:
        return chunks
    passed = 0
    for chunk in chunks:
        skip = column - 1 - passed
        if (end := chunk.find("\n", 0, skip)) != -1:
            passed += end
            break
        if skip < len(chunk):
            return chain([chunk[skip:]], chunks)
        passed += len(chunk)
    raise ToolError(f"column is {column}, past the end: line {line} has {count(passed, 'character')}.")
