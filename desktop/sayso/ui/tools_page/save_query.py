"""Turning a query that worked into a tool."""

import dataclasses
from typing import TYPE_CHECKING, Any

import msgspec
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from sayso.errors import SaysoError
from sayso.journal.values import Json, RunOptions
from sayso.settings.databases import Parameter, ParameterType, SavedQuery
from sayso.text import shorten
from sayso.tools.sql.shelf import Shelf
from sayso.ui.controls import Choice, Label, box
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.page_parts import check_box, line_edit
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme

if TYPE_CHECKING:
    from sayso.tools.sql.drafts import Suggestion

MOST_PARAMETERS = 60
_TYPES: dict[ParameterType, tuple[str, type]] = {
    "string": ("Text", str),
    "integer": ("Whole number", int),
    "number": ("Number", float),
    "boolean": ("Yes or no", bool),
}


class _ParameterRow:
    def __init__(self, suggestion: Suggestion) -> None:
        self._suggestion = suggestion
        parameter = suggestion.parameter
        self.wanted = check_box(shorten(repr(suggestion.example), 22), checked=True)
        self.wanted.setAccessibleName(f"Make {parameter.name} a parameter")
        self.wanted.setEnabled(not suggestion.required)
        self._name = line_edit(f"Name of {parameter.name}", parameter.name)
        self._type = Choice(f"Type of {parameter.name}")
        self._type.setMinimumWidth(140)
        for kind, (words, _) in _TYPES.items():
            self._type.addItem(words, kind)
        self._type.setCurrentIndex(self._type.findData(parameter.type))
        self._description = line_edit(f"Description of {parameter.name}", placeholder="Optional")
        self.cells = (self.wanted, self._name, self._type, self._description)
        for cell in self.cells[1:]:
            self.wanted.toggled.connect(cell.setEnabled)

    def chosen(self) -> Suggestion:
        parameter = Parameter(
            self._name.text().strip(), self._type.currentData(), self._description.text().strip()
        )
        return dataclasses.replace(self._suggestion, parameter=parameter, example=self._example_as(parameter))

    def _example_as(self, parameter: Parameter) -> Any:
        """The query is tried with it, so it must be of the type that the model will send."""
        example, (words, kind) = self._suggestion.example, _TYPES[parameter.type]
        if parameter.type == self._suggestion.parameter.type:
            return example
        try:
            return str(example) if kind is str else msgspec.convert(example, kind, strict=False)
        except msgspec.ValidationError:
            value = shorten(repr(example), 40)
            raise SaysoError(
                f"{parameter.name} is {value} in the query, which does not fit “{words}”."
            ) from None


class SaveQueryDialog(FormDialog):
    """`arguments` are those of a sql_query call, and `options` those of its run."""

    saved = Signal(str)  # the tool's name

    def __init__(
        self, parent: QWidget, theme: Theme, shelf: Shelf, arguments: Json, options: RunOptions
    ) -> None:
        super().__init__(parent, "Save this query as a tool", "Save as tool", width=680)
        self._shelf = shelf
        self._arguments = arguments
        self._options = options
        self._rows: list[_ParameterRow] = []
        self._name = line_edit("Name", placeholder="sales_by_country")
        self._description = line_edit(
            "Description", placeholder="What it answers, so that the assistant knows when to use it"
        )
        query = TextView(theme, "Query", max_lines=6)
        query.show_text(arguments["sql"])
        self._about = Label("Looking for values that could vary…", "small", wrap=True)
        self._grid = QGridLayout()
        self._grid.setContentsMargins(0, 0, 0, 0)
        self.add(
            query,
            titled("Name", self._name),
            titled("Description", self._description),
            self._about,
            box(self._grid),
        )
        self._name.setFocus()
        self.attempt(self._suggest)

    async def submit(self) -> None:
        name, description = "_".join(self._name.text().split()), self._description.text()
        if not name:
            raise SaysoError("Give it a name.")
        if not description.strip():
            raise SaysoError("Describe what it answers. The assistant finds it by that.")
        chosen = [row.chosen() for row in self._rows if row.wanted.isChecked()]
        self.status.say("Trying it…", "small")
        await self._shelf.save_query(name, description, self._arguments, chosen, self._options)
        self.saved.emit(SavedQuery(name, "", "").tool)

    async def _suggest(self) -> None:
        suggestions = await self._shelf.suggest(self._arguments, self._options)
        self._rows = [_ParameterRow(x) for x in suggestions[:MOST_PARAMETERS]]
        if not self._rows:
            self._about.setText("It compares no column with a value, so the tool takes no parameters.")
            return
        more = f" Only the first {MOST_PARAMETERS} are offered." * (len(suggestions) > MOST_PARAMETERS)
        self._about.setText(f"A ticked value becomes a parameter. The others stay as they are.{more}")
        headings = [Label(text, "field") for text in ("Value", "Parameter", "Type", "Description")]
        for line, cells in enumerate([headings, *(row.cells for row in self._rows)]):
            for column, cell in enumerate(cells):
                self._grid.addWidget(cell, line, column)
        self._grid.setColumnStretch(1, 2)
        self._grid.setColumnStretch(3, 3)
