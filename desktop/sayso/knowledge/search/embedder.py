"""Vectors for texts, from a child process that is there only while it is needed."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from sayso.errors import SaysoError
from sayso.knowledge.search.model import WORKER_FLAG, Request, Status
from sayso.knowledge.search.process import start_worker
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders, make_private
from sayso.text import shorten, well_formed

IDLE_SECONDS = 60.0
RETRY_SECONDS = 300.0
MOST_CHARACTERS = 2_000  # the model reads no further


class NoEmbeddings(SaysoError):
    """The model cannot be used for now, so keywords have to do."""


class Embedder:
    def __init__(self, folders: Folders, settings: SettingsFile) -> None:
        self.status = Status("asleep")
        self._folders = folders
        self._settings = settings
        self._listeners: list[Callable[[Status], None]] = []
        self._changed = asyncio.Event()
        self._worker: asyncio.Task[None] | None = None
        self._input: asyncio.StreamWriter | None = None
        self._replies: deque[asyncio.Future[bytes]] = deque()
        self._last_used = 0.0
        self._retry_at = 0.0

    def subscribe(self, listener: Callable[[Status], None]) -> Callable[[], None]:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def ready(self, wait_for_download: bool = False) -> bool:
        """Start the model, and tell whether it can be used. A download goes on in the background."""
        if os.environ.get("SAYSO_EMBEDDINGS") == "off" or not self._settings.read().search.embeddings:
            self._set(Status("unavailable", reason="it is switched off"))
            return False
        self._last_used = time.monotonic()
        if self._worker is None and self._last_used >= self._retry_at:
            self._worker = asyncio.create_task(self._run_worker())
            self._set(Status("starting"))
        elif self._input:
            self._set(Status("ready"))
        while self.status.state == "starting" or (wait_for_download and self.status.state == "downloading"):
            await self._changed.wait()
        return self.status.state == "ready"

    async def embed(self, texts: Sequence[str], keep: bool = False) -> bytes:
        """A float32 vector of length 1 for each text. Raises NoEmbeddings.

        `keep` caches them on disk, so it is not for anything that the user may want deleted.
        """
        if not await self.ready() or self._input is None:
            raise NoEmbeddings(self.status.reason)
        reply = asyncio.get_running_loop().create_future()
        self._replies.append(reply)
        request = Request([well_formed(text[:MOST_CHARACTERS]) for text in texts], keep)
        self._input.write(msgspec.json.encode(request) + b"\n")
        vectors: bytes = await reply
        return vectors

    async def close(self) -> None:
        self._retry_at = float("inf")
        if worker := self._worker:
            worker.cancel()
            await asyncio.wait([worker])
        self._set(Status("asleep"))

    async def _run_worker(self) -> None:
        process, ending = None, Status("asleep")
        try:
            process = await self._start_process()
            ending = await self._follow(process)
        except (OSError, ValueError) as error:
            ending = Status("unavailable", reason=f"its process failed: {error}")
        finally:
            self._input = None
            if process:
                with suppress(ProcessLookupError):
                    process.kill()
            if ending.state == "unavailable":
                self._retry_at = max(self._retry_at, time.monotonic() + RETRY_SECONDS)
            while self._replies:
                if not (reply := self._replies.popleft()).done():
                    reply.set_exception(NoEmbeddings(ending.reason))
            self._worker = None
            self._set(ending)
            if process:
                await process.communicate()

    async def _start_process(self) -> asyncio.subprocess.Process:
        make_private(self._folders.data)
        return await start_worker(
            f"{__package__}.worker", WORKER_FLAG, str(self._folders.data / "vectors.db")
        )

    async def _follow(self, process: asyncio.subprocess.Process) -> Status:
        """Hand out what the process says, until it fails or has been idle for long enough."""
        assert process.stdout is not None
        while True:
            try:
                async with asyncio.timeout(IDLE_SECONDS / 4):
                    line = await process.stdout.readline()
            except TimeoutError:
                if self._input and not self._replies and time.monotonic() - self._last_used > IDLE_SECONDS:
                    return Status("asleep")
                continue
            if not line:
                return Status("unavailable", reason="its process ended")
            message = msgspec.json.decode(line, type=Status | bytes)
            if isinstance(message, bytes):
                if not (reply := self._replies.popleft()).done():
                    reply.set_result(message)
            elif message.state == "unavailable":
                return Status("unavailable", reason=shorten(message.reason, 300))
            else:
                self._input = process.stdin if message.state == "ready" else None
                self._set(message)

    def _set(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self._changed.set()
            self._changed = asyncio.Event()
            for listener in tuple(self._listeners):
                listener(status)
