"""A scrolling column that builds widgets only for the rows in view."""

from bisect import bisect_right
from itertools import accumulate
from operator import attrgetter

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QLineEdit, QPlainTextEdit, QWidget

from sayso.ui.controls import COLUMN, SIDE, discard, restyle

_EDGE = 16  # above the first row and below the last
_BEYOND = 120  # while the keyboard is here, rows this near are built too, so that Tab can reach them
_NESTING = 3
_AT_THE_END = 4  # rows that are likely to be in view
_BUTTON_ROW = 48  # the buttons under a field come into view with it
_height = attrgetter("height")


class RowWidget(QWidget):
    opened = Signal()  # the user made it taller, so the view should stay put rather than follow the end
    focus_lost = Signal()

    def give_up_focus(self, part: QWidget) -> None:
        """Before `part` goes: Qt would pass its focus to the next control, perhaps a card's Approve."""
        if (focused := self.window().focusWidget()) and part.isAncestorOf(focused):
            self.focus_lost.emit()

    def refresh(self) -> None:
        """Catch up with the conversation. Called every frame, so quick when nothing has changed."""

    @property
    def holds_work(self) -> bool:
        """Whether it has something of the user's, and so must outlive scrolling away."""
        return False


class Row:
    __slots__ = ("height",)
    folded = False

    def __init__(self, height: int) -> None:
        self.height = height  # a guess, until it has been on screen

    def build(self) -> RowWidget:
        raise NotImplementedError

    def unfold(self) -> list[Row] | None:
        """The rows that this one stands in for, if working them out was put off."""
        return None


