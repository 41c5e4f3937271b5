"""A tool's slow work, kept off the event loop."""

import asyncio
import os
import threading
import time
from collections.abc import Callable

from sayso.tools.changes.names import spelled
from sayso.tools.contract import ToolError


class Watch:
    """Tells work in a thread that nobody waits for it any more, and how long it has taken."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._cancelled = threading.Event()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def cancel(self) -> None:
        self._cancelled.set()

    def raise_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise asyncio.CancelledError


async def in_thread[T](work: Callable[[Watch], T]) -> T:
    """An OSError becomes a ToolError."""
    watch = Watch()
    try:
        return await asyncio.to_thread(work, watch)
    except OSError as error:
        raise explained(error) from error
    finally:
        watch.cancel()


async def uncancelled[T](work: asyncio.Future[T]) -> T:
    """For a caller that sees `work` out when cancelled. asyncio.shield would log its failure as well."""
    await asyncio.wait([work])
    return work.result()


def explained(error: OSError) -> ToolError:
    name = f": {spelled(os.fsdecode(error.filename))}" if isinstance(error.filename, str | bytes) else "."
    return ToolError(f"{error.strerror or error}{name}")
