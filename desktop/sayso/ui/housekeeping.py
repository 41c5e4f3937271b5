"""What the window does in its spare time: titles, proposed memories and expiry."""

import asyncio
import time
from contextlib import suppress

from PySide6.QtCore import QObject, QTimer

from sayso.errors import SaysoError
from sayso.settings.file import SettingsFile
from sayso.ui.bridge import Bridge, Jobs
from sayso.ui.unsent import UnsentMessages

# Seconds until memories are proposed: once the user has left a conversation, and while they stay.
AFTER_LEAVING, AFTER_ANSWER = 30.0, 300.0
_EXPIRY_INTERVAL = 3600  # a day's timer would stand still while the computer sleeps


class Tidier(QObject):
    """It gives way to every run, since a local model serves one request at a time."""

    def __init__(self, bridge: Bridge, chores: Jobs) -> None:
        super().__init__(bridge)
        self._bridge = bridge
        self._chores = chores
        self._due: dict[tuple[str, bool], float] = {}  # by conversation, and whether to extract
        self._on_screen = ""
        self._work: asyncio.Task[None] | None = None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._begin)
        bridge.answered.connect(self._on_answered)
        bridge.recorded.connect(self._plan)
        bridge.deleting.connect(self._forget)

    def note_shown(self, conversation_id: str) -> None:
        left, self._on_screen = (self._on_screen, True), conversation_id
        if left in self._due:
            self._due[left] = min(self._due[left], time.monotonic() + AFTER_LEAVING)
            self._plan()

    def _on_answered(self, conversation_id: str) -> None:
        wait = AFTER_ANSWER if conversation_id == self._on_screen else AFTER_LEAVING
        self._due[conversation_id, False] = time.monotonic()
        self._due[conversation_id, True] = time.monotonic() + wait

    def _forget(self, conversation_id: str) -> None:
        self._due = {task: when for task, when in self._due.items() if task[0] != conversation_id}

    def _plan(self) -> None:
        self._timer.stop()
        if self._bridge.working:
            if self._work:
                self._work.cancel()
        elif self._due and not self._work:
            self._timer.start(round(1000 * max(0.0, min(self._due.values()) - time.monotonic())))

    def _begin(self) -> None:
        ripe = [task for task, when in self._due.items() if when <= time.monotonic() + 0.1]
        if ripe and not self._bridge.working:
            self._work = self._chores.start(self._tidy(ripe[0]))
            self._work.add_done_callback(self._on_done)
        else:
            self._plan()

    async def _tidy(self, task: tuple[str, bool]) -> None:
        with suppress(SaysoError):  # it is gone
            await self._bridge.tidy(*task)
        self._due.pop(task, None)

    def _on_done(self, work: asyncio.Task[None]) -> None:
        self._work = None
        if not work.cancelled() and work.exception():
            self._due.clear()  # or a fault would repeat itself without end
        if not self._chores.cancelled:
            self._plan()


async def expire(bridge: Bridge, settings: SettingsFile, unsent: UnsentMessages) -> None:
    await bridge.reload()
    with suppress(SaysoError):  # broken settings are reported where they are shown
        if days := settings.read().expire_after_days:
            await bridge.expire(days)
    await unsent.keep_only([info.id for info in bridge.listing])


async def expire_regularly(bridge: Bridge, settings: SettingsFile, unsent: UnsentMessages) -> None:
    while True:
        await expire(bridge, settings, unsent)
        await asyncio.sleep(_EXPIRY_INTERVAL)
