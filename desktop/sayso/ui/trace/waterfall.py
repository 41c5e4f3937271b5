"""Each step, call, retry and wait as a bar, on its run's time scale."""

from collections.abc import Callable

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QResizeEvent

from sayso.journal.state import Run
from sayso.text import count, shorten, visible_line
from sayso.trace.figures import dollars, duration
from sayso.trace.spans import SideSpan, Span, decision_of
from sayso.ui.row_list import RowList
from sayso.ui.theme import Theme
from sayso.ui.trace.rows import Message, Row, TimeScale, has_failed, run_of

_COLORS = {"model": "blue", "call": "green", "wait": "amber", "aside": "pink", "compaction": "grey"}
_TIME_WIDTH = 56
_OPEN_WIDTH = 16  # of a bar that has no end yet


class Waterfall(RowList[Row]):
    def __init__(self, theme: Theme, scale_of: Callable[[Run], TimeScale]) -> None:
        super().__init__(theme, "Steps and calls", padding=13)
        self._scale_of = scale_of

    def resizeEvent(self, event: QResizeEvent) -> None:
        bar = self.verticalScrollBar()
        at_end = bar.value() == bar.maximum()
        super().resizeEvent(event)
        if at_end and self.currentIndex().row() > 0:
            self.scrollToBottom()

    def describe(self, item: Row) -> str:
        if isinstance(item, Message):
            return f"You: {shorten(item.run.started.text, 200)}"
        parts = [item.label, "under way" if item.end is None else _time(item), _trouble(item)]
        if isinstance(item, Span) and item.call:
            parts.append(decision_of(item.call))
        elif isinstance(item, Span) and item.kind == "model" and (finished := item.step.finished):
            usage = finished.reply.usage
            parts += [count(usage.input + usage.output, "token"), dollars(finished.cost)]
        return " · ".join(filter(None, parts))

    def paint_item(self, painter: QPainter, area: QRect, item: Row, *, hovered: bool) -> None:
        if item is self.current or hovered:
            self.fill(painter, area, "selected" if item is self.current else "hover", 0)
        inner = area.adjusted(18, 0, -16, 0)
        if isinstance(item, Message):
            if item is not self.items[0]:
                self.fill(painter, QRect(area.left(), area.top(), area.width(), 1), "line", 0)
            painter.setFont(self.theme.tiny)
            self.write(painter, inner, visible_line(shorten(item.run.started.text, 160)), "muted")
            return
        painter.setFont(self.theme.small)
        inner_left = inner.left() + 12 * min(item.depth, 6)
        if item.kind == "compaction":  # it takes no time, and its figures need the room
            self.write(painter, inner.adjusted(inner_left - inner.left(), 0, 0, 0), item.label, "muted")
            return
        middle, trouble = inner.left() + inner.width() * 47 // 100, _trouble(item)
        label = QRect(inner_left, area.top(), middle - inner_left - 6, area.height())
        self.write(painter, label, visible_line(shorten(item.label, 80)), "text")
        # The word, so that colour is not the only sign of a failure.
        figure, color = (trouble, "bad") if trouble else (_time(item), "muted")
        self.write(painter, inner, figure, color, Qt.AlignmentFlag.AlignRight)
        self._paint_bar(
            painter, QRect(middle, area.center().y() - 4, inner.right() - _TIME_WIDTH - middle, 9), item
        )

    def _paint_bar(self, painter: QPainter, track: QRect, span: Span | SideSpan) -> None:
        scale, room = self._scale_of(run_of(span)), track.width() - _OPEN_WIDTH
        left = round(scale.place(span.start) * room)
        width = _OPEN_WIDTH if span.end is None else max(3, round(scale.place(span.end) * room) - left)
        delegates = isinstance(span, Span) and span.kind == "call" and span.call and span.call.subrun
        color = "red" if has_failed(span) else "violet" if delegates else _COLORS[span.kind]
        self.fill(painter, QRect(track.left() + left, track.top(), width, 9), color, min(3, width // 2))


def _time(span: Span | SideSpan) -> str:
    return "" if span.kind == "compaction" else duration(span.seconds)


def _trouble(span: Span | SideSpan) -> str:
    if isinstance(span, SideSpan) or span.kind == "retry" or not has_failed(span):
        return ""
    return span.call.finished.status if span.call and span.call.finished else "no reply"
