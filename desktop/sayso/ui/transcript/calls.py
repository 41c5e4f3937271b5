"""A call from its first streamed character to its result."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from sayso.journal.state import Call, DraftCall
from sayso.text import count, shorten
from sayso.trace.figures import duration
from sayso.trace.spans import decision_of
from sayso.ui.bridge import Link
from sayso.ui.controls import STRETCH, Button, Label, Line, Pill, across, box, discard, down, refill
from sayso.ui.forms.form import arguments_view
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme
from sayso.ui.transcript.card import Card, preview_view
from sayso.ui.transcript.messages import GAP
from sayso.ui.transcript.strip import Glyph, Strip
from sayso.ui.transcript.windowed import Row, RowWidget

_OUTCOMES = {  # each status's icon, and its word
    "ok": ("done", ""),
    "error": ("failed", "Failed"),
    "invalid": ("failed", "Invalid"),
    "denied": ("skipped", ""),
    "rejected": ("skipped", ""),
    "cancelled": ("skipped", "Cancelled"),
    "unknown": ("attention", "Outcome unknown"),
}
_DRAFT_LINES = 4


class DraftWidget(RowWidget):
    def __init__(self, draft: DraftCall, theme: Theme) -> None:
        super().__init__()
        self._draft = draft
        self._length = -1
        self._title = Line()
        self._size = Label(look="small")
        self._lines = [Line(look="muted") for _ in range(_DRAFT_LINES)]
        for line in self._lines:
            line.setFont(theme.mono)
        head = across(Glyph("working"), self._title, STRETCH, self._size)
        inside = down(head, down(*self._lines, gap=0, pad=(24, 0, 0, 0)), gap=4, pad=(10, 8, 12, 8))
        self.setLayout(down(box(inside, "call"), pad=(0, 0, 0, GAP)))

    def refresh(self) -> None:
        written = str(self._draft.arguments)
        self._title.setText(f"Preparing {shorten(self._draft.tool, 80)}…")
        if len(written) != self._length:
            self._length = len(written)
            self._size.setText(count(len(written), "character"))
            # Only for the eye: the JSON is unfinished, so it cannot be parsed.
            latest = written[-600:].replace('\\"', '"').replace("\n", "\\n").split("\\n")[-_DRAFT_LINES:]
            for index, line in enumerate(self._lines):
                line.say(latest[index][-70:] or " " if index < len(latest) else "")


class CallRow(Row):
    def __init__(self, call: Call, link: Link, theme: Theme, open_question: Callable[[str], None]) -> None:
        super().__init__(44)
        self.call = call
        self.link = link
        self.theme = theme
        self.open_question = open_question
        self.expanded = False

    def build(self) -> RowWidget:
        return CallWidget(self)


class CallWidget(RowWidget):
    """A card while it waits for approval, and otherwise one line that opens to the details."""

    def __init__(self, row: CallRow) -> None:
        super().__init__()
        self._row = row
        self._card: Card | None = None
        self._shown: tuple[object, ...] = ()
        self._glyph = Glyph("working")
        self._title = Line()
        self._pills, self._actions = across(), across()
        self._detail = Line(look="small")
        parts = (self._glyph, self._title, self._pills, STRETCH, self._detail, self._actions)
        self._strip = Strip(self._toggle, *parts, pad=(10, 5, 8, 5))
        self._strip.setMinimumHeight(33)
        self._details = down(gap=6)
        self._summary = box(down(self._strip, self._details, gap=0), "call")
        self._layout = down(self._summary, pad=(0, 0, 0, GAP))
        self.setLayout(self._layout)

    @property
    def holds_work(self) -> bool:
        return self._card is not None and self._card.holds_work

    def focus_card(self) -> None:
        if self._card:
            self._card.setFocus()

    def refresh(self) -> None:
        row, call = self._row, self._row.call
        state = (len(call.history), call.progress, row.expanded, row.link.running and not call.finished)
        if state == self._shown:
            return
        self._shown = state
        revising = call.decided is not None and call.decided.decision == "revise" and not call.finished
        as_card = call.awaits_approval or revising
        self._update_card(as_card)
        self._summary.setVisible(not as_card)
        if not as_card:
            self._describe(call)
            self._fill_details(call)

    def _update_card(self, shown: bool) -> None:
        row = self._row
        if shown and self._card is None:
            self._card = Card(row.call, row.link, row.theme)
            self._card.moves_with(self)
            self._layout.addWidget(self._card)
        if self._card is None:
            return
        if shown:
            self._card.refresh()
        else:
            self.give_up_focus(self._card)
        self._card.setVisible(shown)
        if row.call.finished:  # until then a refused edit may bring the card back, with the edit in it
            discard(self._card)
            self._card = None

    def _describe(self, call: Call) -> None:
        finished, link = call.finished, self._row.link
        asking = next((q for q in call.questions if q.id in link.conversation.open_questions), None)
        title = _title(call)
        if finished:
            glyph, outcome = ("undone", "Undone") if call.undone else _OUTCOMES[finished.status]
            took = duration(finished.seconds) if finished.seconds and not call.questions else ""
            why = finished.result if finished.status in ("error", "invalid") else ""
            detail = " · ".join(filter(None, (shorten(finished.detail or why, 48), took)))
        elif asking:
            glyph, outcome, detail, title = (
                "attention",
                "Waiting for you",
                "",
                shorten(asking.asked.message, 200),
            )
        else:
            glyph, outcome = "working", ""
            detail = shorten(call.progress.message, 60) if call.progress else "working…" * link.running
        self._glyph.show_icon(glyph)
        self._title.setText(title)
        self._detail.setText(detail)
        decision, look = _decision(call)
        pills = ((decision, look), (outcome, {"failed": "bad", "attention": "warn"}.get(glyph, "plain")))
        refill(self._pills, (Pill(*pill) for pill in pills if pill[0]))
        actions = []
        if call.can_undo:
            actions.append(Button("Undo", lambda: link.undo(call.id), "link", name=f"Undo: {title}"))
        if asking:
            actions.append(Button("Answer…", lambda: self._row.open_question(asking.id), "link"))
        if not self._strip.hasFocus():
            self.give_up_focus(self._strip)
        refill(self._actions, actions)
        name = ", ".join(filter(None, (title, decision, outcome)))
        self._strip.describe(name, expanded=self._row.expanded)

    def _fill_details(self, call: Call) -> None:
        expanded = self._row.expanded
        self._details.setContentsMargins(12, 2 * expanded, 12, 12 * expanded)
        refill(self._details, _details(call, self._row.theme) if expanded else [])

    def _toggle(self) -> None:
        self._row.expanded = not self._row.expanded
        self.opened.emit()
        self.refresh()


def _title(call: Call) -> str:
    if call.finished and call.finished.title:
        return shorten(call.finished.title, 300)
    if call.approval:
        return shorten(call.approval.preview.summary, 300)
    first = next((value for value in call.arguments.values() if isinstance(value, str)), "")
    return f"{shorten(call.tool, 80)} {shorten(first, 120)}".strip()


def _decision(call: Call) -> tuple[str, str]:
    """Who decided, and the pill's look. A read that ran by default has nothing to say."""
    decided = call.decided
    if decided is None or (decided.decision == "allow" and call.started is None):
        return "", "plain"
    words = shorten(decision_of(call), 44)
    return words[:1].upper() + words[1:], {"approve": "good", "allow": "plain"}.get(decided.decision, "bad")


def _details(call: Call, theme: Theme) -> list[QWidget]:
    parts: list[QWidget] = []
    approval = call.approval
    if approval and approval.preview.shape == "diff" and approval.arguments == call.edit:
        parts.append(preview_view(approval.preview, call.arguments, theme))
    elif call.arguments:
        parts.append(arguments_view(call.arguments, theme))
    if call.finished:
        result = TextView(theme, "Result")
        result.show_text(call.finished.result)
        parts += (Label("What the model was told", "field"), result)
    return parts
