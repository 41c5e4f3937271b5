"""One card for many calls of a kind. Its buttons act on the rows that the table shows, and on no others."""

from collections import Counter
from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QLineEdit

from sayso.agent.decisions import Decision
from sayso.journal import events as ev
from sayso.journal.state import Call
from sayso.journal.values import Offer
from sayso.text import count, shorten
from sayso.ui.controls import STRETCH, Button, Label, across, box, down
from sayso.ui.transcript.call_list import CallList, is_suspect
from sayso.ui.transcript.card import CardFrame, Mode
from sayso.ui.transcript.context import RowContext
from sayso.ui.transcript.wording import collides, is_asking, line_of

_VERBS = {
    "move_file": ("Move", "Moved", "item"),
    "delete_file": ("Delete", "Deleted", "item"),
    "write_file": ("Write", "Wrote", "file"),
    "edit_file": ("Edit", "Edited", "file"),
    "sql_execute": ("Make", "Made", "database change"),
    "fetch_url": ("Fetch", "Fetched", "page"),
}


def batch_title(tool: str, number: int, *, done: bool) -> str:
    if verbs := _VERBS.get(tool):
        return f"{verbs[done]} {count(number, verbs[2])}"
    return f"{'Ran' if done else 'Run'} {shorten(tool, 80)} {count(number, 'time')}"


def _concern(call: Call) -> str:
    """Why a row needs a closer look, as a noun."""
    if card := call.approval:
        return "warning" if card.notice or card.preview.warnings else ""
    if call.finished:
        return "failure"
    return "collision" if collides(call) else ""


def _is_listed(call: Call) -> bool:
    return is_asking(call) or (
        call.approval is None and (call.finished is None or call.finished.status != "ok")
    )


