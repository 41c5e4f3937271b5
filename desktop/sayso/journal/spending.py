"""What each request and call used: an index over all journals, for the usage view."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from sayso.journal import events as ev
from sayso.journal.state import Call, Conversation, Run
from sayso.journal.values import Usage


class Spending(NamedTuple):
    conversation: str
    at: float
    kind: Literal["model", "tool"]
    name: str
    input: int
    output: int
    cached: int
    cost: float | None  # None: unknown
    seconds: float
    failed: bool


def spending_in(events: Sequence[ev.Event], conversation: Conversation) -> Iterator[Spending]:
    """A run's rows are written when it ends or pauses, so that they cost a step nothing."""
    for event in events:
        if isinstance(event, ev.RunFinished):
            run = conversation.run_at(event.parent)
            counted = [*run.endings[-1:], *filter(None, [conversation.branched])]
            since = max((mark.seq for mark in counted), default=0)
            for each in (run, *(call.subrun for call in run.calls if call.subrun)):
                yield from _of_run(conversation.id, each, since)
        elif isinstance(event, ev.AsideFinished) and conversation.run_at(event.parent).root.finished:
            yield _of_request(conversation.id, event, event.model, event.seconds)


def _of_run(conversation: str, run: Run, since: int) -> Iterator[Spending]:
    for step in run.steps:
        if step.finished and step.finished.seq > since and not step.started.recipe:
            began = step.retries[-1].at + step.retries[-1].delay if step.retries else step.started.at
            yield _of_request(conversation, step.finished, step.options.model, step.finished.at - began)
    for aside in run.asides:
        if aside.seq > since:
            yield _of_request(conversation, aside, aside.model, aside.seconds)
    for call in () if run.caller else run.calls:
        end = call.finished
        if end and end.seq > since and end.status in ("ok", "error", "unknown"):
            yield _of_call(conversation, call, end)


def _of_call(conversation: str, call: Call, end: ev.CallFinished) -> Spending:
    """With its share of the request that asked for it. A script's calls need none."""
    asked, calls = None if call.caller else call.step.finished, len(call.step.calls)
    used, cost = (asked.reply.usage, asked.cost) if asked else (Usage(), 0.0)
    sent, received, cached = (tokens // calls for tokens in (used.input, used.output, used.cached))
    share, failed = cost and cost / calls, end.status != "ok"
    return Spending(
        conversation, end.at, "tool", call.tool, sent, received, cached, share, end.seconds, failed
    )


def _of_request(
    conversation: str, end: ev.StepFinished | ev.AsideFinished, model: str, seconds: float
) -> Spending:
    used = end.reply.usage
    return Spending(
        conversation, end.at, "model", model, used.input, used.output, used.cached, end.cost, seconds, False
    )
