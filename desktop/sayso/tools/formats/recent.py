"""The documents read last, so that paging through one parses it once."""

import asyncio
import os
import threading
from dataclasses import dataclass, field
from typing import BinaryIO

from sayso.tools.formats.document import Check
from sayso.tools.formats.reader import read_packed
from sayso.tools.formats.transcript import Transcript

_KEPT = 4
_IDLE_SECONDS = 300


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    transcript: Transcript | None = None


class RecentDocuments:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: dict[tuple[object, ...], _Slot] = {}
        self._timer: asyncio.TimerHandle | None = None

    def transcript(self, file: BinaryIO, path: str, check: Check) -> Transcript:
        """Blocks. The pages that one step asks for at once wait for the same parse."""
        info = os.fstat(file.fileno())
        key = (path, info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
        with self._lock:
            slot = self._slots.pop(key, None) or _Slot()
            self._slots = dict([*self._slots.items(), (key, slot)][-_KEPT:])
        with slot.lock:
            slot.transcript = slot.transcript or Transcript(read_packed(file, path, check))
            return slot.transcript

    def forget_when_idle(self) -> None:
        """Called on the event loop after each use."""
        if self._timer:
            self._timer.cancel()
        if self._slots:
            self._timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._forget)

    def _forget(self) -> None:
        with self._lock:
            self._slots = {}
