"""Questions as dialogs, one at a time, which never block the loop or take the user's typing."""

from PySide6.QtCore import QObject, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QFont, QTextCharFormat, QTextOption
from PySide6.QtWidgets import QDialog, QWidget

from sayso.journal.state import Question
from sayso.journal.values import AnswerAction, Json
from sayso.text import shorten, visible_line
from sayso.ui.bridge import Link
from sayso.ui.controls import STRETCH, Button, Label, across, box, discard, down, scrolled
from sayso.ui.forms.form import SchemaForm
from sayso.ui.settling import Settling
from sayso.ui.text_view import TextView, paragraphs
from sayso.ui.theme import Theme
from sayso.ui.transcript.wording import owner_of

_WIDTH = 500


def _is_web_page(address: QUrl) -> bool:
    return address.isValid() and address.scheme() in ("http", "https") and bool(address.host())


def _address_view(address: QUrl, theme: Theme) -> QWidget:
    """All of it, as the browser will get it. A host in another script shows as the punycode that it is."""
    if not _is_web_page(address):
        return Label(
            "Its address is not that of a web page, so Sayso does not open it.", "warning", wrap=True
        )
    encoded = QUrl.ComponentFormattingOption.FullyEncoded
    whole, host, user = (
        bytes(address.toEncoded().data()).decode(),
        address.host(encoded),
        address.userInfo(encoded),
    )
    view = TextView(theme, "Address", max_lines=6)
    view.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)
    view.show_text(whole)
    emphasis = QTextCharFormat()
    emphasis.setFontWeight(QFont.Weight.Bold)
    emphasis.setBackground(theme.color("warn_fill"))
    view.document().find(host, len(f"{address.scheme()}://{user}")).mergeCharFormat(emphasis)
    cautions = {
        "The name uses letters from other scripts, which can imitate a site that you know.": "xn--" in host,
        "What stands before the @ is not the site.": bool(user),
        "The connection will not be encrypted.": address.scheme() == "http",
    }
    warnings = (Label(caution, "warning", wrap=True) for caution, applies in cautions.items() if applies)
    remark = Label("Sayso does not load the page, and does not see what you enter there.", "small", wrap=True)
    return box(
        down(Label(f"On {host}", "title", wrap=True), view, *warnings, remark, gap=6, pad=(0, 6, 0, 0))
    )


class QuestionDialog(QDialog):
    """Closing it answers nothing: the question stays in the transcript, and what was typed stays here."""

    def __init__(self, question: Question, link: Link, theme: Theme, window: QWidget) -> None:
        super().__init__(window)
        self._question = question
        self._link = link
        self._settling = Settling(self)
        asked = question.asked
        name = shorten(asked.asker, 80) or owner_of(question.call)
        self.setWindowTitle(visible_line(f"A question from {name}") if name else "A question for you")
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.form = SchemaForm(asked.schema, None, theme)
        self.form.entered.connect(lambda: self._accept() if self._settling.settled else None)
        who = f"The server “{name}”" if asked.asker else name or "The assistant"
        asker = Label(f"{who} asks" + " you to open a page" * bool(asked.url), "title", wrap=True)
        body = down(asker, paragraphs(theme, asked.message, "Question"), pad=(0, 0, 0, 6))
        content = down(body, self.form, STRETCH, pad=(20, 18, 20, 6))
        button = self._settling.button
        self._accepting = accept = button("Accept" if asked.asker else "Answer", self._accept, "primary")
        self._address = QUrl(asked.url)
        if asked.url:
            accept.setText("Open in browser")
            accept.setEnabled(_is_web_page(self._address))
            body.addWidget(_address_view(self._address, theme))
        answers = [accept, button("Decline", lambda: self._answer("decline"))]
        if asked.asker:
            answers.append(button("Cancel", lambda: self._answer("cancel")))
            answers[1].setToolTip("Tell the server no")
            answers[2].setToolTip("Dismiss the question without a yes or a no")
        buttons = across(*answers, STRETCH, Button("Later", self.reject), pad=(20, 6, 20, 16))
        self._no_browser = Label(look="problem", wrap=True)
        self._no_browser.setContentsMargins(20, 0, 20, 0)
        self._no_browser.hide()
        self.setLayout(down(scrolled(content), self._no_browser, buttons, gap=0))
        wanted = content.totalHeightForWidth(_WIDTH) + buttons.sizeHint().height() + 24
        self.resize(_WIDTH, min(wanted, window.height() - 40))
        self.setFocus()  # if the system activates it anyway, keys land on nothing

    def take_focus(self) -> None:
        self.show()
        self.raise_()
        self.activateWindow()
        self.form.focus_first()

    def _accept(self) -> None:
        if self._question.asked.url:
            self._visit()
        elif (content := self.form.checked_values()) is not None:
            self._answer("accept", content)

    def _visit(self) -> None:
        if self._question.id not in self._link.conversation.open_questions or not _is_web_page(self._address):
            return
        if self._no_browser.isVisible() or QDesktopServices.openUrl(self._address):
            self._answer("accept")
        else:
            self._no_browser.say(
                "No browser could be started. Copy the address into one, then choose Accept."
            )
            self._accepting.setText("Accept")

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
