"""Completing /commands in the message box."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame

from sayso.tools.contract import SlashCommand
from sayso.ui.bridge import Jobs
from sayso.ui.composer import Composer
from sayso.ui.controls import Label, down
from sayso.ui.picker import Option, OptionList
from sayso.ui.theme import Theme

_TYPED = re.compile(r"/([^\s/]*)(\s|$)")
_MOST_ROWS = 6
_NONE = "There are no commands yet. Skills, recipes and the prompts of MCP servers appear here."


class Completion(QFrame):
    """Lists the commands while the name is typed, and then keeps the usage of the chosen one in view."""

    def __init__(
        self,
        composer: Composer,
        theme: Theme,
        chores: Jobs,
        commands: Callable[[], Awaitable[Sequence[SlashCommand]]],
    ) -> None:
        super().__init__()
        self.setObjectName("tray")
        self._composer = composer
        self._chores = chores
        self._fetch = commands
        self._fetching: asyncio.Task[None] | None = None
        self._commands: Sequence[SlashCommand] | None = None
        self._list = OptionList(theme, "Commands")
        self._hint = Label(look="small", wrap=True)
        self._hint.setContentsMargins(8, 3, 8, 3)
        self.setLayout(down(self._list, self._hint, gap=0, pad=(5, 5, 5, 5)))
        self.hide()
        self._list.clicked.connect(lambda: self._list.current and self._list.current.choose())
        composer.input.textChanged.connect(self._follow)
        composer.input.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and self.isVisible()):
            return False
        if event.key() == Qt.Key.Key_Escape:
            self.hide()
            return True
        if (option := self._list.current) is None:
            return False
        typed_in_full = option.title == self._composer.text  # so it has no arguments, and Enter sends it
        entered = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not typed_in_full
        if (entered or event.key() == Qt.Key.Key_Tab) and not event.modifiers():
            option.choose()
            return True
        return self._list.steer(event)

    async def _load(self) -> None:
        self._commands = await self._fetch()
        self._follow()

    def _follow(self) -> None:
        document = self._composer.input.document()
        typed = _TYPED.match(self._composer.text) if document.characterAt(0) == "/" else None
        if typed is None:
            if self._fetching:
                self._fetching.cancel()
            self._fetching = self._commands = None  # they differ by workspace, and change
            self._show([], "")
        elif self._commands is None:
            self._fetching = self._fetching or self._chores.start(self._load())
            self._show([], "Looking for commands…")
        elif typed[2]:
            chosen = (x for x in self._commands if x.name.casefold() == typed[1].casefold())
            self._show([], next((f"{_usage(x)} · {x.description}"[:300] for x in chosen), ""))
        else:
            name = typed[1].casefold()
            found = [x for x in self._commands if name in x.name.casefold()]
            found.sort(key=lambda x: not x.name.casefold().startswith(name))
            options = [Option(_usage(x), x.description, partial(self._take, x)) for x in found]
            self._show(options, "" if self._commands else _NONE)

    def _show(self, options: Sequence[Option], hint: str) -> None:
        if options or hint or self.isVisible():
            self._list.offer(options)
            self._list.show_rows(min(len(options), _MOST_ROWS))
            self._hint.say(hint)
            self.setVisible(bool(options or hint))

    def _take(self, command: SlashCommand) -> None:
        self._composer.text = f"/{command.name} "


def _usage(command: SlashCommand) -> str:
    return f"/{command.name} {command.usage}".strip()
