"""Under a reply: that nothing has come yet, or what can be done with it."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from sayso.journal.state import Step
from sayso.text import shorten
from sayso.ui.controls import STRETCH, Button, CopyButton, Label, Line, across, box, down, refill
from sayso.ui.transcript.context import RowContext
from sayso.ui.transcript.messages import is_streaming
from sayso.ui.transcript.windowed import RowWidget


class FooterWidget(RowWidget):
    def __init__(self, step: Step, context: RowContext) -> None:
        super().__init__()
        self._step = step
        self._context = context
        self._shown: tuple[object, ...] = ()
        self._parts, self._rating = across(gap=0), down()
        self.setLayout(down(across(self._parts, STRETCH), self._rating, gap=4))

    @property
    def holds_work(self) -> bool:
        return self._rating.count() > 0

    def refresh(self) -> None:
        step, run, streaming = self._step, self._step.run, is_streaming(self._step, self._context.link)
        waiting = streaming and not str(step.text) and not str(step.thought)
        copyable = not streaming and bool(str(step.text))
        is_answer = step is run.steps[-1] and run.finished is not None and run.finished.status == "answered"
        if (state := (waiting, copyable, is_answer, run.rating)) == self._shown:
            return
        self._shown = state
        self.give_up_focus(self)
        parts: list[QWidget] = [Label("Waiting for the model…", "muted")] if waiting else []
        parts += [CopyButton(lambda: str(step.text), "Copy answer")] if copyable else []
        refill(self._parts, parts + self._answer_actions() if is_answer else parts)

    def _answer_actions(self) -> list[QWidget]:
        run, context = self._step.run, self._context
        actions: list[QWidget] = [
            Button(word, partial(self._ask_for_note, good), "quiet", name=f"Rate {word.lower()}")
            for word, good in (("Good", True), ("Bad", False))
        ]
        if context.outlets.branch:
            actions.append(Button("Regenerate", partial(context.branch, run, None), "quiet"))
        if rating := run.rating:
            note = f": {shorten(rating.note, 200)}" if rating.note else ""
            actions.append(said := Line(f"You rated it {'good' if rating.good else 'bad'}{note}", "small"))
            said.setContentsMargins(10, 0, 0, 0)
        return actions

    def _ask_for_note(self, good: bool) -> None:
        earlier = self.findChild(QLineEdit) if self.holds_work else None
        question = "What worked?" if good else "What was wrong?"
        note = QLineEdit(earlier.text() if earlier else "", placeholderText=f"{question} (optional)")
        note.setAccessibleName("Note on the answer")

        def rate() -> None:
            if self._context.link.rate(self._step.run, good, note.text()):
                self._close()

        note.returnPressed.connect(rate)
        save = Button(f"Rate as {'good' if good else 'bad'}", rate, "primary")
        cancel = Button("Cancel", self._close, name="Cancel the rating")
        refill(self._rating, [box(across(note, save, cancel, pad=(0, 0, 0, 6)))])
        note.setFocus()

    def _close(self) -> None:
        self.give_up_focus(self)
        refill(self._rating, [])
