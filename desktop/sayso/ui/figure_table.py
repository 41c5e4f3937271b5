"""A table of figures that the keyboard and a screen reader can walk, with an optional bar in each row."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTableView

from sayso.text import shorten, visible_line
from sayso.ui.controls import tooltip
from sayso.ui.theme import Theme

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_NARROWEST = 76


@dataclass(frozen=True)
class Bar:
    """A cell that is drawn. Its ends are shares of the cell's width."""

    end: float
    text: str  # for a screen reader and the tooltip
    color: str = "blue"
    spread: tuple[float, float] | None = None  # an interval, drawn over the bar


Cells = Sequence[str | Bar]


class FigureTable(QTableView):
    """The first `names` columns are names, and the others are bars or figures."""

    def __init__(self, theme: Theme, name: str, *, most_rows: int = 12, names: int = 1) -> None:
        super().__init__()
        self.setObjectName("figures")
        self.setAccessibleName(name)
        self._most_rows = most_rows
        self._model = _Model(self, names)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self, theme, self._model))
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(theme.font.pixelSize() + 16)
        self.horizontalHeader().setFixedHeight(theme.font.pixelSize() + 14)
        self.horizontalHeader().setSectionsClickable(False)
        self.horizontalHeader().setResizeContentsPrecision(60)

    @property
    def rows(self) -> Sequence[Cells]:
        return self._model.rows

    def show_rows(self, columns: Sequence[str], rows: Sequence[Cells]) -> None:
        model = self._model
        if (columns, rows) == (model.columns, model.rows):
            return
        current, position = self.currentIndex().row(), self.verticalScrollBar().value()
        model.beginResetModel()
        model.columns, model.rows = columns, rows
        model.endResetModel()
        self._fit()
        if current >= 0:  # else Qt picks the first when the focus arrives, and so shows it
            self.setCurrentIndex(model.index(current, 0))
        self.verticalScrollBar().setValue(position)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Figures get the room that they need, names get theirs next, and a bar gets what is left."""
        model, header = self._model, self.horizontalHeader()
        columns = range(len(model.columns))
        widths = [max(self.sizeHintForColumn(x), header.sectionSizeHint(x)) for x in columns]
        spare = self.viewport().width() - sum(widths)
        for column in filter(model.reads_from_left, reversed(columns)):
            change = max(spare, min(0, _NARROWEST - widths[column]))
            widths[column] += change
            spare -= change
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width)
        scrolls = spare < 0
        policy = Qt.ScrollBarPolicy
        self.setHorizontalScrollBarPolicy(policy.ScrollBarAlwaysOn if scrolls else policy.ScrollBarAlwaysOff)
        rows = min(len(model.rows), self._most_rows) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(
            header.height() + rows + 2 + scrolls * self.horizontalScrollBar().sizeHint().height()
        )


class _Model(QAbstractTableModel):
    def __init__(self, view: QTableView, names: int) -> None:
        super().__init__(view)
        self.columns: Sequence[str] = ()
        self.rows: Sequence[Cells] = ()
        self._names = names

    def reads_from_left(self, column: int) -> bool:
        return column < self._names or any(isinstance(row[column], Bar) for row in self.rows[:1])

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> object:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        return self._cell(self.columns[section], section, role)

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> object:
        return self._cell(self.rows[index.row()][index.column()], index.column(), role)

    def _cell(self, cell: str | Bar, column: int, role: int) -> object:
        text = cell.text if isinstance(cell, Bar) else cell
        if role == _Role.TextAlignmentRole:
            side = Qt.AlignmentFlag.AlignLeft if self.reads_from_left(column) else Qt.AlignmentFlag.AlignRight
            return side | Qt.AlignmentFlag.AlignVCenter
        if role == _Role.AccessibleTextRole or (role == _Role.DisplayRole and isinstance(cell, str)):
            return visible_line(shorten(text, 300))
        return tooltip(text) if role == _Role.ToolTipRole and self.reads_from_left(column) else None


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: QTableView, theme: Theme, model: _Model) -> None:
        super().__init__(view)
        self._theme, self._model = theme, model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        super().paint(painter, option, index)
        bar = self._model.rows[index.row()][index.column()]
        if not isinstance(bar, Bar):
            return
        track = QRectF(option.rect.left() + 8, option.rect.center().y() - 4, option.rect.width() - 16, 10)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for share, color in ((1.0 if bar.spread else 0.0, "line"), (bar.end, bar.color)):
            if share > 0:
                painter.setBrush(self._theme.color(color))
                painter.drawRoundedRect(
                    QRectF(track.left(), track.top(), max(3, share * track.width()), 10), 3, 3
                )
        if bar.spread:
            low, high = (track.left() + share * (track.width() - 1) for share in bar.spread)
            for line in (
                (low, track.top() + 4.5, high - low, 1),
                *((x, track.top() - 1, 1, 12) for x in (low, high)),
            ):
                painter.fillRect(QRectF(*line), self._theme.color("text"))
        painter.restore()
