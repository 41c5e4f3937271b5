"""Choosing one thing from a list by typing part of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, QRect, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit, QWidget

from sayso.text import shorten, visible_line
from sayso.ui.controls import Label, down
from sayso.ui.row_list import RowList
from sayso.ui.theme import Theme

_MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Option(NamedTuple):
    title: str
    detail: str
    choose: Callable[[], object]


def matching(options: Sequence[Option], typed: str) -> list[Option]:
    """Those that hold every word. Titles that start with them come first, then other titles."""
    phrase, words = typed.casefold().strip(), typed.casefold().split()
    ranks: tuple[list[Option], ...] = ([], [], [])
    for option in options:
        title = option.title.casefold()
        missing = [word for word in words if word not in title]
        if all(word in option.detail.casefold() for word in missing):
            ranks[2 if missing else 0 if title.startswith(phrase) else 1].append(option)
    return [*ranks[0], *ranks[1], *ranks[2]]


class OptionList(RowList[Option]):
    """Steered from a text field, which keeps the focus."""

    def __init__(self, theme: Theme, name: str) -> None:
        super().__init__(theme, name, padding=16)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def offer(self, options: Sequence[Option]) -> None:
        self.show_items(options, 0 if options else None)
        self.scrollToTop()

    def steer(self, event: QKeyEvent) -> bool:
        if moves := event.key() in _MOVES:
            QApplication.sendEvent(self, event)
        return moves

    def describe(self, item: Option) -> str:
        return f"{item.title}\n{item.detail}".strip()

    def paint_item(self, painter: QPainter, area: QRect, item: Option, *, hovered: bool) -> None:
        if item is self.current or hovered:
            self.fill(painter, area, "selected" if item is self.current else "hover", 6)
        inner, title = area.adjusted(10, 0, -10, 0), visible_line(shorten(item.title, 200))
        detail = visible_line(shorten(item.detail, 300))
        painter.setFont(self.theme.font)
        width = min(painter.fontMetrics().horizontalAdvance(title) + 2, inner.width() * 3 // 4)
        self.write(painter, QRect(inner.left(), inner.top(), width, inner.height()), title, "text")
        painter.setFont(self.theme.small)
        self.write(painter, inner.adjusted(width + 16, 0, 0, 0), detail, "muted", Qt.AlignmentFlag.AlignRight)


class Picker(QDialog):
    def __init__(self, parent: QWidget, theme: Theme, title: str, prompt: str) -> None:
        super().__init__(parent.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self._options: Sequence[Option] = ()
        self._remark = ""
        self._field = QLineEdit(placeholderText=prompt)
        self._field.setAccessibleName(title)
        self._list = OptionList(theme, "Matches")
        self._status = Label(look="small", wrap=True)
        self._status.setContentsMargins(10, 0, 10, 0)
        self.setLayout(down(self._field, self._status, self._list, pad=(10, 10, 10, 10)))
        self.resize(560, 380)
        self._field.installEventFilter(self)
        self._field.textChanged.connect(self._filter)
        self._field.returnPressed.connect(self._choose)
        self._list.clicked.connect(self._choose)

    def offer(self, options: Sequence[Option], remark: str = "") -> None:
        self._options, self._remark = options, remark
        self._filter()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        return (
            isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and self._list.steer(event)
        )

    def _filter(self) -> None:
        self._list.offer(matching(self._options, self._field.text()))
        self._status.say(self._remark or ("" if self._list.items else "Nothing matches."))

    def _choose(self) -> None:
        if option := self._list.current:
            self.accept()
            option.choose()
