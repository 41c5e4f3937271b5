"""Finding the lines that match a pattern, as grep does."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sayso.text import count
from sayso.tools.contract import ToolError
from sayso.tools.threads import Watch

SEARCH_SECONDS = 60.0
MATCH_SECONDS = 2.0  # for one try on one block; also the longest that a cancelled search goes on

_PATTERN_LIMIT = 2_000
_REPEAT_LIMIT = 100_000
_PIECE = 4_000_000  # a longer line is searched in pieces
_OVERLAP = 10_000
_EXCERPT = 240
_SPECIAL = re.compile(r"[.^$*+?{}\[\]\\|()\n]")
_REPEAT = re.compile(r"(\)?)\s*\{\s*(\d+)")


class OutOfTime(Exception):
    """The message says why the search stopped."""


@dataclass(frozen=True, slots=True)
class Hit:
    line: int
    text: str


@dataclass(slots=True)
class _Block:
    """Whole lines, or a piece of one very long line."""

    text: str
    start: int = 0  # a later piece keeps one character before its start, so that ^ does not match there
    passed: int = 0  # characters of the line before `text`
    unfinished: bool = False


class Matcher:
    """Counts matching lines over any number of texts, and keeps those that are to be shown."""

    def __init__(
        self, pattern: str, watch: Watch, *, literal: bool = False, ignore_case: bool = False
    ) -> None:
        import regex

        if not pattern or len(pattern) > _PATTERN_LIMIT:
            raise ToolError(f"The pattern must have from 1 to {count(_PATTERN_LIMIT, 'character')}.")
        if "\n" in pattern:
            raise ToolError("The pattern has a line break, but lines are matched one at a time.")
        literal = literal or not _SPECIAL.search(pattern)
        if not literal:
            _refuse_huge_repeats(pattern)
        flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
        try:
            self._pattern = regex.compile(regex.escape(pattern) if literal else pattern, flags)
        except (regex.error, RecursionError, ValueError, KeyError) as error:
            raise ToolError(
                f"The pattern is not a valid regular expression: {error}. "
                "Put a backslash before special characters that stand for themselves."
            ) from None
        if self._pattern.flags & regex.REVERSE:
            raise ToolError("Searching backwards with (?r) is not supported.")
        # Plain text cannot run away, so it is counted in one call with no clock.
        self._plain = re.compile(re.escape(pattern) + ".*") if literal and not ignore_case else None
        self._watch = watch
        self.total = 0
        self.shown = range(0)  # which of all matches `hits` gives

    def check_time(self) -> None:
        self._watch.raise_if_cancelled()
        if self._watch.seconds > SEARCH_SECONDS:
            raise OutOfTime(f"Stopped after {SEARCH_SECONDS:g} s")

    def hits(self, chunks: Iterable[str]) -> Iterator[Hit]:
        """Adds to `total` as it goes. Raises OutOfTime."""
        line = 1
        counted = 0  # the last line counted, since a long one comes in several blocks
        for block in _blocks(chunks):
            self.check_time()
            text = block.text
            if self._plain and self.total >= self.shown.stop and not (block.start or block.unfinished):
                self.total += len(self._plain.findall(text))
                continue
            position = 0
            for start, end, found in self._matching_lines(block):
                line += text.count("\n", position, start)
                position = start
                if line != counted:
                    counted = line
                    self.total += 1
                    if self.total - 1 in self.shown:
                        yield Hit(line, _excerpt(block, start, end, found))
            line += text.count("\n", position)

    def _matching_lines(self, block: _Block) -> Iterator[tuple[int, int, int]]:
        """The start and end of each line that matches, and where it does."""
        text, position = block.text, block.start
        search = self._pattern.search
        try:
            while position < len(text):
                self.check_time()
                match = search(text, position, concurrent=True, timeout=MATCH_SECONDS)
                if match is None:
                    return
                found, reach = match.span()
                start = text.rfind("\n", 0, found) + 1
                end = text.find("\n", found)
                end = len(text) if end == -1 else end
                if start == len(text) or (block.unfinished and reach == end and found > end - _OVERLAP):
                    return  # no line at all, or the next piece will tell
                if reach > end:  # it ran into the next line
                    match = search(text, found, end, concurrent=True, timeout=MATCH_SECONDS)
                if match:
                    yield start, end, match.start()
                position = end + 1
        except (TimeoutError, MemoryError):
            raise OutOfTime(
                "Stopped, since the pattern is too slow (avoid nested or leading repeats)"
            ) from None


def _refuse_huge_repeats(pattern: str) -> None:
    """The library writes counted repeats out in memory, before any time limit applies."""
    repeats = [(bool(group), max(int(number), 1)) for group, number in _REPEAT.findall(pattern)]
    of_groups = math.prod(number for group, number in repeats if group)
    if of_groups * max((number for group, number in repeats if not group), default=1) > _REPEAT_LIMIT:
        raise ToolError(f"The pattern's counted repeats multiply to over {_REPEAT_LIMIT:,}. Use + or *.")


def _blocks(chunks: Iterable[str]) -> Iterator[_Block]:
    open_line = _Block("")
    for chunk in chunks:
        if open_line.start and (end := chunk.find("\n") + 1):
            open_line.text += chunk[:end]
            yield open_line
            open_line, chunk = _Block(""), chunk[end:]
        if end := chunk.rfind("\n") + 1:
            yield _Block(open_line.text + chunk[:end])
            open_line = _Block(chunk[end:])
            continue
        open_line.text += chunk
        if len(open_line.text) > _PIECE:
            open_line.unfinished = True
            yield open_line
            passed = open_line.passed + len(open_line.text) - _OVERLAP
            open_line = _Block(open_line.text[-_OVERLAP:], 1, passed)
    if open_line.text:
        yield open_line


def _excerpt(block: _Block, start: int, end: int, found: int) -> str:
    if end - start <= _EXCERPT:
        return block.text[start:end]
    left = max(start, found - _EXCERPT // 3)
    right = min(end, left + _EXCERPT)
    before = f"[column {block.passed + left - start + 1}] …" if left > start else ""
    return before + block.text[left:right] + ("…" if right < end else "")
