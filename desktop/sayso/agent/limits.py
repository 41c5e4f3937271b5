"""When a run has had its share, and what to tell the user then."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from itertools import takewhile

from sayso.journal import events as ev
from sayso.journal.state import Call, Run, Step
from sayso.journal.values import Usage
from sayso.settings.schema import Limits
from sayso.text import count, shorten

FRUITLESS_STEPS = 3
_LISTED = 12


class Budget:
    """Steps, tokens, cost and progress, counted since the run began or last went on past a limit."""

    def __init__(self, run: Run, limits: Limits) -> None:
        self._run = run
        self._limits = limits
        self._counted = run.counted_from
        self._steps = self._tokens = self._fruitless = 0
        self._dollars = 0.0
        self._outcomes: set[int] = set()
        self._asides = len(run.asides)

    def exhausted(self) -> str | None:
        """The limit that forbids another step, in words."""
        run, limits = self._run, self._limits
        while self._counted < len(run.steps):
            step = run.steps[self._counted]
            if step.finished is None and step is run.steps[-1]:
                break  # it will be retried
            self._count(step)
            self._counted += 1
        for aside in run.asides[self._asides :]:
            self._spend(aside.reply.usage, aside.cost)
        self._asides = len(run.asides)
        if self._fruitless >= FRUITLESS_STEPS:
            return f"the model repeated {run.steps[self._counted - 1].calls[0].tool} without progress"
        if self._steps >= (steps := run.options.max_steps or limits.steps):
            return f"it reached the limit of {count(steps, 'step')}"
        if self._tokens >= limits.tokens:
            return f"it reached the limit of {count(limits.tokens, 'token')}"
        if self._dollars >= limits.dollars:
            return f"it reached the cost limit of ${limits.dollars:,.2f}"
        return None

    def _spend(self, usage: Usage, cost: float | None) -> None:
        self._tokens += usage.input + usage.output
        self._dollars += cost or 0.0

    def _count(self, step: Step) -> None:
        if step.finished is None:
            self._fruitless = 0
            return
        self._steps += 1
        self._spend(step.finished.reply.usage, step.finished.cost)
        # A step is fruitless when each of its calls was made before, with the same result.
        outcomes = {_outcome(call) for call in step.calls}
        self._fruitless = self._fruitless + 1 if outcomes and outcomes <= self._outcomes else 0
        self._outcomes |= outcomes


def _outcome(call: Call) -> int:
    assert call.finished is not None
    arguments = "".join(call.requested.arguments.split())
    return hash((call.tool, arguments, call.finished.result))


class WorkClock:
    """Counts a run's time, except while it waits for the user."""

    def __init__(self, run: Run, limits: Limits, on_expired: Callable[[str], None]) -> None:
        since_limit = takewhile(lambda ending: ending.status != "limit", reversed(run.endings))
        self._allowed = limits.minutes * 60 - sum(ending.seconds for ending in since_limit)
        self._expire = lambda: on_expired(f"it reached the limit of {limits.minutes:g} minutes")
        self._timer: asyncio.TimerHandle | None = None
        self._since = 0.0
        self.seconds = 0.0

    def start(self) -> None:
        self._since = time.monotonic()
        self._timer = asyncio.get_running_loop().call_later(self._allowed - self.seconds, self._expire)

    def pause(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self.seconds += time.monotonic() - self._since


def summarise(run: Run, reason: str) -> str:
    """What was tried and what is left, from the journal alone. Plain text."""
    done = [call for call in run.calls if call.finished and call.finished.status == "ok"]
    failed = [call for call in run.calls if call.finished and call.finished.status != "ok"]
    lines = [f"The run paused, because {reason}."]
    for heading, calls in (("Done:", done), ("Tried without success:", failed)):
        tally = list(Counter(map(_describe, calls)).items())
        if tally:
            lines += ["", heading]
            if len(tally) > _LISTED:
                lines.append(f"- {count(len(tally) - _LISTED, 'earlier call')}")
            lines += [f"- {text}" + (f" ({n} times)" if n > 1 else "") for text, n in tally[-_LISTED:]]
    notes = [
        entry.text for entry in run.entries if isinstance(entry, ev.NoteAdded) and entry.author == "user"
    ]
    lines += ["", "Left to do:", *(f"- Finish: {shorten(text, 200)}" for text in (run.started.text, *notes))]
    if said := next(filter(None, (str(step.text).strip() for step in reversed(run.steps))), None):
        lines.append(f"- The model last said: {shorten(said, 300)}")
    return "\n".join(lines)


def _describe(call: Call) -> str:
    assert call.finished is not None
    what = shorten(call.finished.title or f"{call.tool} {call.requested.arguments}", 100)
    return what if call.finished.status == "ok" else f"{what}: {shorten(call.finished.result, 120)}"
