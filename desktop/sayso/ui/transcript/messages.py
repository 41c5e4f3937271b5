"""What the model said and thought."""

from collections.abc import Callable

from PySide6.QtCore import Qt

from sayso.journal.state import Step
from sayso.knowledge.citations import Citations
from sayso.text import shorten
from sayso.ui.bridge import Link
from sayso.ui.controls import STRETCH, CopyButton, Label, Line, across, box, down, restyle
from sayso.ui.markdown.render import Renderer
from sayso.ui.markdown.segments import MAX_CHARACTERS, Segment
from sayso.ui.markdown.view import SegmentView
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme
from sayso.ui.transcript.context import GAP, RowContext
from sayso.ui.transcript.sources import CitingView
from sayso.ui.transcript.strip import Strip
from sayso.ui.transcript.windowed import Row, RowWidget


def is_streaming(step: Step, link: Link) -> bool:
    run = step.run
    current = step is link.conversation.steps[-1] and run is link.conversation.last_run
    return link.running and current and step.finished is None


class ProseWidget(RowWidget):
    def __init__(self, segment: Callable[[], Segment], citations: Citations, context: RowContext) -> None:
        super().__init__()
        self._segment = segment
        self._view = CitingView(citations, context)
        self.setLayout(down(self._view, pad=(0, 0, 0, GAP)))

    def refresh(self) -> None:
        self._view.show_segment(self._segment())


class CodeWidget(RowWidget):
    """Part of a code block. The parts join without a seam."""

    def __init__(self, segment: Callable[[], Segment], whole: Callable[[], str], renderer: Renderer) -> None:
        super().__init__()
        self._segment = segment
        self._view = SegmentView(renderer, "Code")
        self._inside = down(self._view, gap=2)
        self._frame = box(self._inside, "code")
        self._outside = down(self._frame)
        self._closes: bool | None = None
        self.setLayout(self._outside)
        first = segment()
        self._frame.setProperty("opens", first.opens)
        self._frame.setProperty("closes", first.closes)
        if first.opens:
            language = Line(shorten(first.language, 30), "small")
            self._inside.insertLayout(0, across(language, STRETCH, CopyButton(whole, "Copy code")))

    def refresh(self) -> None:
        segment = self._segment()
        self._view.show_segment(segment)
        if segment.closes != self._closes:
            self._closes = segment.closes
            restyle(self._frame, "closes", segment.closes)
            self._inside.setContentsMargins(12, 6 * segment.opens, 8, 10 * segment.closes)
            self._outside.setContentsMargins(0, 0, 0, (GAP + 2) * segment.closes)


class ThoughtRow(Row):
    def __init__(self, step: Step, link: Link, theme: Theme) -> None:
        super().__init__(32)
        self.step = step
        self.link = link
        self.theme = theme
        self.expanded = False

    def build(self) -> RowWidget:
        return ThoughtWidget(self)


class ThoughtWidget(RowWidget):
    """One line, with the latest words below it while they stream. It opens to the whole thought."""

    def __init__(self, row: ThoughtRow) -> None:
        super().__init__()
        self._row = row
        self._line = Line(look="muted")
        self._strip = Strip(self._toggle, self._line, STRETCH, pad=(10, 1, 10, 1))
        self._details = down(pad=(10, 0, 0, 0))
        self._latest: Label | None = None
        self._whole: TextView | None = None
        self._given = 0  # characters, to `_whole`
        self._shown: tuple[object, ...] = ()
        self.setLayout(down(box(down(self._strip, self._details, gap=0), "thought"), pad=(0, 0, 0, GAP)))

    def refresh(self) -> None:
        row, step = self._row, self._row.step
        thought = str(step.thought)
        live = is_streaming(step, row.link) and not str(step.text) and not step.draft_calls
        state = (len(thought), live, row.expanded, step.finished is None)
        if state == self._shown:
            return
        self._shown = state
        seconds = step.finished.thinking if step.finished else 0
        title = f"Thought for {seconds:.0f} s" if seconds >= 1 else "Thought"
        self._line.setText("Thinking…" if live else f"{title} · {shorten(thought, 160)}")
        self._strip.describe(self._line.text(), expanded=row.expanded)
        self._show_latest(_latest_words(thought) if live and not row.expanded else "")
        self._show_whole(thought if row.expanded else None)

    def _show_latest(self, words: str) -> None:
        if words and self._latest is None:
            self._latest = Label(look="muted", wrap=True)
            self._latest.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._latest.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 4)
            self._details.addWidget(self._latest)
        if self._latest:
            self._latest.say(words)

    def _show_whole(self, thought: str | None) -> None:
        if thought is not None:
            if self._whole is None:
                self._whole = TextView(self._row.theme, "Thought")
                self._whole.setFont(self._row.theme.font)
                self._details.addWidget(self._whole)
            if self._whole.loading or not 0 <= len(thought) - self._given <= MAX_CHARACTERS:
                self._whole.show_text(thought)
            else:
                self._whole.extend(thought[self._given :])
            self._given = len(thought)
        if self._whole:
            self._whole.setVisible(thought is not None)

    def _toggle(self) -> None:
        self._row.expanded = not self._row.expanded
        self.opened.emit()
        self.refresh()


def _latest_words(thought: str, page: int = 170) -> str:
    """A page at a time, since text that slides along cannot be read."""
    start = max(0, len(thought) - 1) // page * page
    return " ".join(thought[thought.rfind(" ", max(0, start - 20), start) + 1 or start :].split())
