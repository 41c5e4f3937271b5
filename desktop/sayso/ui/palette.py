"""The command palette: every command, page and conversation, by name."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QKeySequence

from sayso.journal.store import ConversationInfo
from sayso.ui.picker import Option, Picker
from sayso.ui.theme import Theme
from sayso.ui.window import Window

PALETTE = "Command palette"


def open_palette(
    window: Window, theme: Theme, listing: Sequence[ConversationInfo], show: Callable[[str], object]
) -> None:
    commands = [
        Option(each.text(), each.shortcut().toString(QKeySequence.SequenceFormat.NativeText), each.trigger)
        for each in window.menus.commands
        if each.isEnabled() and each.text() != PALETTE
    ]
    conversations = [Option(info.title, "Conversation", partial(show, info.id)) for info in listing]
    picker = Picker(window, theme, PALETTE, "Type a command, a page or a conversation")
    picker.offer([*commands, *conversations])
    picker.open()
