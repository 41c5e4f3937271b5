"""What the page's sections share."""

from collections.abc import Sequence

from PySide6.QtWidgets import QLayout, QWidget

from sayso.ui.controls import Label, across, box, down
from sayso.ui.live_pane import LivePane
from sayso.ui.page_parts import Empty

ONLY_IN_MEMORY = (
    "There is no keyring, or it is locked, so the secret is held in memory only. "
    "Enter it again after Sayso closes."
)


class Section(LivePane):
    def arrange(self, about: str, buttons: Sequence[QWidget], body: QWidget, *more: QWidget) -> None:
        """`body` takes the spare room."""
        words = Label(about, "muted", wrap=True)
        head = across(words, *buttons)
        head.setStretchFactor(words, 1)
        layout = down(head, self.notice, body, *more, gap=12, pad=(24, 14, 24, 14))
        layout.setStretchFactor(body, 1)
        self.setLayout(layout)


class ListAndDetail(QWidget):
    """A list beside the details of its current row, or in their place what to do first."""

    def __init__(self, rows: QWidget, detail: QLayout, when_empty: tuple[str, str]) -> None:
        super().__init__()
        rows.setMinimumWidth(190)
        rows.setMaximumWidth(320)
        details = box(detail)
        both = across(rows, details, gap=18)
        both.setStretchFactor(rows, 1)
        both.setStretchFactor(details, 3)
        self._both = box(both)
        self._empty = Empty()
        self._empty.say(*when_empty)
        self.setLayout(down(self._both, self._empty))
        self._both.hide()
        self._empty.hide()

    def show_rows(self, there_are_some: bool) -> None:
        self._both.setVisible(there_are_some)
        self._empty.setVisible(not there_are_some)
