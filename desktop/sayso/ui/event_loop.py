"""qasync's event loop, with what it lacks of asyncio's."""

import asyncio
import sys
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextvars import Context
from typing import Any

import qasync
from PySide6.QtCore import QBasicTimer, QObject, Qt, QTimerEvent

_TURN = 0.001  # seconds of callbacks, before the window has its turn again
# While a worker computes, the window waits this long after each call into Qt. Python's default is 5 ms.
_GIL_SECONDS = 0.0005
_LONGEST_WAIT = 2**31 - 1  # milliseconds


class EventLoop(qasync.QEventLoop):  # type: ignore[misc]
    """qasync spends a Qt timer on every callback, and keeps a cancelled one until it is due.

    Qt walks all timers at every turn, and a reply's timeout is set anew for each packet. So the
    window would slow down with every token.
    """

    def __init__(self) -> None:
        self._queue, self._alarms = _Queue(), _Alarms()
        super().__init__()
        sys.setswitchinterval(_GIL_SECONDS)
        sys.set_asyncgen_hooks(finalizer=self._finalize)

    def call_soon(
        self, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> asyncio.Handle:
        self._queue.add(handle := asyncio.Handle(callback, args, self, context))
        return handle

    def call_later(
        self, delay: float, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> asyncio.TimerHandle:
        handle = asyncio.TimerHandle(self.time() + delay, callback, args, self, context)
        self._alarms.set(handle, delay)
        return handle

    def close(self) -> None:
        super().close()
        self._queue.clear()
        self._alarms.clear()

    def _timer_handle_cancelled(self, handle: asyncio.TimerHandle) -> None:
        self._alarms.remove(handle)

    def _finalize(self, generator: AsyncGenerator[Any, Any]) -> None:
        """One that is dropped half-way would be closed outside any task, which derails anyio."""
        if not self.is_closed():
            self.call_soon_threadsafe(self.create_task, generator.aclose())


class _Queue(QObject):
    def __init__(self) -> None:
        super().__init__()
        self._handles: deque[asyncio.Handle] = deque()
        self._timer = QBasicTimer()

    def add(self, handle: asyncio.Handle) -> None:
        self._handles.append(handle)
        if not self._timer.isActive():
            self._timer.start(0, self)

    def clear(self) -> None:
        self._handles.clear()
        self._timer.stop()

    def timerEvent(self, event: QTimerEvent) -> None:
        end = time.monotonic() + _TURN
        while self._handles and time.monotonic() < end:
            if not (handle := self._handles.popleft()).cancelled():
                handle._run()
        if not self._handles:
            self._timer.stop()


class _Alarms(QObject):
    def __init__(self) -> None:
        super().__init__()
        self._handles: dict[int, asyncio.TimerHandle] = {}
        self._timers: dict[int, int] = {}  # by the handle's identity, since two may be equal

    def set(self, handle: asyncio.TimerHandle, seconds: float) -> None:
        wait = round(min(max(seconds * 1000, 0), _LONGEST_WAIT))
        timer = self.startTimer(wait, Qt.TimerType.PreciseTimer)
        self._handles[timer], self._timers[id(handle)] = handle, timer

    def remove(self, handle: asyncio.TimerHandle) -> None:
        if timer := self._timers.pop(id(handle), 0):
            self.killTimer(timer)
            del self._handles[timer]

    def clear(self) -> None:
        for handle in [*self._handles.values()]:
            self.remove(handle)

    def timerEvent(self, event: QTimerEvent) -> None:
        if handle := self._handles.get(event.timerId()):
            self.remove(handle)
            handle._run()
