"""The trace: a waterfall of steps and calls, and what went out and came back in the chosen one."""

import time
from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QActionGroup, QShowEvent
from PySide6.QtWidgets import QMenu, QWidget

from sayso.journal.state import Conversation
from sayso.ui.bridge import Link
from sayso.ui.controls import STRETCH, Button, Label, across, box, down, top_bar
from sayso.ui.page_parts import line_edit
from sayso.ui.theme import Theme
from sayso.ui.trace.inspector import Inspector
from sayso.ui.trace.rows import FILTERS, Row, Rows, branch_node, identity, matches, run_of
from sayso.ui.trace.waterfall import Waterfall

_SLICE = 0.005  # seconds of work between two turns of the event loop
_EXPORTS = {"One HTML page…": ".html", "Markdown…": ".md", "JSON…": ".json"}


class TracePane(QWidget):
    branch_wanted = Signal(object, object)  # the conversation, and its run, step or call
    compare_wanted = Signal(object)  # a conversation that is a branch
    eval_wanted = Signal(object, object)  # the conversation, and its run
    export_wanted = Signal(object, str)  # the conversation, and a file name to suggest

    def __init__(self, theme: Theme, *, read_only: bool = False) -> None:
        super().__init__()
        self._read_only = read_only
        self._link: Link | None = None
        self._conversation = Conversation("")
        self._rows = Rows(self._conversation)
        self._work: Iterator[None] | None = None
        self._stale = False
        self._picked: tuple[object, ...] | None = None  # None: follow the latest step
        self._updating = False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._work_a_slice)

        self._search = line_edit("Search the trace", placeholder="Search the trace")
        self._search.setObjectName("search")
        self._search.textChanged.connect(self._schedule)
        self._found = Label(look="small")
        self._kind = "All"
        self._filter = self._filter_button()
        self._finder = box(across(self._search, self._found, self._filter, pad=(9, 5, 14, 3)))
        self._list = Waterfall(theme, lambda run: self._rows.scale(run))
        self._list.selectionModel().currentChanged.connect(self._on_current_changed)
        self._inspector = Inspector(theme)
        self._empty = Label(look="muted", wrap=True)
        self._empty.setContentsMargins(18, 8, 18, 0)
        self._empty.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.status = Label(look="success", wrap=True)
        self.status.setContentsMargins(18, 8, 18, 0)
        self._compare = Button("Compare", lambda: self.compare_wanted.emit(self._conversation), "link")
        self._compare.setToolTip("Show this branch beside its original")
        self._export = self._export_button()
        self.eval_button = Button("Save as eval", self._on_eval)
        self._branch = Button("Branch from here", self._on_branch)
        self._actions = box(across(self._branch, self.eval_button, STRETCH, pad=(18, 8, 0, 14)))

        header = top_bar(Label("Trace", "title"), STRETCH, self._compare, self._export)
        layout = down(
            header, self.status, self._finder, self._empty, self._list, self._inspector, self._actions, gap=0
        )
        for part, share in ((self._empty, 1), (self._list, 1), (self._inspector, 1)):
            layout.setStretchFactor(part, share)
        self.setLayout(layout)

    def follow(self, link: Link) -> None:
        if self._link:
            self._link.recorded.disconnect(self._schedule)
        self._link = link
        link.recorded.connect(self._schedule)
        self.show_conversation(link.conversation)

    def show_conversation(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._rows, self._work, self._picked = Rows(conversation), None, None
        self.status.hide()
        self._search.clear()
        self._filter.menu().actions()[0].trigger()
        self._show([], None)

    def showEvent(self, event: QShowEvent) -> None:
        self._schedule()

    def _filter_button(self) -> Button:
        button = Button("", look="dropdown")
        button.setMenu(menu := QMenu(button))
        group = QActionGroup(menu)
        for kind in FILTERS:
            action = group.addAction(menu.addAction(kind))
            action.setCheckable(True)
            action.triggered.connect(partial(self._choose_kind, kind))
        return button

    def _export_button(self) -> Button:
        button = Button("Export", look="dropdown", name="Export the trace")
        button.setMenu(menu := QMenu(button))
        for title, suffix in _EXPORTS.items():
            menu.addAction(title).triggered.connect(partial(self._on_export, suffix))
        return button

    def _choose_kind(self, kind: str) -> None:
        self._kind = kind
        self._filter.setText(kind)
        self._filter.setAccessibleName(f"Show in the trace: {kind}")
        self._schedule()

    def _schedule(self) -> None:
        self._stale = True
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(20)  # after the transcript has been painted

    def _work_a_slice(self) -> None:
        if self._work is None:
            self._work, self._stale = self._catch_up(), False
        deadline = time.perf_counter() + _SLICE
        for _ in self._work:
            if time.perf_counter() > deadline:
                self._timer.start(0)
                return
        self._work = None
        if self._stale:
            self._schedule()

    def _catch_up(self) -> Iterator[None]:
        yield from self._rows.update()
        wanted, words = FILTERS[self._kind], self._search.text().casefold().split()
        shown = self._rows.all
        if words or self._kind != "All":
            shown = []
            for row in self._rows.all:
                if wanted(row) and matches(row, words):
                    shown.append(row)
                yield
        self._show(shown, self._place_in(shown))

    def _place_in(self, rows: list[Row]) -> int | None:
        """The row that the user picked, or else the latest step, or else the first that was found."""
        if not rows:
            return None
        before = self._list.currentIndex().row()
        if self._picked and 0 <= before < len(rows) and identity(rows[before]) == self._picked:
            return before
        latest = identity(self._rows.latest) if self._rows.latest else None
        for key in filter(None, (self._picked, latest)):
            for place in reversed(range(len(rows))):
                if rows[place].kind == key[0] and identity(rows[place]) == key:
                    return place
        return 0

    def _show(self, rows: list[Row], current: int | None) -> None:
        bar, begun, narrowed = (
            self._list.verticalScrollBar(),
            bool(self._conversation.runs),
            rows is not self._rows.all,
        )
        following = bar.value() == bar.maximum() and not narrowed
        regrouped = narrowed or not self._found.isHidden()
        moved = regrouped and current != self._list.currentIndex().row()
        self._updating = True
        self._list.show_items(rows, current)
        self._updating = False
        self._list.setMaximumHeight(max(3, len(rows)) * self._list.verticalHeader().defaultSectionSize() + 8)
        self._found.say(f"{len(rows):,} of {len(self._rows.all):,}" if narrowed and self._rows.all else "")
        if not begun:
            self._empty.setText("Each step and call appears here, with exactly what was sent.")
        else:
            self._empty.setText("Nothing matches. Try fewer words, or show all." if self._rows.all else "")
        self._empty.setVisible(not rows)
        self._list.setVisible(bool(rows))
        self._inspector.setVisible(bool(rows))
        self._actions.setVisible(bool(rows) and not self._read_only)
        self._finder.setVisible(begun)
        self._export.setVisible(begun and not self._read_only)
        self._compare.setVisible(self._conversation.branched is not None)
        if moved:
            self._list.scrollTo(self._list.currentIndex())
        elif following:
            self._list.scrollToBottom()
        self._inspect()

    def _on_current_changed(self) -> None:
        if not self._updating and (row := self._list.current):
            self._picked = None if row is self._rows.latest else identity(row)
            self._inspect()

    def _inspect(self) -> None:
        if row := self._list.current:
            self._inspector.show_row(row)
            self._branch.setEnabled(branch_node(row) is not None)

    def _on_branch(self) -> None:
        if row := self._list.current:
            self.branch_wanted.emit(self._conversation, branch_node(row))

    def _on_eval(self) -> None:
        if row := self._list.current:
            self.eval_wanted.emit(self._conversation, run_of(row))

    def _on_export(self, suffix: str) -> None:
        self.status.hide()
        self.export_wanted.emit(self._conversation, f"trace-{self._conversation.id}{suffix}")
