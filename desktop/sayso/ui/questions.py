"""Questions as dialogs, one at a time, which never block the loop or take the user's typing."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QDialog, QWidget

from sayso.journal.state import Question
from sayso.journal.values import AnswerAction, Json
from sayso.text import shorten
from sayso.ui.bridge import Link
from sayso.ui.controls import STRETCH, Button, Label, across, discard, down, scrolled
from sayso.ui.forms.form import SchemaForm
from sayso.ui.settling import Settling
from sayso.ui.text_view import paragraphs
from sayso.ui.theme import Theme

_WIDTH = 500


class QuestionDialog(QDialog):
    """Closing it answers nothing: the question stays in the transcript, and what was typed stays here."""

    def __init__(self, question: Question, link: Link, theme: Theme, window: QWidget) -> None:
        super().__init__(window)
        self._question = question
        self._link = link
        self._settling = Settling(self)
        asked = question.asked
        self.setWindowTitle("A question for you")
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.form = SchemaForm(asked.schema, None, theme)
        self.form.entered.connect(lambda: self._accept() if self._settling.settled else None)
        asker = Label(f"{shorten(asked.asker, 80) or 'The assistant'} asks", "title")
        body = down(asker, paragraphs(theme, asked.message, "Question"), pad=(0, 0, 0, 6))
        content = down(body, self.form, STRETCH, pad=(20, 18, 20, 6))
        buttons = across(
            self._settling.button("Answer", self._accept, "primary"),
            self._settling.button("Decline", lambda: self._answer("decline")),
            STRETCH,
            Button("Later", self.reject),
            pad=(20, 6, 20, 16),
        )
        self.setLayout(down(scrolled(content), buttons, gap=0))
        wanted = content.totalHeightForWidth(_WIDTH) + buttons.sizeHint().height() + 24
        self.resize(_WIDTH, min(wanted, window.height() - 40))
        self.setFocus()  # if the system activates it anyway, keys land on nothing

    def take_focus(self) -> None:
        self.show()
        self.raise_()
        self.activateWindow()
        self.form.focus_first()

    def _accept(self) -> None:
        if (content := self.form.checked_values()) is not None:
            self._answer("accept", content)

    def _answer(self, action: AnswerAction, content: Json | None = None) -> None:
        if self._link.answer(self._question.id, action, content):
            self.accept()


class Questions(QObject):
    """One conversation's queue."""

    def __init__(self, link: Link, theme: Theme, window: QWidget) -> None:
        super().__init__(link)
        self._link = link
        self._theme = theme
        self._window = window
        self._dialogs: dict[str, QuestionDialog] = {}
        self._postponed: set[str] = set()

    def offer(self) -> None:
        """Show the next question, unless one is showing."""
        waiting = self._link.conversation.open_questions
        for settled in self._dialogs.keys() - waiting.keys():
            discard(self._dialogs.pop(settled))
        if self._window.isVisible() and not any(dialog.isVisible() for dialog in self._dialogs.values()):
            for question_id in waiting:
                if question_id not in self._postponed:
                    return self._dialog(question_id).show()
        return None

    def open(self, question_id: str) -> None:
        if question_id in self._link.conversation.open_questions:
            for other, dialog in self._dialogs.items():
                dialog.setVisible(other == question_id)
            self._dialog(question_id).take_focus()

    def put_away(self) -> None:
        for dialog in self._dialogs.values():
            dialog.hide()

    def close(self) -> None:
        while self._dialogs:
            discard(self._dialogs.popitem()[1])

    def _dialog(self, question_id: str) -> QuestionDialog:
        if question_id not in self._dialogs:
            question = self._link.conversation.open_questions[question_id]
            dialog = QuestionDialog(question, self._link, self._theme, self._window)
            dialog.rejected.connect(lambda: self._postpone(question_id))
            self._dialogs[question_id] = dialog
        return self._dialogs[question_id]

    def _postpone(self, question_id: str) -> None:
        self._postponed.add(question_id)
        self.offer()
