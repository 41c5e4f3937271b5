"""The parts of one request, each with its whole text."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from sayso.journal.state import Step
from sayso.text import count
from sayso.trace.seen import SOURCES, Part, Seen
from sayso.ui.controls import STRETCH, Button, Choice, CopyButton, Label, Line, across, box, down
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.page_parts import side_by_side
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme
from sayso.ui.trace.details import headline, indented

CHANGES = "changes"
SOURCE_TITLES = {source: source.capitalize() for source in SOURCES} | {"results": "Tool results"}


class PartsDialog(QDialog):
    def __init__(self, parent: QWidget, theme: Theme, step: Step, seen: Seen, group: str) -> None:
        super().__init__(parent.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"What step {step.number} saw")
        self._dropped = set(map(id, seen.dropped))
        self._groups = {"": seen.parts, **seen.by_source}
        titles = {"": "Everything, in order", **SOURCE_TITLES}
        if seen.previous:
            self._groups[CHANGES] = [*(part for part in seen.parts if part.new), *seen.dropped]
            titles[CHANGES] = f"Changed since step {seen.previous.number}"
        self._choice = Choice("Parts to show")
        for name, parts in self._groups.items():
            self._choice.addItem(f"{titles[name]} ({len(parts):,})", name)
        self._choice.setCurrentIndex(max(0, self._choice.findData(group)))
        self._list = EntryList(theme, "Parts", self._present, id)
        self._title = Line(look="title")
        self._text = TextView(theme, "Text of the part", max_lines=None)
        copy = CopyButton(lambda: self._list.current.text if self._list.current else "", "Copy the part")
        left = box(down(self._choice, self._list, pad=(0, 0, 12, 0)))
        right = box(down(across(self._title, STRETCH, copy), self._text, pad=(12, 4, 0, 0)))
        foot = across(Line(headline(step), "small"), STRETCH, Button("Close", self.reject))
        panes = side_by_side(left, right, (2, 3))
        layout = down(Label(self.windowTitle(), "title"), panes, foot, gap=12, pad=(20, 18, 20, 16))
        layout.setStretchFactor(panes, 1)
        self.setLayout(layout)
        self.resize(min(980, parent.window().width() - 40), min(680, parent.window().height() - 40))
        self._choice.currentIndexChanged.connect(self._show_group)
        self._list.picked.connect(self._show_part)
        self._show_group()
        self._list.setFocus()

    def _present(self, part: Part) -> Face:
        sizes = [count(part.tokens, "token"), *([count(part.images, "image")] if part.images else [])]
        pills = [("Dropped", "bad")] if id(part) in self._dropped else [("New", "good")] * part.new
        return Face(part.label, " · ".join([*sizes, part.text[:300]]), pills)

    def _show_group(self) -> None:
        parts = self._groups[self._choice.currentData()]
        self._list.fill_with(parts, id(parts[0]) if parts else None)
        self._show_part()

    def _show_part(self) -> None:
        part = self._list.current
        self._title.setText(part.label if part else "Nothing changed")
        self._text.show_text(
            "" if part is None else indented(part.text) if part.source == "tools" else part.text
        )