class BatchCard(CardFrame):
    def __init__(self, calls: Sequence[Call], context: RowContext) -> None:
        super().__init__(calls[0], context)
        self._calls = calls
        self._listed: list[Call] = []
        self._cards: dict[Call, ev.ApprovalRequested | None] = {}  # those that wait, as last shown
        self._ticks: dict[Call, bool] = {}  # the user's own
        self._lines: dict[Call, tuple[ev.ApprovalRequested | None, str]] = {}
        self._explained: tuple[object, ...] = ()

        self._filter = QLineEdit(placeholderText="Filter rows", clearButtonEnabled=True)
        self._filter.setAccessibleName("Filter rows")
        self._concerns = QCheckBox()
        self._concerns.setObjectName("concerns")
        self._concerns.setAccessibleName("Only rows that need a look")
        self._list = CallList(context.theme, "Rows", self._is_ticked)
        self._scope = Label(look="small", wrap=True)
        ticking = (
            Button(
                "Tick all",
                lambda: self._tick([x for x in self._reviewed() if not is_suspect(x)], True),
                "link",
            ),
            Button("Untick all", lambda: self._tick(self._reviewed(), False), "link"),
        )
        top = across(self._filter, *ticking)
        self._table = box(down(top, across(self._concerns, STRETCH), self._list, self._scope, gap=6))
        self._body.insertWidget(0, self._table)
        self._filter.textChanged.connect(self._list_rows)
        self._concerns.toggled.connect(self._list_rows)
        self._list.picked.connect(self._explain)
        self._list.toggled.connect(self._toggle)

        button = self._settling.button
        self._approving = button("Approve", self._approve, "primary")
        self._editing = button("Edit row…", self._edit)
        self._rejecting = self._add_buttons(
            [self._approving, self._editing],
            [button("Keep edit", lambda: self._submit(approve=False), "primary")],
        )
        self._enter("review")

    @property
    def holds_work(self) -> bool:
        return super().holds_work or bool(self._ticks or self._filter.text())

    def refresh(self) -> None:
        self._listed = [*filter(_is_listed, self._calls)]
        cards = {call: call.approval for call in self._listed if is_asking(call)}
        if [*map(id, cards.values())] != [*map(id, self._cards.values())]:
            self._settling.restart()
            undoable = all(card and card.preview.undoable for card in cards.values())
            self._show_heading(batch_title(self._call.tool, len(cards), done=False), undoable=undoable)
        self._cards = cards
        concerns = Counter(filter(None, map(_concern, self._listed)))
        self._concerns.setText(f"Show only: {', '.join(count(n, noun) for noun, n in concerns.items())}")
        if not concerns:
            self._hold_focus(self._concerns)
            self._concerns.setChecked(False)
        self._concerns.setVisible(bool(concerns))
        self._list_rows()

    def _list_rows(self) -> None:
        rows, words = self._listed, self._filter.text().casefold().split()
        if self._concerns.isChecked():
            rows = [*filter(_concern, rows)]
        for word in words:
            rows = [call for call in rows if word in self._line(call)]
        kept = (self._mode == "edit" and is_asking(self._call)) or self._call in rows
        current = self._call if kept else next(iter(rows), None)
        self._list.show_calls(rows, current, len(self._listed))
        self._label_buttons()
        self._explain()

    def _line(self, call: Call) -> str:
        known = self._lines.get(call)
        if known is None or known[0] is not call.approval:
            known = self._lines[call] = (call.approval, line_of(call).casefold())
        return known[1]

    def _explain(self) -> None:
        """Show the current row's preview, or why it has none."""
        editing = self._mode == "edit" and is_asking(self._call)
        call = self._call if editing else self._list.current
        state = (call, id(call.approval), call.progress, call.finished) if call else ()
        if state == self._explained:
            return
        self._explained = state
        if self._mode == "edit" and not editing:
            self._review()
        self._call = call or self._call
        self._editing.setEnabled(call in self._cards)
        if call and call.approval:
            self._show_preview(call.approval)
            return
        self._shown = None
        self._explain_with([Label(_why_no_preview(call), "warning", wrap=True)] if call else [], [])

    def _enter(self, mode: Mode) -> None:
        super()._enter(mode)
        self._table.setEnabled(mode != "edit")

    def _reviewed(self) -> list[Call]:
        return [call for call in self._list.items if call in self._cards]

    def _is_ticked(self, call: Call) -> bool:
        """A destination that outside text supplied has to be ticked by hand."""
        tick = self._ticks.get(call)
        return not is_suspect(call) if tick is None else tick

    def _toggle(self) -> None:
        if (call := self._list.current) and call in self._cards:
            self._tick([call], not self._is_ticked(call))

    def _tick(self, calls: list[Call], ticked: bool) -> None:
        self._ticks.update(dict.fromkeys(calls, ticked))
        self._list.viewport().update()
        self._label_buttons()

    def _label_buttons(self) -> None:
        reviewed = self._reviewed()
        ticked, hidden = sum(map(self._is_ticked, reviewed)), len(self._cards) - len(reviewed)
        shown, unticked = " shown" * bool(hidden), len(reviewed) - ticked
        self._approving.setText(f"Approve {ticked:,}{shown}" + f", reject {unticked:,}" * bool(unticked))
        self._rejecting.setText(f"Reject {len(reviewed):,}{shown}")
        for button, number in ((self._approving, ticked), (self._rejecting, len(reviewed))):
            if not number:
                self._hold_focus(button)
            button.setEnabled(bool(number))
        self._scope.say(
            f"The filter hides {count(hidden, 'row')}, which will keep waiting." if hidden else ""
        )
        # A rule is offered only when the user is about to approve every row, and it covers them all.
        self._show_offers(_shared_offers([*self._cards.values()]) if ticked == len(self._cards) else ())

    def _approve(self, offer: Offer | None = None) -> None:
        rows = self._reviewed()
        if offer:
            if not (self._are_current(rows) and self._link.approve(rows[0].id, offer=offer)):
                return
            rows = rows[1:]
        self._decide(rows, [Decision(x.id, "approve" if self._is_ticked(x) else "reject") for x in rows])

    def _reject(self) -> None:
        rows = self._reviewed()
        self._decide(rows, [Decision(call.id, "reject", note=self._note.text()) for call in rows])

    def _are_current(self, rows: list[Call]) -> bool:
        return bool(rows) and all(
            call.awaits_approval and call.approval is self._cards[call] for call in rows
        )

    def _decide(self, rows: list[Call], decisions: list[Decision]) -> None:
        if self._are_current(rows) and self._link.decide(decisions):
            for call in rows:  # if it comes back with a fresh preview, it is judged afresh
                self._ticks.pop(call, None)
            self._review()
            self._note.clear()
            self._filter.clear()
            self._concerns.setChecked(False)


def _shared_offers(cards: Sequence[ev.ApprovalRequested | None]) -> Sequence[Offer]:
    first, *others = [card.offers if card else () for card in cards] or [()]
    return [offer for offer in first if all(offer in offers for offers in others)]


def _why_no_preview(call: Call) -> str:
    if call.finished:
        return call.finished.result
    if call.progress and call.progress.message:
        return (
            f"{call.progress.message}. It is checked once that one is decided, and is not approved with it."
        )
    return "This row has no preview yet."
