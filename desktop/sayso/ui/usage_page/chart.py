"""Stacked columns over days, with a scale and a tooltip for each column."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from sayso.ui.controls import tooltip
from sayso.ui.theme import Theme

_Align = Qt.AlignmentFlag
_LABEL_ROOM = 76  # pixels for each date under the chart
_WIDEST_COLUMN = 44


@dataclass(frozen=True)
class Column:
    label: str
    values: Sequence[float]  # one for each series, from the bottom up
    told: str
    incomplete: bool = False  # part of it is unknown


def ticks(highest: float) -> list[float]:
    """At most five round steps from 0 that reach `highest`."""
    if highest <= 0:
        return [0.0]
    power = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(size * power for size in (1, 2, 5, 10) if 5 * size * power >= highest)
    return [step * number for number in range(math.ceil(round(highest / step, 9)) + 1)]


class ColumnChart(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.columns: Sequence[Column] = ()
        self._series: dict[str, str] = {}
        self._spell: Callable[[float], str] = str
        self._hovered = -1
        self.setMouseTracking(True)
        self.setFixedHeight(230)

    def show_columns(
        self, columns: Sequence[Column], series: dict[str, str], spell: Callable[[float], str]
    ) -> None:
        """`series` gives each name its colour, and `spell` writes a figure on the scale."""
        self.columns, self._series, self._spell = columns, series, spell
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        plot = self._plot()
        place = math.floor((event.position().x() - plot.left()) / plot.width() * len(self.columns))
        self._hover(place if 0 <= place < len(self.columns) else -1)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(-1)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.columns:
            return
        plot, scale = self._plot(), ticks(max(sum(column.values) for column in self.columns))
        per_unit, slot = plot.height() / (scale[-1] or 1), plot.width() / len(self.columns)
        with QPainter(self) as painter:
            painter.setFont(self._theme.small)
            painter.setPen(self._theme.color("muted"))
            if self._hovered >= 0:
                shaded = QRectF(plot.left() + self._hovered * slot, plot.top(), slot, plot.height())
                painter.fillRect(shaded, self._theme.color("hover"))
            for tick in scale:
                y = round(plot.bottom() - tick * per_unit)
                painter.fillRect(QRectF(plot.left(), y, plot.width(), 1), self._theme.color("line"))
                room = QRectF(0, y - 10, plot.left() - 8, 20)
                painter.drawText(room, _Align.AlignRight | _Align.AlignVCenter, self._spell(tick))
            every = math.ceil(_LABEL_ROOM / slot)
            for place, column in enumerate(self.columns):
                middle = plot.left() + (place + 0.5) * slot
                self._paint_column(painter, column, QPointF(middle, plot.bottom()), slot, per_unit)
                if (len(self.columns) - 1 - place) % every == 0:
                    room = QRectF(middle - _LABEL_ROOM / 2, plot.bottom() + 5, _LABEL_ROOM, 20)
                    painter.drawText(room, _Align.AlignHCenter, column.label)
            self._paint_legend(painter)

    def _plot(self) -> QRectF:
        return QRectF(self.rect()).adjusted(60, 32, -18, -26)

    def _hover(self, place: int) -> None:
        if place != self._hovered:
            self._hovered = place
            self.setToolTip(tooltip(self.columns[place].told) if place >= 0 else "")
            self.update()

    def _paint_column(
        self, painter: QPainter, column: Column, foot: QPointF, slot: float, per_unit: float
    ) -> None:
        width, top = max(1, min(_WIDEST_COLUMN, round(slot * 0.7))), round(foot.y())
        for value, color in zip(column.values, self._series.values(), strict=True):
            height = max(1, round(value * per_unit)) if value else 0
            top -= height
            painter.fillRect(round(foot.x() - width / 2), top, width, height, self._theme.color(color))
        if column.incomplete:
            painter.drawText(QRectF(foot.x() - 10, top - 20, 20, 20), _Align.AlignCenter, "?")

    def _paint_legend(self, painter: QPainter) -> None:
        left = self._plot().left()
        for name, color in self._series.items():
            painter.fillRect(QRectF(left, 4, 10, 10), self._theme.color(color))
            painter.drawText(QPointF(left + 16, 14), name)
            left += painter.fontMetrics().horizontalAdvance(name) + 34
        if any(column.incomplete for column in self.columns):
            painter.drawText(QPointF(left, 14), "?  Some prices are unknown")
