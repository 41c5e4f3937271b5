"""Which tools, skills or documents an assistant has: ticks for what exists, and patterns for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QPlainTextEdit

from sayso.settings.assistant import permits
from sayso.text import shorten, visible_line
from sayso.ui.assistants_page.fields import Field
from sayso.ui.controls import Choice, box, down, tooltip
from sayso.ui.form_dialog import titled

EVERYTHING = ("*",)
_MOST_ROWS = 9


@dataclass(frozen=True, slots=True)
class Option:
    name: str  # as the list holds it
    label: str


# Listed here since many exist only in a run that has a database, a document or a skill.
BUILT_IN_TOOLS = tuple(
    Option(name, f"{words} ({name})")
    for name, words in {
        "read_file": "Read files",
        "list_files": "List files",
        "search_files": "Search in files",
        "write_file": "Write files",
        "edit_file": "Edit files",
        "edit_spreadsheet": "Edit spreadsheets",
        "move_file": "Move files",
        "delete_file": "Delete files",
        "run_command": "Run commands",
        "run_python": "Run scripts",
        "sql_schema": "See a database's tables",
        "sql_query": "Query databases",
        "sql_execute": "Change databases",
        "fetch_url": "Fetch web pages",
        "web_search": "Search the web",
        "search_documents": "Search documents",
        "search_conversations": "Search past conversations",
        "remember": "Propose memories",
        "load_skill": "Use skills",
        "update_plan": "Keep a plan",
        "delegate": "Hand work to other assistants",
        "ask_user": "Ask you questions",
        "current_time": "Tell the time",
    }.items()
)


class AllowList(Field[tuple[str, ...]]):
    def __init__(self, noun: str, allowed: tuple[str, ...], example: str) -> None:
        super().__init__()
        self._original = allowed
        self._options: Sequence[Option] = ()
        self._ticked: set[str] = set()
        self._mode = Choice(noun.title())
        self._mode.addItems([f"All {noun}, also those added later", f"Only the {noun} chosen below"])
        self._mode.setCurrentIndex(allowed != EVERYTHING)
        self._list = QListWidget()
        self._list.setObjectName("ticks")
        self._list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self._list.setAccessibleName(f"Allowed {noun}")
        self._list.setUniformItemSizes(True)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._patterns = QPlainTextEdit("" if allowed == EVERYTHING else "\n".join(allowed))
        self._patterns.setObjectName("editor")
        self._patterns.setAccessibleName(f"Patterns for {noun}")
        self._patterns.setPlaceholderText(example)
        self._patterns.setTabChangesFocus(True)
        self._patterns.setFixedHeight(4 * self.fontMetrics().lineSpacing())
        self._chosen = box(
            down(self._list, titled("Patterns and other names, one to a line", self._patterns))
        )
        self.setLayout(down(self._mode, self._chosen))
        self._mode.currentIndexChanged.connect(self.changed)
        self._patterns.textChanged.connect(self.changed)
        self._list.itemChanged.connect(self._on_ticked)
        self.changed.connect(self._show)
        self._show()

    def value(self) -> tuple[str, ...]:
        if self._mode.currentIndex() == 0:
            return EVERYTHING
        chosen = {*self._ticked, *self._typed()}
        return self._original if chosen == set(self._original) else tuple(sorted(chosen))

    def offer(self, options: Sequence[Option]) -> None:
        if options == self._options:
            return
        self._options, names = options, {option.name for option in options}
        typed = self._typed()
        others = [*(line for line in typed if line not in names), *sorted(self._ticked - names)]
        self._ticked = names & {*self._ticked, *typed}
        with QSignalBlocker(self._list), QSignalBlocker(self._patterns):
            if others != typed:
                self._patterns.setPlainText("\n".join(others))
            self._list.clear()
            self._list.addItems([visible_line(shorten(option.label, 200)) for option in options])
        self._show()

    def _typed(self) -> list[str]:
        return [line for line in map(str.strip, self._patterns.toPlainText().split("\n")) if line]

    def _on_ticked(self, item: QListWidgetItem) -> None:
        name = self._options[self._list.row(item)].name
        (self._ticked.add if item.checkState() == Qt.CheckState.Checked else self._ticked.discard)(name)
        self.changed.emit()

    def _show(self) -> None:
        patterns = tuple(self._typed())
        with QSignalBlocker(self._list):
            for row, option in enumerate(self._options):
                item, covered = self._list.item(row), permits(patterns, option.name)
                ticked = covered or option.name in self._ticked
                item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
                usable = (
                    Qt.ItemFlag.ItemIsUserCheckable | Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
                )
                item.setFlags(Qt.ItemFlag.NoItemFlags if covered else usable)
                item.setToolTip(tooltip("A pattern below allows it." if covered else option.label))
        rows = min(len(self._options), _MOST_ROWS)
        self._list.setFixedHeight(rows * max(self._list.sizeHintForRow(0), 0) + 16)
        self._list.setVisible(bool(rows))
        self._chosen.setVisible(self._mode.currentIndex() == 1)
