"""Line diffs in bounded time. difflib takes minutes on long files with repeated lines."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

DIFF_LIMIT = 1_000_000

_CONTEXT = 3
_EFFORT = 1_500_000  # steps of work; once they are spent, what is left shows as replaced whole
_MOST_EDITS = 1_000  # in one stretch without a line that occurs only once


class Span(NamedTuple):
    """Old lines that give way to new ones."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


@dataclass(frozen=True, slots=True)
class Diff:
    text: str
    added: int
    removed: int
    warnings: tuple[str, ...]


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, a form feed or the like ends no line."""
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def differences(old: Sequence[str], new: Sequence[str]) -> list[Span]:
    """Patience diff, and Myers' where no line is unique."""
    effort = _EFFORT + len(old) + len(new)
    found: list[Span] = []
    waiting = [Span(0, len(old), 0, len(new))]
    while waiting:
        a, a_end, b, b_end = waiting.pop()
        while a < a_end and b < b_end and old[a] == new[b]:
            a, b = a + 1, b + 1
        while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
            a_end, b_end = a_end - 1, b_end - 1
        pairs: list[tuple[int, int]] = []
        if a < a_end and b < b_end and effort > 0:
            left, right = old[a:a_end], new[b:b_end]
            effort -= len(left) + len(right)
            if pairs := _unique_pairs(left, right):
                waiting += _between(pairs, Span(a, a_end, b, b_end))
                continue
            if not set(left).isdisjoint(right):
                pairs, effort = _common_pairs(left, right, effort)
        found += _between(pairs, Span(a, a_end, b, b_end))
    return sorted(found)


def _between(pairs: list[tuple[int, int]], whole: Span) -> Iterator[Span]:
    a, a_end, b, b_end = whole
    i = j = 0
    for next_i, next_j in [*pairs, (a_end - a, b_end - b)]:
        if i < next_i or j < next_j:
            yield Span(a + i, a + next_i, b + j, b + next_j)
        i, j = next_i + 1, next_j + 1


def _unique_pairs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run, in order, of the lines that occur once on each side."""
    in_old, in_new = Counter(old), Counter(new)
    place = {line: j for j, line in enumerate(new) if in_new[line] == 1}
    pairs = [(i, place[line]) for i, line in enumerate(old) if line in place and in_old[line] == 1]
    tops: list[int] = []
    lengths = []
    for _, j in pairs:
        length = bisect_left(tops, j)
        tops[length : length + 1] = [j]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tops) - 1 - len(run):
            run.append(pair)
    return run[::-1]


def _common_pairs(old: Sequence[str], new: Sequence[str], effort: int) -> tuple[list[tuple[int, int]], int]:
    """The pairs of a shortest edit, or none if that takes too long, and the effort that is left."""
    rounds = [{1: 0}]  # for each number of edits: how far along `old` each diagonal gets
    for edits in range(_MOST_EDITS):
        reach = {}
        for diagonal in range(-edits, edits + 1, 2):
            start = i = _step(rounds[-1], diagonal)[1]
            while i < len(old) and i - diagonal < len(new) and old[i] == new[i - diagonal]:
                i += 1
            reach[diagonal] = i
            effort -= 2 + i - start
            if i >= len(old) and i - diagonal >= len(new):
                return _trace_back(rounds, diagonal, i), effort
            if effort <= 0:
                return [], effort
        rounds.append(reach)
    return [], effort


def _step(reach: dict[int, int], diagonal: int) -> tuple[int, int]:
    """The neighbouring diagonal that leads furthest along this one, and where it arrives."""
    by_adding, by_removing = reach.get(diagonal + 1, -1), reach.get(diagonal - 1, -2) + 1
    return (diagonal + 1, by_adding) if by_adding >= by_removing else (diagonal - 1, by_removing)


def _trace_back(rounds: list[dict[int, int]], diagonal: int, end: int) -> list[tuple[int, int]]:
    pairs = []
    for reach in reversed(rounds):
        previous, start = _step(reach, diagonal)
        pairs += [(i, i - diagonal) for i in reversed(range(start, end))]
        diagonal, end = previous, reach[previous]
    return pairs[::-1]


def unified_diff(name: str, old_text: str | None, new_text: str | None) -> Diff:
    """None stands for no file."""
    old, new = lines_of(old_text or ""), lines_of(new_text or "")
    spans = differences(old, new)
    old_name, new_name = (
        "/dev/null" if text is None else f"{side}/{name.lstrip('/')}"
        for side, text in (("a", old_text), ("b", new_text))
    )
    header = f"--- {old_name}\n+++ {new_name}\n"
    text = header + "".join(_hunks(old, new, spans, abridged=False))
    warnings: tuple[str, ...] = ()
    if len(text) > DIFF_LIMIT:
        # What is added matters most, so it is the last to be cut.
        text = header + "".join(_hunks(old, new, spans, abridged=True))
        warnings = ("The change is too large to show in full.",)
    if len(text) > DIFF_LIMIT:
        text = f"{text[:DIFF_LIMIT]}\n\\ {len(text) - DIFF_LIMIT:,} more characters are not shown\n"
    added = sum(span.new_end - span.new_start for span in spans)
    return Diff(text, added, added + len(old) - len(new), warnings)


def _hunks(old: list[str], new: list[str], spans: list[Span], *, abridged: bool) -> Iterator[str]:
    groups: list[list[Span]] = []
    for span in spans:
        if not groups or span.old_start - groups[-1][-1].old_end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(span)
    for group in groups:
        first, last = group[0], group[-1]
        before, after = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
        position = first.old_start - before
        old_range = _range(position, last.old_end + after)
        yield f"@@ -{old_range} +{_range(first.new_start - before, last.new_end + after)} @@\n"
        for span in group:
            yield _marked(" ", old[position : span.old_start], abridged)
            yield _marked("-", old[span.old_start : span.old_end], abridged)
            yield _marked("+", new[span.new_start : span.new_end], abridged=False)
            position = span.old_end
        yield _marked(" ", old[position : position + after], abridged)


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str], abridged: bool) -> str:
    text = mark + mark.join(lines) if lines else ""
    if abridged and len(text) > 4_000:
        return f"{text[:4_000]}\n\\ {len(text) - 4_000:,} more characters are not shown\n"
    return text if text[-1:] in ("", "\n") else text + "\n\\ No newline at end of file\n"
