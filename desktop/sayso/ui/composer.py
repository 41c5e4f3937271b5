"""Where the user writes."""

import time
from collections.abc import Callable

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QInputMethodEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QFrame

from sayso.ui.controls import STRETCH, Button, across, down
from sayso.ui.text_view import SlicedText
from sayso.ui.theme import icon

_SAME_KEYSTROKE = 0.03  # seconds; some input methods commit first and then pass the Enter on


class _Input(SlicedText):
    entered = Signal()

    def __init__(self) -> None:
        super().__init__("Message", max_lines=9)
        self.take_paste: Callable[[QMimeData], bool] = lambda data: False  # True: it is an attachment
        self._composing = False
        self._committed_at = 0.0

    def canInsertFromMimeData(self, data: QMimeData) -> bool:
        return data.hasImage() or super().canInsertFromMimeData(data)

    def insertFromMimeData(self, data: QMimeData) -> None:
        if not self.take_paste(data):
            super().insertFromMimeData(data)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        was_composing, self._composing = self._composing, bool(event.preeditString())
        if was_composing and not self._composing:
            self._committed_at = time.monotonic()
        super().inputMethodEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        elif not self._composing and time.monotonic() - self._committed_at > _SAME_KEYSTROKE:
            self.entered.emit()


class Composer(QFrame):
    submitted = Signal(str)  # the text stays until the receiver has taken it and cleared it
    stopped = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("composer")
        self.input = _Input()
        self.chips = across(gap=6)
        self.attached = down()
        self._send = Button("Send", self.submit, "primary")
        self._stop = Button("Stop", self.stopped.emit)
        self._stop.setIcon(icon("stop"))
        self._state: tuple[bool, ...] = ()
        self.chips.setContentsMargins(4, 0, 0, 0)
        foot = across(self.chips, STRETCH, self._send, self._stop, gap=6)
        self.setLayout(down(self.attached, self.input, foot, gap=4, pad=(10, 8, 12, 10)))
        self.setFocusProxy(self.input)
        self.input.entered.connect(self.submit)
        self.input.textChanged.connect(self._update_buttons)
        self.show_state(running=False, waiting=False)

    @property
    def text(self) -> str:
        return self.input.toPlainText()

    @text.setter
    def text(self, text: str) -> None:
        self.input.setPlainText(text)
        self.input.moveCursor(QTextCursor.MoveOperation.End)

    def submit(self) -> None:
        if self.text.strip():
            self.submitted.emit(self.text)

    def show_state(self, *, running: bool, waiting: bool) -> None:
        if (running, waiting) == self._state:
            return
        self._state = (running, waiting)
        hint = "A new message cancels what is waiting…" if waiting else "Ask Sayso to do something…"
        self.input.setPlaceholderText("Add a note for the assistant…" if running else hint)
        self.input.viewport().update()  # Qt repaints only part of a placeholder that changes
        self._update_buttons()

    def _update_buttons(self) -> None:
        has_text, busy = not self.input.document().isEmpty(), any(self._state)
        if (self._stop.hasFocus() and not busy) or (self._send.hasFocus() and not has_text):
            self.input.setFocus()
        self._send.setEnabled(has_text)
        self._send.setVisible(has_text or not busy)
        self._stop.setVisible(busy)
