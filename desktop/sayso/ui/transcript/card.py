"""The approval card: what a call would do, and the user's say on it."""

from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from sayso.journal import events as ev
from sayso.journal.state import Call
from sayso.journal.values import Json, Preview
from sayso.ui.bridge import Link
from sayso.ui.controls import STRETCH, Button, Label, Pill, across, box, discard, down, refill
from sayso.ui.forms.form import SchemaForm, arguments_view
from sayso.ui.settling import Settling
from sayso.ui.text_view import DiffView, TextView
from sayso.ui.theme import Theme

_Mode = Literal["review", "edit", "reject"]


def preview_view(preview: Preview, arguments: Json, theme: Theme) -> QWidget:
    if preview.shape == "arguments" or not preview.plain_text:
        return arguments_view(arguments, theme)
    view = DiffView(theme, "Changes") if preview.shape == "diff" else TextView(theme, "Preview")
    view.show_text(preview.plain_text)
    return view


class Card(QFrame):
    """It never takes the focus by itself, and none of its buttons answers to Enter."""

    def __init__(self, call: Call, link: Link, theme: Theme) -> None:
        super().__init__()
        self.setObjectName("card")
        self._call = call
        self._link = link
        self._theme = theme
        self._shown: ev.ApprovalRequested | None = None
        self._mode: _Mode = "review"
        self._form: SchemaForm | None = None
        self._submitted: Json | None = None
        self._settling = Settling(self)

        self._title = Label(look="title", wrap=True)
        self._edited = Pill("Edited")
        self._undoable = Pill()
        band = across(
            self._title, self._edited, self._undoable, Pill("Waiting for you", "warn"), pad=(14, 10, 14, 10)
        )
        band.setStretchFactor(self._title, 1)
        self._warnings = down(gap=6)
        self._preview = down()
        self._preview_box = box(self._preview)
        self._editor = down()
        self._note = QLineEdit(placeholderText="What should it do instead? (optional)")
        self._note.setAccessibleName("Note for the assistant")
        self._note.returnPressed.connect(lambda: self._reject() if self._settling.settled else None)

        button = self._settling.button
        self._buttons: dict[_Mode, list[Button]] = {
            "review": [
                button("Approve", self._approve, "primary"),
                button("Edit…", self._edit),
                button("Reject with a note…", self._ask_for_note),
            ],
            "edit": [
                button("Approve edit", lambda: self._submit(approve=True), "primary"),
                button("Preview edit", lambda: self._submit(approve=False)),
                button("Discard edit", self._review),
            ],
            "reject": [button("Reject", self._reject, "primary"), button("Back", self._review)],
        }
        actions = across(*(each for group in self._buttons.values() for each in group), STRETCH)
        body = down(
            self._warnings, self._preview_box, self._editor, self._note, actions, gap=10, pad=(14, 12, 14, 12)
        )
        self.setLayout(down(box(band, "band"), body, gap=0))

    @property
    def holds_work(self) -> bool:
        return self._mode != "review"

    def moves_with(self, row: QWidget) -> None:
        row.installEventFilter(self._settling)

    def refresh(self) -> None:
        approval = self._call.approval
        if approval is None or approval is self._shown:
            return
        self._shown = approval
        preview, arguments = approval.preview, self._call.arguments
        self._title.setText(f"{preview.summary}?")
        self.setAccessibleName(f"Approval needed: {self._title.text()}")
        self._edited.setVisible(approval.arguments is not None)
        if preview.undoable:
            self._undoable.say("Can be undone", "good")
        else:
            self._undoable.say("Cannot be undone", "bad")
        self._hold_focus()
        warnings = filter(None, (approval.notice, *preview.warnings))
        refill(self._warnings, (Label(warning, "warning", wrap=True) for warning in warnings))
        refill(self._preview, [preview_view(preview, arguments, self._theme)])
        # An edit that the card now shows is done with. One that was refused stays, to be corrected.
        self._enter("review" if self._submitted == arguments else self._mode)
        self._submitted = None

    def _enter(self, mode: _Mode) -> None:
        self._hold_focus()
        self._mode = mode
        if mode != "edit" and self._form:
            discard(self._form)
            self._form = None
        has_news = self._shown is not None and bool(self._shown.notice)
        self._preview_box.setVisible(mode != "edit" or has_news)
        self._note.setVisible(mode == "reject")
        for name, group in self._buttons.items():
            for button in group:
                button.setVisible(name == mode)
        self._settling.restart()

    def _hold_focus(self) -> None:
        """Before a control goes: Qt would move its focus on, perhaps to Approve."""
        if (focused := self.window().focusWidget()) and self.isAncestorOf(focused):
            self.setFocus(Qt.FocusReason.OtherFocusReason)

    def _is_current(self) -> bool:
        """False in the frame between a new preview's arrival and its showing."""
        return self._call.awaits_approval and self._call.approval is self._shown

    def _review(self) -> None:
        self._enter("review")

    def _edit(self) -> None:
        assert self._shown is not None
        self._form = SchemaForm(self._shown.schema, self._call.arguments, self._theme)
        refill(self._editor, [self._form])
        self._enter("edit")
        self._form.focus_first()

    def _ask_for_note(self) -> None:
        self._enter("reject")
        self._note.setFocus()

    def _approve(self) -> None:
        if self._is_current():
            self._link.approve(self._call.id)

    def _submit(self, *, approve: bool) -> None:
        if self._is_current() and self._form and (edit := self._form.checked_values()) is not None:
            self._submitted = edit
            (self._link.approve if approve else self._link.revise)(self._call.id, edit)

    def _reject(self) -> None:
        if self._is_current():
            self._link.reject(self._call.id, self._note.text())
