"""The details of one row of the trace."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from sayso.journal.state import Step
from sayso.ui.controls import STRETCH, CopyButton, Label, Line, across, box, down, refill, scrolled
from sayso.ui.page_parts import check_box, tab_bar
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme
from sayso.ui.trace.details import Details, Fact, details_of, indented
from sayso.ui.trace.rows import Row
from sayso.ui.trace.sources import Sources

_MOST_FACTS = 40  # a call can ask any number of questions


class Inspector(QFrame):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setObjectName("inspector")
        self._details: Details | None = None
        self._facts_shown: list[Fact] = []
        self._text_shown: tuple[object, ...] = ()
        self._exact = ""
        self._tabs = tab_bar("Details", "What it saw", "Request", "Reply")
        self._sources = Sources(theme)
        self._facts = down(gap=6, pad=(4, 0, 4, 0))
        self._text = TextView(theme, "Exact text", max_lines=None)
        self._text.setPlaceholderText("Nothing")
        self._indent = check_box("Indent", checked=True)
        tools = across(self._indent, STRETCH, CopyButton(lambda: self._exact, "Copy exactly"))
        self._pages = QStackedWidget()
        self._pages.addWidget(scrolled(down(self._sources, self._facts, STRETCH, gap=10)))
        self._pages.addWidget(box(down(self._text, tools, gap=6, pad=(4, 0, 4, 0))))
        self.setLayout(down(across(self._tabs, pad=(4, 0, 0, 0)), self._pages, gap=10, pad=(14, 6, 12, 0)))
        self._tabs.currentChanged.connect(self._fill)
        self._indent.toggled.connect(self._fill)

    def show_row(self, row: Row) -> None:
        self._details = details_of(row)
        for index in range(self._tabs.count()):
            self._tabs.setTabVisible(index, index < len(self._details.tabs))
        for index, title in enumerate(self._details.tabs):
            self._tabs.setTabText(index, title)
        self._fill()

    def _fill(self) -> None:
        if (details := self._details) is None:
            return
        tab = min(self._tabs.currentIndex(), len(details.texts))
        self._pages.setCurrentIndex(min(tab, 1))
        if tab == 0:
            self._show_overview(details)
            return
        # The first text never changes, so the user's place in it is kept while the reply streams.
        reply = details.texts[1]() if tab == 2 else None
        state = (details.subject, tab, reply, self._indent.isChecked())
        if state != self._text_shown:
            self._text_shown = state
            self._exact = details.texts[0]() if reply is None else reply
            is_json = tab == 1 and self._exact.startswith("{")
            self._indent.setVisible(is_json)
            self._text.show_text(
                indented(self._exact) if is_json and self._indent.isChecked() else self._exact
            )

    def _show_overview(self, details: Details) -> None:
        self._sources.setVisible(isinstance(details.subject, Step))
        if isinstance(details.subject, Step):
            self._sources.show_step(details.subject)
        if details.facts != self._facts_shown:
            self._facts_shown = facts = details.facts
            if (left_out := len(facts) - _MOST_FACTS) > 0:
                facts = [*facts[: _MOST_FACTS - 5], ("…", f"{left_out:,} more are in an export"), *facts[-5:]]
            refill(self._facts, map(_fact, facts))


def _fact(fact: Fact) -> QWidget:
    name = Line(fact[0], "muted")
    name.setFixedWidth(74)
    name.setAlignment(Qt.AlignmentFlag.AlignTop)
    return box(across(name, Label(fact[1], wrap=True)))
