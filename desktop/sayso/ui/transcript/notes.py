"""What Sayso itself adds to a run, as quiet lines."""

from PySide6.QtWidgets import QWidget

from sayso.journal import events as ev
from sayso.text import shorten
from sayso.ui.controls import STRETCH, Label, Line, across, box, down, refill
from sayso.ui.text_view import TextView
from sayso.ui.transcript.context import GAP, RowContext
from sayso.ui.transcript.sources import reference_views
from sayso.ui.transcript.strip import Strip
from sayso.ui.transcript.windowed import Row, RowWidget


class NoticeWidget(RowWidget):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.setLayout(down(Label(text, "warning", wrap=True), pad=(0, 0, 0, GAP)))


class RouteWidget(RowWidget):
    def __init__(self, route: ev.Routed) -> None:
        super().__init__()
        words = {"direct": "answer directly", "documents": "answer from your documents"}
        chosen = words.get(route.route) or f"hand this to {shorten(route.assistant, 80)}"
        self.setLayout(across(Line(f"Auto chose to {chosen}", "small"), STRETCH, pad=(0, 0, 0, GAP)))


class NoteRow(Row):
    def __init__(self, note: ev.NoteAdded | ev.Compacted, context: RowContext) -> None:
        super().__init__(30)
        self.note = note
        self.context = context
        self.expanded = False

    def build(self) -> RowWidget:
        return _NoteWidget(self)


class _NoteWidget(RowWidget):
    def __init__(self, row: NoteRow) -> None:
        super().__init__()
        self._row = row
        self._title = _title(row.note)
        self._strip = Strip(self._toggle, Line(self._title, "small"), pad=(0, 1, 2, 1))
        self._details = down(gap=6)
        line = across(self._strip, STRETCH)
        if isinstance(row.note, ev.Compacted):
            line = across(gap=10)
            for part, stretch in ((box(down(), "rule"), 1), (self._strip, 0), (box(down(), "rule"), 1)):
                line.addWidget(part, stretch)
        self.setLayout(down(line, self._details, gap=4, pad=(0, 0, 0, GAP)))
        self._fill()

    def _toggle(self) -> None:
        self._row.expanded = not self._row.expanded
        self.opened.emit()
        self._fill()

    def _fill(self) -> None:
        self._strip.describe(self._title, expanded=self._row.expanded)
        refill(self._details, self._views() if self._row.expanded else [])

    def _views(self) -> list[QWidget]:
        note, context = self._row.note, self._row.context
        if isinstance(note, ev.NoteAdded) and note.references:
            return [box(down(*reference_views(note.references, context), pad=(10, 0, 0, 0)), "nested")]
        text = TextView(context.theme, self._title)
        text.setFont(context.theme.font)
        text.show_text(note.text if isinstance(note, ev.NoteAdded) else _what_was_cut(note))
        return [text]


def _title(note: ev.NoteAdded | ev.Compacted) -> str:
    if isinstance(note, ev.Compacted):
        return f"Context shortened from {note.before:,} to {note.after:,} tokens"
    if note.references:
        return f"Given {shorten(note.label, 120)}"
    return shorten(note.label, 120) or f"Sayso told the model: {shorten(note.text, 120)}"


def _what_was_cut(compaction: ev.Compacted) -> str:
    words = "From here on the model gets only the start of long earlier results, and can look up the rest."
    if summary := compaction.cut.summary:
        return f"{words} In place of the oldest steps it gets this summary:\n\n{summary}"
    return f"{words} The oldest steps are left to a recap." if compaction.cut.summarised else words
