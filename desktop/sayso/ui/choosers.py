"""The chips that say who a conversation is with, where it works and where it is sent."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import QFileDialog, QMenu, QSizePolicy, QStyle, QStyleOptionButton

from sayso.agent.roles import AUTO, GENERAL
from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.models.local.weights import DEFAULT
from sayso.models.presets import (
    OWN_SERVER,
    TOUR_SERVER,
    is_local,
    is_loopback,
    with_provider,
)
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.settings.folders import needs_confirming
from sayso.settings.schema import Settings
from sayso.settings.shelf import Shelf, slug
from sayso.text import shorten, visible_line, well_formed
from sayso.ui.bridge import Jobs
from sayso.ui.controls import Button, caption, confirm, tooltip
from sayso.ui.outlook import Outlook
from sayso.ui.page_parts import choose_paths
from sayso.ui.theme import icon

_RECENT = 6
_EDGE, _ICON, _ARROW = 10, 14, 22  # pixels


def destination(address: str, model: str) -> str:
    """Who gets the conversation."""
    if is_local(address, model):
        return "On this computer"
    return "Relayed to the cloud" if is_loopback(address) else f"Sent to {urlsplit(address).hostname}"


def _destination_of(outlook: Outlook) -> str:
    main, remote = outlook.main, [x.base_url for x in outlook.models if not is_local(x.base_url, x.model)]
    if len(outlook.models) == 1 or not remote:
        return destination(main.base_url, main.model)
    hosts = dict.fromkeys("the cloud" if is_loopback(x) else str(urlsplit(x).hostname) for x in remote)
    return f"{'Partly sent' if is_local(main.base_url, main.model) else 'Sent'} to {' and '.join(hosts)}"


def _short_name(address: str, model: str) -> str:
    """Sayso's own server is given a path, of which the file's name says most."""
    return Path(model.partition(":")[2] or DEFAULT).stem if address == OWN_SERVER else model


class _Chooser(Button):
    _narrowest = 80

    def __init__(self, settings: SettingsFile, jobs: Jobs) -> None:
        super().__init__("", look="menu")
        self._settings = settings
        self._jobs = jobs
        self._options = RunOptions()
        self._locked = False
        self._words = ""
        self._menu = QMenu(self)
        self.setMenu(self._menu)
        self._menu.aboutToShow.connect(self._open_menu)
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        height = super().sizeHint().height()
        return QSize(
            self._text_start() + self.fontMetrics().horizontalAdvance(self._words) + _ARROW + 2, height
        )

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(self._narrowest, self.sizeHint().height()))

    def paintEvent(self, event: QPaintEvent) -> None:
        """Qt would clip the words where there is no room, and not say so."""
        option, area = QStyleOptionButton(), self.rect().adjusted(self._text_start(), 0, -_ARROW, 0)
        self.initStyleOption(option)
        with QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButtonBevel, option, painter, self)
            self.icon().paint(painter, QRect(_EDGE - 1, (self.height() - _ICON) // 2, _ICON, _ICON))
            shown = self.fontMetrics().elidedText(self._words, Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, shown)

    def _text_start(self) -> int:
        return _EDGE + (0 if self.icon().isNull() else _ICON + 3)

    def show_options(self, options: RunOptions, settings: Settings, *, locked: bool) -> None:
        stale = locked != self._locked and self._menu.isVisible()
        self._options, self._locked = options, locked
        self._describe(settings)
        if stale:
            self._open_menu()

    def _open_menu(self) -> None:
        self._menu.clear()
        if self._locked:
            self._menu.addAction("Stop the run to choose another").setEnabled(False)
        with self._jobs.reporting():
            self._fill(self._settings.read())

    def _add(self, text: str, action: Callable[[], object], *, checked: bool | None = None) -> QAction:
        entry = self._menu.addAction(caption(text))
        entry.triggered.connect(lambda: self._jobs.attempt(action))
        entry.setCheckable(checked is not None)
        entry.setChecked(bool(checked))
        return entry

    def _name(self, kind: str, text: str) -> bool:
        """True if that is a change."""
        if changed := self.accessibleName() != f"{kind}: {text}":
            self.setAccessibleName(f"{kind}: {text}")
            self._words = visible_line(text)
            self.setText(caption(text))
        return changed

    def _describe(self, settings: Settings) -> None:
        raise NotImplementedError

    def _fill(self, settings: Settings) -> None:
        raise NotImplementedError


class ModelChooser(_Chooser):
    chosen = Signal(object)  # a Provider
    unfixed = Signal()
    settings_wanted = Signal()
    outlook = Outlook(RunOptions())
    _narrowest = 160

    def _describe(self, settings: Settings) -> None:
        outlook = self.outlook
        address, model = outlook.main.base_url, outlook.main.model
        # The destination comes first, so that it is the model's name that gives way in a narrow window.
        text = (
            f"{_destination_of(outlook)} · {shorten(_short_name(address, model), 28)}"
            if address
            else "No model yet"
        )
        models = "\n".join(f"{each.model} at {each.base_url}" for each in outlook.models)
        if outlook.problem:
            text = "This assistant cannot run"
        elif [each.base_url for each in outlook.models] == [TOUR_SERVER]:
            text, models = "Scripted tour · no model", "The replies are scripted. The tools are real."
        self.setToolTip(tooltip(outlook.problem or models))
        if self._name("Model", text):
            usable = address and not outlook.problem
            self.setIcon(icon("attention" if not usable else "local" if outlook.is_local else "remote"))

    def _fill(self, settings: Settings) -> None:
        own = self.outlook.has_own_model and not self._options.fixed_model
        if self.outlook.has_own_model and not self._locked:
            self._add("The assistant's own model", self.unfixed.emit, checked=own)
        for provider in () if self._locked else settings.providers:
            options = with_provider(self._options, provider)
            model = _short_name(options.base_url, options.model)
            text = f"{provider.name} · {model} ({destination(options.base_url, options.model)})"
            self._add(text, partial(self.chosen.emit, provider), checked=options == self._options and not own)
        self._menu.addSeparator()
        self._add("Providers and models…", self.settings_wanted.emit)


class AssistantChooser(_Chooser):
    chosen = Signal(str)
    memory_chosen = Signal(bool)
    begun = False  # the conversation has a message

    def __init__(self, settings: SettingsFile, jobs: Jobs, assistants: Shelf[Assistant]) -> None:
        super().__init__(settings, jobs)
        self._assistants = assistants
        self._menu.setToolTipsVisible(True)

    def _describe(self, settings: Settings) -> None:
        name = self._options.assistant or GENERAL
        text = "Auto" if slug(name) == AUTO else shorten(name, 22)
        if self._name("Assistant", text + " · memory off" * (not self._options.memory)):
            self.setToolTip(tooltip(self.accessibleName()))

    def _fill(self, settings: Settings) -> None:
        current = slug(self._options.assistant or GENERAL)
        choices = [("Auto", "Chooses an assistant for each message")]
        choices += ((each.item.name, each.item.description) for each in self._assistants.all())
        for name, about in () if self._locked else choices:
            entry = self._add(name, partial(self.chosen.emit, name), checked=slug(name) == current)
            entry.setToolTip(tooltip(about))
        self._menu.addSeparator()
        off = not self._options.memory
        entry = self._add("Memory off", partial(self.memory_chosen.emit, off), checked=off)
        entry.setEnabled(not self.begun)
        meaning = "This conversation is given no memories and leaves none. Choose before the first message."
        entry.setToolTip(tooltip(meaning))


class WorkspaceChooser(_Chooser):
    chosen = Signal(object)  # a path, or None
    marked = Signal()
    _narrowest = 110

    def __init__(self, settings: SettingsFile, jobs: Jobs) -> None:
        super().__init__(settings, jobs)
        self._recent: dict[str, None] = {}
        self.setIcon(icon("folder"))

    def propose(self, folder: str, then: Callable[[], object] = lambda: None) -> None:
        """Choose `folder`, once the user has confirmed it if it is very wide."""
        path = Path(folder).resolve()
        if well_formed(str(path)) != str(path):
            raise SaysoError("That folder's name is not valid UTF-8. Rename the folder.")

        def choose() -> None:
            self.chosen.emit(str(path))
            then()

        def remember_and_choose() -> None:
            self._jobs.attempt(lambda: self._settings.update_workspace(str(path), confirmed=True))
            choose()

        if needs_confirming(path) and not self._settings.read().workspace(str(path)).confirmed:
            detail = "The model could read nearly all your files without asking. A smaller folder is safer."
            confirm(self, f"Work in {path}?", detail, "Use this folder", remember_and_choose)
        else:
            choose()

    def browse(self) -> None:
        choose_paths(
            self,
            "Choose the workspace",
            lambda folders: self._jobs.attempt(lambda: self.propose(folders[0])),
            QFileDialog.FileMode.Directory,
            start=self._options.workspace,
        )

    def _describe(self, settings: Settings) -> None:
        path = self._options.workspace
        text = "No workspace"
        if path:
            self._recent[path] = None
            text = f"{shorten(Path(path).name, 22)}/" if Path(path).name else path
            text += " · local models only" * settings.workspace(path).local_models_only
        self._name("Workspace", text)
        self.setToolTip(tooltip(path or "The folder that this conversation may touch"))

    def _fill(self, settings: Settings) -> None:
        current = self._options.workspace
        if not self._locked:
            self._add("Choose a folder…", self.browse)
            for path in [*reversed(self._recent)][:_RECENT]:
                self._add(path, partial(self.propose, path), checked=path == current)
            self._add("No workspace", lambda: self.chosen.emit(None), checked=current is None)
        if current:
            self._menu.addSeparator()
            marked = settings.workspace(current).local_models_only
            self._add("Local models only", lambda: self._mark(current, not marked), checked=marked)

    def _mark(self, path: str, local_only: bool) -> None:
        self._settings.update_workspace(path, local_models_only=local_only)
        self.marked.emit()
