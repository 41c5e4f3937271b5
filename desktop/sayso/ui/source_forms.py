"""The forms in which a cited source is shown: a page, text, a sheet or a row."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QImage,
    QPainter,
    QPaintEvent,
    QShowEvent,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import (
    QPlainTextEdit,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from sayso.journal.values import Table
from sayso.knowledge.documents.values import Cells, View
from sayso.text import shorten, visible, visible_line
from sayso.ui.controls import Label, across, down, reading_area, tooltip
from sayso.ui.text_view import paragraphs
from sayso.ui.theme import Theme

if TYPE_CHECKING:
    from sayso.tools.formats.pdf import PageView

_MARKER = QColor("#ffe27a")  # a page is white in both themes
_MOST_COLUMNS, _WIDEST_COLUMN = 100, 320


class PageImage(QWidget):
    """A page of a PDF, as wide as there is room for."""

    def __init__(self) -> None:
        super().__init__()
        self.highlights: list[QRectF] = []  # in the image's pixels
        self._image = self._scaled = QImage()
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_page(self, page: PageView) -> None:
        self._image = QImage(
            page.pixels, page.width, page.height, page.stride, QImage.Format.Format_RGB888
        ).copy()
        self.highlights = [QRectF(*area) for area in page.highlights]
        self._scaled = QImage()
        self.updateGeometry()
        self.update()

    @property
    def scale(self) -> float:
        return self.width() / max(self._image.width(), 1)

    def heightForWidth(self, width: int) -> int:
        return width * self._image.height() // max(self._image.width(), 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        width = round(self.width() * self.devicePixelRatio())
        if self._scaled.width() != width:
            self._scaled = self._image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        with QPainter(self) as painter:
            painter.scale(self.scale, self.scale)
            painter.drawImage(self._image.rect(), self._scaled)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Darken)
            for area in self.highlights:
                painter.fillRect(area.adjusted(-3, -3, 3, 3), _MARKER)
            painter.resetTransform()
            painter.setPen(Qt.GlobalColor.lightGray)
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))


class PassageText(QPlainTextEdit):
    def __init__(self, view: View) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False)
        self.setAccessibleName("Source text")
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.document().setDocumentMargin(16)
        marked = QTextCharFormat()
        marked.setBackground(_MARKER)
        marked.setForeground(Qt.GlobalColor.black)
        start, end = view.highlight or (0, 0)
        self.setAccessibleDescription(visible(view.text[start:end]))
        cursor = QTextCursor(self.document())
        # In three parts, since spelling out hidden characters would shift the span.
        cursor.insertText(_shown(view.text[:start]), QTextCharFormat())
        self._start = cursor.position()
        cursor.insertText(_shown(view.text[start:end]), marked)
        cursor.insertText(_shown(view.text[end:]), QTextCharFormat())

    def showEvent(self, event: QShowEvent) -> None:
        QTimer.singleShot(0, self, self._go_to_passage)

    def _go_to_passage(self) -> None:
        cursor = self.textCursor()
        cursor.setPosition(self._start)
        self.setTextCursor(cursor)
        self.centerCursor()
        bar = self.verticalScrollBar()
        if bar.value():  # most of the passage lies below its start
            bar.setValue(bar.value() + bar.pageStep() // 4)


def _shown(text: str) -> str:
    return visible(text.replace("\r\n", "\n"))


class SheetGrid(QTableWidget):
    def __init__(self, cells: Cells) -> None:
        letters, *rows = (row[: _MOST_COLUMNS + 1] for row in cells.rows)
        super().__init__(len(rows), len(letters) - 1)
        self.setAccessibleName("Source cells")
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setHorizontalHeaderLabels(letters[1:])
        self.setVerticalHeaderLabels([row[0] for row in rows])
        for number, row in enumerate(rows):
            for column, text in enumerate(row[1:]):
                item = QTableWidgetItem(visible_line(shorten(text, 300)))
                item.setToolTip(tooltip(text))
                if number + 1 in cells.marked:
                    item.setBackground(_MARKER)
                    item.setForeground(Qt.GlobalColor.black)
                self.setItem(number, column, item)
        self.verticalHeader().setMinimumWidth(40)
        self.verticalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)
        self._first = max(cells.marked.start - 4, 0)

    def showEvent(self, event: QShowEvent) -> None:
        for column in range(self.columnCount()):
            self.setColumnWidth(column, min(self.sizeHintForColumn(column) + 20, _WIDEST_COLUMN))
        QTimer.singleShot(
            0, self, lambda: self.scrollTo(self.model().index(self._first, 0), self.ScrollHint.PositionAtTop)
        )


def row_values(theme: Theme, table: Table) -> QWidget:
    rows = down(gap=8, pad=(20, 14, 20, 14))
    for column, value in zip(table.columns, table.rows[0], strict=True):
        name = Label(column, "muted", wrap=True)
        name.setFixedWidth(150)
        cell = Label("empty", "muted") if value is None else paragraphs(theme, str(value), column)
        row = across(name, gap=12)
        row.setAlignment(name, Qt.AlignmentFlag.AlignTop)
        row.addWidget(cell, 1)
        rows.addLayout(row)
    rows.addStretch(1)
    return reading_area(rows, "The row")
