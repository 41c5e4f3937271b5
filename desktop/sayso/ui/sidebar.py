"""Conversations by day, and the entries for the other pages."""

from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime, time
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QKeySequence, QPainter, QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QInputDialog, QLineEdit, QMenu, QProgressBar

from sayso.text import visible_line
from sayso.ui.controls import STRETCH, Button, Label, Pill, across, box, confirm, down, restyle
from sayso.ui.row_list import RowList
from sayso.ui.theme import Theme

if TYPE_CHECKING:
    from sayso.journal.store import ConversationInfo
    from sayso.ui.bridge import Link

_ROOM_FOR_ONE_COLUMN = 740  # pixels of height


def by_day(listing: Sequence[ConversationInfo]) -> list[ConversationInfo | date]:
    """`listing`, newest first, with each day before its conversations."""
    items: list[ConversationInfo | date] = []
    midnight = float("inf")
    for info in listing:
        if info.updated_at < midnight:
            items.append(day := date.fromtimestamp(info.updated_at))
            midnight = datetime.combine(day, time()).timestamp()
        items.append(info)
    return items


def _day_name(day: date) -> str:
    today = date.today()
    age = (today - day).days
    if age < 2:
        return "Yesterday" if age == 1 else "Today"
    return f"{day:%A}" if age < 7 else f"{day.day} {day:%B}" + (f" {day.year}" * (day.year != today.year))


class ConversationList(RowList["ConversationInfo | date"]):
    chosen = Signal(str)
    renamed = Signal(str, str)
    deleted = Signal(str)

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Conversations", padding=21)
        self._open_id = ""
        self._running: Collection[str] = ()
        self.setAccessibleDescription("Enter opens, F2 renames, Delete deletes")
        self.clicked.connect(self._choose)

    def show_listing(self, listing: Sequence[ConversationInfo], running: Collection[str]) -> None:
        self._running = running
        cursor = self._current_info()
        wanted = cursor.id if cursor and self.hasFocus() else self._open_id
        items = by_day(listing)
        rows = (row for row, item in enumerate(items) if not isinstance(item, date) and item.id == wanted)
        self.show_items(items, next(rows, None))

    def mark_open(self, conversation_id: str) -> None:
        self._open_id = conversation_id
        self.viewport().update()

    def is_choosable(self, item: ConversationInfo | date) -> bool:
        return not isinstance(item, date)

    def describe(self, item: ConversationInfo | date) -> str:
        if isinstance(item, date):
            return _day_name(item)
        if item.waiting:
            return f"{item.title}, {item.waiting} waiting for you"
        return f"{item.title}, running" if item.id in self._running else item.title

    def paint_item(
        self, painter: QPainter, area: QRect, item: ConversationInfo | date, *, hovered: bool
    ) -> None:
        inner = area.adjusted(10, 0, -10, 0)
        painter.setFont(self.theme.tiny)
        if isinstance(item, date):
            self.write(painter, inner.adjusted(0, 10, 0, 0), _day_name(item).upper(), "muted")
            return
        if item.id == self._open_id or hovered:
            self.fill(painter, area, "selected" if item.id == self._open_id else "hover", 7)
        middle = area.center().y()
        if item.waiting:
            width = painter.fontMetrics().horizontalAdvance(str(item.waiting)) + 15
            badge = QRect(inner.right() - width, middle - 8, width, 18)
            self.fill(painter, badge, "warn_fill", 9)
            self.write(painter, badge, str(item.waiting), "warn", Qt.AlignmentFlag.AlignHCenter)
            inner.setRight(badge.left() - 6)
        elif item.id in self._running:
            self.fill(painter, QRect(inner.right() - 14, middle - 3, 8, 8), "blue", 4)
            inner.setRight(inner.right() - 20)
        painter.setFont(self.theme.font)
        self.write(painter, inner, visible_line(item.title), "text")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._choose()
        elif event.key() == Qt.Key.Key_F2 and (info := self._current_info()):
            self.ask_for_title(info)
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and (info := self._current_info()):
            self.ask_to_delete(info)
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if info := self._current_info():
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Rename…\tF2", lambda: self.ask_for_title(info))
            menu.addAction("Delete…\tDel", lambda: self.ask_to_delete(info))
            row = self.visualRect(self.currentIndex())
            menu.popup(self.viewport().mapToGlobal(row.bottomLeft() + QPoint(10, 0)))

    def _current_info(self) -> ConversationInfo | None:
        return None if isinstance(self.current, date) else self.current

    def _choose(self) -> None:
        if info := self._current_info():
            self.chosen.emit(info.id)

    def ask_for_title(self, info: ConversationInfo | Link) -> None:
        dialog = QInputDialog(self.window())
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Rename conversation")
        dialog.setLabelText("&Title")
        dialog.setOkButtonText("Rename")
        dialog.setTextValue(info.title)
        dialog.textValueSelected.connect(lambda title: self.renamed.emit(info.id, title))
        dialog.resize(420, 0)
        dialog.open()

    def ask_to_delete(self, info: ConversationInfo | Link) -> None:
        detail = "Its undo goes too: your files stay as they are, and its changes can no longer be undone."
        confirm(self, f"Delete “{info.title}”?", detail, "Delete", lambda: self.deleted.emit(info.id))


