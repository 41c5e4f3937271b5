"""An object's properties as a form, to fill in or only to read."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from sayso.consent.validation import Validator
from sayso.journal.values import Json
from sayso.text import shorten
from sayso.ui.controls import Label, down
from sayso.ui.forms.fields import ABSENT, Field, SwitchField, TextField, as_text, field_for
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme

MAX_FIELDS = 100


class SchemaForm(QWidget):
    """Edits `values`. With None it starts from the schema's defaults."""

    entered = Signal()  # Enter in a one-line field

    def __init__(self, schema: Json, values: Json | None, theme: Theme) -> None:
        super().__init__()
        self._validator = Validator(schema, check_formats=values is None)
        self._given = values or {}
        self._required = schema["required"] if isinstance(schema.get("required"), list) else []
        self._fields: dict[str, Field] = {}
        self._problems: dict[str, Label] = {}
        layout = down(gap=10)
        self.setLayout(layout)
        properties = _object(schema.get("properties"))
        names = [*properties | self._given]
        for name in names[:MAX_FIELDS]:
            part = _object(properties.get(name))
            initial = part.get("default", ABSENT) if values is None else values.get(name, ABSENT)
            title = shorten(str(part.get("title") or _words(name)), 120)
            required = name in self._required
            field = self._fields[name] = field_for(name, title, part, initial, theme, required=required)
            field.entered.connect(self.entered)
            group = down(gap=4)
            layout.addLayout(group)
            if not isinstance(field, SwitchField):
                group.addWidget(Label(title if required else f"{title} (optional)", "field", wrap=True))
            group.addWidget(field)
            if values is None and (description := part.get("description")):
                group.addWidget(Label(str(description), "small", wrap=True))
            group.addWidget(self._problem_label(name))
        if len(names) > MAX_FIELDS:
            layout.addWidget(Label(f"Only the first {MAX_FIELDS} fields are shown.", "warning", wrap=True))
        self._general = Label(look="problem", wrap=True)
        self._general.hide()
        layout.addWidget(self._general)

    def focus_first(self) -> None:
        if self._fields:
            # On a card that is most often the file's text, which comes after its path.
            fields = [*self._fields.values()]
            texts = [field for field in fields if isinstance(field, TextField)] if self._given else []
            (texts or fields)[-1 if texts else 0].first.setFocus()

    def checked_values(self) -> Json | None:
        """None when something is wrong, which the form then points out."""
        values = dict(self._given)
        problems: dict[str, str] = {}
        for name, field in self._fields.items():
            try:
                values[name] = field.value()
            except ValueError as error:
                problems[name] = str(error)
                continue
            if values[name] is ABSENT:
                del values[name]
                if name in self._required:
                    problems[name] = "This is needed."
        general = []
        for problem in self._validator.problems(values):
            place, _, message = problem.partition(": ")
            if owners := [name for name in self._fields if f"{place}.".startswith(f"{name}.")]:
                problems.setdefault(owners[0], message)
            else:
                general.append(problem)
        for name, label in self._problems.items():
            label.say(problems.get(name, ""))
        self._general.say("" if problems else "\n".join(general))
        if problems:
            next(field for name, field in self._fields.items() if name in problems).first.setFocus()
        return None if problems or general else values

    def _problem_label(self, name: str) -> Label:
        label = self._problems[name] = Label(look="problem", wrap=True)
        label.hide()
        return label


def arguments_view(arguments: Json, theme: Theme) -> QWidget:
    """Each argument under its name, in full."""
    view = QWidget()
    layout = down(gap=4)
    view.setLayout(layout)
    for name, value in arguments.items() if len(arguments) <= MAX_FIELDS else [("arguments", arguments)]:
        text = TextView(theme, shorten(name, 120), max_lines=8)
        text.show_text(as_text(value, as_json=not isinstance(value, str)))
        layout.addWidget(Label(_words(name), "field", wrap=True))
        layout.addWidget(text)
    return view


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _words(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")
