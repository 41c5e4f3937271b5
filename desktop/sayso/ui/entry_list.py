"""A list of two-line rows, each with pills and perhaps a tick. Only the rows on screen are described."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QFont, QKeyEvent, QMouseEvent, QPainter, QPaintEvent

from sayso.text import shorten, visible_line
from sayso.ui.row_list import RowList
from sayso.ui.theme import Theme, icon

_TICK_ROOM = 38
_LONGEST = 300
_PILL_COLORS = {"plain": ("muted", "hover")} | {x: (x, f"{x}_fill") for x in ("good", "warn", "bad")}


@dataclass(frozen=True, slots=True)
class Face:
    title: str
    detail: str = ""
    pills: Sequence[tuple[str, str]] = ()  # each one's text and look
    on: bool | None = None  # None: it has no tick
    tone: str = "muted"  # the detail's colour
    heading: bool = False
    indented: bool = False


class EntryList[Item](RowList[Item]):
    picked = Signal()  # by the user: `current` is another
    opened = Signal()  # a double click, or Enter
    switched = Signal(bool)  # the tick of `current`

    def __init__(
        self, theme: Theme, name: str, face_of: Callable[[Item], Face], key_of: Callable[[Item], object]
    ) -> None:
        super().__init__(theme, name, padding=37)
        self.when_empty = ""
        self._face_of = face_of
        self._key_of = key_of
        self._tick = icon("tick")
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.selectionModel().currentChanged.connect(self._on_current_changed)
        self._filling = False

    def fill_with(self, items: Sequence[Item], choose: object = None) -> None:
        """The row with the key `choose` becomes current, else the same one as before, else the first."""
        wanted = self._key_of(self.current) if choose is None and self.current is not None else choose
        row = next((row for row, item in enumerate(items) if self._key_of(item) == wanted), 0)
        self._filling = True
        self.show_items(items, row if items else None)
        self._filling = False
        if choose is not None:
            self.scrollTo(self.currentIndex())

    def describe(self, item: Item) -> str:
        face = self._face_of(item)
        state = {True: "on", False: "off", None: ""}[face.on]
        parts = (face.title, *(text for text, _ in face.pills), state, shorten(face.detail, _LONGEST))
        return ", ".join(filter(None, parts))

    def paint_item(self, painter: QPainter, area: QRect, item: Item, *, hovered: bool) -> None:
        face, theme = self._face_of(item), self.theme
        if item is self.current or hovered:
            self.fill(painter, area.adjusted(0, 1, 0, -1), "selected" if item is self.current else "hover", 7)
        inner = area.adjusted(_TICK_ROOM if face.indented else 10, 6, -10, -6)
        if face.on is not None:
            self._paint_tick(painter, QRect(inner.left(), area.center().y() - 8, 18, 18), face.on)
            inner.setLeft(area.left() + _TICK_ROOM)
        upper, lower = QRect(inner), QRect(inner)
        if face.detail:
            upper.setBottom(inner.center().y())
            lower.setTop(inner.center().y() + 1)
        painter.setFont(theme.tiny)
        for text, look in reversed(face.pills):
            width = painter.fontMetrics().horizontalAdvance(text) + 16
            pill = QRect(upper.right() - width, upper.center().y() - 8, width, 18)
            color, fill = _PILL_COLORS[look]
            self.fill(painter, pill, fill, 9)
            self.write(painter, pill, text, color, Qt.AlignmentFlag.AlignHCenter)
            upper.setRight(pill.left() - 6)
        font = QFont(theme.font)
        font.setWeight(QFont.Weight.DemiBold if face.heading else QFont.Weight.Normal)
        painter.setFont(font)
        self.write(
            painter, upper, visible_line(face.title[:_LONGEST]), "muted" if face.on is False else "text"
        )
        painter.setFont(theme.small)
        self.write(painter, lower, visible_line(shorten(face.detail, _LONGEST)), face.tone)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.items:
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.theme.color("muted"))
                area = self.viewport().rect().adjusted(10, 12, -10, 0)
                painter.drawText(area, Qt.TextFlag.TextWordWrap, self.when_empty)
                if self.hasFocus():
                    self.paint_focus(painter, self.viewport().rect())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if self._is_on_tick(event):
            self._switch()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._is_on_tick(event):
            self._switch()
        elif self.indexAt(event.position().toPoint()).isValid():
            self.opened.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._switch()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current is not None:
            self.opened.emit()
        else:
            super().keyPressEvent(event)

    def _on_current_changed(self) -> None:
        if not self._filling:
            self.picked.emit()

    def _is_on_tick(self, event: QMouseEvent) -> bool:
        spot = event.position().toPoint()
        return (
            event.button() == Qt.MouseButton.LeftButton
            and spot.x() < _TICK_ROOM
            and (self.indexAt(spot).isValid())
        )

    def _switch(self) -> None:
        if self.current is not None and (on := self._face_of(self.current).on) is not None:
            self.switched.emit(not on)

    def _paint_tick(self, painter: QPainter, area: QRect, on: bool) -> None:
        painter.setPen(self.theme.color("accent" if on else "muted"))
        painter.setBrush(self.theme.color("accent" if on else "raised"))
        painter.drawRoundedRect(area.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
        if on:
            self._tick.paint(painter, area.adjusted(1, 1, -1, -1))
