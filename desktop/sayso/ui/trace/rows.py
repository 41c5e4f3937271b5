"""The rows of the waterfall, kept up to date without going through old steps again."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Literal

from sayso.journal import events as ev
from sayso.journal.state import Call, Conversation, Run, Step
from sayso.trace.spans import SideSpan, Span, decision_of, end_of, run_spans

_LEAST_IDLE = 3.0  # seconds of waiting that are always drawn to scale


@dataclass(frozen=True, slots=True)
class Message:
    """Heads the rows of a run."""

    run: Run
    kind: Literal["message"] = "message"


Row = Message | Span | SideSpan


def run_of(row: Row) -> Run:
    """The conversation's own run, also for a row of a sub-agent."""
    return (row.step.run if isinstance(row, Span) else row.run).root


def branch_node(row: Row) -> Run | Step | Call | None:
    """Where a branch from this row starts. Within a script or a sub-agent, that is the call that runs it."""
    if not isinstance(row, Span):
        return row.run if isinstance(row, Message) else None
    call = row.call or row.step.run.caller
    while call and (outer := call.caller or call.step.run.caller):
        call = outer
    return call or row.step


def has_failed(row: Row) -> bool:
    if isinstance(row, Message):
        return row.run.finished is not None and row.run.finished.status == "failed"
    if isinstance(row, SideSpan) or row.kind == "wait":
        return False
    if row.call:
        return row.call.finished is not None and row.call.finished.status != "ok"
    return row.kind == "retry" or (row.step.finished is None and end_of(row.step) is not None)


def identity(row: Row) -> tuple[object, ...]:
    """The same for a row that is built again while its step goes on."""
    if isinstance(row, Span):
        return row.kind, (row.call or row.step).seq, row.start if row.kind in ("wait", "retry") else 0
    return row.kind, row.run.seq if isinstance(row, Message) else row.event.seq


def _by_sub_agent(row: Row) -> bool:
    if isinstance(row, Span):
        return bool(row.step.run.caller or (row.call and row.call.subrun))
    return row.run.caller is not None


def _of_kind(kind: str) -> Callable[[Row], bool]:
    return lambda row: row.kind == kind


FILTERS: dict[str, Callable[[Row], bool]] = {
    "All": lambda row: True,
    "Failures": has_failed,
    "Messages": _of_kind("message"),
    "Steps": _of_kind("model"),
    "Calls": _of_kind("call"),
    "Waits": _of_kind("wait"),
    "Retries": _of_kind("retry"),
    "Sub-agents": _by_sub_agent,
    "Side requests": _of_kind("aside"),
    "Compactions": _of_kind("compaction"),
}


def matches(row: Row, words: list[str]) -> bool:
    """`words` are casefolded. Each may be in the row's name or in what was said, asked or returned."""
    text = "\n".join(_texts(row)).casefold() if words else ""
    return all(word in text for word in words)


def _texts(row: Row) -> Iterator[str]:
    if isinstance(row, Message):
        yield row.run.started.text
        yield from (x.text for x in row.run.entries if isinstance(x, ev.NoteAdded) and x.author == "user")
        return
    yield row.label
    if isinstance(row, SideSpan):
        yield row.event.reply.text if isinstance(row.event, ev.AsideFinished) else row.event.cut.summary
    elif row.kind == "retry":
        yield from (retry.reason for retry in row.step.retries if retry.at == row.start)
    elif row.call is None:
        yield from (row.step.options.model, str(row.step.thought), str(row.step.text))
    elif row.kind == "call" or row.end is None:
        call = row.call
        yield from (call.tool, *map(str, call.arguments.values() or [call.requested.arguments]))
        yield from (decision_of(call), call.finished.result if call.finished else "")


class TimeScale:
    """Places a run's moments from 0 to 1. A long wait is drawn short, or it would squeeze out the work."""

    def __init__(self, spans: list[Span | SideSpan]) -> None:
        self._moments = sorted({moment for x in spans for moment in (x.start, x.end) if moment is not None})
        longest = max([_LEAST_IDLE, *(span.seconds or 0 for span in spans if _is_work(span))])
        gaps = (min(later - earlier, longest) for earlier, later in pairwise(self._moments))
        self._places = [0.0, *accumulate(gaps)]

    def place(self, moment: float) -> float:
        return self._places[bisect_right(self._moments, moment) - 1] / max(self._places[-1], 0.001)


def _is_work(span: Span | SideSpan) -> bool:
    """A script's or a delegation's time holds the waits of its calls."""
    call = span.call if isinstance(span, Span) else None
    return span.kind != "wait" and not (call and (call.subrun or call.children))


@dataclass(slots=True)
class _Block:
    """One run. The spans before its latest step no longer change."""

    message: Message
    spans: list[Span | SideSpan] = field(default_factory=list)
    settled: int = 0
    since: int = 0  # the `seq` of that step
    closed_with: int | None = None  # its number of side requests, once another run has followed it
    scale: TimeScale | None = None


class Rows:
    def __init__(self, conversation: Conversation) -> None:
        self.all: list[Row] = []
        self.latest: Row | None = None  # the latest step, or the message that has none yet
        self._conversation = conversation
        self._blocks: dict[Run, _Block] = {}

    def update(self) -> Iterator[None]:
        """Pauses after each row, so that the caller can spread the work over turns of the event loop."""
        rows: list[Row] = []
        for run in self._conversation.runs:
            block = self._blocks.get(run) or self._blocks.setdefault(run, _Block(Message(run)))
            if block.closed_with != len(run.asides):  # a title can arrive after the next message
                yield from self._extend(block, run)
            rows.append(block.message)
            rows += block.spans
        if rows:
            self.latest = block.spans[block.settled] if block.since else block.message
        self.all = rows

    def scale(self, run: Run) -> TimeScale:
        block = self._blocks[run]
        block.scale = block.scale or TimeScale(block.spans)
        return block.scale

    def _extend(self, block: _Block, run: Run) -> Iterator[None]:
        closed_with = None if run is self._conversation.last_run else len(run.asides)
        spans, settled, since = block.spans[: block.settled], block.settled, block.since
        for span in run_spans(run, since):
            if isinstance(span, Span) and span.kind == "model" and span.step.run is run:
                settled, since = len(spans), span.step.seq
            spans.append(span)
            yield
        block.spans, block.settled, block.since = spans, settled, since
        block.closed_with, block.scale = closed_with, None
