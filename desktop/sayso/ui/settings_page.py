"""The Settings page: providers, the limits of a run, and the theme."""

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QShowEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QDoubleSpinBox, QWidget

from sayso.settings.file import SettingsFile
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, Choice, FormRows, Label, across, box, down, scrolled, top_bar
from sayso.ui.providers import ProviderEditor
from sayso.ui.theme import Theme

_LIMITS = {  # each one's label and decimal places
    "steps": ("Steps", 0),
    "minutes": ("Minutes", 1),
    "tokens": ("Tokens", 0),
    "dollars": ("US dollars", 2),
}


class _Amount(QDoubleSpinBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the page must not change a limit


class SettingsPage(QWidget):
    done = Signal()

    def __init__(self, settings: SettingsFile, theme: Theme, providers: ProviderEditor) -> None:
        super().__init__()
        self._settings = settings
        self._theme = theme
        self._jobs = Jobs(self)
        self._problem = Label(look="warning", wrap=True)
        self._problem.hide()
        self._jobs.failed.connect(self._problem.say)
        self._amounts: dict[str, _Amount] = {}
        limits = FormRows()
        for name, (title, decimals) in _LIMITS.items():
            limits.add(title, self._amount(name, title, decimals))
        self._themes = Choice("Theme")
        self._themes.setMaximumWidth(220)
        for title, value in (("Follow the system", "system"), ("Light", "light"), ("Dark", "dark")):
            self._themes.addItem(title, value)
        self._themes.activated.connect(self._save_theme)
        appearance = FormRows()
        appearance.add("Theme", self._themes)

        about_limits = "At a limit the run pauses with a summary, and continues with one click."
        sections = down(
            self._problem,
            down(Label("Providers", "heading"), providers, gap=12),
            down(Label("Limits for one run", "heading"), Label(about_limits, "muted", wrap=True), limits),
            down(Label("Appearance", "heading"), appearance, gap=12),
            STRETCH,
            gap=28,
        )
        column = box(sections)
        column.setMaximumWidth(640)
        centred = across(pad=(24, 22, 24, 24))
        centred.addWidget(column)
        header = top_bar(
            Label("Settings", "title"), STRETCH, Button("Back to the conversation", self.done.emit, "link")
        )
        self.setLayout(down(header, scrolled(centred), gap=0))

    def showEvent(self, event: QShowEvent) -> None:
        self._problem.hide()
        with self._jobs.reporting():
            settings = self._settings.read()
            self._themes.setCurrentIndex(self._themes.findData(settings.theme))
            for name, amount in self._amounts.items():
                with QSignalBlocker(amount):
                    amount.setValue(getattr(settings.limits, name))

    def _amount(self, name: str, title: str, decimals: int) -> _Amount:
        amount = self._amounts[name] = _Amount(decimals=decimals, minimum=10**-decimals, maximum=10**12)
        amount.setAccessibleName(f"Limit: {title}")
        amount.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        amount.setGroupSeparatorShown(True)
        amount.setKeyboardTracking(False)
        amount.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        amount.setFixedWidth(220)
        amount.valueChanged.connect(lambda value: self._save_limit(name, value if decimals else int(value)))
        return amount

    def _save_limit(self, name: str, value: float) -> None:
        with self._jobs.reporting():
            self._settings.update(limits=replace(self._settings.read().limits, **{name: value}))

    def _save_theme(self) -> None:
        self._theme.choose(self._themes.currentData())
        self._jobs.attempt(lambda: self._settings.update(theme=self._themes.currentData()))
