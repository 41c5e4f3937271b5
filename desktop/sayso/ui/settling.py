"""Protection against a click or key that was meant for whatever was there before."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QWidget

from sayso.ui.controls import Button, restyle

_MOMENT = 500  # milliseconds
_DISTURBANCES = frozenset({QEvent.Type.Show, QEvent.Type.Move, QEvent.Type.Resize})


class Settling(QObject):
    """Its buttons ignore a press that begins within a moment of `widget` appearing or moving."""

    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self._buttons: list[Button] = []
        self._pressed_when_settled = False
        self._timer = QTimer(self, singleShot=True, interval=_MOMENT)
        self._timer.timeout.connect(self._show_state)
        widget.installEventFilter(self)

    @property
    def settled(self) -> bool:
        return not self._timer.isActive()

    def button(self, text: str, action: Callable[[], object], look: str = "") -> Button:
        button = Button(text, lambda: self._pressed_when_settled and action(), look)
        button.pressed.connect(self._on_pressed)
        self._buttons.append(button)
        return button

    def restart(self) -> None:
        self._pressed_when_settled = False
        self._timer.start()
        self._show_state()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _DISTURBANCES:
            self.restart()
        return False

    def _on_pressed(self) -> None:
        self._pressed_when_settled = self.settled

    def _show_state(self) -> None:
        for button in self._buttons:
            restyle(button, "settling", not self.settled)
