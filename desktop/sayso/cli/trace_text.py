"""A trace for reading in a terminal."""

from collections.abc import Iterator

from sayso.journal.state import Call, Conversation, Step
from sayso.text import shorten
from sayso.trace.figures import dollars, duration
from sayso.trace.spans import decision_of, step_spans


def trace_lines(conversation: Conversation) -> Iterator[str]:
    for run in conversation.runs:
        yield f"> {shorten(run.started.text, 200)}"
        for entry in run.entries:
            if isinstance(entry, Step):
                yield from _step_lines(entry)
            else:
                yield f"> {shorten(entry.text, 200)}"
        status = run.finished.status if run.finished else "unfinished"
        yield f"= {status} · {run.tokens:,} tokens · {dollars(run.cost)}"


def _step_lines(step: Step) -> Iterator[str]:
    facts = [f"Step {step.number}", step.options.model, duration(next(step_spans(step)).seconds)]
    if step.finished:
        usage = step.finished.reply.usage
        facts += [f"{usage.input:,} in, {usage.output:,} out", dollars(step.finished.cost)]
    yield " · ".join(facts)
    for retry in step.retries:
        yield f"  retried: {shorten(retry.reason, 200)}"
    if text := shorten(str(step.text), 200):
        yield f"  {text}"
    for call in step.calls:
        yield from _call_lines(call, "  ")


def _call_lines(call: Call, indent: str) -> Iterator[str]:
    facts = [f"{indent}{call.id} {call.tool} {shorten(call.requested.arguments, 80)}", decision_of(call)]
    if call.finished:
        facts += [call.finished.status, duration(call.finished.seconds), "undone" if call.undone else ""]
    yield " · ".join(filter(None, facts))
    for child in call.children:
        yield from _call_lines(child, indent + "  ")
