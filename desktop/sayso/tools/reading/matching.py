"""Finding the lines that match a pattern, as grep does."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sayso.text import count
from sayso.tools.contract import ToolError
from sayso.tools.threads import Watch

if TYPE_CHECKING:
    import regex

SEARCH_SECONDS = 60.0
MATCH_SECONDS = 2.0  # for one try on one block; also the longest that a cancelled search goes on

_PATTERN_LIMIT = 2_000
_REPEAT_LIMIT = 100_000
_PIECE = 4_000_000  # a longer line is searched in pieces
_OVERLAP = 10_000
_EXCERPT = 240
_SPECIAL = re.compile(r"[.^$*+?{}\[\]\\|()\n]")
# Whole blocks are searched at once, unless the pattern would see past a line's end.
_SEES_OTHER_LINES = re.compile(r"\\[AZzGK]|\(\*|\(\?(?!:|P<|i\))|[*+?}]\+")
_NEEDLESS_START = re.compile(r"^\.\*\??(?=[^+*?{])")  # matches the same lines, in quadratic time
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
        # An accent may be saved apart from its letter, as macOS does.
        pattern = unicodedata.normalize("NFC", pattern)
        self._has_accents = not unicodedata.is_normalized("NFD", pattern)
        words = [pattern] if literal else pattern.split("|")
        literal = literal or not any(map(_SPECIAL.search, words))
        if not literal:
            _refuse_huge_repeats(pattern)
        source = "|".join(map(re.escape, words)) if literal else _NEEDLESS_START.sub("", pattern)
        flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
        try:
            self._pattern = regex.compile(source, flags)
        except (regex.error, RecursionError, ValueError, KeyError) as error:
            raise ToolError(
                f"The pattern is not a valid regular expression: {error}. "
                "Put a backslash before special characters that stand for themselves."
            ) from None
        if self._pattern.flags & regex.REVERSE:
            raise ToolError("Searching backwards with (?r) is not supported.")
        # Plain words cannot run away, so they need no clock and the faster standard library will do.
        self._plain = re.compile(f"(?:{source}).*") if literal and all(words) and not ignore_case else None
        self._by_line = not literal and bool(_SEES_OTHER_LINES.search(pattern))
        self._to_line_end = None if self._by_line else regex.compile(f"(?:{source}).*\\n", flags)
        self._watch = watch
        self.total = 0
        self.shown = range(0)  # which of all matches `hits` gives
        self.whole_lines = False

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
            if self._has_accents:
                block.text = unicodedata.normalize("NFC", block.text)
            text = block.text
            if self.total >= self.shown.stop and (number := self._count_at_once(block)) is not None:
                self.total += number
                continue
            position = 0
            for start, end, found in self._matching_lines(block):
                line += text.count("\n", position, start)
                position = start
                if line != counted:
                    counted = line
                    self.total += 1
                    if self.total - 1 in self.shown:
                        yield Hit(line, self._text_of(block, start, end, found))
            line += text.count("\n", position)

    def _text_of(self, block: _Block, start: int, end: int, found: int) -> str:
        if not self.whole_lines:
            return _excerpt(block, start, end, found)
        if block.start or block.unfinished:
            raise ToolError(f"A matching line is over {_PIECE:,} characters. Read the file instead.")
        return block.text[start:end]

    def _count_at_once(self, block: _Block) -> int | None:
        """None when it has to be done match by match, which is several times slower."""
        text = block.text
        if block.start or self._by_line or not self._to_line_end or not text.endswith("\n"):
            return None
        if self._plain:
            return len(self._plain.findall(text))
        try:
            rest, number = self._to_line_end.subn("", text, concurrent=True, timeout=MATCH_SECONDS)
        except TimeoutError:
            self._by_line = True
            return None
        each_took_one_line = not number or text.count("\n") - rest.count("\n") == number
        return number if each_took_one_line else None

    def _matching_lines(self, block: _Block) -> Iterator[tuple[int, int, int]]:
        """The start and end of each line that matches, and where it does."""
        try:
            for start, end, found, reach in self._spans(block):
                if not (block.unfinished and reach == end and found > end - _OVERLAP):  # the next piece tells
                    yield start, end, found
        except TimeoutError, MemoryError:
            raise OutOfTime("Stopped, since the pattern is too slow (avoid nested repeats)") from None

    def _spans(self, block: _Block) -> Iterator[tuple[int, int, int, int]]:
        """A pattern such as [^x]* may run on through a whole block. Then single lines are quicker."""
        text, position = block.text, block.start
        limit = len(text) - text.endswith("\n")
        while position <= limit and not self._by_line:
            try:
                match = self._search(text, position, limit)
            except TimeoutError:
                self._by_line = True
                break
            if match is None:
                return
            found = match.start()
            end = text.find("\n", found)
            end = limit if end == -1 else end
            if match.end() > end:
                self._by_line = match.end() - end > _OVERLAP
                match = self._search(text, found, end)
            if match:
                yield text.rfind("\n", 0, found) + 1, end, *match.span()
            position = end + 1
        if position <= limit:
            start = position - block.start
            for line in text[start:limit].split("\n"):
                if match := self._search(line, block.start, len(line)):
                    yield start, start + len(line), start + match.start(), start + match.end()
                start += len(line) + 1

    def _search(self, text: str, start: int, end: int) -> regex.Match[str] | None:
        self.check_time()
        return self._pattern.search(text, start, end, concurrent=True, timeout=MATCH_SECONDS)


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
