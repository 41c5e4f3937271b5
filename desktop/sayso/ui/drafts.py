"""Editors that keep what was typed into them until it is saved or discarded."""

from collections.abc import Callable, Hashable

from PySide6.QtCore import Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QLayout, QWidget

from sayso.text import shorten, visible
from sayso.ui.controls import Button, Label, across, box, discard, down
from sayso.ui.forms.editor import TextEditor
from sayso.ui.theme import Theme
from sayso.ui.window import EditHolder

_ORDINARY = "\r\u200c\u200d"  # a line end, and the joiners that emoji and several scripts need


class Draft(QWidget):
    changed = Signal()
    original: object  # what it was opened with

    @property
    def edited(self) -> bool:
        raise NotImplementedError


class Drafts[Editor: Draft](EditHolder):
    """Shows one editor. The others live on for as long as they hold edits, valid or not."""

    def __init__(self) -> None:
        super().__init__()
        self.editors: dict[Hashable, Editor] = {}

    def open(self, key: Hashable, original: object, build: Callable[[], Editor]) -> Editor:
        for other, editor in [*self.editors.items()]:
            if (other != key or editor.original != original) and not editor.edited:
                self.forget(other)
        if key not in self.editors:
            self.editors[key] = build()
            self.addWidget(self.editors[key])
        self.setCurrentWidget(self.editors[key])
        return self.editors[key]

    @property
    def holds_edits(self) -> bool:
        return any(editor.edited for editor in self.editors.values())

    def is_edited(self, key: Hashable) -> bool:
        return key in self.editors and self.editors[key].edited

    def forget(self, key: Hashable) -> None:
        if editor := self.editors.pop(key, None):
            self.removeWidget(editor)
            discard(editor)


def with_footer(form: QWidget, status: Label, buttons: QLayout) -> QLayout:
    """The buttons stay in sight while the form scrolls."""
    layout = down(form, box(down(status, buttons, pad=(18, 10, 12, 10)), "inspector"), gap=0)
    layout.setStretchFactor(form, 1)
    return layout


class Prose(QWidget):
    """Text for a model to read. An editor cannot show hidden characters, so they are named below it."""

    changed = Signal()

    def __init__(
        self, theme: Theme, name: str, text: str, placeholder: str = "", *, code: bool = False
    ) -> None:
        super().__init__()
        self._editor = TextEditor(theme, name, text)
        self._editor.setFont(theme.mono if code else theme.font)
        self._editor.setPlaceholderText(placeholder)
        self._hidden = Label(look="problem", wrap=True)
        row = across(self._hidden, Button("Remove them", self._remove_hidden, "link"))
        row.setStretchFactor(self._hidden, 1)
        self._warning = box(row)
        self.setLayout(down(self._editor, self._warning, gap=4))
        self.setFocusProxy(self._editor)
        self._editor.textChanged.connect(self.changed)
        self.changed.connect(self._warn)
        self._warn()

    def value(self) -> str:
        return self._editor.value()

    def _hidden_characters(self) -> list[str]:
        return sorted(x for x in set(self.value()) if visible(x) != x and x not in _ORDINARY)

    def _warn(self) -> None:
        hidden = self._hidden_characters()
        self._hidden.setText(f"This text holds hidden characters: {shorten(visible(''.join(hidden)), 60)}")
        self._warning.setVisible(bool(hidden))

    def _remove_hidden(self) -> None:
        cursor = self._editor.textCursor()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(self.value().translate(dict.fromkeys(map(ord, self._hidden_characters()))))
