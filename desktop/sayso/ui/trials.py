"""Two ways to try Sayso on a made-up clinic: the scripted tour, and the sample with a real model."""

import asyncio
from pathlib import Path

from sayso.errors import SaysoError
from sayso.evals.sample import copy_sample, sample_at
from sayso.settings.file import SettingsFile
from sayso.ui.bridge import Jobs
from sayso.ui.controls import Button, confirm
from sayso.ui.desk import Desk
from sayso.ui.window import Window
from sayso.upkeep.tour import MESSAGE, prepare_tour

TOUR, SAMPLE = "Take the tour", "Open the sample…"


class Trials:
    def __init__(self, window: Window, settings: SettingsFile, desk: Desk, jobs: Jobs) -> None:
        self._window = window
        self._settings = settings
        self._desk = desk
        self._jobs = jobs

    def buttons(self) -> list[Button]:
        return [Button(TOUR, self.take_tour, "primary"), Button(SAMPLE, self.offer_sample)]

    def take_tour(self) -> None:
        async def play() -> None:
            self._desk.play(await asyncio.to_thread(prepare_tour), MESSAGE)

        self._jobs.start(play())

    def offer_sample(self) -> None:
        folder = Path.home() / "Sayso sample clinic"
        detail = (
            f"It is kept in {folder}. Its database and its MCP server are added to your settings, "
            "both as “clinic”. You can remove them under Tools and rules."
        )
        confirm(
            self._window,
            "Open the sample workspace?",
            detail,
            "Open it",
            lambda: self._jobs.start(self._open(folder)),
        )

    async def _open(self, folder: Path) -> None:
        sample, settings = sample_at(folder), self._settings.read()
        name = sample.server.name
        servers = [server for server in settings.servers if server.args[1:] != sample.server.args[1:]]
        databases = [database for database in settings.databases if database.url != sample.database.url]
        if name in (*(server.name for server in servers), *(database.name for database in databases)):
            raise SaysoError(f"The sample needs the name “{name}”, which your own server or database has.")
        if not (folder / "clinic.db").exists():
            await asyncio.to_thread(copy_sample, folder)
            self._settings.update_workspace(str(sample.workspace), trusted=True)
        self._settings.update(servers=(*servers, sample.server), databases=(*databases, sample.database))
        self._desk.new(workspace=str(sample.workspace), assistant="Front desk")
        self._window.composer.text = self._window.composer.text or MESSAGE
