"""How a run ended, when it was not with an answer, and the way on."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from sayso.journal.state import Run
from sayso.ui.bridge import Link
from sayso.ui.controls import STRETCH, Button, Label, across, box, down, refill
from sayso.ui.text_view import paragraphs
from sayso.ui.theme import Theme
from sayso.ui.transcript.context import GAP
from sayso.ui.transcript.windowed import RowWidget

_TITLES = {
    "failed": "The run failed",
    "limit": "Paused at a limit",
    "stopped": "Stopped",
    "interrupted": "Interrupted",
}
_INTERRUPTED = "Sayso closed before this run ended, or another Sayso process is running it."
_FIXES_IN_SETTINGS = {
    "key": "Change the key",
    "model": "Choose a model",
    "connection": "Check the address",
    "setup": "Open settings",
}


class EndingWidget(RowWidget):
    def __init__(
        self,
        run: Run,
        link: Link,
        theme: Theme,
        open_settings: Callable[[], None],
        start_anew: Callable[[], None],
    ) -> None:
        super().__init__()
        self._run = run
        self._link = link
        self._theme = theme
        self._open_settings = open_settings
        self._start_anew = start_anew
        self._shown: tuple[object, ...] = ()
        self._layout = down()
        self.setLayout(self._layout)

    def refresh(self) -> None:
        run, link = self._run, self._link
        is_last = run is link.conversation.last_run
        status: str = run.finished.status if run.finished else "interrupted"
        if status in ("interrupted", "waiting"):
            status = "" if is_last and link.busy else "interrupted"
        if (status, run.finished, is_last) == self._shown:
            return
        self._shown = (status, run.finished, is_last)
        self.give_up_focus(self)
        self._layout.setContentsMargins(0, 0, 0, GAP * (status in _TITLES))
        refill(self._layout, [self._panel(status, offer=is_last)] if status in _TITLES else [])

    def _panel(self, status: str, *, offer: bool) -> QWidget:
        finished = self._run.finished
        text = _INTERRUPTED if status == "interrupted" else finished.text if finished else ""
        buttons = self._ways_on(status) if offer else []
        if not text:
            return box(
                across(Label(_TITLES[status], "muted"), STRETCH, *buttons, pad=(14, 8, 8, 8)), "ending"
            )
        inside = down(
            Label(_TITLES[status], "title"), paragraphs(self._theme, text, "Why"), pad=(14, 12, 14, 12)
        )
        if buttons:
            inside.addLayout(across(*buttons, STRETCH, pad=(0, 4, 0, 0)))
        return box(inside, "failure" if status == "failed" else "ending")

    def _ways_on(self, status: str) -> list[Button]:
        if status != "failed":
            return [Button("Continue", self._link.resume, "" if status == "stopped" else "primary")]
        buttons = [Button("Retry", self._link.resume, "primary")]
        failure = self._run.finished.failure if self._run.finished else None
        if failure in _FIXES_IN_SETTINGS:
            buttons.append(Button(_FIXES_IN_SETTINGS[failure], self._open_settings))
        elif failure == "overflow":
            buttons.append(Button("Start a new conversation", self._start_anew))
        return buttons
