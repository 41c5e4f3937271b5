"""Setting up a model that Sayso runs on this computer."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from sayso.errors import SaysoError
from sayso.models.local.local_models import LocalModels
from sayso.models.local.local_models import Progress as Report
from sayso.models.local.weights import DEFAULT
from sayso.models.presets import OWN_SERVER
from sayso.settings.file import SettingsFile
from sayso.settings.schema import Provider
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, Label, across, down, restyle
from sayso.ui.page_parts import choose_paths, line_edit
from sayso.ui.providers import save_provider
from sayso.ui.sidebar import Progress

Stage = Literal["idle", "checking", "asking", "fetching", "paused", "starting"]
_VERBS: dict[Stage, str] = {
    "idle": "Run a model on this computer",
    "asking": "Download",
    "paused": "Resume",
}


class LocalSetup(QObject):
    """The one set-up under way, which goes on whichever page is shown."""

    changed = Signal()
    ready = Signal(object, object)  # the provider before and after

    def __init__(self, local: LocalModels, settings: SettingsFile, chores: Jobs) -> None:
        super().__init__(chores)
        self.stage: Stage = "idle"
        self.source = DEFAULT
        self.remark = ("", "")  # with its look
        self.report: Report | None = None
        self._local = local
        self._settings = settings
        self._chores = chores
        self._task: asyncio.Task[None] | None = None
        with chores.reporting():
            if saved := self._saved():
                self.source = saved.model.partition(":")[2] or DEFAULT

    def choose(self, source: str) -> None:
        self.source = source
        self._enter("idle")

    def proceed(self) -> None:
        """What the one button does. Nothing is downloaded before its size has been shown."""
        if self._task and self.report:
            self._task.cancel()
        elif self.stage == "idle":
            self._run("checking", "Checking the size, the disk and the memory", self._check)
        else:
            self._run("fetching", "Preparing", self._fetch)

    @property
    def _model(self) -> str:
        source = self.source.strip()
        return "local" if source in ("", DEFAULT) else f"local:{source}"

    def _saved(self) -> Provider | None:
        return next((x for x in self._settings.read().providers if x.base_url == OWN_SERVER), None)

    def _run(self, stage: Stage, what: str, work: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            try:
                await work()
            except SaysoError as error:
                self._enter("idle", str(error), "problem")

        def on_done(task: asyncio.Task[None]) -> None:
            if task is not self._task:
                return
            if self.stage == "fetching":
                self._enter("paused", "Stopped. What has been downloaded is kept.")
            elif self.report:
                self._enter("idle")

        self._enter(stage, report=Report(what))
        self._task = self._chores.start(run())
        self._task.add_done_callback(on_done)

    async def _check(self) -> None:
        needs = await self._local.needs(self._model)
        if needs.description:
            self._enter("asking", needs.description, "title")
        else:
            await self._start()

    async def _fetch(self) -> None:
        needs = await self._local.needs(self._model)  # less than before, after a pause
        await self._local.fetch(needs, lambda report: self._enter("fetching", report=report))
        await self._start()

    async def _start(self) -> None:
        self._enter("starting", report=Report("Starting the model"))
        await self._local.serve(self._model)
        old = self._saved()
        new = replace(old, model=self._model) if old else Provider("This computer", OWN_SERVER, self._model)
        save_provider(self._settings, old, new)
        self._enter("idle", "It is ready. New conversations use this model.", "success")
        self.ready.emit(old, new)

    def _enter(
        self, stage: Stage, remark: str = "", look: str = "small", report: Report | None = None
    ) -> None:
        self.stage, self.remark, self.report = stage, (remark, look), report
        self.changed.emit()


class LocalModelPanel(QWidget):
    def __init__(self, setup: LocalSetup) -> None:
        super().__init__()
        self._setup = setup
        self._source = line_edit("Model file", placeholder="OWNER/REPOSITORY/FILE.gguf on Hugging Face")
        self._browse = Button("From disk…", self._choose_file)
        self._button = Button("", setup.proceed)
        self._remark = Label(wrap=True)
        self._progress = Progress()
        rows = across(self._source, self._browse), across(self._button, STRETCH)
        self.setLayout(down(*rows, self._remark, self._progress, gap=6))
        self._source.textEdited.connect(setup.choose)
        setup.changed.connect(self._show)
        self._show()

    def _choose_file(self) -> None:
        one = QFileDialog.FileMode.ExistingFile
        choose_paths(self, "Choose a model", lambda paths: self._setup.choose(paths[0]), one, "GGUF (*.gguf)")

    def _show(self) -> None:
        setup, report = self._setup, self._setup.report
        if self._source.text() != setup.source:
            self._source.setText(setup.source)
            self._source.setCursorPosition(0)
        for control in (self._source, self._browse):
            control.setEnabled(report is None)
        self._button.setText(_VERBS.get(setup.stage, "Cancel"))
        restyle(self._button, "look", "primary" if setup.stage in ("asking", "paused") else "")
        self._remark.say(*setup.remark)
        self._progress.report(report.what, report.done, report.total) if report else self._progress.hide()
