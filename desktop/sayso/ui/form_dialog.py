"""A dialog that closes only when its work has succeeded, so that an error loses nothing typed."""

import asyncio
from collections.abc import Callable, Coroutine
from itertools import pairwise
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QLayout, QWidget

from sayso.errors import SaysoError
from sayso.text import visible_line
from sayso.ui.controls import STRETCH, Button, Label, across, box, down, scrolled

_SCROLL_BAR = 12


def titled(title: str, control: QWidget, hint: str = "") -> QWidget:
    hints = [Label(hint, "small", wrap=True)] if hint else []
    return box(down(Label(title, "field", wrap=True), control, *hints, gap=4))


class FormDialog(QDialog):
    """Subclasses `add` their controls and implement `submit`. Show it with `open`."""

    def __init__(self, parent: QWidget, title: str, verb: str, width: int = 560) -> None:
        super().__init__(parent.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(visible_line(title))
        self.status = Label(wrap=True)
        self.status.hide()
        self.main_button = Button(verb, self.proceed, "primary")
        self.main_button.setDefault(True)
        self.more_buttons = across()
        self._placed = False
        self._room = parent.window().height() - 40
        self._task: asyncio.Task[None] | None = None
        self._body = down(Label(title, "title", wrap=True), gap=12)
        self._content = down(self._body, STRETCH, gap=0, pad=(20, 18, 20, 6))
        self.cancel_button = Button("Cancel", self.reject)
        buttons = across(self.main_button, self.more_buttons, STRETCH, self.cancel_button)
        self._foot = down(self.status, buttons, pad=(20, 8, 20, 16))
        area = scrolled(self._content)
        self.setLayout(down(area, self._foot, gap=0))
        self.resize(width, 0)
        for watched in filter(None, (area.widget(), self)):
            watched.installEventFilter(self)
        self.finished.connect(self._give_up)

    def add(self, *parts: QWidget | QLayout) -> None:
        for part in parts:
            self._body.addWidget(part) if isinstance(part, QWidget) else self._body.addLayout(part)

    async def submit(self) -> None:
        """Raises SaysoError, which the dialog shows."""
        raise NotImplementedError

    def proceed(self) -> None:
        """What the main button does."""
        self.attempt(self._submit_and_close)

    def attempt(self, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        """One thing at a time. Closing the dialog cancels it."""

        async def run() -> None:
            try:
                await work()
            except SaysoError as error:
                self.status.say(str(error), "problem")

        if self._task is None or self._task.done():
            self.status.hide()
            self._task = asyncio.create_task(run())

    def showEvent(self, event: QShowEvent) -> None:
        self._fit()
        if self.focusWidget() is None:  # Qt would pick the main button, where a stray key could press it
            self._tab_stops()[0].setFocus()
        super().showEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            QTimer.singleShot(0, self, self._fit)
        return False

    def _fit(self) -> None:
        """Grow around its middle to hold what it shows, and let Tab follow that."""
        width = self.width() - _SCROLL_BAR
        heights = (
            max(x.totalHeightForWidth(width), x.totalMinimumSize().height())
            for x in (self._content, self._foot)
        )
        if (more := min(sum(heights) + 4, self._room) - self.height()) > 0:
            self.resize(self.width(), self.height() + more)
            if self._placed:
                self.move(self.x(), max(self.y() - more // 2, self.screen().availableGeometry().top()))
        self._placed = True
        for first, second in pairwise(self._tab_stops()):
            self.setTabOrder(first, second)

    def _tab_stops(self) -> list[QWidget]:
        shown = (x for x in self.findChildren(QWidget) if x.isVisibleTo(self) and x.window() is self)
        stops = (x for x in shown if x.focusPolicy() & Qt.FocusPolicy.TabFocus and not x.focusProxy())
        return sorted(stops, key=lambda stop: stop.parent() is self)  # the form, then the buttons

    async def _submit_and_close(self) -> None:
        await self.submit()
        self._task = None
        self.accept()

    def _give_up(self) -> None:
        if self._task:
            self._task.cancel()
