"""Tables: a query's rows, and the cells that a call would change."""

from collections.abc import Sequence

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QPainter, QResizeEvent, QTextLayout, QTextOption
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from sayso.journal.values import Table
from sayso.text import visible_line
from sayso.ui.controls import tooltip
from sayso.ui.theme import Theme

_Cell = str | int | float | bool | None
_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_ROWS_IN_VIEW = 10
_TALL_WINDOW = 760
_SAMPLE = 40  # rows that decide the columns' widths
_LONGEST_CELL = 2_000
_PAD = 9
_CHIP_PAD = 5
_ARROW = 24
_PLACES_SHARE = 0.65
_NULL = "empty"


def rows_in_view(view: QWidget) -> float:
    """Few enough for a card's title to show with its buttons. Half a row says that more follow."""
    return _ROWS_IN_VIEW - (0.5 if view.window().height() >= _TALL_WINDOW else 5.5)


def _shown(cell: _Cell) -> str:
    text = _NULL if cell is None else str(cell)
    return visible_line(text[:_LONGEST_CELL]) + "…" * (len(text) > _LONGEST_CELL)


def _in_words(before: _Cell, after: _Cell) -> str:
    """For a screen reader and a tooltip."""
    old, new = (_NULL if cell is None else cell for cell in (before, after))
    return f"{old} → {new}".strip() if before != "" or after != "" else ""


def _sort_key(cell: _Cell) -> tuple[int, float | str]:
    return (0, 0) if cell is None else (2, cell.casefold()) if isinstance(cell, str) else (1, cell)


class _Model(QAbstractTableModel):
    def __init__(self, columns: Sequence[str], rows: Sequence[Sequence[_Cell]], view: _Grid) -> None:
        super().__init__(view)
        self.columns = columns
        self.rows = self._unsorted = rows
        self._theme = view.theme

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> object:
        if orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole:
            return _shown(self.columns[section])
        return None

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> object:
        cell = self.rows[index.row()][index.column()]
        if role == _Role.DisplayRole:
            return _shown(cell)
        if role == _Role.ToolTipRole and isinstance(cell, str):
            return tooltip(cell)
        if role == _Role.ForegroundRole and cell is None:
            return self._theme.color("muted")
        return None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        descending = order == Qt.SortOrder.DescendingOrder
        self.rows = self._unsorted
        if column >= 0:
            self.rows = sorted(self.rows, key=lambda row: _sort_key(row[column]), reverse=descending)
        self.endResetModel()


class _Grid(QTableView):
    """As tall as its rows, up to `rows_in_view`."""

    def __init__(
        self, theme: Theme, name: str, columns: Sequence[str], rows: Sequence[Sequence[_Cell]], widest: int
    ) -> None:
        super().__init__()
        self.theme = theme
        self.cells = _Model(columns, rows, self)
        self.setObjectName("grid")
        self.setAccessibleName(name)
        self.setModel(self.cells)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setDefaultAlignment(_LEFT)
        header.setHighlightSections(False)
        header.setStretchLastSection(True)
        self._widest = widest
        self._widths: list[int] = []  # that the columns would like
        self._suit_font()
        theme.changed.connect(self._suit_font)
        theme.changed.connect(self.fit)

    def _suit_font(self) -> None:
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 14)
        measure = self.fontMetrics().horizontalAdvance
        self._widths = []
        for column, title in enumerate(self.cells.columns[:100]):
            texts = {_shown(row[column])[:60] for row in self.cells.rows[:_SAMPLE]}
            longest = sorted(texts, key=len)[-3:]
            width = max(measure(title[:60]) + 14, *map(measure, longest), 0)
            self._widths.append(min(width + 2 * _PAD + 8, self.theme.scaled(self._widest)))
            self.setColumnWidth(column, self._widths[-1])

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit()

    def fit(self) -> None:
        most = round(rows_in_view(self) * self.verticalHeader().defaultSectionSize())
        bar = self.horizontalScrollBar()
        around = self.horizontalHeader().sizeHint().height() + (
            bar.sizeHint().height() if bar.maximum() else 0
        )
        self.setFixedHeight(min(self.verticalHeader().length(), most) + around + 2 * self.frameWidth())

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)


