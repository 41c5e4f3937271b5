"""A pane that shows something which can change behind its back."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from PySide6.QtCore import QEvent
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QWidget

from sayso.ui.bridge import Jobs
from sayso.ui.form_dialog import FormDialog
from sayso.ui.page_parts import Refresher
from sayso.ui.window import Notice


class LivePane(QWidget):
    """It loads when shown, when the window is activated and after each command. Hidden, it costs nothing.

    Subclasses implement `load`, and put `notice` in their layout.
    """

    def __init__(self) -> None:
        super().__init__()
        self.notice = Notice()
        self.jobs = Jobs(self)
        self.jobs.failed.connect(self.notice.say)
        self._refresher = Refresher(self, self.jobs, self.load)

    async def load(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        self._refresher.request()

    def do(self, command: Callable[[], object]) -> None:
        self.notice.hide()
        self.jobs.attempt(command)
        self.refresh()

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                await work
            finally:
                self.refresh()

        self.notice.hide()
        return self.jobs.start(run())

    def ask(self, dialog: FormDialog) -> None:
        self.notice.hide()
        dialog.finished.connect(self.refresh)
        dialog.open()

    def hideEvent(self, event: QHideEvent) -> None:
        if not self.window().isVisible():
            self.jobs.cancel()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.WindowActivate:
            self.refresh()
        return super().event(event)
