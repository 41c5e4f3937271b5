"""Pass rates side by side, and each trial with the reasons for its verdict."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from sayso.evals.checks import Check
from sayso.evals.results import Results, Score, Trial
from sayso.text import count
from sayso.trace.figures import dollars, duration
from sayso.ui.controls import STRETCH, Button, Label, Line, across, box, down, refill
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.figure_table import Bar, Cells, FigureTable
from sayso.ui.page_parts import check_box
from sayso.ui.theme import Theme

_COLORS = ("blue", "violet")
_TRIALS_IN_VIEW = 6


class ResultsView(QWidget):
    def __init__(self, theme: Theme, open_trace: Callable[[Trial], object]) -> None:
        super().__init__()
        self._results = Results([], 0)
        self._open_trace = open_trace
        self._totals = FigureTable(theme, "Results in all")
        self._verdict = Label(look="title", wrap=True)
        self._method = Label(look="small", wrap=True)
        self._cases = FigureTable(theme, "Results by case", most_rows=40)
        self._only_failed = check_box("Only those that failed")
        self._only_failed.toggled.connect(self._list_trials)
        self._trials = EntryList(theme, "Trials", self._face, id)
        self._trials.when_empty = "None."
        self._trials.picked.connect(self._explain)
        self._trials.opened.connect(self._open)
        self._heading = Line(look="title")
        self._checks = down(gap=8)
        self._explained: Trial | None = None
        top = across(self._heading, STRETCH, Button("Open its trace", self._open, "link"))
        self._why = box(down(top, self._checks, STRETCH, pad=(14, 10, 10, 10)), "ending")
        trials = across(gap=12)
        trials.addLayout(down(self._trials, STRETCH), 1)
        trials.addWidget(self._why, 1)
        self.setLayout(
            down(
                down(self._totals, self._verdict, self._method),
                down(across(Label("Trials", "title"), STRETCH, self._only_failed), trials),
                down(Label("By case", "title"), self._cases),
                gap=22,
            )
        )

    def show_results(self, results: Results) -> None:
        self._results = results
        sides = [*zip(results.variants, _COLORS, strict=False)]
        totals = [(name, *_cells(score, color)) for name, color in sides if (score := results.score(name))]
        columns = ("Pass rate", "Passed", "95% interval", "Steps", "Tokens", "Cost", "Time")
        self._totals.show_rows(("Tested", *columns), totals)
        self._cases.show_rows(
            ("Case", *columns),
            [
                (self._name(case, name), *_cells(score, color))
                for case in results.cases
                for name, color in sides
                if (score := results.score(name, case))
            ],
        )
        self._verdict.say(_verdict(results))
        judged = f" Rubrics are model-judged, by {', '.join(results.judges)}." * bool(results.judges)
        self._method.setText(
            f"Steps, tokens and time are means for a trial. Cost is for all, without the judge.{judged}"
        )
        self._list_trials()

    def _name(self, case: str, variant: str) -> str:
        return f"{case} · {variant}" if len(self._results.variants) > 1 else case

    def _face(self, trial: Trial) -> Face:
        missed = next((f"Not met: {check.wanted}" for check in trial.checks if not check.passed), "")
        pill = ("Passed", "good") if trial.passed else ("Failed", "bad")
        return Face(self._name(trial.case, trial.variant), missed or _spent(trial), [pill])

    def _list_trials(self) -> None:
        trials = [x for x in self._results.trials if not (x.passed and self._only_failed.isChecked())]
        self._trials.show_rows(max(1, min(len(trials), _TRIALS_IN_VIEW)))
        self._trials.fill_with(trials)
        self._explain()

    def _explain(self) -> None:
        trial = self._trials.current
        self._why.setVisible(trial is not None)
        if trial and trial is not self._explained:
            self._explained = trial
            self._heading.setText(trial.case)
            lines = [_line(check) for check in sorted(trial.checks, key=lambda check: check.passed)]
            if trial.unrecorded:
                refused = f"Refused, since the case has no result for them: {', '.join(trial.unrecorded)}"
                lines.append(Label(refused, "warning", wrap=True))
            refill(self._checks, [Label(f"{trial.variant} · {_spent(trial)}", "small", wrap=True), *lines])

    def _open(self) -> None:
        if trial := self._trials.current:
            self._open_trace(trial)


def _cells(score: Score, color: str) -> Cells:
    return (
        Bar(score.rate, f"{score.rate:.0%}", color, (score.low, score.high)),
        f"{score.passed:,}/{score.trials:,} · {score.rate:.0%}",
        f"{100 * score.low:.0f}\N{EN DASH}{score.high:.0%}",
        f"{score.steps:.1f}",
        f"{score.tokens:,.0f}",
        "unknown" if score.cost is None else dollars(score.cost),
        duration(score.seconds),
    )


def _verdict(results: Results) -> str:
    if (difference := results.difference()) is None:
        return ""
    gap, low, high = (round(100 * share) for share in difference)
    first, second = results.variants
    figures = f"Against {first}, {second} scores {gap:+} points (95% interval: {low:+} to {high:+})."
    if difference[1] <= 0 <= difference[2]:
        return f"These trials cannot tell the two apart. {figures}"
    return f"{second if gap > 0 else first} does better. {figures}"


def _spent(trial: Trial) -> str:
    return " · ".join((count(trial.steps, "step"), count(trial.tokens, "token"), dollars(trial.cost)))


def _line(check: Check) -> Label:
    judged = f"(judged by {check.judged_by})" * bool(check.judged_by)
    found = check.found if check.judged_by or not check.passed else ""
    told = "\n".join(filter(None, (check.wanted, f"{found} {judged}".strip())))
    return Label(
        f"{'Met' if check.passed else 'Not met'}: {told}", "success" if check.passed else "problem", wrap=True
    )
