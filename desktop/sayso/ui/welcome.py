"""What an empty conversation shows: the next thing to do."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QWidget

from sayso.journal.values import RunOptions
from sayso.ui.controls import STRETCH, Button, Label, across, down
from sayso.ui.theme import icon

_NO_MODEL = (
    "Add a model to begin",
    "Sayso works with OpenAI, Anthropic, Gemini and others,\nor with a model on this computer.",
)
_NO_WORKSPACE = (
    "What shall we work on?",
    "Ask anything, or choose a folder for Sayso to work in.\nNothing in it changes without your say-so.",
)
_READY = (
    "What shall we work on?",
    "Sayso can read this workspace. Before it changes anything\nit shows you what would happen, and waits.",
)


class Welcome(QWidget):
    folder_wanted = Signal()

    def __init__(self, add_provider: Callable[[], object]) -> None:
        super().__init__()
        mark = QLabel()
        mark.setPixmap(icon("sayso").pixmap(44))
        self._heading = Label(look="heading")
        self._advice = Label(look="muted", wrap=True)
        self._add = Button("Add a provider", add_provider, "primary")
        self._choose = Button("Choose a folder…", self.folder_wanted.emit)
        for label in (mark, self._heading, self._advice):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = across(STRETCH, self._add, self._choose, STRETCH)
        self.setLayout(down(STRETCH, mark, self._heading, self._advice, buttons, STRETCH, gap=14))

    def show_options(self, options: RunOptions) -> None:
        state = _NO_MODEL if not options.base_url else _READY if options.workspace else _NO_WORKSPACE
        self._heading.setText(state[0])
        self._advice.setText(state[1])
        self._add.setVisible(state is _NO_MODEL)
        self._choose.setVisible(state is _NO_WORKSPACE)
