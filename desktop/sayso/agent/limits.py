"""When a run has had its share, and what to tell the user then."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from itertools import takewhile

from sayso.agent.plans import checklist
from sayso.agent.roles import Role
from sayso.journal import events as ev
from sayso.journal.state import Call, Run
from sayso.settings.schema import Limits
from sayso.text import count, shorten

FRUITLESS_STEPS = 3
_LISTED = 12


class Budget:
    """Steps, tokens, cost and progress. A sub-agent spends its parents' budgets as well as its own."""

    def __init__(self, run: Run, role: Role) -> None:
        self._run = run
        self._accounts: list[tuple[Run, Limits]] = []
        above: Role | None = role
        for each in run.lineage:
            assert above is not None
            self._accounts.append((each, above.limits))
            above = above.parent
        self._counted = run.counted_from
        self._fruitless = 0
        self._outcomes: Counter[int] = Counter()

    def exhausted(self) -> str | None:
        """The limit that forbids another step, in words."""
        steps = self._run.steps
        retrying = bool(steps) and steps[-1].finished is None
        for step in steps[self._counted : len(steps) - retrying]:
            # A step is fruitless when each of its calls was made twice before, with the same result.
            outcomes = {_outcome(call) for call in step.calls}
            repeats = outcomes and all(self._outcomes[outcome] >= 2 for outcome in outcomes)
            self._fruitless = self._fruitless + 1 if repeats else 0
            self._outcomes.update(outcomes)
            self._counted += 1
        if self._fruitless >= FRUITLESS_STEPS:
            return f"the model repeated {steps[self._counted - 1].calls[0].tool} without progress"
        for run, limits in self._accounts:
            if run.spent.steps - retrying >= limits.steps:
                return f"it reached the limit of {count(limits.steps, 'step')}"
            if run.spent.tokens >= limits.tokens:
                return f"it reached the limit of {count(limits.tokens, 'token')}"
            if run.spent.dollars >= limits.dollars:
                return f"it reached the cost limit of ${limits.dollars:,.2f}"
        return None


def _outcome(call: Call) -> int:
    assert call.finished is not None
    arguments = "".join(call.requested.arguments.split())
    return hash((call.tool, arguments, call.finished.result))


class WorkClock:
    """Counts a run's time, except while it waits for the user."""

    def __init__(self, run: Run, on_expired: Callable[[str], None]) -> None:
        since_limit = takewhile(lambda ending: ending.status != "limit", reversed(run.endings))
        self._earlier = sum(ending.seconds for ending in since_limit)
        self._on_expired = on_expired
        self._timer: asyncio.TimerHandle | None = None
        self._since = self._minutes = self.seconds = 0.0

    def allow(self, minutes: float) -> None:
        self._minutes = minutes

    def start(self) -> None:
        self._since, left = time.monotonic(), self._minutes * 60 - self._earlier - self.seconds
        reason = f"it reached the limit of {self._minutes:g} minutes"
        self._timer = asyncio.get_running_loop().call_later(left, self._on_expired, reason)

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
    if plan := run.thread.plan:
        lines += (f"- {line}" for line in checklist(plan.arguments).splitlines() if "[ ]" in line[:8])
    if said := next(filter(None, (str(step.text).strip() for step in reversed(run.steps))), None):
        lines.append(f"- The model last said: {shorten(said, 300)}")
    return "\n".join(lines)


def _describe(call: Call) -> str:
    assert call.finished is not None
    what = shorten(call.label, 100)
    return what if call.finished.status == "ok" else f"{what}: {shorten(call.finished.result, 120)}"
