"""What the user has written or attached but not sent, kept for each conversation across restarts."""

import asyncio
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from PySide6.QtCore import QObject, QTimer

from sayso.agent.attachments import Enclosure
from sayso.text import well_formed

NEW = "new"  # the key for a conversation that has no message yet
_Stored = tuple[str, list[tuple[str, bytes, str]]]


@dataclass(eq=False)
class Unsent:
    text: str = ""
    enclosures: list[Enclosure] = field(default_factory=list)
    reading: list[str] = field(default_factory=list)  # the names of attachments that are on their way

    def __bool__(self) -> bool:
        return bool(self.text or self.enclosures or self.reading)


class UnsentMessages(QObject):
    """One file each, so that two windows do not overwrite each other's."""

    def __init__(self, folder: Path, parent: QObject) -> None:
        super().__init__(parent)
        self._folder = folder
        self._known: dict[str, Unsent] = {}
        self._changed: set[str] = set()
        self._disk = ThreadPoolExecutor(1)  # one, so that a write cannot overtake a removal
        self._pause = QTimer(self, singleShot=True, interval=1000)
        self._pause.timeout.connect(self._save)

    def of(self, key: str) -> Unsent:
        if key not in self._known:
            unsent = self._known[key] = Unsent()
            with suppress(OSError, ValueError):
                unsent.text, parts = msgspec.msgpack.decode((self._folder / key).read_bytes(), type=_Stored)
                unsent.enclosures = [
                    Enclosure(name, data if kind.startswith("image/") else data.decode(), kind)
                    for name, data, kind in parts
                ]
        return self._known[key]

    def note_change(self, unsent: Unsent) -> None:
        self._changed.update(key for key, known in self._known.items() if known is unsent)
        if not self._pause.isActive():
            self._pause.start()

    async def forget(self, key: str) -> None:
        self._known.pop(key, None)
        self._changed.discard(key)
        await self._on_disk(lambda: _write(self._folder / key, Unsent()))

    async def keep_only(self, conversation_ids: Collection[str]) -> None:
        stored = {path.name for path in await asyncio.to_thread(lambda: [*self._folder.glob("*")])}
        for key in stored - {NEW, *conversation_ids}:
            await self.forget(key)

    async def flush(self) -> None:
        self._save()
        await self._on_disk(lambda: None)

    def _on_disk(self, work: Callable[[], None]) -> asyncio.Future[None]:
        return asyncio.wrap_future(self._disk.submit(work))

    def _save(self) -> None:
        self._pause.stop()
        while self._changed:
            unsent = self._known[key := self._changed.pop()]
            self._disk.submit(_write, self._folder / key, Unsent(unsent.text, [*unsent.enclosures]))


def _write(path: Path, unsent: Unsent) -> None:
    if not unsent:
        path.unlink(missing_ok=True)
        return
    parts = [
        (
            well_formed(each.name),
            each.content if isinstance(each.content, bytes) else well_formed(each.content).encode(),
            each.media_type,
        )
        for each in unsent.enclosures
    ]
    path.parent.mkdir(exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(msgspec.msgpack.encode((well_formed(unsent.text), parts)))
    partial.replace(path)