class Progress(QFrame):
    """Words above a thin bar."""

    def __init__(self) -> None:
        super().__init__()
        self._words = Label(look="small", wrap=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setObjectName("thin")
        self.setLayout(down(self._words, self._bar, gap=5))
        self.hide()

    def report(self, what: str, done: int = 0, total: int = 0) -> None:
        """`done` and `total` are bytes. Without a total it shows only that work goes on."""
        self._words.setText(f"{what}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB" if total else f"{what}…")
        self._bar.setAccessibleName(what)
        self._bar.setMaximum(1000 if total else 0)
        self._bar.setValue(1000 * done // total if total else 0)
        self.show()


class Entry(Button):
    def __init__(self, title: str, action: Callable[[], object]) -> None:
        super().__init__(title, action, "entry")
        self.setCheckable(True)
        self._count = Pill(look="warn")
        self._count.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._count.hide()
        self.setLayout(across(STRETCH, self._count, pad=(0, 0, 6, 0)))

    def sizeHint(self) -> QSize:
        return super().sizeHint() + QSize(self._count.sizeHint().width() * self._count.isVisibleTo(self), 0)

    def show_count(self, number: int) -> None:
        self._count.say(str(min(number, 99)) + "+" * (number > 99) if number else "")
        self.setAccessibleDescription(f"{number} waiting for you" if number else "")
        self.updateGeometry()


class Sidebar(QFrame):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.new = Button("+ New conversation", name="New conversation")
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setObjectName("search")
        self.search.setAccessibleName("Search conversations")
        shortcut = Label(QKeySequence("Ctrl+K").toString(QKeySequence.SequenceFormat.NativeText), "small")
        self.search.setLayout(across(STRETCH, shortcut, pad=(0, 0, 9, 0)))
        self.search.textChanged.connect(lambda text: shortcut.setVisible(not text))
        self.nothing_found = Label("No conversation holds these words.", "small", wrap=True)
        self.nothing_found.setContentsMargins(10, 6, 10, 0)
        self.nothing_found.hide()
        self.conversations = ConversationList(theme)
        self.conversations.setMinimumWidth(160)  # not on the whole, which would let its entries be clipped
        self.download = Progress()
        self.download.setContentsMargins(10, 4, 10, 4)
        self._entries: list[Entry] = []
        self._columns = 1
        self._grid = QGridLayout()
        self._grid.setSpacing(0)
        self._grid.setContentsMargins(0, 6, 0, 0)
        pages = box(self._grid, "entries")
        parts = (self.new, self.search, self.nothing_found, self.conversations, self.download, pages)
        self.setLayout(down(*parts, gap=6, pad=(10, 12, 10, 10)))

    def add_entry(self, title: str, action: Callable[[], object]) -> Entry:
        self._entries.append(Entry(title, action))
        self._arrange()
        return self._entries[-1]

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a low window the entries stand in pairs, to leave room for the conversations."""
        if (columns := 1 if self.height() >= _ROOM_FOR_ONE_COLUMN else 2) != self._columns:
            self._columns = columns
            self._arrange()

    def _arrange(self) -> None:
        for entry in self._entries:
            self._grid.removeWidget(entry)
        for place, entry in enumerate(self._entries):
            restyle(entry, "paired", self._columns == 2)
            self._grid.addWidget(entry, *divmod(place, self._columns))