class ResultTable(_Grid):
    """A click on a column's name sorts by it, and so does Space on one of its cells."""

    def __init__(self, theme: Theme, name: str, table: Table) -> None:
        super().__init__(theme, name, table.columns, table.rows, 280)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setSortIndicatorClearable(True)
        self.setSortingEnabled(True)
        self.horizontalScrollBar().rangeChanged.connect(self.fit)
        self.fit()

    @property
    def as_sorted(self) -> Table:
        return Table(tuple(self.cells.columns), tuple(map(tuple, self.cells.rows)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        header, column = self.horizontalHeader(), self.currentIndex().column()
        if event.key() != Qt.Key.Key_Space or column < 0:
            return super().keyPressEvent(event)
        ascending = Qt.SortOrder.AscendingOrder
        again = (header.sortIndicatorSection(), header.sortIndicatorOrder()) == (column, ascending)
        self.sortByColumn(column, Qt.SortOrder.DescendingOrder if again else ascending)
        return self.setCurrentIndex(self.cells.index(0, column))


class ChangeTable(_Grid):
    """`table` ends with Before and After, where "" means that there is nothing on that side.

    A value is never cut off: its row grows when it comes into view.
    """

    def __init__(self, theme: Theme, table: Table) -> None:
        rows = [(*row[:-2], _in_words(*row[-2:])) for row in table.rows]
        super().__init__(theme, "Changes", (*table.columns[:-2], "Change"), rows, 280)
        self.table = table
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().setStretchLastSection(False)  # which would let it grow, but not shrink
        self.horizontalHeader().setSectionResizeMode(len(table.columns) - 2, QHeaderView.ResizeMode.Stretch)
        self.setItemDelegateForColumn(len(table.columns) - 2, _ChangeDelegate(self))
        # A turn later, since the header tells of a column's new width before it has it.
        self.horizontalHeader().sectionResized.connect(self.fit, Qt.ConnectionType.QueuedConnection)
        self.verticalScrollBar().valueChanged.connect(self.fit)
        self.fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The columns that say where a change is must leave room for the change."""
        places = self._widths[:-1]
        widest = max(places, default=0)
        while sum(min(width, widest) for width in places) > _PLACES_SHARE * self.width():
            widest -= 1
        for column, width in enumerate(places):
            self.setColumnWidth(column, min(width, widest))
        super().resizeEvent(event)

    def fit(self) -> None:
        line, width = (
            self.verticalHeader().defaultSectionSize(),
            self.columnWidth(len(self.table.columns) - 2),
        )
        row = max(self.rowAt(0), 0)
        while row < len(self.table.rows) and self.rowViewportPosition(row) < (_ROWS_IN_VIEW + 1) * line:
            self.setRowHeight(row, max([line, *(area.bottom() + 7 for area, _, _ in self.chips(row, width))]))
            row += 1
        super().fit()

    def chips(self, row: int, width: int) -> list[tuple[QRect, QTextLayout, str]]:
        """The old value and the new, side by side if they fit. Each with its place in the cell and colour."""
        room = max(width - 2 * _PAD - 2 * _CHIP_PAD - _ARROW, 40)
        chips: list[tuple[QRect, QTextLayout, str]] = []
        for cell, color in zip(self.table.rows[row][-2:], ("bad", "good"), strict=True):
            if cell != "":
                font = QFont(self.font())
                font.setStrikeOut(color == "bad")
                font.setItalic(cell is None)
                layout, size = _wrapped(_shown(cell), font, room)
                area = QRect(_PAD, 6, size.width() + 2 * _CHIP_PAD, size.height() + 2)
                if chips and (before := chips[0][0]).right() + _ARROW + area.width() <= width - _PAD:
                    area.moveLeft(before.right() + _ARROW)
                elif chips:
                    area.moveTo(_PAD + _ARROW, before.bottom() + 4)
                chips.append((area, layout, color))
        return chips


class _ChangeDelegate(QStyledItemDelegate):
    def __init__(self, view: ChangeTable) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        view, theme, cell = self._view, self._view.theme, option.rect
        view.style().drawControl(QStyle.ControlElement.CE_ItemViewItem, option, painter, view)
        painter.save()
        painter.setClipRect(cell)
        painter.translate(cell.topLeft())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for number, (area, layout, color) in enumerate(view.chips(index.row(), cell.width())):
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.color(f"{color}_fill"))
            painter.drawRoundedRect(area, 4, 4)
            painter.setPen(theme.color(color))
            layout.draw(painter, QPoint(area.left() + _CHIP_PAD, area.top() + 1))
            if number:
                painter.setPen(theme.color("text"))
                arrow = QRect(area.left() - _ARROW, area.top(), _ARROW, view.fontMetrics().height() + 2)
                painter.drawText(arrow, Qt.AlignmentFlag.AlignCenter, "→")
        painter.restore()


def _wrapped(text: str, font: QFont, width: int) -> tuple[QTextLayout, QSize]:
    layout, option = QTextLayout(text, font), QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.beginLayout()
    size, step = QSize(0, 0), QFontMetrics(font).height()
    while (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        line.setPosition(QPoint(0, size.height()))
        size = QSize(max(size.width(), round(line.naturalTextWidth())), size.height() + step)
    layout.endLayout()
    return layout, size
