"""A search's result: counts first, then as many matching lines as fit."""

import sys
from collections.abc import Iterable, Sequence

from sayso.journal.values import Json
from sayso.text import count
from sayso.tools.contract import CallContext, ToolError
from sayso.tools.reading.matching import Matcher
from sayso.tools.reading.paging import WHOLE_LIMIT

_MOST_LINES = 100
_MOST_MATCHES = 100_000  # for a script


class Findings:
    def __init__(self, matcher: Matcher, skip: int, context: CallContext) -> None:
        self._matcher = matcher
        self._skip = max(skip, 0)
        self._counts_room = context.room // 5
        self._room = context.room - 2 * self._counts_room  # the rest is for the notes
        self._lines: dict[str, list[str]] = {}
        self._counts: dict[str, int] = {}
        self._size = 0
        self.matches: list[Json] | None = [] if context.nested else None  # all of them, for a script
        matcher.whole_lines = context.nested
        matcher.shown = range(self._skip, sys.maxsize if context.nested else self._skip + _MOST_LINES)

    @property
    def detail(self) -> str:
        return count(self._matcher.total, "match", "matches")

    def search(self, chunks: Iterable[str], name: str = "") -> None:
        """What was found stays when the search runs out of time."""
        matcher = self._matcher
        before = matcher.total
        try:
            for hit in matcher.hits(chunks):
                line = f"{hit.line}: {hit.text}"
                self._room -= len(line) + 1 + (0 if name in self._lines else len(name) + 40)
                if self._room >= 0:
                    self._lines.setdefault(name, []).append(line)
                elif self.matches is None:
                    matcher.shown = range(self._skip, matcher.total - 1)
                if self.matches is not None:
                    self.matches.append({"path": name, "line": hit.line, "text": hit.text})
                    self._size += len(line)
                    if len(self.matches) > _MOST_MATCHES or self._size > WHOLE_LIMIT:
                        raise ToolError(f"Over {_MOST_MATCHES:,} lines match, or 50 MB. Narrow the search.")
        finally:
            if matcher.total > before:
                self._counts[name] = matcher.total - before

    def text(self, scope: str, notes: Sequence[str]) -> str:
        total = self._matcher.total
        named = "" not in self._counts
        found = count(total, "matching line") if total else "No matches"
        in_files = f" in {count(len(self._counts), 'file')}" if total and named else ""
        parts = [f"{found}{in_files}{scope}."]
        for name, lines in self._lines.items():
            parts += [f"\n{name} ({self._counts[name]:,})", *lines] if named else lines
        if others := self._other_counts():
            parts += ["\nMatching lines in other files:", *others]
        reached = self._skip + sum(map(len, self._lines.values()))
        if reached < total and self.matches is None:
            notes = [
                f"Shown: {self._skip + 1:,}-{reached:,}. Narrow the search, or go on with skip={reached}.",
                *notes,
            ]
        elif 0 < total <= self._skip:
            notes = [f"skip={self._skip} is past the last match.", *notes]
        return "\n".join([*parts, *(f"[{note}]" for note in notes)])

    def _other_counts(self) -> list[str]:
        others = [name for name in self._counts if name and name not in self._lines]
        room = self._counts_room
        lines: list[str] = []
        for name in sorted(others, key=lambda name: -self._counts[name]):
            line = f"{name} ({self._counts[name]:,})"
            room -= len(line) + 1
            if room < 0:
                return [*lines, f"and {count(len(others) - len(lines), 'more file')}"]
            lines.append(line)
        return lines
