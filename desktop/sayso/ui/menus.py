"""The menu bar. Its commands are also those of the command palette."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMenuBar

Standard = QKeySequence.StandardKey
_EDITING = {
    "Undo typing": Standard.Undo,
    "Redo typing": Standard.Redo,
    "Cut": Standard.Cut,
    "Copy": Standard.Copy,
    "Paste": Standard.Paste,
    "Select all": Standard.SelectAll,
}


class Menus(QMenuBar):
    def __init__(self) -> None:
        super().__init__()
        names = ("File", "Edit", "Conversation", "View", "Go", "Help")
        self._menus: dict[str, QMenu] = {name: self.addMenu(f"&{name}") for name in names}
        self._dividers = {name: menu.addSeparator() for name, menu in self._menus.items()}
        for title, keys in _EDITING.items():
            entry = self.add("Edit", title, partial(_press, keys), keys)
            entry.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)  # each control handles these itself

    @property
    def commands(self) -> list[QAction]:
        """In the menus' order, without those that act on the focused control."""
        entries = (entry for menu in self._menus.values() for entry in menu.actions() if entry.text())
        return [entry for entry in entries if entry.text() not in _EDITING]

    def add(
        self, menu: str, title: str, action: Callable[[], object], *keys: str | Standard, below: bool = False
    ) -> QAction:
        """`below` puts it under the menu's dividing line."""
        entry = QAction(title, self._menus[menu])
        entry.triggered.connect(lambda: action())
        bound = ([QKeySequence(x)] if isinstance(x, str) else QKeySequence.keyBindings(x) for x in keys)
        # Qt fires neither of two equal shortcuts.
        entry.setShortcuts([*{each.toString(): each for group in bound for each in group}.values()])
        if below:
            self._menus[menu].addAction(entry)
        else:
            self._menus[menu].insertAction(self._dividers[menu], entry)
        return entry


def _press(keys: Standard) -> None:
    if focused := QApplication.focusWidget():
        chord = QKeySequence(keys)[0]  # type: ignore[index]
        QApplication.sendEvent(
            focused, QKeyEvent(QEvent.Type.KeyPress, chord.key(), chord.keyboardModifiers())
        )
