"""Plain text of any size, and unified diffs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QTextBlock, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from sayso.text import visible
from sayso.ui.controls import LONGEST_LABEL, Label
from sayso.ui.theme import Theme

_SLICE = 12_000  # characters added between two turns of the event loop
_LINE_COST = 40  # a line costs Qt about as much as this many characters
_PIECE = 2_000  # Qt lays out a line as a whole, so a longer one is shown as several
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        yield text[start:end]
        start = end + 1


def _pieces(line: str) -> Iterator[str]:
    return (visible(line[start : start + _PIECE]) for start in range(0, len(line) or 1, _PIECE))


class SlicedText(QPlainTextEdit):
    """Takes its lines a slice at a time. With `max_lines` it is as tall as its text, up to that many."""

    loaded = Signal()

    def __init__(self, name: str, max_lines: int | None, min_lines: int = 1) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setTabChangesFocus(True)
        self._max_lines, self._min_lines = max_lines, min_lines
        self._waiting: Iterator[str] = iter(())
        self._separator = ""
        self._timer = QTimer(self, interval=1)
        self._timer.timeout.connect(self._add_slice)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)

    @property
    def loading(self) -> bool:
        return self._timer.isActive()

    def load(self, lines: Iterator[str]) -> None:
        self.clear()
        self._waiting, self._separator = lines, ""
        self._timer.start()
        self._add_slice()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _add_slice(self) -> None:
        lines, size = [], 0
        for line in self._waiting:
            lines.append(line)
            size += len(line) + _LINE_COST
            if size > _SLICE:
                break
        if lines:
            shown = self.textCursor().position()
            end = QTextCursor(self.document())
            end.movePosition(QTextCursor.MoveOperation.End)
            end.insertText(self._separator + "\n".join(lines))
            if not self._separator and self.textCursor().position() != shown:
                self.moveCursor(QTextCursor.MoveOperation.Start)
            self._separator = "\n"
        if size <= _SLICE:
            self._timer.stop()
            self.loaded.emit()

    def _fit(self) -> None:
        if self._max_lines is None:
            return
        line = self.fontMetrics().lineSpacing()
        height, block = 0.0, self.document().firstBlock()
        while block.isValid() and height < self._max_lines * line:
            height += max(1, block.lineCount()) * (line + 1)
            block = block.next()
        height = max(self._min_lines * line, min(height, self._max_lines * line))
        margins = self.contentsMargins()
        around = margins.top() + margins.bottom() + 2 * self.document().documentMargin() + 2
        self.setFixedHeight(round(height + around))


class TextView(SlicedText):
    """Read-only, with hidden characters spelled out."""

    def __init__(self, theme: Theme, name: str, max_lines: int | None = 14) -> None:
        super().__init__(name, max_lines)
        self.setObjectName("text")
        self.setFont(theme.mono)
        self.setUndoRedoEnabled(False)
        self.setReadOnly(True)
        self.document().setDocumentMargin(6)

    def show_text(self, text: str) -> None:
        self.load(piece for line in _lines(text) for piece in _pieces(line))

    def mark(self, words: str) -> None:
        """Select their first occurrence, once it has loaded."""
        if self.loading:
            self.loaded.connect(lambda: self.find(words), Qt.ConnectionType.SingleShotConnection)
        else:
            self.find(words)

    def extend(self, text: str) -> None:
        """Add a little to text that has finished loading."""
        end = QTextCursor(self.document())
        end.movePosition(QTextCursor.MoveOperation.End)
        for piece in _pieces(text):
            end.insertText(("\n" if end.positionInBlock() >= _PIECE else "") + piece)


def paragraphs(theme: Theme, text: str, name: str) -> QWidget:
    """All of an outside text: as a label, or past a label's size in a box that scrolls."""
    if len(text) <= LONGEST_LABEL and text.count("\n") < 40:
        return Label(text, wrap=True)
    view = TextView(theme, name)
    view.setFont(theme.font)
    view.show_text(text)
    return view


@dataclass(slots=True)
class _DiffLine:
    sign: str  # "+", "-", " ", "=" for a file's name, or "@" for what else is about the diff
    number: int | None = None  # None also for the later pieces of a long line
    partner: int | None = None  # the line that this one replaces, or is replaced by


class _Gutter(QWidget):
    def __init__(self, view: DiffView) -> None:
        super().__init__(view)
        self._view = view

    def paintEvent(self, event: QPaintEvent) -> None:
        self._view.paint_gutter(self)


