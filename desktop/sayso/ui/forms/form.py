"""An object's properties as a form. Objects and lists inside it are forms too."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from sayso.consent.validation import Validator
from sayso.journal.values import Json
from sayso.text import shorten
from sayso.ui.controls import STRETCH, Button, Label, across, box, discard, down
from sayso.ui.forms.fields import ABSENT, Field, SwitchField, TextField, field_for, kind_of, words_of
from sayso.ui.theme import Theme

MAX_FIELDS = 100
_DEEPEST = 4
_NEEDED = "This is needed."


class _Builder:
    """Makes one form's fields. What is too deep or too large for a form of its own is edited as JSON."""

    def __init__(self, root: Json, theme: Theme, *, asking: bool) -> None:
        self.asking = asking  # a question, which starts from its defaults and explains its fields
        self._root = root
        self._theme = theme
        self._room = MAX_FIELDS

    def field(self, name: str, title: str, schema: Json, initial: Any, depth: int, required: bool) -> Field:
        kind = kind_of(schema, initial)
        if depth < _DEEPEST and kind == "object" and (initial is ABSENT or isinstance(initial, dict)):
            names = _object(schema.get("properties")) | _object(initial)
            if 0 < len(names) <= self._room:
                self._room -= len(names)
                return _ObjectField(_Properties(schema, _object(initial), self, depth + 1), initial)
        if kind == "array" and (initial is ABSENT or isinstance(initial, list)):
            items, values = self.resolved(schema.get("items")), [] if initial is ABSENT else initial
            schema = schema | {"items": items}
            nested = kind_of(items, values[0] if values else ABSENT) in ("object", "array")
            if nested and depth < _DEEPEST and _size(values) <= self._room:
                self._room -= len(values)
                return _ItemsField(
                    title, initial, lambda each, value: self.field("", each, items, value, depth + 1, True)
                )
        return field_for(name, title, schema, initial, self._theme, required=required)

    def resolved(self, schema: object) -> Json:
        """Without the wrapping that generated schemas have: a reference within it, and "or null"."""
        part = _object(schema)
        for _ in range(_DEEPEST):
            match part:
                case {"$ref": str(pointer), **rest} if pointer.startswith("#/"):
                    target = self._root
                    for key in pointer[2:].split("/"):
                        target = _object(target.get(key))
                    part = target | {"title": ""} | rest  # its title names a type, not this field
                case {"anyOf": [dict(only), {"type": "null"}], **rest} | {"allOf": [dict(only)], **rest}:
                    part = only | rest
                case {"type": [only, "null"], **rest}:
                    part = rest | {"type": only}
        return part


class _Properties(QWidget):
    entered = Signal()  # Enter in a one-line field

    def __init__(self, schema: Json, values: Json, builder: _Builder, depth: int) -> None:
        super().__init__()
        self.fields: dict[str, Field] = {}
        self._given = values
        self._required = schema["required"] if isinstance(schema.get("required"), list) else []
        self._problems: dict[str, Label] = {}
        self._layout = down(gap=10)
        self.setLayout(self._layout)
        properties = _object(schema.get("properties"))
        names = [*properties | values]
        for name in names[:MAX_FIELDS]:
            part = builder.resolved(properties.get(name))
            initial = values.get(name, part.get("default", ABSENT) if builder.asking else ABSENT)
            title = shorten(str(part.get("title") or words_of(name)), 120)
            required = name in self._required
            field = self.fields[name] = builder.field(name, title, part, initial, depth, required)
            field.entered.connect(self.entered)
            group = down(gap=4)
            self._layout.addLayout(group)
            if not isinstance(field, SwitchField):
                optional = not required and name in properties
                group.addWidget(Label(f"{title} (optional)" if optional else title, "field", wrap=True))
            group.addWidget(field)
            if (builder.asking or initial is ABSENT) and (description := part.get("description")):
                group.addWidget(Label(shorten(str(description), 600), "small", wrap=True))
            self._problems[name] = Label(look="problem", wrap=True)
            self._problems[name].hide()
            group.addWidget(self._problems[name])
        if len(names) > MAX_FIELDS:
            more = Label(f"Only the first {MAX_FIELDS} fields are shown.", "warning", wrap=True)
            self._layout.addWidget(more)

    def read(self) -> tuple[Json, dict[str, str]]:
        """The values, and what is wrong with each field."""
        values, problems = dict(self._given), {}
        for name, field in self.fields.items():
            try:
                values[name] = field.value()
            except ValueError as error:
                problems[name] = str(error)
                continue
            if values[name] is ABSENT:
                del values[name]
                if name in self._required:
                    problems[name] = _NEEDED
        return values, problems


class _ObjectField(Field):
    def __init__(self, properties: _Properties, initial: Any) -> None:
        self._properties = properties
        super().__init__(initial, box(down(properties, pad=(12, 2, 0, 2)), "nested"))
        self.first = next(iter(properties.fields.values())).first
        properties.entered.connect(self.entered)

    def _state(self) -> object:
        return [field.changed for field in self._properties.fields.values()]

    def _read(self) -> Any:
        values, problems = self._properties.read()
        if problems:
            raise ValueError(" ".join(f"{words_of(name)}: {problem}" for name, problem in problems.items()))
        return values


class _ItemsField(Field):
    """A list of objects or of lists."""

    def __init__(self, title: str, initial: Any, make: Callable[[str, Any], Field]) -> None:
        self._title = title
        self._make = make
        self._items: dict[int, Field] = {}
        self._made = 0
        self._list = down(gap=10)
        for value in () if initial is ABSENT else initial:
            self._add(value)
        add = Button("Add one", lambda: self._add(ABSENT).first.setFocus(), "link", name=f"Add to {title}")
        super().__init__(initial, box(down(self._list, across(add, STRETCH), gap=2)))
        self.first = next((item.first for item in self._items.values()), add)

    def _add(self, value: Any) -> Field:
        self._made = number = self._made + 1
        title = f"{self._title} {number}"
        item = self._items[number] = self._make(title, value)
        row = across(item)
        row.setStretchFactor(item, 1)
        frame = box(row)

        def remove() -> None:
            del self._items[number]
            self.setFocus()  # or Qt would pass it on, perhaps to a card's Approve
            discard(frame)

        row.addWidget(Button("Remove", remove, "quiet", name=f"Remove {title}"), 0, Qt.AlignmentFlag.AlignTop)
        self._list.addWidget(frame)
        return item

    def _state(self) -> object:
        return {number: item.changed for number, item in self._items.items()}

    def _read(self) -> Any:
        return [value for item in self._items.values() if (value := item.value()) is not ABSENT]


class SchemaForm(_Properties):
    """Edits `values`. With None it starts from the schema's defaults."""

    def __init__(self, schema: Json, values: Json | None, theme: Theme) -> None:
        builder = _Builder(schema, theme, asking=values is None)
        super().__init__(builder.resolved(schema), values or {}, builder, 0)
        self._validator = Validator(schema, check_formats=values is None)
        self._general = Label(look="problem", wrap=True)
        self._general.hide()
        self._layout.addWidget(self._general)

    def focus_first(self) -> None:
        if fields := [*self.fields.values()]:
            # On a card that is most often the file's text, which comes after its path.
            texts = [x for name, x in self.fields.items() if isinstance(x, TextField) and name in self._given]
            (texts[-1] if texts else fields[0]).first.setFocus()

    def checked_values(self) -> Json | None:
        """None when something is wrong, which the form then points out."""
        values, problems = self.read()
        general = []
        for problem in self._validator.problems(values):
            place, _, message = problem.partition(": ")
            if owners := [name for name in self.fields if f"{place}.".startswith(f"{name}.")]:
                problems.setdefault(owners[0], message if place == owners[0] else problem)
            else:
                general.append(problem)
        for name, label in self._problems.items():
            label.say(problems.get(name, ""))
        self._general.say("" if problems else "\n".join(general))
        if problems:
            next(field for name, field in self.fields.items() if name in problems).first.setFocus()
        return None if problems or general else values


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _size(value: object) -> int:
    """About how many fields it would take."""
    if isinstance(value, dict):
        return sum(map(_size, value.values()))
    if isinstance(value, list):
        return sum(_size(item) for item in value if isinstance(item, dict | list)) or 1
    return 1
