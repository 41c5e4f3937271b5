"""Small controls that never take their text for markup. `look` selects a style in window.qss."""

import re
from collections.abc import Callable, Iterable
from html import escape

from PySide6.QtCore import QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from sayso.text import visible, visible_line

Margins = tuple[int, int, int, int]
STRETCH = None
COLUMN = 760  # the widest that the conversation gets
SIDE = 24  # the least room on either side of it
LONGEST_LABEL = 2_000
_LONG_WORD = re.compile(r"\S{33,}")
_PIECE = re.compile(r".{0,31}[,;/\\&=_](?=.)|.{32}(?=.)")  # ends at a separator where there is one


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so make it HTML that says just this."""
    return f'<p style="white-space: pre-wrap">{escape(visible(text[:LONGEST_LABEL]))}</p>' if text else ""


def caption(text: str) -> str:
    """For buttons and menus, where `&` would vanish into a shortcut."""
    return visible_line(text).replace("&", "&&")


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that window.qss selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        QGuiApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))  # or a frame keeps its old padding


class Label(QLabel):
    def __init__(self, text: str = "", look: str = "", *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("look", look)
        if wrap:
            self.setWordWrap(True)
            self.setMinimumWidth(1)  # or one long word would widen the window
        self.setText(text)

    def setText(self, text: str) -> None:
        cut = text if len(text) <= LONGEST_LABEL else text[:LONGEST_LABEL] + "…"
        if self.wordWrap():  # QLabel would clip a long word, so give it places to break
            super().setText(_LONG_WORD.sub(lambda word: _PIECE.sub("\\g<0>\u200b", word[0]), visible(cut)))
        else:
            super().setText(visible_line(cut))

    def say(self, text: str, look: str | None = None) -> None:
        """Show `text`, or take no room when there is none."""
        self.setText(text)
        if look is not None:
            restyle(self, "look", look)
        self.setVisible(bool(text))


class Pill(Label):
    def __init__(self, text: str = "", look: str = "plain") -> None:
        super().__init__(text, look)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)


class Line(Label):
    """One line that gives way when there is no room, and then has the whole text as its tooltip."""

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area, text = self.contentsRect(), self.text()
        shown = self._fitted(text, area.width() + 1)
        self.setToolTip("" if shown == text else tooltip(text))
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), shown)

    def _fitted(self, text: str, width: int) -> str:
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)


class Figures(Line):
    """Parts with " · " between them, in whatever room is left. Half a number misleads, so whole ones go."""

    def __init__(self) -> None:
        super().__init__(look="small")
        self.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def _fitted(self, text: str, width: int) -> str:
        while text and self.fontMetrics().horizontalAdvance(text) > width:
            text = text.rpartition(" · ")[0]
        return text


class Button(QPushButton):
    def __init__(
        self, text: str, action: Callable[[], object] | None = None, look: str = "", *, name: str = ""
    ) -> None:
        super().__init__(caption(text))
        self.setProperty("look", look)
        self.setAccessibleName(name)
        self.setAutoDefault(False)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the cursor where the user types
        if action:
            self.clicked.connect(lambda: action())


class CopyButton(Button):
    def __init__(self, source: Callable[[], str], name: str) -> None:
        super().__init__("Copy", self._copy, "quiet", name=name)
        self._source = source

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self._source())
        self.setText("Copied")
        QTimer.singleShot(1500, self, lambda: self.setText("Copy"))


class Choice(QComboBox):
    def __init__(self, name: str, *, editable: bool = False) -> None:
        super().__init__(editable=editable, insertPolicy=QComboBox.InsertPolicy.NoInsert, maxVisibleItems=16)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        if line := self.lineEdit():
            line.setAccessibleName(name)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past it must not change it


class Amount(QDoubleSpinBox):
    def __init__(self, name: str, decimals: int, minimum: float) -> None:
        super().__init__(decimals=decimals, minimum=minimum, maximum=10**12)
        self.setAccessibleName(name)
        self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.setGroupSeparatorShown(True)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFixedWidth(220)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past it must not change it


class _RowTitle(Label):
    def sizeHint(self) -> QSize:
        return QSize(round(self.font().pixelSize() * 6.4), super().sizeHint().height())


class FormRows(QVBoxLayout):
    def add(self, title: str, control: QWidget) -> None:
        label = _RowTitle(title, "muted")
        label.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        row = across(label, control)
        row.setStretchFactor(control, 1)
        row.addStretch()
        self.addLayout(row)
        self.setContentsMargins(0, 0, 0, 0)
        self.setSpacing(8)


def _fill(layout: QBoxLayout, items: tuple[QWidget | QLayout | None, ...], gap: int, pad: Margins) -> None:
    layout.setSpacing(gap)
    layout.setContentsMargins(*pad)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)


def across(*items: QWidget | QLayout | None, gap: int = 8, pad: Margins = (0, 0, 0, 0)) -> QHBoxLayout:
    layout = QHBoxLayout()
    _fill(layout, items, gap, pad)
    return layout


def down(*items: QWidget | QLayout | None, gap: int = 8, pad: Margins = (0, 0, 0, 0)) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill(layout, items, gap, pad)
    return layout


def box(layout: QLayout, name: str = "") -> QFrame:
    frame = QFrame()
    frame.setObjectName(name)
    frame.setLayout(layout)
    return frame


def centred(layout: QLayout, widest: int) -> QHBoxLayout:
    column = box(layout)
    column.setMaximumWidth(widest)
    return across(column, pad=(SIDE, 18, SIDE, 18))


def top_bar(*items: QWidget | None) -> QFrame:
    bar = box(across(*items, gap=10, pad=(18, 0, 12, 0)), "bar")
    bar.setFixedHeight(50)
    return bar


def scrolled(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(box(layout, "scrolled"))
    return area


def reading_area(layout: QLayout, name: str) -> QScrollArea:
    """For text with no control in it, which the keyboard could not scroll otherwise."""
    area = scrolled(layout)
    area.setObjectName("reading")
    area.setAccessibleName(name)
    area.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    return area


def discard(widget: QWidget) -> None:
    """Safe from within the widget's own signal."""
    widget.hide()
    widget.deleteLater()


def refill(layout: QLayout, widgets: Iterable[QWidget]) -> None:
    while item := layout.takeAt(0):
        if old := item.widget():
            discard(old)
    for widget in widgets:
        layout.addWidget(widget)
        widget.show()  # Qt would wait a turn, and the layout would be measured without it


def confirm(parent: QWidget, question: str, detail: str, verb: str, action: Callable[[], object]) -> None:
    """Ask without blocking the event loop. Enter and Escape both cancel."""
    dialog = QMessageBox(parent.window())
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("Sayso")
    dialog.setTextFormat(Qt.TextFormat.PlainText)
    dialog.setText(f"{visible_line(question)}\n\n{visible(detail)}")
    dialog.addButton(verb, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: action())
    dialog.setDefaultButton(dialog.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    dialog.open()
