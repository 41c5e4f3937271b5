"""One control for each kind of property. A field that the user has not changed keeps its exact value."""

import json
import math
import textwrap
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QRadioButton, QWidget

from sayso.journal.values import Json
from sayso.text import shorten, visible_line
from sayso.ui.controls import Choice, Label, caption, down, tooltip
from sayso.ui.forms.editor import LONGEST_LINE, TextEditor, is_editable
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme

ABSENT: Any = object()
_Options = list[tuple[Any, str]]  # each value with its title

_PROSE = frozenset({"fact", "notes"})
_RUNNING_TEXT = _PROSE | {"content", "old", "new", "text", "body", "sql", "code"}
_MOST_BUTTONS = 200
_KINDS = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
_FORMAT_HINTS = {
    "email": "name@example.com",
    "uri": "https://example.com",
    "date": "YYYY-MM-DD",
    "date-time": "YYYY-MM-DD HH:MM",
}


class Field(QWidget):
    entered = Signal()

    def __init__(self, initial: Any, *controls: QWidget) -> None:
        super().__init__()
        self._initial = initial
        self.first = controls[0]
        self.setLayout(down(*controls, gap=4))
        self._initial_state = self._state()

    def value(self) -> Any:
        """ABSENT when left out. Raises ValueError with advice."""
        return self._read() if self.changed else self._initial

    @property
    def changed(self) -> bool:
        return self._state() != self._initial_state

    def _state(self) -> object:
        raise NotImplementedError

    def _read(self) -> Any:
        raise NotImplementedError


class LineField(Field):
    def __init__(self, title: str, schema: Json, initial: Any, *above: QWidget) -> None:
        self._schema = schema
        self._line = QLineEdit("" if initial is ABSENT else str(initial))
        self._line.setMaxLength(2**30)  # by default it cuts a long paste without a word
        self._line.setAccessibleName(title)
        self._line.setPlaceholderText(_hint(schema))
        super().__init__(initial, *above, self._line)
        self._line.returnPressed.connect(self.entered)

    def _state(self) -> object:
        return self._line.text()

    def _read(self) -> Any:
        text = self._line.text()
        if self._schema.get("type") in ("number", "integer"):
            return _number(text) if text.strip() else ABSENT
        return _in_format(text, self._schema.get("format")) if text else ABSENT


class SuggestionField(LineField):
    """One of the examples, or the user's own words."""

    def __init__(self, title: str, schema: Json, initial: Any) -> None:
        self._examples: list[str] = schema["examples"][:_MOST_BUTTONS]
        self._buttons = [QRadioButton() for _ in self._examples]
        self._own = QRadioButton("Something else:")
        for button, example in zip(self._buttons, self._examples, strict=True):
            _label_option(button, example)
        super().__init__(title, schema, initial, *self._buttons, self._own)
        self._line.textEdited.connect(lambda: self._own.setChecked(True))
        self._own.clicked.connect(lambda: self._line.setFocus())

    def _state(self) -> object:
        return self._chosen(), super()._state()

    def _read(self) -> Any:
        return self._chosen() or super()._read()

    def _chosen(self) -> str | None:
        pairs = zip(self._examples, self._buttons, strict=True)
        return next((text for text, button in pairs if button.isChecked()), None)


class TextField(Field):
    def __init__(self, title: str, initial: Any, theme: Theme, *, as_json: bool) -> None:
        self._as_json = as_json
        self._editor = TextEditor(theme, title, as_text(initial, as_json=as_json))
        super().__init__(initial, self._editor)

    def _state(self) -> object:
        return self._editor.value()

    def _read(self) -> Any:
        text = self._editor.value()
        if not self._as_json:
            return text
        try:
            return json.loads(text, parse_constant=_number, parse_float=_number) if text.strip() else ABSENT
        except (ValueError, RecursionError) as error:
            raise ValueError(f"This is not valid JSON: {error}") from None


class LinesField(Field):
    """A list of short texts or of numbers."""

    def __init__(self, title: str, initial: Any, theme: Theme, *, numbers: bool) -> None:
        self._numbers = numbers
        self._editor = TextEditor(theme, title, "" if initial is ABSENT else "\n".join(map(str, initial)))
        self._editor.setFont(theme.font)
        self._editor.setPlaceholderText("One a line")
        super().__init__(initial, self._editor)

    def _state(self) -> object:
        return self._editor.value()

    def _read(self) -> Any:
        lines = [line for line in self._editor.value().split("\n") if line.strip()]
        return [*map(_number, lines)] if self._numbers else lines


class FixedField(Field):
    def __init__(self, title: str, initial: Any, theme: Theme) -> None:
        view = TextView(theme, title, max_lines=6)
        view.show_text(as_text(initial, as_json=not isinstance(initial, str)))
        note = f"It has a line of over {LONGEST_LINE:,} characters, so it cannot be edited here."
        super().__init__(initial, view, Label(note, "small", wrap=True))

    def _state(self) -> object:
        return None


class SwitchField(Field):
    def __init__(self, title: str, initial: Any) -> None:
        self._box = QCheckBox()
        self._box.setChecked(initial is True)
        _label_option(self._box, title)
        super().__init__(initial, self._box)

    def _state(self) -> object:
        return self._box.isChecked()

    _read = _state


class ChoiceField(Field):
    def __init__(self, title: str, options: _Options, initial: Any, *, required: bool) -> None:
        self._options = _including(options, [] if initial is ABSENT else [initial])
        if initial is ABSENT or not required:
            self._options.insert(0, (ABSENT, "Choose…" if required else "Not set"))
        self._box = Choice(title)
        self._box.addItems([visible_line(shorten(name, 200)) for _, name in self._options])
        self._box.setCurrentIndex([value for value, _ in self._options].index(initial))
        super().__init__(initial, self._box)

    def _state(self) -> object:
        return self._box.currentIndex()

    def _read(self) -> Any:
        return self._options[self._box.currentIndex()][0]


