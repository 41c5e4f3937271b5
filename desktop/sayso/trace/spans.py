"""A conversation as timed spans: each step, and under it its retries, waits and calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sayso.journal import events as ev
from sayso.journal.state import Call, Run, Step
from sayso.models.model import BYTES_PER_TOKEN


@dataclass(frozen=True, slots=True)
class Span:
    kind: Literal["model", "retry", "wait", "call"]
    label: str
    depth: int
    start: float
    end: float | None  # None: still going
    step: Step
    call: Call | None = None

    @property
    def seconds(self) -> float | None:
        return None if self.end is None else self.end - self.start


@dataclass(frozen=True, slots=True)
class SideSpan:
    """Work of a run that belongs to none of its steps."""

    kind: Literal["aside", "compaction"]
    label: str
    depth: int
    start: float
    end: float
    run: Run
    event: ev.AsideFinished | ev.Compacted

    @property
    def seconds(self) -> float:
        return self.end - self.start


def run_spans(run: Run, since: int = 0, depth: int = 0) -> Iterator[Span | SideSpan]:
    """All of a run from the `seq` `since` on, with each sub-agent's spans under its delegation."""
    for part in _parts_of(run, since):
        if isinstance(part, Step):
            for span in step_spans(part, depth):
                yield span
                if span.kind == "call" and span.call and span.call.subrun:
                    yield from run_spans(span.call.subrun, 0, span.depth + 1)
        elif isinstance(part, ev.AsideFinished):
            yield SideSpan("aside", part.purpose, depth, part.at - part.seconds, part.at, run, part)
        else:
            label = f"compacted {part.before:,} → {part.after:,} tokens"
            yield SideSpan("compaction", label, depth, part.at, part.at, run, part)


def _parts_of(run: Run, since: int = 0) -> list[Step | ev.AsideFinished | ev.Compacted]:
    parts: list[Step | ev.AsideFinished | ev.Compacted] = [*run.steps, *run.asides, *run.compactions]
    return sorted((part for part in parts if part.seq >= since), key=lambda part: part.seq)


def step_spans(step: Step, depth: int = 0) -> Iterator[Span]:
    """One step, without the steps of its sub-agents."""
    yield Span(
        "model", f"Step {step.number} · {speaker_of(step)}", depth, step.started.at, end_of(step), step
    )
    for retry in step.retries:
        yield Span("retry", "retry", depth + 1, retry.at, retry.at + retry.delay, step)
    for call in step.calls:
        yield from _call_spans(call, depth + 1)


def speaker_of(step: Step) -> str:
    if step.started.recipe:
        return f"/{step.started.recipe}"
    return step.run.options.assistant if step.run.caller else "model"


def decision_of(call: Call) -> str:
    """Who let the call run, or refused it. Empty when it never got that far."""
    if call.awaits_approval:
        return "waiting for you"
    if (decided := call.decided) is None or decided.decision == "revise":
        return ""
    if decided.by != "user":
        return f"{'allowed' if decided.decision == 'allow' else 'denied'} by {decided.by}"
    if decided.decision == "reject":
        return "you rejected"
    return "you approved" if call.edit is None else "you edited and approved"


def tokens_by_source(step: Step) -> dict[str, int]:
    """The request's tokens, shared out among its sources by their size."""
    sizes = step.started.sizes
    size = sum(sizes.values())
    tokens = step.finished.reply.usage.input if step.finished else size // BYTES_PER_TOKEN
    return {source: round(tokens * part / size) for source, part in sizes.items() if part}


def end_of(step: Step) -> float | None:
    """When its request ended, also if it failed or was stopped."""
    if step.finished:
        return step.finished.at
    run = step.run
    last_began = (step.retries[-1] if step.retries else step.started).seq
    later = [*run.endings, *(other.started for other in run.steps)]
    return min((event.at for event in later if event.seq > last_began), default=None)


def _call_spans(call: Call, depth: int) -> Iterator[Span]:
    step = call.step
    asked: ev.CallEvent | None = None
    began = call.requested.at
    for event in call.history:
        if isinstance(event, ev.ApprovalRequested | ev.QuestionAsked):
            asked = asked or event
        elif asked and isinstance(event, ev.CallDecided | ev.QuestionAnswered | ev.CallFinished):
            yield Span("wait", "waited for you", depth, asked.at, event.at, step, call)
            asked, began = None, event.at
    if asked:
        yield Span("wait", "waiting for you", depth, asked.at, None, step, call)
    elif finished := call.finished:
        # A delegation that went on after a restart has the seconds of its last stretch only.
        began = call.subrun.started.at if call.subrun else max(began, finished.at - finished.seconds)
        yield Span("call", call.tool, depth, began, finished.at, step, call)
    else:
        yield Span("call", call.tool, depth, began, None, step, call)
    for child in call.children:
        yield from _call_spans(child, depth + 1)
