"""What the inspector says about each kind of row: a list of facts, and two exact texts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

import msgspec

from sayso.journal import events as ev
from sayso.journal.requests import rebuild_request
from sayso.journal.state import Call, Run, Step
from sayso.journal.values import Usage
from sayso.models.presets import TOUR_SERVER
from sayso.text import count
from sayso.trace.figures import dollars, duration
from sayso.trace.spans import Span, decision_of, tokens_by_source
from sayso.ui.trace.rows import Message, Row

Fact = tuple[str, str]
_DECIDED = {"approve": "approved", "revise": "edited", "reject": "rejected"}
_ANSWERED = {"decline": "Declined", "cancel": "Cancelled"}


@dataclass(frozen=True)
class Details:
    subject: object
    tabs: tuple[str, ...]
    facts: list[Fact]
    texts: tuple[Callable[[], str], ...]  # one for each tab after the first


def details_of(row: Row) -> Details:
    if isinstance(row, Message):
        run = row.run
        texts = (lambda: run.started.text, lambda: run.finished.text if run.finished else "")
        return Details(run, ("Run", "Message", "Answer"), [*_about_run(run)], texts)
    if isinstance(row, Span):
        if call := row.call:
            texts = (lambda: call.requested.arguments, lambda: call.finished.result if call.finished else "")
            return Details(call, ("Decision", "Arguments", "Result"), [*_about_call(call)], texts)
        step = row.step
        texts = (lambda: _request(step), lambda: _reply(step))
        return Details(step, ("What it saw", "Request", "Reply"), [*_about_step(step)], texts)
    if isinstance(event := row.event, ev.Compacted):
        facts = [("Before", f"About {event.before:,} tokens"), ("After", f"About {event.after:,} tokens")]
        facts.append(("Kept", "Everything stays in the trace. Only requests are shortened."))
        return Details(event, ("Compaction", "Summary"), facts, (lambda: event.cut.summary,))
    facts = [
        ("Purpose", event.purpose),
        ("Model", event.model),
        ("Request", _tokens(event.reply.usage, "input")),
    ]
    facts += [
        ("Reply", _tokens(event.reply.usage, "output")),
        _cost(event.cost),
        ("Time", duration(event.seconds)),
    ]
    texts = (lambda: event.request, lambda: event.reply.text)
    return Details(event, ("Side request", "Request", "Reply"), facts, texts)


def headline(step: Step) -> str:
    """The request against the model's context, how much of it was cached, and the time to first token."""
    if step.started.recipe:
        return f"The saved script /{step.started.recipe} ran. No model was asked."
    finished, window = step.finished, step.started.window
    usage = finished.reply.usage if finished else Usage(sum(tokens_by_source(step).values()), estimated=True)
    parts = [f"{'About ' * usage.estimated}{usage.input:,}{f' of {window:,}' if window else ''} tokens"]
    if usage.input and not usage.estimated:
        parts.append(f"{usage.cached / usage.input:.0%} cached")
    if finished and finished.first_token is not None:
        parts.append(f"first token {duration(finished.first_token)}".replace(" ", "\N{NO-BREAK SPACE}"))
    return " · ".join(parts)


def indented(text: str) -> str:
    try:
        return msgspec.json.format(text, indent=2)
    except msgspec.DecodeError, RecursionError:
        return text  # a model's arguments need not be JSON


def _about_run(run: Run) -> Iterator[Fact]:
    yield "Sent", f"{datetime.fromtimestamp(run.started.at):%Y-%m-%d %H:%M:%S}"
    yield "Outcome", run.finished.status.capitalize() if run.finished else "Not finished"
    if assistant := (run.route and run.route.assistant) or run.options.assistant:
        yield "Assistant", assistant
    yield "Work", f"{count(len(run.steps), 'step')}, {count(len(run.calls), 'call')}"
    yield "Tokens", f"{run.tokens:,}"
    yield _cost(run.cost)
    if run.endings:
        yield "Time", f"{duration(sum(x.seconds for x in run.endings))}, without waits for you"


def _about_step(step: Step) -> Iterator[Fact]:
    if step.started.recipe:
        return
    yield "Model", step.options.model
    if step.options.base_url != TOUR_SERVER:
        yield "Address", step.options.base_url
    if finished := step.finished:
        usage = finished.reply.usage
        yield (
            "Reply",
            _tokens(usage, "output") + (f", {usage.reasoning:,} for thinking" if usage.reasoning else ""),
        )
        yield _cost(finished.cost)
    for retry in step.retries:
        yield "Retried", retry.reason
    if not finished and (ending := next((x for x in step.run.endings if x.seq > step.seq), None)):
        yield "Ended", ending.text or ending.status


def _about_call(call: Call) -> Iterator[Fact]:
    yield "Tool", call.tool
    yield "Decision", decision_of(call) or "none"
    for event in call.history:
        if isinstance(event, ev.ApprovalRequested):
            yield (
                "Card",
                "\n".join(filter(None, (event.preview.summary, event.notice, *event.preview.warnings))),
            )
        elif isinstance(event, ev.CallDecided) and event.by == "user":
            yield "You", f"{_DECIDED[event.decision]} at {datetime.fromtimestamp(event.at):%H:%M:%S}"
            if event.note:
                yield "Your note", event.note
        elif isinstance(event, ev.QuestionAsked):
            yield "Question", event.message
        elif isinstance(event, ev.QuestionAnswered):
            yield (
                "Answer",
                "Withdrawn" if event.withdrawn else _ANSWERED.get(event.action) or _fields(event.content),
            )
        elif isinstance(event, ev.Delegated):
            yield "Handed to", event.options.assistant
    if call.edit is not None:
        yield "As edited", _fields(call.edit)
    if finished := call.finished:
        yield (
            "Outcome",
            " · ".join(filter(None, ("undone" if call.undone else finished.status, finished.detail))),
        )
        yield "Time", duration(finished.seconds)
    yield "Call", call.id


def _fields(values: dict[str, object] | None) -> str:
    return "\n".join(f"{name}: {value}" for name, value in (values or {}).items())


def _tokens(usage: Usage, which: str) -> str:
    return "About " * usage.estimated + count(getattr(usage, which), "token")


def _cost(cost: float | None) -> Fact:
    return "Cost", "Unknown" if cost is None else dollars(cost)


def _request(step: Step) -> str:
    if step.started.recipe:
        return ""
    return rebuild_request([x for x in step.run.thread.steps if x.seq <= step.seq]).body().decode()


def _reply(step: Step) -> str:
    thought = str(step.thought)
    parts = [f"[Thought]\n{thought}" if thought else "", str(step.text)]
    parts += [f"[Call: {call.tool}]\n{call.requested.arguments}" for call in step.calls]
    return "\n\n".join(filter(None, parts))