class ChoicesField(Field):
    def __init__(self, options: _Options, initial: Any) -> None:
        chosen = [] if initial is ABSENT else initial
        self._boxes: list[tuple[Any, QCheckBox]] = []
        for value, name in _including(options, chosen):
            self._boxes.append((value, box := QCheckBox()))
            box.setChecked(value in chosen)
            _label_option(box, name)
        super().__init__(initial, *(box for _, box in self._boxes))

    def _state(self) -> object:
        return [value for value, box in self._boxes if box.isChecked()]

    _read = _state


def field_for(name: str, title: str, schema: Json, initial: Any, theme: Theme, *, required: bool) -> Field:
    """The control that suits both the schema and the value at hand, and otherwise JSON."""
    kind = kind_of(schema, initial)

    def holds(*types: type) -> bool:
        return initial is ABSENT or type(initial) in types

    if options := _options(schema):
        return ChoiceField(title, options, initial, required=required)
    options = _options(schema.get("items")) if kind == "array" and holds(list) else []
    if 0 < len(options) <= _MOST_BUTTONS:
        return ChoicesField(options, [] if required and initial is ABSENT else initial)
    if kind == "array" and holds(list) and (lines := _kind_of_lines(schema, initial)):
        return LinesField(title, initial, theme, numbers=lines != "string")
    if kind == "boolean" and holds(bool):
        return SwitchField(title, False if required and initial is ABSENT else initial)
    if kind in ("number", "integer") and holds(int, float):
        return LineField(title, schema | {"type": kind}, initial)
    is_text = kind == "string" and holds(str)
    text = as_text(initial, as_json=not is_text)
    if not is_editable(text):
        return FixedField(title, initial, theme)
    if not is_text or name in _RUNNING_TEXT or len(text) > 200 or not text.isprintable():
        field = TextField(title, initial, theme, as_json=not is_text)
        field.first.setFont(theme.font if name in _PROSE else theme.mono)
        return field
    examples = schema.get("examples")
    if initial is ABSENT and isinstance(examples, list) and {type(example) for example in examples} == {str}:
        return SuggestionField(title, schema, initial)
    return LineField(title, schema, initial)


def kind_of(schema: Json, value: Any) -> object:
    """The schema's type, or else the value's."""
    return schema.get("type", _KINDS.get(type(value)))


def _kind_of_lines(schema: Json, initial: Any) -> str:
    """The type of a list's items, if each can be a line and come back the same."""
    values = [] if initial is ABSENT else initial
    items = schema["items"] if isinstance(schema.get("items"), dict) else {}
    kind = kind_of(items, values[0] if values else ABSENT)
    if kind == "string":
        fits = all(isinstance(x, str) and x.strip() and x.isprintable() and is_editable(x) for x in values)
    else:
        fits = kind in ("number", "integer") and all(type(x) in (int, float) for x in values)
    return str(kind) if fits else ""


def words_of(name: str) -> str:
    words = " ".join(
        word.upper() if word in ("id", "sql", "uri", "url") else word for word in name.split("_")
    )
    return words[:1].upper() + words[1:]


def as_text(value: Any, *, as_json: bool) -> str:
    if value is ABSENT:
        return ""
    return json.dumps(value, indent=2, ensure_ascii=False) if as_json else str(value)


def _options(schema: object) -> _Options:
    match schema:
        case {"enum": [*values], "enumNames": [*names]} if len(names) == len(values):
            return list(zip(values, map(str, names), strict=True))
        case {"enum": [*values]}:
            return _including([], values)
        case {"oneOf": [*entries]} | {"anyOf": [*entries]}:
            if all(isinstance(entry, dict) and "const" in entry for entry in entries):
                return [(entry["const"], str(entry.get("title", entry["const"]))) for entry in entries]
    return []


def _including(options: _Options, values: list[Any]) -> _Options:
    known = [value for value, _ in options]
    extra = (value for value in values if value not in known)
    return options + [(value, as_text(value, as_json=not isinstance(value, str))) for value in extra]


def _label_option(button: QCheckBox | QRadioButton, text: str) -> None:
    """A button cannot wrap, so a long text is broken into lines for it."""
    lines = textwrap.wrap(caption(shorten(text, 400)), 56)
    button.setText("\n".join(lines))
    button.setToolTip(tooltip(text) if len(text) > 400 else "")


def _hint(schema: Json) -> str:
    low, high = schema.get("minimum"), schema.get("maximum")
    if low is not None or high is not None:
        return f"At least {low}" if high is None else f"At most {high}" if low is None else f"{low} to {high}"
    return _FORMAT_HINTS.get(str(schema.get("format")), "")


def _number(text: str) -> int | float:
    for kind in (int, float):
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := kind(text)):
                return number
    raise ValueError("Enter a number, such as 12 or 3.5.")


def _in_format(text: str, name: object) -> str:
    """jsonschema checks these two formats only with further packages."""
    if name == "date-time":
        try:
            moment = datetime.fromisoformat(text.strip())
            return (moment if moment.tzinfo else moment.astimezone()).isoformat()
        except ValueError, OverflowError, OSError:
            raise ValueError("Enter a date and time, such as 2030-01-31 14:30.") from None
    if name == "uri" and (not urlsplit(text).scheme or " " in text):
        raise ValueError("Enter a full address, such as https://example.com.")
    return text
