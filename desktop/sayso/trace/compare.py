"""Two conversations lined up from the point where they part."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from sayso.journal import events as ev
from sayso.journal.state import Call, Conversation, Run, Step
from sayso.trace.figures import total_cost
from sayso.trace.spans import end_of


@dataclass(frozen=True, slots=True)
class Moment:
    kind: Literal["message", "reply", "call", "ending"]
    title: str  # "You", the model's name, the tool's, or how the run ended
    text: str  # for a call: its arguments
    result: str
    at: float
    node: Run | Step | Call


@dataclass(frozen=True, slots=True)
class Row:
    left: Moment | None
    right: Moment | None

    @property
    def differs(self) -> bool:
        return self.left is None or self.right is None or _content(self.left) != _content(self.right)


@dataclass(frozen=True, slots=True)
class Totals:
    """Of one side, after the two have parted."""

    models: tuple[str, ...]
    steps: int
    calls: int
    tokens: int
    cost: float | None
    seconds: float  # of models and tools, without waits for the user


@dataclass(frozen=True)
class Comparison:
    shared: list[Moment]
    rows: list[Row]
    left: Totals
    right: Totals


def compare(left: Conversation, right: Conversation) -> Comparison:
    """Any two will do: a branch and its origin, two branches, or two that share nothing."""
    ones, others = [*_moments(left)], [*_moments(right)]
    shared = 0
    for one, other in zip(ones, others, strict=False):
        if (one.at, *_content(one)) != (other.at, *_content(other)):  # a branch's copies keep their times
            break
        shared += 1
    rows = [*_line_up(ones[shared:], others[shared:])]
    return Comparison(ones[:shared], rows, _totals(left, right), _totals(right, left))


def _content(moment: Moment) -> tuple[str, ...]:
    return (*_likeness(moment), moment.text, moment.result)


def _likeness(moment: Moment) -> tuple[str, str]:
    return moment.kind, "" if moment.kind == "reply" else moment.title


def _line_up(ones: list[Moment], others: list[Moment]) -> Iterator[Row]:
    matcher = SequenceMatcher(None, [*map(_likeness, ones)], [*map(_likeness, others)])
    for _, start, end, other_start, other_end in matcher.get_opcodes():
        for one, other in zip_longest(ones[start:end], others[other_start:other_end]):
            yield Row(one, other)


def _moments(conversation: Conversation) -> Iterator[Moment]:
    for run in conversation.runs:
        yield Moment("message", "You", run.started.text, "", run.started.at, run)
        for entry in run.entries:
            if isinstance(entry, Step):
                if text := str(entry.text):
                    yield Moment("reply", entry.options.model, text, "", entry.started.at, entry)
                for call in entry.calls:
                    result = call.finished.result if call.finished else ""
                    yield Moment("call", call.tool, call.requested.arguments, result, call.requested.at, call)
            elif entry.author == "user":
                yield Moment("message", "You", entry.text, "", entry.at, run)
        if (finished := run.finished) and finished.status != "answered":
            yield Moment("ending", finished.status, finished.text, "", finished.at, run)


def _totals(own: Conversation, other: Conversation) -> Totals:
    copies = {(step.seq, step.started.at) for step in other.steps}
    copies |= {(aside.seq, aside.at) for aside in _asides(other)}
    steps = [step for step in own.steps if (step.seq, step.started.at) not in copies]
    asides = [aside for aside in _asides(own) if (aside.seq, aside.at) not in copies]
    replies: list[ev.StepFinished | ev.AsideFinished] = [*(x.finished for x in steps if x.finished), *asides]
    calls = [call for step in steps for call in step.calls]
    seconds = sum((end_of(step) or step.started.at) - step.started.at for step in steps)
    seconds += sum(aside.seconds for aside in asides)
    seconds += sum(call.finished.seconds for call in calls if call.finished and not call.subrun)
    return Totals(
        models=tuple(dict.fromkeys(step.options.model for step in steps)),
        steps=len(steps),
        calls=len(calls),
        tokens=sum(each.reply.usage.input + each.reply.usage.output for each in replies),
        cost=total_cost(each.cost for each in replies),
        seconds=seconds,
    )


def _asides(conversation: Conversation) -> list[ev.AsideFinished]:
    return [aside for node in conversation.nodes.values() if isinstance(node, Run) for aside in node.asides]
