"""Settings that are saved as soon as they are changed."""

import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from sayso.settings.file import SettingsFile
from sayso.settings.schema import Settings
from sayso.text import count
from sayso.ui.bridge import Bridge, Jobs
from sayso.ui.controls import Amount, Choice, FormRows, Label, confirm, down
from sayso.ui.theme import Theme

_LIMITS = {  # each one's label and decimal places
    "steps": ("Steps", 0),
    "minutes": ("Minutes", 1),
    "tokens": ("Tokens", 0),
    "dollars": ("US dollars", 2),
}
_EXPIRY_DAYS = (0, 7, 30, 90, 365)


class _Form(QWidget):
    def __init__(self, settings: SettingsFile) -> None:
        super().__init__()
        self._settings = settings
        self._jobs = Jobs(self)
        self._rows = FormRows()
        self._problem = Label(look="warning", wrap=True)
        self._jobs.failed.connect(self._problem.say)
        self.setLayout(down(self._problem, self._rows))

    def showEvent(self, event: QShowEvent) -> None:
        self._problem.hide()
        self._jobs.attempt(lambda: self._show(self._settings.read()))

    def _add_choice(self, title: str, name: str) -> Choice:
        choice = Choice(name)
        choice.setMaximumWidth(220)
        self._rows.add(title, choice)
        return choice

    def _show(self, settings: Settings) -> None:
        raise NotImplementedError


class Limits(_Form):
    def __init__(self, settings: SettingsFile) -> None:
        super().__init__(settings)
        self._amounts: dict[str, Amount] = {}
        for name, (title, decimals) in _LIMITS.items():
            amount = self._amounts[name] = Amount(f"Limit: {title}", decimals, minimum=10**-decimals)
            amount.valueChanged.connect(partial(self._save, name))
            self._rows.add(title, amount)

    def _show(self, settings: Settings) -> None:
        for name, amount in self._amounts.items():
            with QSignalBlocker(amount):
                amount.setValue(getattr(settings.limits, name))

    def _save(self, name: str, value: float) -> None:
        changed = {name: value if self._amounts[name].decimals() else int(value)}
        with self._jobs.reporting():
            self._settings.update(limits=replace(self._settings.read().limits, **changed))


class Appearance(_Form):
    def __init__(self, settings: SettingsFile, theme: Theme) -> None:
        super().__init__(settings)
        self._theme = theme
        self._themes = self._add_choice("Theme", "Theme")
        for title, value in (("Follow the system", "system"), ("Light", "light"), ("Dark", "dark")):
            self._themes.addItem(title, value)
        self._themes.activated.connect(self._save)

    def _show(self, settings: Settings) -> None:
        self._themes.setCurrentIndex(self._themes.findData(settings.theme))

    def _save(self) -> None:
        self._theme.choose(self._themes.currentData())
        self._jobs.attempt(lambda: self._settings.update(theme=self._themes.currentData()))


class Expiry(_Form):
    def __init__(self, settings: SettingsFile, bridge: Bridge, expire: Callable[[], object]) -> None:
        super().__init__(settings)
        self._bridge = bridge
        self._expire = expire
        self._periods = self._add_choice("Delete", "Delete unused conversations")
        self._periods.activated.connect(self._ask)

    def _show(self, settings: Settings) -> None:
        self._periods.clear()
        for days in sorted({*_EXPIRY_DAYS, settings.expire_after_days}):
            self._periods.addItem(f"After {count(days, 'day')} unused" if days else "Never", days)
        self._periods.setCurrentIndex(self._periods.findData(settings.expire_after_days))

    def _ask(self) -> None:
        if not (days := self._periods.currentData()):
            self._save(0)
            return
        self._jobs.attempt(lambda: self._show(self._settings.read()))  # until it is confirmed
        cutoff = time.time() - days * 86_400
        old = sum(info.updated_at < cutoff and not info.waiting for info in self._bridge.listing)
        detail = (
            f"That is {count(old, 'conversation')} now. Their undo goes too: "
            "your files stay as they are, and their changes can no longer be undone."
        )
        question = f"Delete conversations that go unused for {count(days, 'day')}?"
        confirm(self, question, detail, "Delete them", lambda: self._save(days))

    def _save(self, days: int) -> None:
        with self._jobs.reporting():
            self._settings.update(expire_after_days=days)
            self._show(self._settings.read())
            self._expire()
