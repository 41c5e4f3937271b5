"""The approval card: what a call would do, and the user's say on it."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QMenu, QWidget

from sayso.journal import events as ev
from sayso.journal.state import PLAN_TOOL, Call
from sayso.journal.values import Json, Offer
from sayso.text import visible_line
from sayso.ui.controls import Button, Label, Pill, across, box, caption, discard, down, refill
from sayso.ui.forms.form import SchemaForm
from sayso.ui.settling import Settling
from sayso.ui.transcript.context import RowContext
from sayso.ui.transcript.previews import preview_views, warning_views
from sayso.ui.transcript.wording import owner_of

Mode = Literal["review", "edit", "reject"]
_AROUND_OFFERS = 76  # the card's margins, and the button's padding and arrow
_NOTHING_TO_LOSE = (PLAN_TOOL, "remember")  # a plan changes nothing, and a memory can be deleted


class CardFrame(QFrame):
    """It never takes the focus by itself, and none of its buttons answers to Enter.

    It shows one call's preview, which can be edited. Subclasses add their buttons, and say what is approved.
    """

    def __init__(self, call: Call, context: RowContext) -> None:
        super().__init__()
        self.setObjectName("card")
        self._call = call
        self._context = context
        self._link = context.link
        self._shown: ev.ApprovalRequested | None = None
        self._mode: Mode = "review"
        self._form: SchemaForm | None = None
        self._submitted: Json | None = None
        self._settling = Settling(self)
        self._buttons: dict[Mode, list[Button]] = {}

        self._title = Label(look="title", wrap=True)
        self._pills = across()
        self._owner = owner_of(call)
        band = across(self._title, self._pills, pad=(14, 10, 14, 10))
        band.setStretchFactor(self._title, 1)
        self._warnings = down(gap=6)
        self._warnings_box = box(self._warnings)
        self._preview = down()
        self._preview_box = box(self._preview)
        self._editor = down()
        self._note = QLineEdit(placeholderText="What should it do instead? (optional)")
        self._note.setAccessibleName("Note for the assistant")
        self._note.returnPressed.connect(lambda: self._reject() if self._settling.settled else None)
        self._actions = across()
        self._offers: Sequence[Offer] = ()
        self._allow = self._settling.button("Allow…", self._offer, "quiet")
        self._allow.setAccessibleName("Allow without asking")
        self._menu = QMenu(self)
        # Warnings come last, so that they are in view whenever Approve is.
        parts = (self._preview_box, self._editor, self._warnings_box, self._note, self._actions)
        self._body = down(*parts, gap=10, pad=(14, 12, 14, 12))
        self.setLayout(down(box(band, "band"), self._body, gap=0))

    @property
    def holds_work(self) -> bool:
        return self._mode != "review"

    def moves_with(self, row: QWidget) -> None:
        row.installEventFilter(self._settling)

    def refresh(self) -> None:
        raise NotImplementedError

    def _approve(self, offer: Offer | None = None) -> None:
        raise NotImplementedError

    def _reject(self) -> None:
        raise NotImplementedError

    def _add_buttons(self, review: list[Button], edit: list[Button]) -> Button:
        """Returns the one that rejects."""
        button = self._settling.button
        reject = button("Reject", self._reject, "primary")
        self._buttons = {
            "review": [*review, button("Reject with a note…", self._ask_for_note)],
            "edit": [*edit, button("Discard edit", self._review)],
            "reject": [reject, button("Back", self._review)],
        }
        for group in self._buttons.values():
            for each in group:
                self._actions.addWidget(each)
        self._actions.addStretch(1)
        self._actions.addWidget(self._allow)
        return reject

    def _show_heading(self, title: str, *, undoable: bool, edited: bool = False) -> None:
        self._title.setText(f"{title}?")
        self.setAccessibleName(f"Approval needed: {self._title.text()}")
        pills = [Pill(f"Asked by {self._owner}")] if self._owner else []
        pills += [Pill("Edited")] if edited else []
        if self._call.tool not in _NOTHING_TO_LOSE:
            pills.append(Pill("Can be undone", "good") if undoable else Pill("Cannot be undone", "bad"))
        refill(self._pills, [*pills, *([] if self._owner else [Pill("Waiting for you", "warn")])])

    def _show_preview(self, approval: ev.ApprovalRequested) -> None:
        self._shown = approval
        context = self._context
        self._explain_with(
            warning_views(approval, context), preview_views(self._call, approval, context.theme, context)
        )
        # An edit that the card now shows is done with. One that was refused stays, to be corrected.
        self._enter("review" if self._submitted == self._call.arguments else self._mode)
        self._submitted = None

    def _explain_with(self, warnings: list[QWidget], preview: list[QWidget]) -> None:
        self._hold_focus(self._warnings_box)
        self._hold_focus(self._preview_box)
        refill(self._warnings, warnings)
        refill(self._preview, preview)
        self._warnings_box.setVisible(bool(warnings))

    def _enter(self, mode: Mode) -> None:
        if mode != self._mode:
            self._hold_focus(self)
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
        self._label_offers()
        self._settling.restart()

    def _hold_focus(self, part: QWidget) -> None:
        """Before a control goes: Qt would move its focus on, perhaps to Approve."""
        if (focused := self.window().focusWidget()) and part.isAncestorOf(focused):
            self.setFocus(Qt.FocusReason.OtherFocusReason)

    def _is_current(self) -> bool:
        """False in the frame between a new preview's arrival and its showing."""
        return self._call.awaits_approval and self._call.approval is self._shown

    def _show_offers(self, offers: Sequence[Offer]) -> None:
        self._offers = offers
        self._menu.close()
        self._label_offers()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._label_offers()

    def _label_offers(self) -> None:
        """In the room that the other buttons leave."""
        offering = self._mode == "review" and bool(self._offers)
        if not offering:
            self._hold_focus(self._allow)
        self._allow.setVisible(offering)
        words = visible_line(_shared_start(self._offers))
        taken = sum(button.sizeHint().width() + self._actions.spacing() for button in self._buttons["review"])
        room = max(self.width() - taken - _AROUND_OFFERS, 0)
        fits = 0 < self._allow.fontMetrics().horizontalAdvance(words) <= room
        self._allow.setText(caption(f"{words if fits else 'Allow…'} ▾"))

    def _offer(self) -> None:
        self._menu.clear()
        self._menu.addAction("Approve, and do not ask again:").setEnabled(False)
        for offer in self._offers:
            self._menu.addAction(caption(offer.label)).triggered.connect(partial(self._on_offer, offer))
        corner = self._allow.mapToGlobal(self._allow.rect().bottomRight())
        corner.setX(corner.x() - self._menu.sizeHint().width())
        self._menu.popup(corner)

    def _on_offer(self, offer: Offer, checked: bool = False) -> None:
        if self._settling.settled:
            self._approve(offer)

    def _review(self) -> None:
        self._enter("review")

    def _edit(self) -> None:
        if self._shown:
            self._form = SchemaForm(self._shown.schema, self._call.arguments, self._context.theme)
            refill(self._editor, [self._form])
            self._enter("edit")
            self._form.focus_first()

    def _ask_for_note(self) -> None:
        self._enter("reject")
        self._note.setFocus()

    def _submit(self, *, approve: bool) -> None:
        if self._is_current() and self._form and (edit := self._form.checked_values()) is not None:
            self._submitted = edit
            (self._link.approve if approve else self._link.revise)(self._call.id, edit)


class Card(CardFrame):
    def __init__(self, call: Call, context: RowContext) -> None:
        super().__init__(call, context)
        button = self._settling.button
        self._add_buttons(
            [button("Approve", self._approve, "primary"), button("Edit…", self._edit)],
            [
                button("Approve edit", lambda: self._submit(approve=True), "primary"),
                button("Preview edit", lambda: self._submit(approve=False)),
            ],
        )

    def refresh(self) -> None:
        approval = self._call.approval
        if approval is None or approval is self._shown:
            return
        preview = approval.preview
        self._hold_focus(self)
        self._show_heading(preview.summary, undoable=preview.undoable, edited=approval.arguments is not None)
        self._show_offers(approval.offers)
        self._show_preview(approval)

    def _approve(self, offer: Offer | None = None) -> None:
        if self._is_current():
            self._link.approve(self._call.id, offer=offer)

    def _reject(self) -> None:
        if self._is_current():
            self._link.reject(self._call.id, self._note.text())


def _shared_start(offers: Sequence[Offer]) -> str:
    places = zip(*(offer.label.split() for offer in offers), strict=False)
    return " ".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, places))
