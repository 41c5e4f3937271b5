"""Blocking database work in a thread, which Stop interrupts."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sayso.tools.threads import uncancelled


class Job:
    def __init__(self) -> None:
        self.cancelled = False
        self._interrupt: Callable[[], None] | None = None
        self._lock = threading.Lock()

    @contextmanager
    def interrupted_by(self, interrupt: Callable[[], None]) -> Iterator[None]:
        self._interrupt = interrupt
        try:
            self.raise_if_cancelled()
            yield
        finally:
            with self._lock:  # the connection must outlive a call that has begun
                self._interrupt = None

    def raise_if_cancelled(self) -> None:
        if self.cancelled:
            raise asyncio.CancelledError

    def interrupt(self) -> None:
        with self._lock:
            if self._interrupt:
                self._interrupt()


class Jobs:
    def __init__(self) -> None:
        self._endings: set[asyncio.Task[None]] = set()

    async def run[T](self, work: Callable[[Job], T]) -> T:
        """When cancelled it returns at once, and the work is wound up behind it."""
        job = Job()
        running = asyncio.get_running_loop().run_in_executor(None, work, job)
        try:
            return await uncancelled(running)
        except asyncio.CancelledError:
            job.cancelled = True
            ending = asyncio.create_task(_wind_up(job, running))
            self._endings.add(ending)
            ending.add_done_callback(self._endings.discard)
            raise

    async def close(self) -> None:
        """Wait until cancelled work has let go of its database."""
        await asyncio.gather(*self._endings)


async def _wind_up[T](job: Job, running: asyncio.Future[T]) -> None:
    while not running.done():  # an interrupt is lost if it falls between two statements
        await asyncio.to_thread(job.interrupt)
        await asyncio.wait([running], timeout=0.1)
    if not running.cancelled():
        running.exception()  # nobody waits for the outcome
