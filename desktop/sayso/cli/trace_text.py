"""A trace for reading in a terminal."""

from collections.abc import Iterator

from sayso.journal import events as ev
from sayso.journal.state import Call, Conversation, Run, Step
from sayso.text import shorten
from sayso.trace.figures import dollars, duration
from sayso.trace.spans import decision_of, step_spans


def trace_lines(conversation: Conversation) -> Iterator[str]:
    for run in conversation.runs:
        yield from _run_lines(run)


def _run_lines(run: Run) -> Iterator[str]:
    yield f"> {shorten(run.started.text, 200)}"
    parts: list[Step | ev.NoteAdded | ev.AsideFinished | ev.Compacted | ev.RunFinished] = [
        *run.entries,
        *run.asides,
        *run.compactions,
        *(ending for ending in run.endings if ending.status in ("failed", "limit")),
    ]
    for part in sorted(parts, key=_place):
        if isinstance(part, Step):
            yield from _step_lines(part)
        elif isinstance(part, ev.AsideFinished):
            yield " · ".join([part.purpose.capitalize(), part.model, duration(part.seconds), *_spent(part)])
        elif isinstance(part, ev.Compacted):
            yield f"Compacted · {part.before:,} → {part.after:,} tokens"
        elif isinstance(part, ev.RunFinished):
            yield "! " + shorten(part.text.partition("\n\n")[0], 300)
        else:
            yield f"> {shorten(part.text, 200)}"
    status = run.finished.status if run.finished else "unfinished"
    yield f"= {status} · {run.tokens:,} tokens · {dollars(run.cost)}"


def _place(part: Step | ev.Event) -> int:
    """A step that was tried again comes after the failure that it overcame."""
    return part.retries[-1].seq if isinstance(part, Step) and part.finished and part.retries else part.seq


def _step_lines(step: Step) -> Iterator[str]:
    facts = [f"Step {step.number}", step.options.model, duration(next(step_spans(step)).seconds)]
    yield " · ".join([*facts, *(_spent(step.finished) if step.finished else ())])
    for retry in step.retries:
        yield f"  retried: {shorten(retry.reason, 200)}"
    if text := shorten(str(step.text), 200):
        yield f"  {text}"
    for call in step.calls:
        yield from _indented(_call_lines(call))


def _spent(finished: ev.StepFinished | ev.AsideFinished) -> list[str]:
    usage = finished.reply.usage
    cached = f" ({usage.cached:,} cached)" if usage.cached else ""
    return [f"{usage.input:,} in{cached}, {usage.output:,} out", dollars(finished.cost)]


def _call_lines(call: Call) -> Iterator[str]:
    facts = [f"{call.id} {call.tool} {shorten(call.requested.arguments, 80)}", decision_of(call)]
    if call.finished:
        facts += [call.finished.status, duration(call.finished.seconds), "undone" if call.undone else ""]
    yield " · ".join(filter(None, facts))
    for child in call.children:
        yield from _indented(_call_lines(child))
    if call.subrun:
        yield from _indented(_run_lines(call.subrun))


def _indented(lines: Iterator[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)
