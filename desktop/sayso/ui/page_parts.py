"""What the pages that list things beside an editor have in common."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PySide6.QtCore import (
    QEvent,
    QMimeData,
    QObject,
    QSaveFile,
    Qt,
    QTimer,
)
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QMenu, QSplitter, QTabBar, QWidget
from shiboken6 import isValid

from sayso.errors import SaysoError
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, Label, caption, down


class PageJobs(Jobs):
    """Says a refusal in `status`, on the page. The window still waits for the work before it closes."""

    def __init__(self, window_jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self.status = Label(wrap=True)
        self.status.hide()
        self._window_jobs = window_jobs
        self.failed.connect(lambda message: self.status.say(message, "problem"))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except SaysoError as error:  # its editor may have been closed meanwhile
            (self if isValid(self) else self._window_jobs).failed.emit(str(error))

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        task = super().start(work)
        self._window_jobs.start(asyncio.wait([task]))
        return task


class Refresher(QObject):
    """Runs `work` when its widget is shown, and on request meanwhile: one at a time, once for a burst."""

    def __init__(
        self, widget: QWidget, jobs: Jobs, work: Callable[[], Coroutine[Any, Any, object]], delay: int = 0
    ) -> None:
        super().__init__(widget)
        self._widget, self._jobs, self._work = widget, jobs, work
        self._running = self._wanted = False
        self._timer = QTimer(self, singleShot=True, interval=delay)
        self._timer.timeout.connect(self._begin)
        widget.installEventFilter(self)

    def request(self) -> None:
        self._timer.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self.request()
        return False

    def _begin(self) -> None:
        self._wanted = True
        if not self._running and self._widget.isVisible():
            self._running = True
            self._jobs.start(self._run())

    async def _run(self) -> None:
        try:
            while self._wanted and isValid(self) and self._widget.isVisible():
                self._wanted = False
                with self._jobs.reporting():
                    await self._work()
        finally:
            self._running = False


class Empty(QWidget):
    """Stands in for a list with nothing in it."""

    def __init__(self) -> None:
        super().__init__()
        self._title, self._advice = Label(look="title", wrap=True), Label(look="muted", wrap=True)
        for label in (self._title, self._advice):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(down(STRETCH, self._title, self._advice, STRETCH, STRETCH, pad=(32, 16, 32, 16)))

    def say(self, title: str, advice: str = "") -> None:
        self._title.setText(title)
        self._advice.setText(advice)


def side_by_side(left: QWidget, right: QWidget, shares: tuple[int, int]) -> QSplitter:
    splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
    splitter.addWidget(left)
    splitter.addWidget(right)
    splitter.setSizes([1000 * share for share in shares])
    return splitter


def line_edit(name: str, text: str = "", placeholder: str = "") -> QLineEdit:
    line = QLineEdit(placeholderText=placeholder, maxLength=2**20)
    line.setAccessibleName(name)
    line.setText(text)
    line.setCursorPosition(0)
    return line


def check_box(text: str, checked: bool = False) -> QCheckBox:
    check = QCheckBox(caption(text))
    check.setChecked(checked)
    return check


def menu_button(text: str) -> tuple[Button, QMenu]:
    button = Button(text, name=text)
    button.setProperty("opens_menu", True)
    button.setMenu(menu := QMenu(button))
    return button, menu


def tab_bar(name: str, *titles: str) -> QTabBar:
    tabs = QTabBar(expanding=False, drawBase=False, usesScrollButtons=False)
    tabs.setAccessibleName(name)
    for title in titles:
        tabs.addTab(title)
    return tabs


def paths_in(data: QMimeData) -> list[str]:
    return [url.toLocalFile() for url in data.urls() if url.isLocalFile()]


def choose_paths(
    parent: QWidget,
    title: str,
    then: Callable[[list[str]], object],
    mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFiles,
    kinds: str = "",
    start: str | None = None,
) -> None:
    dialog = _file_dialog(parent, title, kinds, start)
    dialog.setFileMode(mode)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly, mode == QFileDialog.FileMode.Directory)
    dialog.filesSelected.connect(then)
    dialog.open()


def choose_where_to_save(parent: QWidget, title: str, name: str, then: Callable[[str], object]) -> None:
    dialog = _file_dialog(parent, title, "")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    dialog.fileSelected.connect(then)
    dialog.open()


async def save_text(path: str, text: str) -> None:
    """All or nothing. Raises SaysoError."""

    def save() -> None:
        file = QSaveFile(path)
        if not (
            file.open(QSaveFile.OpenModeFlag.WriteOnly) and file.write(text.encode()) >= 0 and file.commit()
        ):
            raise SaysoError(f"{path} was not saved: {file.errorString()}.")

    await asyncio.to_thread(save)


def _file_dialog(parent: QWidget, title: str, kinds: str, start: str | None = None) -> QFileDialog:
    dialog = QFileDialog(parent.window(), title, start or str(Path.home()), kinds)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog
