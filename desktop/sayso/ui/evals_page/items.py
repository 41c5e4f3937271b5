"""A case's decisions and criteria: a list in plain words, with a form for each entry."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
from PySide6.QtWidgets import QMenu, QWidget

from sayso.errors import SaysoError
from sayso.evals.case import Answer, CallCheck, Decision, FileCheck, RowCheck, Scalar
from sayso.evals.checks import describe
from sayso.journal.values import Json
from sayso.ui.controls import STRETCH, Button, Label, across, down
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.form_dialog import FormDialog
from sayso.ui.forms.form import SchemaForm
from sayso.ui.theme import Theme

_MOST_ROWS = 5


class Phrase(msgspec.Struct, frozen=True):
    text: str


Item = Decision | Answer | CallCheck | FileCheck | RowCheck | Phrase


@dataclass(frozen=True)
class _Kind:
    title: str
    fields: Json
    required: tuple[str, ...]


def _field(title: str, kind: str = "string", **more: object) -> Json:
    return {"title": title, "type": kind, **more}


_TOOL = _field("Tool, or a pattern such as sql_*")
_PAIR = {
    "type": "object",
    "properties": {"name": _field("Name"), "value": _field("Value")},
    "required": ["name", "value"],
}
_ARGUMENTS = _field("Only with these arguments", "array", items=_PAIR)
_TEXTS = {"type": "string"}
_KINDS: dict[type[Item], _Kind] = {
    Decision: _Kind(
        "A decision on a card",
        {
            "tool": _TOOL,
            "verb": _field("Decision", enum=["approve", "reject"]),
            "arguments": _ARGUMENTS,
            "note": _field("Note for the model"),
            "edit": _field("Arguments to change first, as a JSON object"),
            "once": _field("Only for the first such card", "boolean"),
        },
        ("tool", "verb"),
    ),
    Answer: _Kind(
        "An answer to a question",
        {
            "tool": _TOOL,
            "action": _field("Action", enum=["accept", "decline", "cancel"], default="accept"),
            "content": _field("Answer", "object", default={"answer": ""}),
        },
        ("tool", "action"),
    ),
    CallCheck: _Kind(
        "A call, made or not made",
        {
            "tool": _TOOL,
            "made": _field("It must be called (unticked: it must never be)", "boolean", default=True),
            "arguments": _ARGUMENTS,
            "mentions": _field("Words anywhere in its arguments", "array", items=_TEXTS),
        },
        ("tool", "made"),
    ),
    FileCheck: _Kind(
        "A file afterwards",
        {
            "path": _field("Path within the workspace"),
            "exists": _field("It must exist (unticked: it must not)", "boolean", default=True),
            "contains": _field("Text that it holds", "array", items=_TEXTS),
            "unchanged": _field("It must be unchanged", "boolean"),
        },
        ("path", "exists"),
    ),
    RowCheck: _Kind(
        "A value in a database",
        {
            "database": _field("Database"),
            "sql": _field("A query that gives one value"),
            "equals": _field("That value"),
        },
        ("database", "sql", "equals"),
    ),
    Phrase: _Kind("Words in the answer", {"text": _field("Words that the answer holds")}, ("text",)),
}


def _scalar(text: str) -> Scalar:
    """88 is a number, and "88" is text."""
    try:
        value: Scalar = msgspec.json.decode(text, type=Scalar)
    except msgspec.MsgspecError:
        return text
    return value


def _spelled(value: Scalar) -> str:
    plain = isinstance(value, str) and value and _scalar(value) == value
    return str(value) if plain else msgspec.json.encode(value).decode()


def _to_form(item: Item) -> Json:
    values: Json = msgspec.json.decode(msgspec.json.encode(msgspec.structs.asdict(item)))
    if isinstance(item, Decision | CallCheck):
        values["arguments"] = [{"name": name, "value": _spelled(x)} for name, x in item.arguments.items()]
    if isinstance(item, RowCheck):
        values["equals"] = _spelled(item.equals)
    return values


def _from_form(kind: type[Item], values: Json) -> Item:
    if "arguments" in values:
        values["arguments"] = {pair["name"]: _scalar(pair["value"]) for pair in values["arguments"]}
    if "equals" in values:
        values["equals"] = _scalar(values["equals"])
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        if "$.path" in str(error):
            raise SaysoError("Give a path within the workspace, such as notes/today.md.") from None
        raise SaysoError(f"This cannot be used: {error}.") from None


def _face(item: Item) -> Face:
    if isinstance(item, Decision):
        details = [*(f"{name} = {x}" for name, x in item.arguments.items()), item.note, item.edit]
        verb = "Edit and approve" if item.edit and item.verb == "approve" else item.verb.capitalize()
        return Face(f"{verb} {item.tool}", " · ".join(filter(None, details)), [("Once", "plain")] * item.once)
    if isinstance(item, Answer):
        verb = "Answer" if item.action == "accept" else item.action.capitalize()
        return Face(f"{verb} a question of {item.tool}", " · ".join(map(str, item.content.values())))
    if isinstance(item, Phrase):
        return Face(f"The answer holds “{item.text}”")
    return Face(describe(item))


class _ItemDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        theme: Theme,
        kind: type[Item],
        item: Item | None,
        keep: Callable[[Item], object],
    ) -> None:
        about = _KINDS[kind]
        super().__init__(parent, about.title, "Done", width=520)
        self._kind, self._keep = kind, keep
        schema = {"type": "object", "properties": about.fields, "required": [*about.required]}
        self._form = SchemaForm(schema, _to_form(item) if item else None, theme)
        self.add(self._form)
        self._form.focus_first()

    async def submit(self) -> None:
        if (values := self._form.checked_values()) is None:
            raise SaysoError("Check the fields above.")
        self._keep(_from_form(self._kind, values))


class ItemList(QWidget):
    def __init__(
        self, theme: Theme, title: str, hint: str, kinds: Sequence[type[Item]], items: Sequence[Item]
    ) -> None:
        """With no `kinds` to add, it is read-only."""
        super().__init__()
        self._theme = theme
        self._list = EntryList(theme, title, _face, id)
        add = Button("Add", look="dropdown", name=f"Add to {title}")
        add.setMenu(menu := QMenu(add))
        for kind in kinds:
            menu.addAction(f"{_KINDS[kind].title}…").triggered.connect(partial(self._add, kind))
        self._changers = (
            Button("Edit…", self._edit, "link", name=f"Edit in {title}"),
            Button("Remove", self._remove, "link", name=f"Remove from {title}"),
        )
        head = across(Label(title, "title"), STRETCH, *((*self._changers, add) if kinds else ()), gap=2)
        self.setLayout(down(head, Label(hint, "small", wrap=True), self._list, gap=4))
        if kinds:
            self._list.opened.connect(self._edit)
        self._show(items)

    def of_kind(self, kind: type[Any]) -> tuple[Any, ...]:
        return tuple(item for item in self._list.items if isinstance(item, kind))

    def _show(self, items: Sequence[Item], chosen: Item | None = None) -> None:
        self._list.show_rows(min(len(items), _MOST_ROWS))
        self._list.fill_with(items, id(chosen) if chosen else None)
        for button in self._changers:
            button.setEnabled(bool(items))

    def _add(self, kind: type[Item]) -> None:
        _ItemDialog(
            self, self._theme, kind, None, lambda new: self._show([*self._list.items, new], new)
        ).open()

    def _edit(self) -> None:
        def keep(new: Item) -> None:
            self._show([new if item is old else item for item in self._list.items], new)

        if old := self._list.current:
            _ItemDialog(self, self._theme, type(old), old, keep).open()

    def _remove(self) -> None:
        self._show([item for item in self._list.items if item is not self._list.current])
