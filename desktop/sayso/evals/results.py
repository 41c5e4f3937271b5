"""Trials, and what they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from statistics import NormalDist, fmean

from sayso.evals.checks import Check
from sayso.journal.values import RunOptions
from sayso.trace.figures import total_cost

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Variant:
    """A model or an assistant under test. With no assistant in `options`, each case has its own."""

    label: str
    options: RunOptions


@dataclass(frozen=True)
class Trial:
    case: str
    variant: str
    trace: str  # a conversation's id, for `Evals.trace` and `sayso trace`
    checks: tuple[Check, ...]
    steps: int
    tokens: int  # these three without the judge
    cost: float | None
    seconds: float
    unrecorded: tuple[str, ...]  # tools that were refused for want of a recording

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


@dataclass(frozen=True)
class Score:
    passed: int
    trials: int
    rate: float
    low: float  # Wilson's 95% interval
    high: float
    steps: float  # these are means
    tokens: float
    seconds: float
    cost: float | None  # of all the trials


@dataclass
class Results:
    variants: list[str]
    planned: int
    trials: list[Trial] = field(default_factory=list)
    stopped: str = ""  # why not all were run

    @property
    def passed(self) -> bool:
        return len(self.trials) == self.planned and all(trial.passed for trial in self.trials)

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(trial.case for trial in self.trials))

    @property
    def judges(self) -> list[str]:
        return sorted({check.judged_by for trial in self.trials for check in trial.checks} - {""})

    def score(self, variant: str, case: str | None = None) -> Score | None:
        trials = [x for x in self.trials if x.variant == variant and case in (None, x.case)]
        return _score(trials) if trials else None

    def difference(self) -> tuple[float, float, float] | None:
        """The second variant's pass rate less the first's, with Newcombe's 95% interval."""
        scores = [score for variant in self.variants if (score := self.score(variant))]
        if len(scores) != 2:
            return None
        first, second = scores
        gap = second.rate - first.rate
        below = sqrt((second.rate - second.low) ** 2 + (first.high - first.rate) ** 2)
        above = sqrt((second.high - second.rate) ** 2 + (first.rate - first.low) ** 2)
        return gap, gap - below, gap + above


def wilson(passed: int, trials: int) -> tuple[float, float]:
    middle = (passed + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * sqrt(passed * (trials - passed) / trials + _Z**2 / 4) / (trials + _Z**2)
    return 0.0 if passed == 0 else middle - reach, 1.0 if passed == trials else middle + reach


def _score(trials: Sequence[Trial]) -> Score:
    passed = sum(trial.passed for trial in trials)
    low, high = wilson(passed, len(trials))
    return Score(
        passed,
        len(trials),
        passed / len(trials),
        low,
        high,
        steps=fmean(trial.steps for trial in trials),
        tokens=fmean(trial.tokens for trial in trials),
        seconds=fmean(trial.seconds for trial in trials),
        cost=total_cost(trial.cost for trial in trials),
    )
