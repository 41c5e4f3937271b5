"""The model's checklist, kept in view above the message box."""

from typing import NamedTuple

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QFrame

from sayso.journal.state import Call, Thread
from sayso.text import visible_line
from sayso.ui.controls import Button, Label, Line, across, down
from sayso.ui.row_list import RowList
from sayso.ui.theme import Theme, icon

_MOST_ROWS = 5
_ROOM_TO_OPEN = 700  # pixels of window height, below which it starts as one line


class _Item(NamedTuple):
    text: str
    state: str  # "done", "next" or "to do"


class _Checklist(RowList[_Item]):
    def describe(self, item: _Item) -> str:
        return f"{item.text} ({item.state})"

    def paint_item(self, painter: QPainter, area: QRect, item: _Item, *, hovered: bool) -> None:
        mark = QRect(area.left() + 4, area.center().y() - 6, 14, 14)
        if item.state == "done":
            icon("done").paint(painter, mark)
        else:
            self.fill(painter, mark.adjusted(3, 3, -3, -3), "blue" if item.state == "next" else "edge", 4)
        painter.setFont(self.theme.small)
        color = "muted" if item.state == "done" else "text"
        self.write(painter, area.adjusted(26, 0, -4, 0), visible_line(item.text), color)


class PlanPanel(QFrame):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setObjectName("tray")
        self._plan: Call | None = None
        self._wanted: bool | None = None  # until the user opens or closes it
        self._progress = Label(look="field")
        self._next = Line(look="small")
        self._switch = Button("", self._toggle, "quiet", name="Show or hide the plan")
        self._steps = _Checklist(theme, "Plan", padding=9)
        self._notes = Line(look="small")
        self._notes.setContentsMargins(4, 2, 4, 2)
        head = across(self._progress, self._next, self._switch, pad=(4, 0, 0, 0))
        head.setStretchFactor(self._next, 1)
        self.setLayout(down(head, self._steps, self._notes, gap=2, pad=(10, 5, 8, 5)))
        self.hide()

    def show_thread(self, thread: Thread) -> None:
        if thread.plan is not self._plan:
            self._plan = thread.plan
            self._fill()

    def _toggle(self) -> None:
        self._wanted = self._steps.isHidden()
        self._fill()

    def _fill(self) -> None:
        if self._plan is None:
            self.hide()
            return
        plan = self._plan.arguments
        steps, done = plan["steps"], plan.get("done", ())
        left = [row for row in range(len(steps)) if row + 1 not in done]
        states = dict.fromkeys(left, "to do") | dict.fromkeys(left[:1], "next")
        roomy = bool(left) and self.window().height() >= _ROOM_TO_OPEN
        is_open = roomy if self._wanted is None else self._wanted
        self._progress.setText(f"Plan · {len(steps) - len(left)} of {len(steps)} done")
        self._next.setText(f"Next: {steps[left[0]]}" if left and not is_open else "")
        self._switch.setText("Hide" if is_open else "Show")
        self._steps.show_items([_Item(x, states.get(row, "done")) for row, x in enumerate(steps)], None)
        self._steps.show_rows(min(len(steps), _MOST_ROWS) if is_open else 0)
        self._notes.say(f"Notes: {plan['notes']}" if is_open and plan.get("notes") else "")
        self.show()
        if left:
            self._steps.updateGeometries()
            self._steps.verticalScrollBar().setValue(left[0] - 1)