class WindowedView(QAbstractScrollArea):
    """The position is a row and an offset into it, so correcting a guessed height moves nothing."""

    left = Signal()  # the focus should go back to where the user types

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("transcript")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.rows: list[Row] = []
        self.following = True
        self._widgets: dict[Row, RowWidget] = {}
        self._arrivals: list[Row] = []
        self._next_turn = QTimer(self, singleShot=True, interval=0)
        self._next_turn.timeout.connect(self._take_turn)
        self._top = 0
        self._offset = 0
        self._arranging = False
        self._measured: set[Row] = set()  # in this arrangement
        self._bar_value = 0
        self.verticalScrollBar().setSingleStep(24)
        self.verticalScrollBar().valueChanged.connect(self._on_scrolled)
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._on_focus_changed)

    def replace_end(self, count: int, rows: list[Row], *, gradually: bool) -> None:
        """Put `rows` in place of the last `count`, and bring every widget up to date.

        `gradually`: each row that is added at the end is first built in a turn of its own.
        """
        start, self._arrivals = len(self.rows) - count, []
        if (old := self.rows[start:]) != rows:
            gone = (self._widgets.keys() & old).difference(rows)
            for row in gone:
                self._remove(row)
            self.rows[start:] = rows
            if gradually and self.following and not gone:  # or a gap would be seen meanwhile
                self._arrivals = [x for x in rows[-_AT_THE_END:] if not x.folded and x not in old]
        self._take_turn()

    def _take_turn(self) -> None:
        if self._arrivals:
            self._widget_of(self._arrivals.pop())
            self._next_turn.start()
            return
        for widget in self._widgets.values():
            widget.refresh()
        self._lay_out()

    def _lay_out(self) -> None:
        self._arranging = True
        for _ in range(_NESTING):  # a change of size climbs one layout a turn; take those turns now
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        self._arranging = False
        self.arrange()

    def follow_end(self) -> None:
        self.following = True
        self.arrange()

    def reveal(self, row: Row) -> RowWidget:
        self.following, self._top, self._offset = False, self.rows.index(row), -_EDGE
        self.arrange()
        return self._widgets[row]

    def arrange(self) -> None:
        if self._arranging or not self.isVisible():
            return
        self._arranging = True
        self._measured.clear()
        try:
            self._settle_position()
            self._place_widgets()
            self._update_bar()
            QApplication.removePostedEvents(self.viewport(), QEvent.Type.LayoutRequest)  # our own doing
        finally:
            self._arranging = False

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def showEvent(self, event: QShowEvent) -> None:
        self.arrange()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.arrange()
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), self.window().palette().window())

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        pass

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_End:
            self.follow_end()
        elif event.key() == Qt.Key.Key_Home:
            self.verticalScrollBar().setValue(0)
        elif event.key() == Qt.Key.Key_Escape:
            self.left.emit()
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        restyle(self, "keyboard", True)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        restyle(self, "keyboard", False)

    def _settle_position(self) -> None:
        """Make `_top` the first row in view, with no empty room below the end or above the start."""
        room = self.viewport().height()
        if not self.following:
            self._top = min(self._top, len(self.rows))
            self._climb()
            while self._top < len(self.rows) and self._offset >= (height := self._measure(self._top)):
                self._top, self._offset = self._top + 1, self._offset - height
            index, bottom = self._top, -self._offset
            while index < len(self.rows) and bottom <= room:
                index, bottom = index + 1, bottom + self._measure(index)
            self.following = index == len(self.rows) and bottom + _EDGE <= room
        if self.following:
            self._top, self._offset = len(self.rows), _EDGE - room
            self._climb()

    def _climb(self) -> None:
        while self._offset < 0 and self._top > 0:
            self._top -= 1
            if not self._unfold_before(self._top + 1):
                self._offset += self._measure(self._top)
        self._offset = max(self._offset, -_EDGE)

    def _unfold_before(self, index: int) -> bool:
        """Unfold the row before `index`, if it is folded, leaving `_top` on the row after it."""
        rows = self.rows[index - 1].unfold()
        if rows is not None:
            self.rows[index - 1 : index] = rows
            self._top += len(rows)
        return rows is not None

    def _measure(self, index: int) -> int:
        while (rows := self.rows[index].unfold()) is not None:
            self.rows[index : index + 1] = rows
        row = self.rows[index]
        if row in self._measured:
            return row.height
        self._measured.add(row)
        width = min(COLUMN, self.width() - 2 * SIDE)
        widget = self._widget_of(row)
        if widget.width() != width or widget.isHidden():
            widget.resize(width, row.height)
            widget.show()
        if layout := widget.layout():
            layout.activate()
        row.height = (
            widget.heightForWidth(width) if widget.hasHeightForWidth() else widget.sizeHint().height()
        )
        return row.height

    def _widget_of(self, row: Row) -> RowWidget:
        """A new one is hidden until it is measured."""
        if (widget := self._widgets.get(row)) is None:
            widget = self._widgets[row] = row.build()
            widget.setParent(self.viewport())
            widget.opened.connect(self._stay_put)
            widget.focus_lost.connect(self.left)
            widget.refresh()
        return widget

    def _place_widgets(self) -> None:
        top, offset = self._top, self._offset
        length = len(self.rows)
        beyond = _BEYOND if self.isAncestorOf(self.window().focusWidget() or self.window()) else 0
        self._offset -= beyond
        self._climb()
        index = self._top
        self._top, self._offset = top + len(self.rows) - length, offset
        y = -offset - sum(map(_height, self.rows[index : self._top]))
        self._slide(index, y)
        placed = set()
        while index < len(self.rows) and y < self.viewport().height() + beyond:
            height = self._measure(index)
            widget = self._widgets[self.rows[index]]
            widget.setGeometry(
                (self.width() - widget.width()) // 2 - self.viewport().x(), y, widget.width(), height
            )
            placed.add(self.rows[index])
            index, y = index + 1, y + height
        for row in self._widgets.keys() - placed:
            widget = self._widgets[row]
            if (focused := self.window().focusWidget()) and widget.isAncestorOf(focused):
                self.setFocus()  # so that the keys that scrolled it away go on scrolling
            if widget.holds_work:
                widget.hide()
            else:
                self._remove(row)

    def _slide(self, index: int, y: int) -> None:
        """Move what is painted already, which costs much less than painting it again."""
        widget = self._widgets.get(self.rows[index]) if index < len(self.rows) else None
        if widget and 0 < abs(y - widget.y()) < self.viewport().height() // 2:
            self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)  # styling clears it
            self.viewport().scroll(0, y - widget.y())

    def _remove(self, row: Row) -> None:
        widget = self._widgets.pop(row)
        widget.give_up_focus(widget)
        discard(widget)

    def _stay_put(self) -> None:
        self.following = False

    def _update_bar(self) -> None:
        bar, room = self.verticalScrollBar(), self.viewport().height()
        if bar.isSliderDown():
            return
        before = sum(map(_height, self.rows[: self._top]))
        value = before + self._offset + _EDGE
        total = before + sum(map(_height, self.rows[self._top :])) + 2 * _EDGE
        bar.setRange(0, value if self.following else max(total - room, value + 1))
        bar.setPageStep(room)
        bar.setValue(value)
        self._bar_value = value

    def _on_scrolled(self, value: int) -> None:
        if self._arranging:
            return
        moved, self._bar_value = value - self._bar_value, value
        self.following = value == self.verticalScrollBar().maximum()
        if value and abs(moved) <= self.viewport().height():
            self._offset += moved
        else:
            self._top = bisect_right(list(accumulate(map(_height, self.rows))), value)
            self._offset = 0 if value else -_EDGE
        self.arrange()

    def _on_focus_changed(self, old: QWidget | None, new: QWidget | None) -> None:
        if new and self.viewport().isAncestorOf(new) and not QApplication.mouseButtons():
            self._bring_into_view(new)
            if isinstance(new, QLineEdit | QPlainTextEdit):  # it may be new, with no place yet
                QTimer.singleShot(0, self, self._show_typing)

    def _show_typing(self) -> None:
        self._lay_out()
        if (focused := self.window().focusWidget()) and self.viewport().isAncestorOf(focused):
            self._bring_into_view(focused, _BUTTON_ROW)

    def _bring_into_view(self, control: QWidget, room_below: int = 0) -> None:
        top = control.mapTo(self.viewport(), QPoint()).y()
        below = top + control.height() + room_below + _EDGE - self.viewport().height()
        if moved := min(top - _EDGE, max(0, below)):
            self.following = False
            self._offset += moved
        self.arrange()
