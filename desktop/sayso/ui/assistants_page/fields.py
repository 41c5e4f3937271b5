"""Controls for the parts of an assistant or a recipe. Each `value` raises SaysoError in plain words."""

import math
import re
from collections.abc import Callable, Iterable
from typing import get_args, get_type_hints

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from sayso.errors import SaysoError
from sayso.settings.assistant import Example, ModelChoice
from sayso.settings.schema import Provider
from sayso.text import shorten, visible_line
from sayso.ui.choosers import destination
from sayso.ui.controls import STRETCH, Button, Choice, Label, across, box, discard, down
from sayso.ui.drafts import Prose
from sayso.ui.form_dialog import titled
from sayso.ui.page_parts import line_edit
from sayso.ui.theme import Theme

_EFFORTS = get_args(get_args(get_type_hints(ModelChoice)["reasoning_effort"])[0])


class Field[Value](QWidget):
    changed = Signal()

    def value(self) -> Value:
        raise NotImplementedError


class Number(QLineEdit):
    """Empty means that it is not set."""

    def __init__(self, name: str, value: float | None, unset: str) -> None:
        super().__init__("" if value is None else str(value).removesuffix(".0"), placeholderText=unset)
        self.setAccessibleName(name)

    def whole(self) -> int | None:
        text = self.text().strip()
        if text and not re.fullmatch(r"[1-9][0-9]{0,17}|[1-9][0-9]{0,2}(,[0-9]{3}){1,5}", text):
            raise self._refusal("a whole number above 0")
        return int(text.replace(",", "")) if text else None

    def decimal(
        self, allowed: Callable[[float], bool] = lambda x: x > 0, words: str = "above 0"
    ) -> float | None:
        if not (text := self.text().strip()):
            return None
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and allowed(number)):
            raise self._refusal(f"a number {words}, such as 0.5")
        return number

    def _refusal(self, wanted: str) -> SaysoError:
        return SaysoError(
            f"{self.accessibleName()} must be {wanted}, or empty. It is “{shorten(self.text(), 20)}”."
        )


class Rows[Value](Field[tuple[Value, ...]]):
    """Any number of fields of one kind. A row that equals `blank` is left out."""

    def __init__(
        self, noun: str, make: Callable[[Value], Field[Value]], values: Iterable[Value], blank: Value
    ):
        super().__init__()
        self._noun, self._make, self._blank = noun, make, blank
        self._fields: list[Field[Value]] = []
        self._rows = down()
        add = Button(f"Add {noun}", lambda: self.add(blank).setFocus(), "link")
        self.setLayout(down(self._rows, across(add, STRETCH), gap=4))
        for value in values:
            self.add(value)

    def value(self) -> tuple[Value, ...]:
        return tuple(value for field in self._fields if (value := field.value()) != self._blank)

    def add(self, value: Value) -> Field[Value]:
        def remove() -> None:
            self._fields.remove(field)
            discard(row)
            self.changed.emit()

        field = self._make(value)
        layout = across(field, Button("Remove", remove, "quiet", name=f"Remove {self._noun}"), gap=4)
        layout.setStretchFactor(field, 1)
        self._rows.addWidget(row := box(layout))
        self._fields.append(field)
        field.changed.connect(self.changed)
        row.show()
        self.changed.emit()
        return field


class ExampleField(Field[Example]):
    def __init__(self, theme: Theme, example: Example) -> None:
        super().__init__()
        self._user = Prose(theme, "The user says", example.user)
        self._assistant = Prose(theme, "It answers", example.assistant)
        turns = (titled("When the user says", self._user), titled("It answers", self._assistant))
        self.setLayout(down(box(down(*turns, pad=(12, 0, 0, 0)), "thought")))
        self.setFocusProxy(self._user)
        self._user.changed.connect(self.changed)
        self._assistant.changed.connect(self.changed)

    def value(self) -> Example:
        return Example(self._user.value(), self._assistant.value())


class ModelField(Field[ModelChoice]):
    def __init__(self, role: str, choice: ModelChoice, providers: Iterable[Provider], inherited: str) -> None:
        """`inherited` is whose provider and model it takes when it names none."""
        super().__init__()
        self._inherited = inherited
        self._providers = {provider.name.casefold(): provider for provider in providers}
        self._provider = Choice(f"{role}: provider")
        self._provider.addItem(inherited, "")
        names = {key: provider.name for key, provider in self._providers.items()}
        for name in filter(None, (names | {choice.provider.casefold(): choice.provider}).values()):
            self._provider.addItem(visible_line(name), name)
        self._provider.setCurrentIndex(self._provider.findData(choice.provider))
        self._name = line_edit(f"{role}: name", choice.name)
        self._where = Label(wrap=True)
        self._temperature = Number(f"{role}: temperature", choice.temperature, "Default")
        self._effort = Choice(f"{role}: reasoning effort")
        self._effort.addItem("Default", None)
        for effort in _EFFORTS:
            self._effort.addItem("Extra high" if effort == "xhigh" else effort.title(), effort)
        self._effort.setCurrentIndex((None, *_EFFORTS).index(choice.reasoning_effort))
        self._output = Number(f"{role}: output limit", choice.max_output_tokens, "Default")
        which = evenly(titled("Provider", self._provider), titled("Model", self._name))
        how = evenly(
            titled("Temperature", self._temperature),
            titled("Reasoning effort", self._effort),
            titled("Output tokens", self._output),
        )
        self.setLayout(down(which, self._where, how))
        for choices in (self._provider, self._effort):
            choices.currentIndexChanged.connect(self.changed)
        for line in (self._name, self._temperature, self._output):
            line.textChanged.connect(self.changed)
        self.changed.connect(self._explain)
        self._explain()

    def value(self) -> ModelChoice:
        return ModelChoice(
            self._provider.currentData(),
            self._name.text().strip(),
            self._temperature.decimal(lambda x: 0 <= x <= 2, "from 0 to 2"),
            self._effort.currentData(),
            self._output.whole(),
        )

    def _explain(self) -> None:
        name = self._provider.currentData()
        provider = self._providers.get(name.casefold())
        self._name.setPlaceholderText(visible_line(provider.model) if provider else self._inherited)
        if provider:
            self._where.say(
                f"{destination(provider.base_url, self._name.text() or provider.model)}.", "small"
            )
        else:
            self._where.say(f"Settings has no provider called {name}." if name else "", "problem")


def evenly(*widgets: QWidget) -> QWidget:
    row = across()
    for widget in widgets:
        row.addWidget(widget, 1)
    return box(row)
