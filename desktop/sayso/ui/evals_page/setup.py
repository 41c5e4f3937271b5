"""What an evaluation tests, how often, and who judges."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from msgspec.structs import replace
from PySide6.QtWidgets import QAbstractSpinBox, QSpinBox, QWidget

from sayso.errors import SaysoError
from sayso.evals.evals import MOST_REPEATS
from sayso.evals.results import Variant
from sayso.journal.values import RunOptions
from sayso.models.presets import TOUR_SERVER
from sayso.settings.schema import Provider
from sayso.text import visible_line
from sayso.ui.controls import STRETCH, Choice, down
from sayso.ui.form_dialog import titled
from sayso.ui.model_picker import ModelPicker

_ALONE, _MODEL, _ASSISTANT = "Nothing", "Another model", "Another assistant"
_AS_SAVED = "As in each case"


@dataclass(frozen=True)
class Design:
    variants: list[Variant]
    repeats: int
    judge: RunOptions


class Setup(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._model, self._other_model, self._judge = map(ModelPicker, ("Tested", "Compared", "Judge"))
        self._assistant, self._other_assistant = Choice("Tested: assistant"), Choice("Compared: assistant")
        self.against = Choice("Compare with")
        self.against.addItems([_ALONE, _MODEL, _ASSISTANT])
        self.repeats = QSpinBox(minimum=1, maximum=MOST_REPEATS, value=3)
        self.repeats.setAccessibleName("Repeats")
        self.repeats.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.repeats.setFixedWidth(90)
        self._second = {
            _MODEL: titled("Other model", self._other_model),
            _ASSISTANT: titled(
                "Other assistant", self._other_assistant, "One that names its own model uses that."
            ),
        }
        self.setLayout(
            down(
                titled("Model", self._model),
                titled("Assistant", self._assistant),
                titled("Compare with", self.against),
                *self._second.values(),
                titled("Repeats of each case", self.repeats),
                titled("Judge of the rubrics", self._judge),
                STRETCH,
                gap=12,
            )
        )
        self.against.currentIndexChanged.connect(self._show_second)
        self._show_second()

    @property
    def trials_a_case(self) -> int:
        return self.repeats.value() * (1 if self.against.currentText() == _ALONE else 2)

    def offer(self, current: RunOptions, providers: Sequence[Provider], assistants: Sequence[str]) -> None:
        model_alone = RunOptions(current.base_url, current.model, current.api)
        if current.base_url == TOUR_SERVER:  # a script can neither be tested nor judge
            model_alone = RunOptions()
        for picker in (self._model, self._other_model, self._judge):
            picker.offer(model_alone, "Current", providers)
        for choice in (self._assistant, self._other_assistant):
            chosen = choice.currentData()
            choice.clear()
            for name in ("", *assistants):
                choice.addItem(visible_line(name) or _AS_SAVED, name)
            choice.setCurrentIndex(max(0, choice.findData(chosen)))

    def design(self) -> Design:
        """Raises SaysoError."""
        against = self.against.currentText()
        first = replace(
            self._model.value(), assistant=self._assistant.currentData(), fixed_model=against != _ASSISTANT
        )
        sides, labels = [first], [first.model]
        if against == _ASSISTANT:
            sides.append(replace(first, assistant=self._other_assistant.currentData()))
            labels = [side.assistant or _AS_SAVED for side in sides]
        elif against == _MODEL:
            sides.append(replace(self._other_model.value(), assistant=first.assistant, fixed_model=True))
            namesakes = first.model == sides[1].model
            labels = [x.model + f" at {urlsplit(x.base_url).netloc} ({x.api})" * namesakes for x in sides]
        if len(set(labels)) < len(labels):
            raise SaysoError("Both sides of the comparison are the same. Choose two that differ.")
        return Design([*map(Variant, labels, sides, strict=True)], self.repeats.value(), self._judge.value())

    def _show_second(self) -> None:
        for name, part in self._second.items():
            part.setVisible(name == self.against.currentText())