class DiffView(TextView):
    """Each line keeps its sign in the text, so that colour is not the only cue."""

    def __init__(
        self, theme: Theme, name: str, max_lines: int | None = 14, *, names_files: bool = False
    ) -> None:
        super().__init__(theme, name, max_lines)
        self._theme = theme
        self._names_files = names_files
        self._rows: list[_DiffLine] = []
        self._gutter = _Gutter(self)
        self._gutter_width = self.fontMetrics().horizontalAdvance("000000")
        self.setViewportMargins(self._gutter_width, 0, 0, 0)
        self.updateRequest.connect(lambda: self._gutter.update())

    def show_text(self, text: str) -> None:
        self._rows = []
        self.load(self._parse(text))

    def _parse(self, diff: str) -> Iterator[str]:
        old = new = old_left = new_left = 0
        removed: list[int] = []  # not yet paired with an added line, first one last
        old_name, opening = "", True
        for line in _lines(diff):
            sign, number = line[:1], None
            if hunk := _HUNK.match(line):
                old, old_left, new, new_left = (int(figure or 1) for figure in hunk.groups())
                if opening:
                    opening = False
                    continue
                sign, line = "@", "…"
            elif sign == "-" and old_left:
                number, old, old_left = old, old + 1, old_left - 1
            elif sign == "+" and new_left:
                number, new, new_left = new, new + 1, new_left - 1
            elif sign == " " and new_left:
                number, old, new, old_left, new_left = new, old + 1, new + 1, old_left - 1, new_left - 1
            elif line.startswith("--- "):
                old_name = line[4:]
                continue
            elif line.startswith("+++ "):
                opening = True
                if not (self._rows or self._names_files):
                    continue  # the card's title names the file
                sign, line = "=", _file_heading(old_name, line[4:])
            else:
                sign = "@"
            row = _DiffLine(sign, number)
            if sign == "-":
                removed.insert(0, len(self._rows))
            elif sign == "+" and removed:
                row.partner = removed.pop()
                self._rows[row.partner].partner = len(self._rows)
            elif sign != "+":
                removed.clear()
            for piece in _pieces(line if sign in "@=" else f"{sign} {line[1:]}"):
                self._rows.append(row)
                yield piece
                row = _DiffLine(sign)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._gutter.setGeometry(1, 1, self._gutter_width, self.height() - 2)
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            for block, row, area in self._shown():
                self._fill(painter, row, QRectF(0, area.top(), self.width(), area.height()))
                if row.partner is not None:
                    self._mark_difference(painter, block, row, row.partner, area)
        super().paintEvent(event)

    def paint_gutter(self, gutter: QWidget) -> None:
        with QPainter(gutter) as painter:
            painter.setFont(self.font())
            painter.setPen(self._theme.color("muted"))
            for _, row, area in self._shown():
                cell = QRectF(0, area.top(), gutter.width(), area.height())
                self._fill(painter, row, cell)
                if row.number is not None:
                    painter.drawText(cell.adjusted(0, 0, -4, 0), Qt.AlignmentFlag.AlignRight, str(row.number))

    def _shown(self) -> Iterator[tuple[QTextBlock, _DiffLine, QRectF]]:
        block = self.firstVisibleBlock()
        while block.isValid() and block.blockNumber() < len(self._rows):
            area = self.blockBoundingGeometry(block).translated(self.contentOffset())
            if area.top() > self.viewport().height():
                return
            area.setHeight(block.layout().boundingRect().height())
            yield block, self._rows[block.blockNumber()], area
            block = block.next()

    def _fill(self, painter: QPainter, row: _DiffLine, area: QRectF) -> None:
        if fill := {"+": "good_fill", "-": "bad_fill", "@": "hover", "=": "selected"}.get(row.sign):
            painter.fillRect(area, self._theme.color(fill))

    def _mark_difference(
        self, painter: QPainter, block: QTextBlock, row: _DiffLine, partner: int, area: QRectF
    ) -> None:
        """Shade the part of a changed line that its counterpart does not share."""
        mine, other = block.text()[2:], self.document().findBlockByNumber(partner).text()[2:]
        before = _shared_start(mine, other)
        after = _shared_start(mine[len(before) :][::-1], other[len(before) :][::-1])
        if 3 * len(before + after) < len(mine):
            return
        start, end = 2 + _units(before), 2 + _units(mine) - _units(after)
        color = self._theme.color("good_mark" if row.sign == "+" else "bad_mark")
        for run in block.layout().glyphRuns(start, end - start) if end > start else ():
            painter.fillRect(run.boundingRect().translated(area.topLeft()), color)


def _file_heading(old: str, new: str) -> str:
    if new == "/dev/null":
        return f"{old.removeprefix('a/')} (deleted)"
    return new.removeprefix("b/") + " (new)" * (old == "/dev/null")


def _shared_start(one: str, other: str) -> str:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return one[: next(differences, len(other))]


def _units(text: str) -> int:
    """Its length as Qt counts it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
