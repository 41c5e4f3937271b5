"""A list of equally tall, painted rows that costs the same for ten rows as for 10,000."""

from collections.abc import Sequence

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, Qt
from PySide6.QtGui import QFocusEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from sayso.ui.controls import tooltip
from sayso.ui.theme import BASE_SIZE, Theme

_Index = QModelIndex | QPersistentModelIndex
_KEYBOARD = (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason)


class RowList[Item](QTableView):
    """A table, because QListView visits every row to lay itself out."""

    def __init__(self, theme: Theme, name: str, padding: int) -> None:
        super().__init__()
        self.theme = theme
        self.items: Sequence[Item] = ()
        self._by_keyboard = False
        self._model = _Model(self)
        self.setAccessibleName(name)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setShowGrid(False)
        self.setMouseTracking(True)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        self._padding, self._rows_shown = padding, 0
        self._fit_rows()
        theme.changed.connect(self._fit_rows)

    def describe(self, item: Item) -> str:
        """What a screen reader says, and the tooltip."""
        raise NotImplementedError

    def paint_item(self, painter: QPainter, area: QRect, item: Item, *, hovered: bool) -> None:
        raise NotImplementedError

    def is_choosable(self, item: Item) -> bool:
        return True

    @property
    def current(self) -> Item | None:
        row = self.currentIndex().row()
        return self.items[row] if row >= 0 else None

    def show_items(self, items: Sequence[Item], current: int | None) -> None:
        position = self.verticalScrollBar().value()
        self._model.beginResetModel()
        self.items = items
        self._model.endResetModel()
        if current is not None:
            self.setAutoScroll(False)
            self.setCurrentIndex(self._model.index(current))
            self.setAutoScroll(True)
        self.updateGeometries()
        self.verticalScrollBar().setValue(position)

    def show_rows(self, rows: int) -> None:
        """Be exactly this many rows tall."""
        self._rows_shown = rows
        self._fit_rows()
        self.setVisible(rows > 0)

    def _fit_rows(self) -> None:
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(self.theme.scaled(BASE_SIZE + self._padding))
        if self._rows_shown:
            self.setFixedHeight(self._rows_shown * self.verticalHeader().defaultSectionSize())

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._by_keyboard = event.reason() in _KEYBOARD
        super().focusInEvent(event)

    def paint_row(self, painter: QPainter, option: QStyleOptionViewItem, row: int) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        hovered = bool(option.state & QStyle.StateFlag.State_MouseOver)
        self.paint_item(painter, option.rect, self.items[row], hovered=hovered)
        if option.state & QStyle.StateFlag.State_HasFocus:
            self.paint_focus(painter, option.rect)
        painter.restore()

    def paint_focus(self, painter: QPainter, area: QRect) -> None:
        if self._by_keyboard:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(self.theme.color("link"))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(area.adjusted(1, 1, -1, -1), 6, 6)

    def fill(self, painter: QPainter, area: QRect, color: str, radius: int) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.theme.color(color))
        painter.drawRoundedRect(area, radius, radius)

    def write(
        self,
        painter: QPainter,
        area: QRect,
        text: str,
        color: str,
        align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
    ) -> None:
        painter.setPen(self.theme.color(color))
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
        painter.drawText(area, align | Qt.AlignmentFlag.AlignVCenter, shown)


class _Model[Item](QAbstractListModel):
    def __init__(self, view: RowList[Item]) -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self._view.items)

    def flags(self, index: _Index) -> Qt.ItemFlag:
        if index.isValid() and self._view.is_choosable(self._view.items[index.row()]):
            return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        return Qt.ItemFlag.NoItemFlags

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role not in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole):
            return None
        words = self._view.describe(self._view.items[index.row()])
        return tooltip(words) if role == Qt.ItemDataRole.ToolTipRole else words


class _Delegate[Item](QStyledItemDelegate):
    def __init__(self, view: RowList[Item]) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        self._view.paint_row(painter, option, index.row())
