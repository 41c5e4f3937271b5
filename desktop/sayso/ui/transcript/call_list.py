"""Many calls as lines of a list: a batch, or what a script or a sub-agent did."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QResizeEvent

from sayso.journal.state import Call
from sayso.text import shorten, visible_line
from sayso.ui.row_list import RowList
from sayso.ui.theme import Theme
from sayso.ui.transcript.strip import glyph_pixmap
from sayso.ui.transcript.tables import rows_in_view
from sayso.ui.transcript.wording import decision_pill, is_asking, line_of, outcome_of, tone_of

_MARK = 32  # the room for a tick or an icon


class CallList(RowList[Call]):
    picked = Signal()
    toggled = Signal()  # the current row's tick

    def __init__(self, theme: Theme, name: str, is_ticked: Callable[[Call], bool] | None = None) -> None:
        super().__init__(theme, name, padding=15)
        self.setObjectName("calls")
        self._is_ticked = is_ticked
        self._room_for = 1

    def show_calls(self, calls: Sequence[Call], current: Call | None, room_for: int) -> None:
        if calls != self.items or current is not self.current:
            self.blockSignals(True)
            self.show_items(calls, calls.index(current) if current in calls else None)
            self.blockSignals(False)
        self.viewport().update()
        self._room_for = room_for
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        rows = min(max(self._room_for, 1), rows_in_view(self))
        self.setFixedHeight(round(rows * self.verticalHeader().defaultSectionSize()) + 2 * self.frameWidth())

    def describe(self, item: Call) -> str:
        tick = {True: "ticked", False: "not ticked", None: ""}[self._tick(item)]
        return ", ".join(filter(None, (line_of(item), self._state(item)[0], tick)))

    def paint_item(self, painter: QPainter, area: QRect, item: Call, *, hovered: bool) -> None:
        if item is self.current or hovered:
            self.fill(
                painter, area.adjusted(1, 1, -1, -1), "selected" if item is self.current else "hover", 6
            )
        mark, tick = QRect(area.left() + 8, area.center().y() - 7, 16, 16), self._tick(item)
        if tick is None:
            painter.drawPixmap(mark, glyph_pixmap(outcome_of(item)[0], self.devicePixelRatio()))
        else:
            painter.setPen(self.theme.color("accent" if tick else "muted"))
            painter.setBrush(self.theme.color("accent" if tick else "raised"))
            painter.drawRoundedRect(mark, 4, 4)
            if tick:
                painter.drawPixmap(mark, glyph_pixmap("tick", self.devicePixelRatio()))
        words, tone = self._state(item)
        painter.setFont(self.theme.small)
        width = min(painter.fontMetrics().horizontalAdvance(words) + 2, area.width() // 2)
        right = QRect(area.right() - width - 8, area.top(), width, area.height())
        self.write(painter, right, words, {"plain": "muted"}.get(tone, tone), Qt.AlignmentFlag.AlignRight)
        painter.setFont(self.theme.font)
        line = area.adjusted(_MARK, 0, -width - 16, 0)
        self.write(painter, line, visible_line(line_of(item)), "muted" if tick is False else "text")

    def currentChanged(
        self, current: QModelIndex | QPersistentModelIndex, previous: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().currentChanged(current, previous)
        self.picked.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        on_tick = event.position().x() < _MARK and self.indexAt(event.position().toPoint()).isValid()
        super().mousePressEvent(event)
        if on_tick and event.button() == Qt.MouseButton.LeftButton:
            self.toggled.emit()

    mouseDoubleClickEvent = mousePressEvent

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.toggled.emit()
        else:
            super().keyPressEvent(event)

    def _tick(self, call: Call) -> bool | None:
        return self._is_ticked(call) if self._is_ticked and is_asking(call) else None

    def _state(self, call: Call) -> tuple[str, str]:
        if (card := call.approval) and is_asking(call):
            if warning := card.notice or next(iter(card.preview.warnings), ""):
                return visible_line(shorten(warning, 60)), "bad" if is_suspect(call) else "warn"
            if not self._is_ticked:
                return "Waiting for you", "warn"
            return "Edited" * (card.arguments is not None), "plain"
        glyph, outcome = outcome_of(call)
        if outcome:
            return outcome, tone_of(glyph)
        decision, _ = decision_pill(call)
        return visible_line(decision or (shorten(call.finished.detail, 48) if call.finished else "")), "plain"


def is_suspect(call: Call) -> bool:
    return call.approval is not None and any(origin.suspect for origin in call.approval.origins)
