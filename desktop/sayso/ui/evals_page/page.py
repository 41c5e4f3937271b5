"""The Evals page: choose cases and what to test, run them, and read the results."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QStackedWidget, QWidget

from sayso.errors import SaysoError
from sayso.evals.evals import Evals
from sayso.evals.results import Results, Trial
from sayso.evals.shelf import Stored
from sayso.journal.values import RunOptions
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.settings.shelf import Shelf
from sayso.text import count, visible_line
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, Label, Line, across, box, confirm, down, scrolled
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.evals_page.case_dialog import CaseDialog
from sayso.ui.evals_page.results import ResultsView
from sayso.ui.evals_page.setup import Design, Setup
from sayso.ui.live_pane import LivePane
from sayso.ui.page_bar import PageBar
from sayso.ui.page_parts import Empty, side_by_side, tab_bar
from sayso.ui.theme import Theme
from sayso.ui.trace.pane import TracePane

_ABOUT = (
    "Trials run on scratch copies, so nothing real changes. To add a case, use Save as eval in the trace."
)


class EvalsPage(LivePane):
    def __init__(
        self,
        theme: Theme,
        settings: SettingsFile,
        evals: Evals,
        assistants: Shelf[Assistant],
        *,
        chores: Jobs,
        options: Callable[[], RunOptions],
    ) -> None:
        """An evaluation is one of the `chores`, so that closing the window stops it."""
        super().__init__()
        self._theme, self._settings, self._evals, self._assistants = theme, settings, evals, assistants
        self._chores, self._options = chores, options
        self._ticks: dict[str, bool] = {}
        self._running: asyncio.Task[None] | None = None
        self._cases = EntryList(theme, "Cases", self._face, lambda stored: stored.case.name)
        self._cases.picked.connect(self._update_controls)
        self._cases.switched.connect(self._tick)
        self._cases.opened.connect(self._edit)
        self._problems = Label(look="warning", wrap=True)
        self._problems.hide()
        self._edit_button = Button("Edit…", self._edit, "link")
        self._remove_button = Button("Remove…", self._ask_to_remove, "link")
        self._setup = Setup()
        self._setup.repeats.valueChanged.connect(self._update_controls)
        self._setup.against.currentIndexChanged.connect(self._update_controls)
        self._run_button = Button("Run", lambda: self.do(self._run), "primary", name="Run the evaluation")
        self._stop_button = Button("Stop", self._stop, name="Stop the evaluation")
        self._plan, self._progress = Line(look="small"), Line(look="small")
        self._results = ResultsView(theme, lambda trial: self.start(self._open_trace(trial)))
        self._no_results = Empty()
        self._no_results.say("No results yet", "Tick some cases, choose a model, and run them.")
        self._results.hide()
        self._tabs = tab_bar("Evals", "Cases", "Results")
        views = QStackedWidget()
        views.addWidget(self._cases_view())
        views.addWidget(scrolled(down(self._results, self._no_results, STRETCH, pad=(20, 12, 20, 20))))
        self._tabs.currentChanged.connect(views.setCurrentIndex)
        header = PageBar(Label("Evals", "title"), STRETCH)
        tabs = box(across(self._tabs, STRETCH, self._progress, self._stop_button, pad=(20, 0, 14, 0)), "bar")
        tabs.setMinimumHeight(self._stop_button.sizeHint().height() + 12)
        layout = down(header, self.notice, tabs, views, gap=0)
        layout.setStretchFactor(views, 1)
        self.setLayout(layout)
        self._update_controls()

    async def load(self) -> None:
        shelf = self._evals.cases
        cases, problems, assistants = await asyncio.to_thread(
            lambda: (shelf.all(), shelf.problems(), self._assistants.all())
        )
        self._ticks = {x.case.name: self._ticks.get(x.case.name, True) for x in cases}
        self._cases.fill_with(cases)
        self._problems.say("\n".join(problems))
        self._setup.offer(self._options(), self._settings.read().providers, [x.item.name for x in assistants])
        self._update_controls()

    def _cases_view(self) -> QWidget:
        every = Button("All", lambda: self._tick_all(True), "link", name="Tick all")
        none = Button("None", lambda: self._tick_all(False), "link", name="Tick none")
        tools = across(every, none, STRETCH, self._edit_button, self._remove_button, gap=2, pad=(4, 0, 0, 0))
        about = across(Label(_ABOUT, "small", wrap=True), pad=(10, 0, 0, 0))
        left = down(self._problems, tools, self._cases, about, gap=6, pad=(10, 10, 10, 14))
        foot = across(self._run_button, self._plan, STRETCH, gap=12, pad=(18, 10, 18, 14))
        right = down(scrolled(down(self._setup, pad=(18, 14, 18, 0))), foot, gap=0)
        return side_by_side(box(left), box(right), (1, 1))

    def _face(self, stored: Stored) -> Face:
        case = stored.case
        return Face(
            case.name, case.task, [("Yours", "plain")] * bool(stored.folder), on=self._ticks[case.name]
        )

    def _tick(self, on: bool) -> None:
        if stored := self._cases.current:
            self._ticks[stored.case.name] = on
            self._update_controls()

    def _tick_all(self, on: bool) -> None:
        self._ticks = dict.fromkeys(self._ticks, on)
        self._update_controls()

    def _update_controls(self) -> None:
        stored, ticked, idle = self._cases.current, sum(self._ticks.values()), self._running is None
        own = bool(stored and stored.folder)
        self._cases.viewport().update()
        self._edit_button.setText("Edit…" if own else "View…")
        self._edit_button.setEnabled(idle or not own)  # a trial may be copying its files
        self._remove_button.setEnabled(idle and own)
        self._run_button.setEnabled(idle and ticked > 0)
        self._stop_button.setVisible(not idle)
        trials = count(ticked * self._setup.trials_a_case, "trial")
        self._plan.setText(f"{count(ticked, 'case')}, {trials}" if ticked else "Tick at least one case")

    def _edit(self) -> None:
        if (stored := self._cases.current) and self._edit_button.isEnabled():
            title = "Edit the case" if stored.folder else f"{stored.case.name}, which ships with Sayso"
            self.ask(CaseDialog(self, self._theme, self._evals.cases, stored, title))

    def _ask_to_remove(self) -> None:
        if stored := self._cases.current:
            name, detail = (
                stored.case.name,
                "Its copy of the starting files and the traces of its trials go too.",
            )
            confirm(
                self,
                f"Remove the case {name}?",
                detail,
                "Remove",
                lambda: self.start(self._evals.remove(name)),
            )

    def _run(self) -> None:
        design = self._setup.design()
        self._running = self._chores.start(self._evaluate([x for x, on in self._ticks.items() if on], design))
        self._running.add_done_callback(self._on_over)
        self._update_controls()

    def _stop(self) -> None:
        if self._running and not self._running.cancelling():  # again would cut its clean-up short
            self._running.cancel()

    async def _evaluate(self, names: list[str], design: Design) -> None:
        latest = Results([], 0)

        def show(results: Results) -> None:
            nonlocal latest
            if results is not latest:
                self._tabs.setCurrentIndex(1)
            latest = results
            self._progress.setText(
                f"Running trial {min(len(results.trials) + 1, results.planned):,} of {results.planned:,}"
            )
            self._no_results.say("The first trial is running", "You can go on working meanwhile.")
            self._no_results.setVisible(not results.trials)
            self._results.setVisible(bool(results.trials))
            self._results.show_results(results)

        with self.jobs.reporting():
            try:
                await self._evals.run(names, design.variants, design.repeats, design.judge, show)
            finally:
                done, planned = len(latest.trials), count(latest.planned, "trial")
                ending = (
                    f"Finished {planned}"
                    if done == latest.planned
                    else f"Stopped after {done:,} of {planned}"
                )
                self._progress.setText(ending if latest.planned else "")
                self._no_results.say("No trial has finished", "Run the cases again from their tab.")
            if latest.stopped:
                raise SaysoError(latest.stopped)

    def _on_over(self, task: asyncio.Task[None]) -> None:
        self._running = None
        self._update_controls()

    async def _open_trace(self, trial: Trial) -> None:
        log = await self._evals.trace(trial.trace)
        if log is None:
            raise SaysoError("That trace was removed with its case.")
        dialog, pane = QDialog(self.window()), TracePane(self._theme, read_only=True)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle(visible_line(f"{trial.case} · {trial.variant}"))
        foot = across(
            Line(f"sayso trace {trial.trace}", "small"),
            STRETCH,
            Button("Close", dialog.reject),
            pad=(18, 10, 18, 14),
        )
        layout = down(pane, foot, gap=0)
        layout.setStretchFactor(pane, 1)
        dialog.setLayout(layout)
        dialog.resize(720, min(820, self.window().height() - 30))
        pane.show_conversation(log.conversation)
        dialog.open()
