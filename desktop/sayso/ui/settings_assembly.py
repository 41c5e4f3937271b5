"""Puts together the Settings page and the first-run page. Imported when one of them is first shown."""

import asyncio
import os
from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from sayso.engine import Engine
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.ui.bridge import Bridge, Jobs
from sayso.ui.controls import Button
from sayso.ui.desk import Desk
from sayso.ui.first_run import FirstRun
from sayso.ui.housekeeping import expire
from sayso.ui.local_model import LocalModelPanel, LocalSetup
from sayso.ui.preferences import Appearance, Expiry, Limits
from sayso.ui.providers import ProviderEditor
from sayso.ui.settings_page import BACKUP, CHECK, Section, SettingsPage
from sayso.ui.telemetry_form import TelemetryForm
from sayso.ui.theme import Theme
from sayso.ui.unsent import UnsentMessages
from sayso.ui.upkeep import Backups, Checkup
from sayso.ui.window import Window
from sayso.upkeep.doctor import examine, examine_storage

_LOCAL = "Sayso downloads a GGUF model and runs it with llama.cpp. It states the size first."
_LIMITS = "At a limit the run pauses with a summary, and continues with one click."
_EXPIRY = "A deleted conversation's undo goes too. Those that wait for you are kept."
_TELEMETRY = (
    "Send each run's trace to your own collector, by OTLP over HTTP. Without an address nothing is sent."
)
_BACKUP = "One file with your conversations, their undo, memories and settings. Keys stay in the keyring."
_CHECK = "Checks the keyring, the sandbox, and your providers, servers and databases."


class SetupPages:
    def __init__(
        self, window: Window, settings: SettingsFile, engine: Engine, desk: Desk, jobs: Jobs, chores: Jobs
    ) -> None:
        self._window, self._settings, self._engine = window, settings, engine
        self._desk, self._jobs, self._chores = desk, jobs, chores
        self._local = LocalSetup(engine.models.local, settings, chores)
        self._local.ready.connect(desk.adopt_provider)

    def first_run(self, trials: Sequence[Button]) -> QWidget:
        editor = self._provider_editor()
        editor.warned.connect(self._window.notice.say)  # by then the page has made way
        page = FirstRun(
            self._settings,
            self._engine.models,
            os.environ,
            self._chores,
            editor=editor,
            local_model=LocalModelPanel(self._local),
            trials=trials,
        )
        page.chosen.connect(self._desk.adopt_provider)
        page.chosen.connect(self._window.composer.setFocus)
        return page

    def settings(
        self, theme: Theme, folders: Folders, bridge: Bridge, unsent: UnsentMessages
    ) -> SettingsPage:
        settings, engine, jobs, chores = self._settings, self._engine, self._jobs, self._chores
        providers = self._provider_editor()
        providers.changed.connect(self._desk.adopt_provider)
        self._local.ready.connect(providers.show_saved)
        telemetry = TelemetryForm(settings, engine.keys, lambda: engine.telemetry.problem, jobs)
        checks = (
            lambda: asyncio.to_thread(examine_storage, settings, folders),
            lambda: examine(settings.read(), engine),
        )

        def expire_now() -> None:
            chores.start(expire(bridge, settings, unsent))

        return SettingsPage(
            {
                "Models": [
                    Section("Providers", "", providers),
                    Section("A model on this computer", _LOCAL, LocalModelPanel(self._local)),
                ],
                "General": [
                    Section("Limits for one run", _LIMITS, Limits(settings)),
                    Section("Appearance", "", Appearance(settings, theme)),
                    Section("Old conversations", _EXPIRY, Expiry(settings, bridge, expire_now)),
                ],
                "OpenTelemetry": [Section("OpenTelemetry", _TELEMETRY, telemetry)],
                BACKUP: [Section(BACKUP, _BACKUP, Backups(folders, jobs, unsent.flush, self._window.close))],
                CHECK: [Section(CHECK, _CHECK, Checkup(checks, chores))],
            }
        )

    def _provider_editor(self) -> ProviderEditor:
        return ProviderEditor(
            self._settings, self._engine.keys, self._engine.models, lambda: self._desk.options
        )
