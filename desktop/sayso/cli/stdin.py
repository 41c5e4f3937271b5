"""Lines from standard input, without blocking the event loop."""

import asyncio
import os
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

MAX_LINE = 64 << 20


class Lines:
    """Each is read only when asked for, so that an editor can have the terminal in between.

    A thread does the reading, which works for pipes, files and consoles on every platform.
    """

    def __init__(self) -> None:
        self._wanted: SimpleQueue[asyncio.Future[bytes]] = SimpleQueue()
        self._coming: asyncio.Future[bytes] | None = None
        threading.Thread(target=_serve, args=(self._wanted,), daemon=True).start()

    async def next(self, patience: float | None = None) -> bytes:
        """Empty at the end of the input, or when nothing comes within `patience` seconds."""
        if self._coming is None:
            self._coming = asyncio.get_running_loop().create_future()
            self._wanted.put(self._coming)
        await asyncio.wait([self._coming], timeout=patience)
        if not self._coming.done():
            return b""
        line, self._coming = self._coming.result(), None
        return line


def is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


async def agrees(question: str) -> bool:
    drop_typed_ahead()
    print(f"{question} [y]es, [n]o: ", end="", file=sys.stderr, flush=True)
    return (await Lines().next()).strip().lower() in (b"y", b"yes")


def drop_typed_ahead() -> None:
    """Keys pressed before a prompt appeared must not answer it."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _serve(wanted: SimpleQueue[asyncio.Future[bytes]]) -> None:
    stream = None
    with suppress(OSError, ValueError, AttributeError):  # there may be no standard input
        # A reader of our own: one blocked in sys.stdin would hold its lock while Python exits.
        stream = os.fdopen(sys.stdin.fileno(), "rb", closefd=False)
    while True:
        future, line = wanted.get(), b""
        with suppress(OSError):
            line = rest = stream.readline(MAX_LINE) if stream else b""
            while stream and len(rest) == MAX_LINE and not rest.endswith(b"\n"):
                rest = stream.readline(MAX_LINE)  # the line stays cut, and so invalid
        with suppress(RuntimeError):  # the run may be over and its loop closed
            future.get_loop().call_soon_threadsafe(future.set_result, line)
