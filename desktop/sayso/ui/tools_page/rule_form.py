"""A rule as a form."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

import msgspec
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from sayso.errors import SaysoError
from sayso.settings.rules import Rule
from sayso.text import shorten, visible_line
from sayso.ui.controls import Choice, Label, across, box, down
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.page_parts import check_box, line_edit
from sayso.ui.tools_page.rule_words import BUILT_IN, VERBS, scope, sentence

_PLACES = {  # each one's words, and an example
    "": ("Any call", ""),
    "path": ("Files at a path", "drafts/**"),
    "command": ("Commands that start with", "git status"),
    "site": ("A site", "example.com, *.example.com or example.com/docs"),
    "statement": ("SQL that starts with", "UPDATE waitlist"),
}
_KINDS = {"Text": str, "A number": float, "True or false": bool}
_RECENT_CONVERSATIONS = 30


class RuleDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        old: Rule | None,
        titles: Mapping[str, str],
        connected_tools: Callable[[], Awaitable[Sequence[str]]],
        save: Callable[[Rule], None],
    ) -> None:
        """`titles` are the conversations' by id, the latest first."""
        super().__init__(parent, "Edit the rule" if old else "Add a rule", "Save", width=640)
        shown = old or Rule("ask", "")
        self._save = save
        self._known: Sequence[str] | None = None
        self._action = _choice("Action", {words: action for action, words in VERBS.items()}, shown.action)
        self._tool = Choice("Tool", editable=True)
        self._tool.addItems([*BUILT_IN])
        self._tool.setEditText(shown.tool)
        if (completer := self._tool.completer()) and (line := self._tool.lineEdit()):
            completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            line.setPlaceholderText("A name, or a pattern such as github__*")
        place = next((name for name in _PLACES if name and getattr(shown, name)), "")
        self._kind_of_place = _choice("Applies to", {words: x for x, (words, _) in _PLACES.items()}, place)
        self._place = line_edit("Place", getattr(shown, place) if place else "")
        self._unconfined = check_box("Also outside the sandbox", shown.unconfined)

        self._narrowed = check_box("Only for some values of an argument", bool(shown.argument))
        self._argument = line_edit("Argument", shown.argument, "amount")
        self._equals = line_edit("Equals", _written(shown.equals))
        kind = {bool: "True or false", int: "A number", float: "A number"}.get(type(shown.equals), "Text")
        self._kind_of_value = _choice("Compared as", {words: words for words in _KINDS}, kind)
        self._equals_empty = shown.equals == ""  # which an empty field cannot say
        self._at_least = line_edit("At least", _written(shown.at_least))
        self._at_most = line_edit("At most", _written(shown.at_most))
        values = (self._argument, self._equals, self._kind_of_value, self._at_least, self._at_most)
        self._kind_of_value.setMinimumWidth(130)
        self._values = box(across(*(titled(x.accessibleName(), x) for x in values)))

        recent = [(each, 0) for each in [*titles][:_RECENT_CONVERSATIONS]]
        self._scopes = [*dict.fromkeys([("", 0), (shown.conversation, shown.run), *recent])]
        self._scope = Choice("Holds")
        self._scope.addItems([visible_line(scope(*each, titles)) for each in self._scopes])
        self._scope.setCurrentIndex(self._scopes.index((shown.conversation, shown.run)))
        self._sentence = Label(wrap=True)
        self._unknown = Label(look="warning", wrap=True)
        self._place_field = titled(" ", self._place)
        for narrow in (self._action, self._kind_of_place):
            narrow.setFixedWidth(narrow.fontMetrics().horizontalAdvance(_PLACES["command"][0]) + 50)
        self.add(
            _pair(titled("Action", self._action), titled("Tool", self._tool)),
            _pair(titled("Applies to", self._kind_of_place), self._place_field),
            down(self._unconfined, self._narrowed, self._values, gap=6),
            titled("Holds", self._scope),
            box(down(self._sentence, pad=(12, 10, 12, 10)), "ending"),
            self._unknown,
        )
        for edit in self.findChildren(QLineEdit):
            edit.textChanged.connect(self._explain)
        for choice in (self._action, self._kind_of_place, self._kind_of_value):
            choice.currentIndexChanged.connect(self._explain)
        for check in (self._unconfined, self._narrowed):
            check.toggled.connect(self._explain)
        self._explain()
        self._listing = asyncio.create_task(self._list_tools(connected_tools))
        self.finished.connect(lambda: self._listing.cancel())

    async def submit(self) -> None:
        self._save(self._entered())

    async def _list_tools(self, connected_tools: Callable[[], Awaitable[Sequence[str]]]) -> None:
        with suppress(SaysoError):  # the names are only a help
            names, typed = await connected_tools(), self._tool.currentText()
            self._known = [*BUILT_IN, *names]
            self._tool.addItems([*sorted({f"{x.partition('__')[0]}__*" for x in names if "__" in x}), *names])
            if self._tool.currentText() != typed:
                self._tool.setEditText(typed)
            self._explain()

    def _explain(self) -> None:
        place, tool = self._kind_of_place.currentData(), self._tool.currentText().strip()
        self._place_field.setVisible(bool(place))
        self._place.setPlaceholderText(_PLACES[place][1])
        self._unconfined.setVisible(place == "command" and self._action.currentData() == "allow")
        self._values.setVisible(self._narrowed.isChecked())
        try:
            self._sentence.say(f"{sentence(self._entered())}.", "")
        except SaysoError as error:
            self._sentence.say(str(error), "muted")
        unknown = (
            bool(tool) and self._known is not None and not any(fnmatchcase(x, tool) for x in self._known)
        )
        self._unknown.say(
            f"No tool here is called {shorten(tool, 80)}, so the rule has no effect for now." * unknown
        )

    def _entered(self) -> Rule:
        kind, action = self._kind_of_place.currentData(), self._action.currentData()
        if not (tool := self._tool.currentText().strip()):
            raise SaysoError("Choose the tool.")
        fields: dict[str, Any] = {}
        if kind:
            if not (place := self._place.text().strip()):  # left out, it would widen the rule to every call
                raise SaysoError(f"Enter the {kind}, or choose “Any call”.")
            fields[kind] = place
        if self._narrowed.isChecked():
            fields |= self._comparisons()
        unconfined = kind == "command" and action == "allow" and self._unconfined.isChecked()
        conversation, run = self._scopes[self._scope.currentIndex()]
        try:
            return Rule(action, tool, unconfined=unconfined, conversation=conversation, run=run, **fields)
        except ValueError as error:
            raise SaysoError(f"This cannot be a rule: {str(error).replace('`', '')}.") from None

    def _comparisons(self) -> dict[str, Any]:
        if not (argument := self._argument.text().strip()):
            raise SaysoError("Enter the argument's name.")
        least, most = _value(self._at_least, float), _value(self._at_most, float)
        if least is not None and most is not None and least > most:
            raise SaysoError("“At least” is more than “At most”, so no call would match.")
        equals = _value(self._equals, _KINDS[self._kind_of_value.currentData()])
        equals = "" if equals is None and self._equals_empty else equals
        return {"argument": argument, "equals": equals, "at_least": least, "at_most": most}


def _pair(narrow: QWidget, wide: QWidget) -> QWidget:
    row = across(narrow, wide)
    row.setStretchFactor(wide, 1)
    row.addStretch()
    return box(row)


def _choice(name: str, entries: Mapping[str, str], current: str) -> Choice:
    choice = Choice(name)
    for words, value in entries.items():
        choice.addItem(words, value)
    choice.setCurrentIndex(choice.findData(current))
    return choice


def _written(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return str(value).lower().removesuffix(".0")


def _value(line: QLineEdit, kind: type) -> Any:
    if kind is str:
        return line.text() or None
    if not line.text().strip():
        return None
    with suppress(msgspec.ValidationError):
        # A whole number stays one: as a float, a long id would lose digits.
        value = msgspec.convert(line.text().strip(), bool if kind is bool else int | float, strict=False)
        if abs(value) < 2**63:  # not infinite or NaN, and within what TOML holds
            return value
    wanted = "true or false" if kind is bool else "a number, such as 1200.50"
    raise SaysoError(f"“{line.accessibleName()}” must be {wanted}.")
