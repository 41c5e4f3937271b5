"""The options of the conversation on screen, and of the next new one."""

from collections.abc import Iterable

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from sayso.errors import SaysoError
from sayso.journal.state import Run
from sayso.journal.values import RunOptions
from sayso.models.presets import TOUR_SERVER, with_provider
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.settings.schema import Provider, Settings
from sayso.settings.shelf import Shelf
from sayso.ui.bridge import Jobs, Link
from sayso.ui.choosers import AssistantChooser, ModelChooser, WorkspaceChooser
from sayso.ui.controls import Button, tooltip
from sayso.ui.gauges import figures
from sayso.ui.outlook import Outlook, outlook_for, role_for
from sayso.ui.window import Window


class Chips(QObject):
    untrusted = Signal(object)  # the conversation's workspace; None if there is none, or it is trusted

    def __init__(
        self, window: Window, settings: SettingsFile, assistants: Shelf[Assistant], jobs: Jobs
    ) -> None:
        super().__init__(window)
        self.for_new = RunOptions()
        self.outlook = Outlook(self.for_new)
        self.models = ModelChooser(settings, jobs)
        self.assistants = AssistantChooser(settings, jobs, assistants)
        self.workspaces = WorkspaceChooser(settings, jobs)
        self._window = window
        self._settings = settings
        self._shelf = assistants
        self._jobs = jobs
        self._link: Link
        self._basis: object = None  # what `outlook` and the step limit were worked out from
        self._step_limit = 0
        self._read_only = Button("Read-only", self._switch_read_only, "chip", name="Read-only")
        self._read_only.setCheckable(True)
        self._read_only.setToolTip(tooltip("Refuse every change, in all conversations"))
        window.composer.chips.addWidget(self.assistants)
        window.composer.chips.addWidget(self.models)
        window.places.addWidget(self.workspaces)
        window.places.addWidget(self._read_only)
        self.models.chosen.connect(self._choose_provider)
        self.models.unfixed.connect(lambda: self.choose(fixed_model=False))
        self.assistants.chosen.connect(lambda name: self.choose(assistant=name))
        self.assistants.memory_chosen.connect(lambda on: self.choose(memory=on))
        self.workspaces.chosen.connect(lambda path: self.choose(workspace=path))
        self.workspaces.marked.connect(lambda: self.show_link(self._link))

    def choose(self, **fields: object) -> None:
        self._link.choose(replace(self._link.options, **fields))

    def reread(self) -> None:
        """The assistants' files may have changed."""
        self._basis = None

    def show_link(self, link: Link) -> None:
        self._link = link
        run, options, settings = link.conversation.last_run, link.options_in_force, self._read_settings()
        route = run.route if run and link.busy else None
        if (basis := (options, route, settings, run and (run.options, run.route))) != self._basis:
            self._basis = basis
            self.outlook = outlook_for(options, route, self._shelf, settings)
            self._step_limit = self._limit_of(run, settings) if run else 0
        self.models.outlook = self.outlook
        self.assistants.begun = run is not None
        for chooser in (self.models, self.assistants, self.workspaces):
            chooser.show_options(options, settings, locked=link.busy)
        self._read_only.setChecked(settings.read_only)
        self._read_only.setText(f"Read-only: {'on' if settings.read_only else 'off'}")
        self._window.figures.setText(figures(run, self._step_limit) if run else "")
        folder = options.workspace
        settled = options.base_url == TOUR_SERVER or (folder and settings.workspace(folder).trusted)
        self.untrusted.emit(None if settled else folder)

    def adopt_provider(self, old: Provider | None, new: Provider | None, links: Iterable[Link]) -> None:
        """What used a provider follows it when it is edited, and what had none takes the first."""

        def follow(options: RunOptions) -> RunOptions:
            if not options.base_url or (old and with_provider(options, old) == options):
                return with_provider(options, new)
            return options

        with self._jobs.reporting():
            self.for_new = with_provider(self.for_new, new) if new else follow(self.for_new)
            for link in links:
                unused = new and not link.conversation.runs
                link.choose(with_provider(link.options, new) if unused else follow(link.options))

    def _limit_of(self, run: Run, settings: Settings) -> int:
        try:
            return role_for(run.options, run.route, self._shelf, settings).limits.steps
        except SaysoError:  # its assistant is gone
            return run.options.max_steps or settings.limits.steps

    def _read_settings(self) -> Settings:
        try:
            return self._settings.read()
        except SaysoError as error:
            self._window.notice.say(str(error))
            return Settings()

    def _choose_provider(self, provider: Provider) -> None:
        self.for_new = with_provider(self.for_new, provider)
        self._link.choose(replace(with_provider(self._link.options, provider), fixed_model=True))
        self._jobs.attempt(lambda: self._settings.update(provider=provider.name))

    def _switch_read_only(self) -> None:
        self._jobs.attempt(lambda: self._settings.update(read_only=self._read_only.isChecked()))
        self.show_link(self._link)
