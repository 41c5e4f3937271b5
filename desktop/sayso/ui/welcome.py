"""What an empty conversation shows: the next thing to do."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QStackedWidget, QWidget

from sayso.journal.values import RunOptions
from sayso.ui.controls import STRETCH, Button, Label, across, box, down
from sayso.ui.theme import icon

_NO_WORKSPACE = (
    "Ask anything, or choose a folder for Sayso to work in.\nNothing in it changes without your say-so."
)
_READY = (
    "Sayso can read this workspace. Before it changes anything\nit shows you what would happen, and waits."
)


class Welcome(QStackedWidget):
    folder_wanted = Signal()

    def __init__(self, build_first_run: Callable[[], QWidget]) -> None:
        super().__init__()
        self._build_first_run = build_first_run
        mark = QLabel()
        mark.setPixmap(icon("sayso").pixmap(44))
        heading = Label("What shall we work on?", "heading", wrap=True)
        self._advice = Label(look="muted", wrap=True)
        self._buttons = box(across(STRETCH, Button("Choose a folder…", self.folder_wanted.emit), STRETCH))
        for label in (mark, heading, self._advice):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.addWidget(box(down(STRETCH, mark, heading, self._advice, self._buttons, STRETCH, gap=14)))

    def show_options(self, options: RunOptions) -> None:
        if not options.base_url and self.count() == 1:
            self.addWidget(self._build_first_run())
        self.setCurrentIndex(0 if options.base_url else 1)
        self._advice.setText(_READY if options.workspace else _NO_WORKSPACE)
        self._buttons.setVisible(not options.workspace)
