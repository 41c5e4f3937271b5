"""A branch beside its original, from the point where they part."""

from collections.abc import Callable

from PySide6.QtCore import QRect, Qt, QTimer
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QDialog, QWidget

from sayso.errors import SaysoError
from sayso.journal.state import Call, Conversation
from sayso.text import shorten, visible_line
from sayso.trace.compare import Moment, Row, Totals, compare
from sayso.trace.figures import dollars, duration
from sayso.ui.controls import STRETCH, Button, Label, Line, across, down
from sayso.ui.figure_table import Cells, FigureTable
from sayso.ui.row_list import RowList
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme
from sayso.ui.trace.details import indented

_COLUMNS = ("", "Model", "Steps", "Calls", "Tokens", "Cost", "Time")


class _Pairs(RowList[Row]):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Original and branch", padding=37)

    def describe(self, item: Row) -> str:
        left, right = (f"{_title(x)}: {_preview(x)}" if x else "nothing" for x in (item.left, item.right))
        return f"Original: {left}\nBranch: {right}" if item.differs else f"Both: {right}"

    def paint_item(self, painter: QPainter, area: QRect, item: Row, *, hovered: bool) -> None:
        if item is self.current or hovered:
            self.fill(painter, area.adjusted(0, 1, 0, -1), "selected" if item is self.current else "hover", 7)
        half = area.width() // 2
        for place, moment in enumerate((item.left, item.right)):
            upper = QRect(
                area.left() + place * (half + 4) + 14, area.top() + 6, half - 26, area.height() // 2 - 6
            )
            if moment is None:
                continue
            if item.differs:
                self.fill(
                    painter, QRect(upper.left() - 10, upper.top() + 2, 3, area.height() - 16), "amber", 1
                )
            painter.setFont(self.theme.tiny)
            title = visible_line(_title(moment)) + " · the same" * (not item.differs)
            self.write(painter, upper, title, "text" if item.differs else "muted")
            painter.setFont(self.theme.small)
            self.write(painter, upper.translated(0, upper.height()), visible_line(_preview(moment)), "muted")


class ComparisonWindow(QDialog):
    """Not modal, so that the branch's cards can be answered while it is open."""

    def __init__(
        self, parent: QWidget, theme: Theme, find: Callable[[str], Conversation], origin: str, branch: str
    ) -> None:
        """`find` raises SaysoError for a conversation that has been deleted."""
        super().__init__(parent.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Compare with the original")
        self._main_window = parent.window()
        self._find, self._ids = find, (origin, branch)
        self._state: object = None
        self._texts_shown = ["", ""]
        self._picked: int | None = None  # None: follow the end
        self._about = Label(look="muted", wrap=True)
        self._totals = FigureTable(theme, "Totals since they parted", names=2)
        self._pairs = _Pairs(theme)
        self._pairs.selectionModel().currentChanged.connect(self._on_current_changed)
        self._filling = False
        self._heads = [Line(look="title"), Line(look="title")]
        self._texts = [TextView(theme, f"In the {side}", max_lines=None) for side in ("original", "branch")]
        heads, texts = across(pad=(14, 6, 0, 0), gap=22), across()
        for head, text in zip(self._heads, self._texts, strict=True):
            heads.addWidget(head, 1)
            texts.addWidget(text, 1)
        top = across(Label(self.windowTitle(), "title"), STRETCH, Button("Close", self.reject))
        layout = down(top, self._about, self._totals, heads, self._pairs, texts, pad=(20, 14, 20, 18))
        layout.setStretchFactor(self._pairs, 3)
        layout.setStretchFactor(texts, 2)
        self.setLayout(layout)
        self.resize(min(1040, parent.window().width() - 40), min(760, parent.window().height() - 30))
        # Looked up each time, since the window may close, reopen or delete either conversation meanwhile.
        self._timer = QTimer(self, interval=300)
        self._timer.timeout.connect(self._refresh)
        self.finished.connect(self._timer.stop)
        self._timer.start()
        self._refresh()
        self._pairs.setFocus()

    def _look_up(self, conversation_id: str) -> Conversation | None:
        try:
            return self._find(conversation_id)
        except SaysoError:
            return None

    def _refresh(self) -> None:
        if not self._main_window.isVisible():  # the engine is closing
            self.reject()
            return
        origin, branch = sides = [*map(self._look_up, self._ids)]
        state = [x and (x.last_seq, str(x.steps[-1].text) if x.steps else "") for x in sides]
        if state == self._state:
            return
        self._state = state
        comparison = compare(origin or Conversation(""), branch or Conversation(""))
        if origin and branch:
            self._about.setText("From the point where they part. What came before is the same in both.")
        else:
            gone, left = ("original", "branch") if branch else ("branch", "original")
            self._about.setText(
                f"The {gone} has been deleted. This is the whole {left}, from its first message."
            )
        named = (("Original", origin, comparison.left), ("Branch", branch, comparison.right))
        self._totals.show_rows(_COLUMNS, [_figures(name, totals) for name, side, totals in named if side])
        for head, (name, side, _) in zip(self._heads, named, strict=True):
            head.setText(f"{name} · {_status(side)}")
        rows, last = comparison.rows, len(comparison.rows) - 1
        self._filling = True
        self._pairs.show_items(
            rows, (last if self._picked is None else min(self._picked, last)) if rows else None
        )
        self._filling = False
        if self._picked is None:
            self._pairs.scrollToBottom()
        self._show_texts()

    def _on_current_changed(self) -> None:
        if not self._filling:
            self._picked = self._pairs.currentIndex().row()
            self._show_texts()

    def _show_texts(self) -> None:
        row = self._pairs.current or Row(None, None)
        for place, text in enumerate(map(_whole, (row.left, row.right))):
            if text != self._texts_shown[place]:
                self._texts_shown[place] = text
                self._texts[place].show_text(text)


def _status(conversation: Conversation | None) -> str:
    if conversation is None:
        return "deleted"
    if conversation.waiting:
        return "waiting for you in its conversation"
    run = conversation.last_run
    return run.finished.status if run and run.finished else "under way"


def _figures(name: str, totals: Totals) -> Cells:
    numbers = (f"{number:,}" for number in (totals.steps, totals.calls, totals.tokens))
    spent = (dollars(totals.cost), duration(totals.seconds)) if totals.steps else ("", "")
    return name, ", ".join(totals.models), *numbers, *spent


def _title(moment: Moment) -> str:
    name = shorten(moment.title, 80)
    return {"reply": f"Reply of {name}", "ending": f"Ended: {name}"}.get(moment.kind, name)


def _preview(moment: Moment) -> str:
    if isinstance(moment.node, Call):
        subject = next(map(str, moment.node.arguments.values()), "")
        return " → ".join(filter(None, (shorten(subject, 40), shorten(moment.result, 200))))
    return shorten(moment.text, 250)


def _whole(moment: Moment | None) -> str:
    if moment is None:
        return ""
    return f"{indented(moment.text)}\n\n[Result]\n{moment.result}" if moment.kind == "call" else moment.text
