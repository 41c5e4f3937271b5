"""The top of every page."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from sayso.ui.controls import Button, down, tooltip, top_bar
from sayso.ui.theme import icon


class PageBar(QWidget):
    left = Signal()  # the window answers it

    def __init__(self, *items: QWidget | None) -> None:
        super().__init__()
        back = Button("", self.left.emit, "round", name="Back to the conversation")
        back.setIcon(icon("back"))
        back.setToolTip(tooltip(back.accessibleName()))
        bar = top_bar(back, *items)
        self.setLayout(down(bar))
        self.setFixedHeight(bar.maximumHeight())
