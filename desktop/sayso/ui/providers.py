"""Adding, testing and removing providers."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.models.models import Models
from sayso.models.presets import (
    OWN_SERVER,
    PRESETS,
    TOUR_SERVER,
    Preset,
    normalise_address,
    preset_for,
    provider_at,
)
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.settings.schema import Provider
from sayso.text import count, shorten, visible_line
from sayso.ui.bridge import Jobs
from sayso.ui.choosers import destination
from sayso.ui.controls import STRETCH, Button, Choice, FormRows, Label, across, box, confirm, down
from sayso.ui.page_parts import line_edit

_SMALLEST_CONTEXT = 2_048
ONLY_IN_MEMORY = (
    "Saved, but there is no keyring, or it is locked. The key is held in memory only, "
    "so you will need to enter it again after Sayso closes."
)


def save_provider(settings: SettingsFile, old: Provider | None, new: Provider) -> None:
    """It takes the place of `old`, and becomes the one for new conversations."""
    providers = settings.read().providers
    if any(known.name == new.name and known != old for known in providers):
        raise SaysoError(f"There is a provider called {new.name} already. Choose another name.")
    updated = [new if known == old else known for known in providers]
    settings.update(providers=tuple(updated if old in providers else [*updated, new]), provider=new.name)


class ProviderEditor(QWidget):
    changed = Signal(object, object)  # the provider before and after; None: there was or is none
    warned = Signal(str)

    def __init__(
        self, settings: SettingsFile, keys: Keys, models: Models, in_use: Callable[[], RunOptions]
    ) -> None:
        super().__init__()
        self._settings = settings
        self._keys = keys
        self._models = models
        self._in_use = in_use
        self._listed: tuple[Provider, ...] = ()
        self._editing: Provider | None = None
        self._opened_for: RunOptions | None = None
        self._probe: asyncio.Task[None] | None = None
        self._jobs = Jobs(self)
        self._status = Label(wrap=True)
        self._jobs.failed.connect(lambda message: self._status.say(message, "problem"))

        self._saved = Choice("Provider")
        self._remove = Button("Remove…", self._ask_to_remove)
        self._preset = Choice("Service")
        self._preset.addItems([preset.label for preset in PRESETS])
        self._name = line_edit("Name")
        self._address = line_edit("Address")
        self._address.setPlaceholderText("https://example.com/v1")
        self._advice = Label(look="small", wrap=True)
        self._key = line_edit("API key")
        self._key.setEchoMode(QLineEdit.EchoMode.Password)
        self._api = Choice("API")
        self._api.addItem("Chat Completions", "chat")
        self._api.addItem("Responses", "responses")
        self._model = Choice("Model", editable=True)
        fetch = Button("Fetch list", lambda: self._try("Fetching the list…", self._fetch))
        test = Button("Test connection", lambda: self._try("Asking the model…", self._test))
        save = Button("Save", lambda: self._jobs.start(self._save()), "primary", name="Save provider")

        self._context = line_edit("Context size", placeholder="In tokens. Leave empty to ask the server")
        self._own = Label("Sayso runs this one itself. Its model is chosen below.", "small", wrap=True)

        choice = FormRows()
        choice.add("Provider", box(across(self._saved, self._remove)))
        rows = FormRows()
        rows.add("Service", self._preset)
        rows.add("Name", self._name)
        rows.add("Address", self._address)
        rows.add("", self._advice)
        rows.add("API key", self._key)
        rows.add("Model", box(across(self._model, fetch)))
        rows.add("API", self._api)
        rows.add("Context size", self._context)
        rows.add("", box(down(across(save, test, STRETCH), self._status)))
        self._choice, self._form = box(choice), box(rows)
        self.setLayout(down(self._choice, self._own, self._form))
        self._saved.activated.connect(lambda index: self._edit([*self._listed, None][index]))
        self._preset.activated.connect(lambda index: self._start_from(PRESETS[index]))
        self._address.textChanged.connect(self._explain)
        self._model.currentTextChanged.connect(self._explain)

    def begin_with(self, preset: Preset | None) -> None:
        """For a first provider. A `preset` has its key in the environment, so its models are listed."""
        self._choice.hide()
        self._start_from(preset or PRESETS[0])
        (self._model if preset else self._preset).setFocus()
        if preset:
            self._try("Fetching the list…", self._fetch)

    def show_saved(self, old: Provider | None, new: Provider) -> None:
        self._edit(new)

    def showEvent(self, event: QShowEvent) -> None:
        """Open on what the conversation uses, which is what a failure sends the user here to fix."""
        options = self._in_use()
        if options == self._opened_for:
            return  # keep what has been typed
        self._opened_for = options
        with self._jobs.reporting():
            here = provider_at(self._settings.read().providers, options.base_url, options.model)
            self._edit(here)
            if options.base_url not in ("", TOUR_SERVER) and not here:
                preset = preset_for(options.base_url)
                self._show(Provider(preset.label, options.base_url, options.model, options.api))

    def hideEvent(self, event: QHideEvent) -> None:
        if self._probe and not self.window().isVisible():
            self._probe.cancel()

    def _edit(self, provider: Provider | None) -> None:
        self._editing, self._listed = provider, self._settings.read().providers
        self._saved.clear()
        self._saved.addItems([*(visible_line(known.name) for known in self._listed), "Add a provider…"])
        self._saved.setCurrentIndex(
            self._listed.index(provider) if provider in self._listed else len(self._listed)
        )
        self._remove.setVisible(provider is not None)
        if provider:
            self._show(provider)
        else:
            self._start_from(PRESETS[0])

    def _start_from(self, preset: Preset) -> None:
        name = preset.label if preset.base_url else "My server"
        self._show(Provider(name, preset.base_url, "", preset.api, preset.name))

    def _show(self, provider: Provider) -> None:
        if self._probe:
            self._probe.cancel()
        own = provider.base_url == OWN_SERVER
        self._own.setVisible(own)
        self._form.setVisible(not own)
        if own:
            return
        self._context.setText(f"{provider.context_tokens:,}" if provider.context_tokens else "")
        self._preset.setCurrentIndex(PRESETS.index(preset_for(provider.base_url, provider.preset)))
        self._name.setText(provider.name)
        self._key.clear()  # what was typed for one service is not for another
        self._api.setCurrentIndex(self._api.findData(provider.api))
        self._model.clear()
        self._model.setEditText(provider.model)
        self._address.setText(provider.base_url)
        self._status.hide()
        self._explain()

    def _explain(self) -> None:
        preset = PRESETS[self._preset.currentIndex()]
        try:
            address = normalise_address(self._address.text())
        except SaysoError:
            address = ""
        where = f"{destination(address, self._model.currentText())}. " if address else ""
        self._advice.say(f"{where}{preset.advice}")
        if self._editing and self._editing.base_url == address:
            self._key.setPlaceholderText("Leave empty to keep the present key")
        elif variable := preset_for(address).key_variable:
            self._key.setPlaceholderText(f"Kept in the system keyring. Leave empty to use {variable}")
        else:
            self._key.setPlaceholderText("Only if the server needs one")

    def _entered(self, *, needs_model: bool = True) -> tuple[Provider, str | None]:
        address = normalise_address(self._address.text())
        name, model = self._name.text().strip(), self._model.currentText().strip()
        if needs_model and not model:
            raise SaysoError("Enter the model's name, or fetch the list and choose one.")
        preset = PRESETS[self._preset.currentIndex()].name
        provider = Provider(name or model, address, model, self._api.currentData(), preset, self._tokens())
        return provider, self._key.text().strip() or None

    def _tokens(self) -> int:
        digits = re.sub(r"[\s,._']", "", self._context.text())
        if digits and not (re.fullmatch("[0-9]{1,9}", digits) and int(digits) >= _SMALLEST_CONTEXT):
            raise SaysoError(f"The context size is a number of tokens, at least {_SMALLEST_CONTEXT:,}.")
        return int(digits or 0)

    def _try(self, progress: str, probe: Callable[[], Coroutine[Any, Any, str]]) -> None:
        async def run() -> None:
            self._status.say(await probe(), "success")

        if self._probe:
            self._probe.cancel()
        self._status.say(progress, "small")
        self._probe = self._jobs.start(run())

    async def _fetch(self) -> str:
        names = await self._models.list_models(*self._entered(needs_model=False))
        typed = self._model.currentText()
        self._model.clear()
        self._model.addItems(names)
        if typed or len(names) > 1:  # the first of many is rarely the one wanted
            self._model.setCurrentIndex(self._model.findText(typed))
            self._model.setEditText(typed)
        if not typed and len(names) > 1:
            self._model.showPopup()
        return f"The server offers {count(len(names), 'model')}."

    async def _test(self) -> str:
        reply = await self._models.check(*self._entered())
        return f"It works. The model said: {shorten(reply, 80)}" if reply else "It works."

    async def _save(self) -> None:
        (provider, key), old = self._entered(), self._editing
        save_provider(self._settings, old, provider)
        if key:
            self._keys.hold(provider.base_url, key)
        self._edit(provider)
        self.changed.emit(old, provider)
        if key and not await asyncio.to_thread(self._keys.store, provider.base_url, key):
            self._status.say(ONLY_IN_MEMORY, "warning")
            self.warned.emit(ONLY_IN_MEMORY)
        else:
            self._status.say("Saved. New conversations use this provider.", "success")

    def _ask_to_remove(self) -> None:
        if provider := self._editing:
            detail = "Its key is forgotten too, unless another provider has the same address."
            confirm(
                self,
                f"Remove {provider.name}?",
                detail,
                "Remove",
                lambda: self._jobs.start(self._forget(provider)),
            )

    async def _forget(self, provider: Provider) -> None:
        others = tuple(known for known in self._settings.read().providers if known != provider)
        self._settings.update(providers=others)
        self._edit(others[0] if others else None)
        self.changed.emit(provider, None)
        address = normalise_address(provider.base_url)
        if not provider_at(others, address):
            await asyncio.to_thread(self._keys.forget, address)
