"""What the user said."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QWidget

from sayso.journal import events as ev
from sayso.journal.state import Run
from sayso.journal.values import Attachment
from sayso.text import shorten
from sayso.ui.controls import STRETCH, Button, Label, across, box, discard, down, refill
from sayso.ui.forms.editor import TextEditor, is_editable
from sayso.ui.markdown.segments import MAX_CHARACTERS, MAX_LINES, Segment
from sayso.ui.markdown.view import SegmentView
from sayso.ui.text_view import paragraphs
from sayso.ui.transcript.context import GAP, RowContext
from sayso.ui.transcript.results import Picture, StoredText
from sayso.ui.transcript.windowed import RowWidget

_RIGHT = Qt.AlignmentFlag.AlignRight


class MessageWidget(RowWidget):
    def __init__(self, message: ev.RunStarted | ev.NoteAdded, context: RowContext) -> None:
        super().__init__()
        self._text = message.text
        self._context = context
        self._editor: QWidget | None = None
        self._attachment: Attachment | None = None
        self._opened = down()
        self._view: SegmentView | None = None
        self._bubble = self._make_bubble()
        self._fit_bubble()
        context.renderer.changed.connect(self._fit_bubble)  # zoom
        line = across(STRETCH)
        line.addWidget(self._bubble, 1000)
        self._layout = down(line, gap=4, pad=(70, 6, 0, GAP + 3))
        self.setLayout(self._layout)
        for attachment in message.attachments:
            self._layout.addWidget(self._attachment_view(attachment), 0, _RIGHT)
        self._layout.addLayout(self._opened)
        run = context.link.conversation.nodes.get(message.seq)
        if isinstance(run, Run) and (actions := self._actions(run)):
            self._layout.addLayout(across(STRETCH, *actions, gap=0))
            self._layout.setContentsMargins(70, 6, 0, 5)

    @property
    def holds_work(self) -> bool:
        return self._editor is not None

    def _make_bubble(self) -> QWidget:
        text, inside = self._text, down(pad=(14, 9, 14, 9))
        bubble = box(inside, "bubble")
        if len(text) > MAX_CHARACTERS or text.count("\n") >= MAX_LINES:
            inside.addWidget(paragraphs(self._context.theme, text, "Your message"))
        else:
            view = SegmentView(self._context.renderer, "Your message")
            view.show_segment(Segment("plain", text))
            inside.addWidget(view)
            self._view = view
        return bubble

    def _fit_bubble(self) -> None:
        if self._view:
            self._bubble.setMaximumWidth(self._view.natural_width() + 30)

    def _attachment_view(self, attachment: Attachment) -> QWidget:
        if not attachment.is_text:
            return Picture(attachment, QSize(260, 180), self._context)
        name = shorten(attachment.name, 60)
        return Button(name, partial(self._toggle, attachment), "chip", name=f"Attachment: {name}")

    def _toggle(self, attachment: Attachment) -> None:
        self._attachment = None if attachment is self._attachment else attachment
        path = self._context.link.blobs.path(attachment.digest)
        self.opened.emit()
        refill(self._opened, [StoredText(path, "Attachment", self._context)] if self._attachment else [])

    def _actions(self, run: Run) -> list[Button]:
        context, actions = self._context, []
        if context.outlets.branch and is_editable(self._text):
            actions.append(Button("Edit and resend", partial(self._edit, run), "quiet"))
        if context.outlets.recipes:
            save = partial(context.save_as_recipe, self, prompt=self._text)
            actions.append(Button("Save as recipe", save, "quiet"))
        return actions

    def _edit(self, run: Run) -> None:
        if self._editor:
            return
        text = TextEditor(self._context.theme, "Edited message", self._text)
        text.setFont(self._context.theme.font)
        resend = Button(
            "Resend", lambda: self._context.branch(run, text.value()) and self._close(), "primary"
        )
        remark = Label(
            "It goes to a copy of this conversation. Changes made so far stay.", "small", wrap=True
        )
        foot = across(remark, Button("Cancel", self._close, name="Cancel the edit"), resend)
        foot.setStretchFactor(remark, 1)
        self._editor = box(down(text, foot, gap=6))
        self.opened.emit()
        self._bubble.hide()
        self._layout.insertWidget(0, self._editor)
        self._editor.show()
        text.setFocus()

    def _close(self) -> bool:
        if self._editor:
            self.give_up_focus(self._editor)
            discard(self._editor)
            self._editor = None
            self._bubble.show()
        return True
