"""The page for somebody who has no model yet."""

from collections.abc import Mapping, Sequence
from functools import partial
from urllib.parse import urlsplit

from msgspec.structs import replace
from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QWidget

from sayso.errors import SaysoError
from sayso.models.discovery import USUAL_SERVERS, FoundServer, find_servers, presets_with_keys
from sayso.models.models import Models
from sayso.models.presets import Preset, is_local, normalise_address
from sayso.settings.file import SettingsFile
from sayso.settings.schema import Provider
from sayso.text import visible_line
from sayso.ui.bridge import Jobs
from sayso.ui.choosers import destination
from sayso.ui.controls import (
    COLUMN,
    STRETCH,
    Button,
    Choice,
    Label,
    across,
    box,
    centred,
    down,
    refill,
    scrolled,
)
from sayso.ui.providers import ProviderEditor, save_provider

_TRIAL = "On a made-up clinic. The tour needs no model."
_KEYED = "OpenAI, Anthropic, Gemini and others."
_LOCAL = "No account is needed, and your conversations stay here."
_NONE_FOUND = "No Ollama, LM Studio or llama.cpp is running on this computer."


class FirstRun(QWidget):
    chosen = Signal(object, object)  # as `ProviderEditor.changed`

    def __init__(
        self,
        settings: SettingsFile,
        models: Models,
        environment: Mapping[str, str],
        chores: Jobs,
        *,
        editor: ProviderEditor,
        local_model: QWidget,
        trials: Sequence[Button],
    ) -> None:
        super().__init__()
        self._settings = settings
        self._models = models
        self._environment = environment
        self._chores = chores
        self._editor = editor
        self._servers = down()
        self._looking = Label(look="small", wrap=True)
        self._again = Button("Look again", self._look, "link")
        self._add = Button("Add a provider", lambda: self._open_editor(None))
        editor.hide()
        editor.changed.connect(self.chosen)
        keys = [
            _row(
                down(Label(f"{preset.key_variable} is set.", wrap=True)),
                [Button(f"Use {preset.label}", partial(self._open_editor, preset), "primary")],
            )
            for preset in presets_with_keys(environment)
        ]
        page = down(
            Label("Welcome to Sayso", "heading"),
            Label(
                "It shows what an action will do, waits for your say-so, and can take it back.",
                "muted",
                wrap=True,
            ),
            _card("See it work first", Label(_TRIAL, "small", wrap=True), trials),
            _card("Use a server that you run", self._looking, [self._again], self._servers),
            _card("Use a provider with a key", Label(_KEYED, "small", wrap=True), [self._add], *keys, editor),
            _card("Download a model", Label(_LOCAL, "small", wrap=True), [], local_model),
            STRETCH,
            gap=8,
        )
        self._area = scrolled(centred(page, COLUMN))
        self.setLayout(down(self._area))

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._look()

    def _look(self) -> None:
        async def look() -> None:
            try:
                found = await find_servers(self._models, _candidates(self._environment))
                refill(self._servers, [*map(self._offer, found)])
                self._looking.setText("Found on this computer:" if found else _NONE_FOUND)
            except SaysoError as error:
                self._looking.setText(str(error))

        self._looking.setText("Looking for Ollama, LM Studio and llama.cpp…")
        self._chores.start(look())

    def _offer(self, server: FoundServer) -> QWidget:
        provider = server.provider
        if not server.models:
            return Label(f"{provider.name} is running, but has no model yet.", "muted", wrap=True)
        names = Choice(f"Model of {provider.name}")
        for name in sorted(server.models, key=lambda name: not is_local(provider.base_url, name)):
            where = destination(provider.base_url, name)
            names.addItem(f"{visible_line(name)} · {where}", name)

        def use() -> None:
            with self._chores.reporting():
                chosen = replace(provider, model=names.currentData())
                save_provider(self._settings, None, chosen)
                self.chosen.emit(None, chosen)

        return box(across(names, Button(f"Use {provider.name}", use, "primary")))

    def _open_editor(self, preset: Preset | None) -> None:
        self._editor.show()
        self._editor.begin_with(preset)
        self._add.hide()
        QTimer.singleShot(0, self, lambda: self._area.ensureWidgetVisible(self._editor))


def _candidates(environment: Mapping[str, str]) -> Sequence[Provider]:
    if (named := environment.get("SAYSO_LOCAL_SERVERS")) is None:
        return USUAL_SERVERS
    return [Provider(urlsplit(address).netloc, address) for address in map(normalise_address, named.split())]


def _row(words: QLayout, buttons: Sequence[Button]) -> QLayout:
    row = across(words, *buttons)
    row.setStretchFactor(words, 1)
    return row


def _card(title: str, about: Label, buttons: Sequence[Button], *parts: QWidget | QLayout) -> QWidget:
    head = _row(down(Label(title, "title"), about, gap=1), buttons)
    return box(down(head, *parts, gap=6, pad=(14, 9, 10, 10)), "tray")
