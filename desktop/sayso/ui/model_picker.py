"""Chooses a provider and a model for one job, and says who would get the text."""

from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.models.presets import with_provider
from sayso.settings.schema import Provider
from sayso.text import visible_line, well_formed
from sayso.ui.choosers import destination
from sayso.ui.controls import Choice, Line, across, down
from sayso.ui.page_parts import line_edit

_NO_PROVIDER = "Add a provider in Settings first."


class ModelPicker(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._offered: list[RunOptions] = []
        self._provider = Choice(f"{name}: provider")
        self._provider.setPlaceholderText("No provider")
        self._model = line_edit(f"{name}: model", placeholder="The model's name")
        self._destination = Line(_NO_PROVIDER, "small")
        row = across()
        row.addWidget(self._provider, 1)
        row.addWidget(self._model, 1)
        self.setLayout(down(row, self._destination, gap=4))
        self._provider.currentIndexChanged.connect(self._on_provider_chosen)
        self._model.textChanged.connect(self._say_destination)

    def offer(self, first: RunOptions, title: str, providers: Sequence[Provider]) -> None:
        """`first` is chosen to begin with. It is listed under `title`, unless it is a provider's."""
        named = [(provider.name, with_provider(first, provider)) for provider in providers]
        if first.base_url:
            own = next((x for x in named if replace(x[1], model=first.model) == first), None)
            named = [(own[0] if own else title, first), *(x for x in named if x is not own)]
        if (offered := [options for _, options in named]) != self._offered:
            self._provider.clear()
            self._offered = offered
            self._provider.addItems([visible_line(name) for name, _ in named])
            self._provider.setCurrentIndex(0)

    def value(self) -> RunOptions:
        """Raises SaysoError."""
        if not self._offered:
            raise SaysoError(_NO_PROVIDER)
        if not (model := well_formed(self._model.text().strip())):
            raise SaysoError("Enter the name of a model.")
        return replace(self._offered[self._provider.currentIndex()], model=model)

    def _on_provider_chosen(self, index: int) -> None:
        self._model.setText(self._offered[index].model if index >= 0 else "")
        self._say_destination()

    def _say_destination(self) -> None:
        index = self._provider.currentIndex()
        self._destination.setText(
            destination(self._offered[index].base_url, self._model.text()) if index >= 0 else _NO_PROVIDER
        )
