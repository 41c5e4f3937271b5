"""A call's arguments, to read: each value in full beside its name."""

from collections.abc import Callable, Iterator
from itertools import islice

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from sayso.journal.values import Json
from sayso.text import shorten
from sayso.ui.controls import Label, box, down
from sayso.ui.forms.fields import ABSENT, as_text, words_of
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme

_MOST_ROWS = 60
_DEEPEST = 5
_SHORT = 300

Footnote = Callable[[str], QWidget | None]  # what to show under a value


def arguments_view(arguments: Json, theme: Theme, footnote: Footnote = lambda value: None) -> QWidget:
    rows = [*islice(_rows(arguments, 0), _MOST_ROWS + 1)]
    if len(rows) > _MOST_ROWS:
        return _in_full(theme, "Arguments", as_text(arguments, as_json=True), 14)
    grid = QGridLayout()
    grid.setHorizontalSpacing(14)
    grid.setVerticalSpacing(6)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setColumnStretch(1, 1)
    for number, (depth, name, value) in enumerate(rows):
        title = Label(name, "muted", wrap=len(name) > 24)
        title.setIndent(14 * depth)
        title.setMinimumWidth(180 if title.wordWrap() else 0)
        grid.addWidget(title, number, 0, Qt.AlignmentFlag.AlignTop)
        if value is not ABSENT:
            text = as_text(value, as_json=not isinstance(value, str))
            parts = (_value_view(theme, name, text), footnote(text))
            grid.addLayout(down(*filter(None, parts), gap=2), number, 1)
    return box(grid)


def _rows(value: Json | list[object], depth: int) -> Iterator[tuple[int, str, object]]:
    """The depth, name and value of each. What holds others has no value of its own."""
    if isinstance(value, dict):
        members = ((words_of(name), item) for name, item in value.items())
    else:
        members = ((f"{number}.", item) for number, item in enumerate(value, 1))
    for name, item in members:
        if isinstance(item, list) and item and not any(isinstance(x, dict | list) for x in item):
            yield from ((depth, "" if index else name, x) for index, x in enumerate(item))
        elif isinstance(item, dict | list) and item and depth < _DEEPEST:
            yield depth, name, ABSENT
            yield from _rows(item, depth + 1)
        else:
            yield depth, name, item


def _value_view(theme: Theme, name: str, text: str) -> QWidget:
    if len(text) > _SHORT or "\n" in text:
        return _in_full(theme, shorten(name, 120) or "Value", text, 8)
    return Label(text if text and text == text.strip() else f'"{text}"', wrap=True)


def _in_full(theme: Theme, name: str, text: str, lines: int) -> TextView:
    view = TextView(theme, name, lines)
    view.show_text(text)
    return view
