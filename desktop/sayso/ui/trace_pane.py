"""The trace: a waterfall of steps and calls, and what went out and came back in the chosen one."""

from PySide6.QtCore import QRect, Qt, QTimer
from PySide6.QtGui import QPainter, QShowEvent
from PySide6.QtWidgets import QWidget

from sayso.journal.state import Run
from sayso.text import shorten, visible_line
from sayso.trace.figures import dollars, duration
from sayso.trace.spans import Span, decision_of, step_spans
from sayso.ui.bridge import Link
from sayso.ui.controls import STRETCH, Label, down, top_bar
from sayso.ui.inspector import Inspector
from sayso.ui.row_list import RowList
from sayso.ui.theme import Theme

_COLORS = {"model": "blue", "call": "green", "wait": "amber", "retry": "red"}
_STEPS_AT_ONCE = 400
_TIME_WIDTH = 56


class Waterfall(RowList[Span]):
    """Each run has its own time scale."""

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Steps and calls", padding=13)
        self.run_ends: dict[Run, float] = {}

    def describe(self, item: Span) -> str:
        parts = [item.label, "under way" if item.end is None else duration(item.seconds)]
        if item.call:
            parts.append(decision_of(item.call))
        elif item.kind == "model" and (finished := item.step.finished):
            usage = finished.reply.usage
            parts += [f"{usage.input + usage.output:,} tokens", dollars(finished.cost)]
        return " · ".join(filter(None, parts))

    def paint_item(self, painter: QPainter, area: QRect, item: Span, *, hovered: bool) -> None:
        if item is self.current or hovered:
            self.fill(painter, area, "selected" if item is self.current else "hover", 0)
        run = item.step.run
        if item.kind == "model" and item.step is run.steps[0] and item.step.number > 1:
            self.fill(painter, QRect(area.left(), area.top(), area.width(), 1), "line", 0)
        inner = area.adjusted(18, 0, -16, 0)
        middle = inner.left() + inner.width() * 42 // 100
        painter.setFont(self.theme.small)
        label = inner.adjusted(14 * item.depth, 0, middle - inner.right() - 6, 0)
        self.write(painter, label, visible_line(shorten(item.label, 80)), "text")
        self.write(painter, inner, duration(item.seconds), "muted", Qt.AlignmentFlag.AlignRight)

        track = inner.right() - _TIME_WIDTH - middle
        origin = run.steps[0].started.at
        scale = (track - 16) / max(self.run_ends[run] - origin, 0.001)
        left = min(max(0, round((item.start - origin) * scale)), track - 16)
        width = 16 if item.seconds is None else max(3, round(item.seconds * scale))
        color = _COLORS[item.kind]
        if item.kind == "call" and item.call and item.call.finished and item.call.finished.status != "ok":
            color = "red"
        self.fill(painter, QRect(middle + left, area.center().y() - 4, width, 9), color, min(3, width // 2))


class TracePane(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._link: Link | None = None
        self._spans: list[Span] = []
        self._settled_steps = 0  # all but the last: their spans no longer change
        self._settled_spans = 0
        self._picked: int | None = None  # None: follow the latest step
        self._updating = False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._catch_up)
        self._list = Waterfall(theme)
        self._list.selectionModel().currentChanged.connect(self._on_current_changed)
        self._inspector = Inspector(theme)
        self._empty = Label(
            "Each step and call appears here, with exactly what was sent.", "muted", wrap=True
        )
        self._empty.setContentsMargins(18, 8, 18, 0)
        self._empty.setAlignment(Qt.AlignmentFlag.AlignTop)
        layout = down(top_bar(Label("Trace", "title"), STRETCH), self._empty, self._list, self._inspector)
        layout.setStretchFactor(self._empty, 1)
        layout.setStretchFactor(self._list, 2)
        layout.setStretchFactor(self._inspector, 3)
        self.setLayout(layout)

    def follow(self, link: Link) -> None:
        if self._link:
            self._link.recorded.disconnect(self._schedule)
        self._link, self._spans, self._picked = link, [], None
        self._settled_steps = self._settled_spans = 0
        self._show_spans()
        self._list.run_ends = {}
        link.recorded.connect(self._schedule)
        self._schedule()

    def showEvent(self, event: QShowEvent) -> None:
        self._schedule()

    def _schedule(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(20)  # after the transcript has been painted

    def _catch_up(self) -> None:
        if self._link is None:
            return
        steps, ends = self._link.conversation.steps, self._list.run_ends
        spans = self._spans[: self._settled_spans]
        for step in steps[self._settled_steps : self._settled_steps + _STEPS_AT_ONCE]:
            self._settled_steps, self._settled_spans = step.number - 1, len(spans)
            for span in step_spans(step):
                spans.append(span)
                ends[step.run] = max(ends.get(step.run, 0), span.end or span.start)
        self._spans = spans
        if self._settled_steps < len(steps) - 1:
            self._timer.start(1)
        else:
            self._show_spans()

    def _show_spans(self) -> None:
        spans, bar = self._spans, self._list.verticalScrollBar()
        at_end = bar.value() == bar.maximum()
        current = self._settled_spans if self._picked is None else min(self._picked, len(spans) - 1)
        self._updating = True
        self._list.show_items(spans, current if spans else None)
        self._updating = False
        self._list.setMaximumHeight(max(4, len(spans)) * self._list.verticalHeader().defaultSectionSize() + 2)
        self._empty.setVisible(not spans)
        self._list.setVisible(bool(spans))
        self._inspector.setVisible(bool(spans))
        if at_end:
            self._list.scrollToBottom()
        self._inspect()

    def _on_current_changed(self) -> None:
        if not self._updating and self._list.current:
            row = self._list.currentIndex().row()
            self._picked = None if row == self._settled_spans else row
            self._inspect()

    def _inspect(self) -> None:
        if self._link and (span := self._list.current):
            self._inspector.show_span(span, self._link.conversation.steps)
