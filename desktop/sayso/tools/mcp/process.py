"""A server's process: lines in, lines out, and nothing left of it afterwards."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from sayso.errors import SaysoError
from sayso.tools.mcp.programs import Program
from sayso.tools.threads import uncancelled

MAX_MESSAGE = 64 << 20
_MAX_LOG_LINE = 1 << 20
_GRACE_SECONDS = 1.0
_WINDOWS_FLAGS = 0x8000004 if sys.platform == "win32" else 0  # no console; suspended until it is in its job
# Its input ends when Sayso does, however that happens, and it then ends the server's process group.
_GUARD = "read group || exit; read end; kill -s TERM -- -$group && sleep 1 && kill -s KILL -- -$group"


class Process(asyncio.SubprocessProtocol):
    def __init__(self, log: Callable[[str], None]) -> None:
        self.lines: asyncio.Queue[bytes | None] = asyncio.Queue()  # None ends them
        self.exited = asyncio.Event()
        self._log = log
        self._unfinished = {1: bytearray(), 2: bytearray()}
        self._overflowed = False
        self._transport: asyncio.SubprocessTransport

    @property
    def status(self) -> int | None:
        return self._transport.get_returncode()

    def send(self, line: bytes) -> None:
        pipe = self._transport.get_pipe_transport(0)
        assert isinstance(pipe, asyncio.WriteTransport)
        if not pipe.is_closing():
            pipe.write(line + b"\n")

    async def explain_end(self) -> str:
        if self._overflowed:
            return f"It sent a message larger than {MAX_MESSAGE >> 20} MB."
        await self._wait()
        if self.status is None:
            return "It closed its output."
        return (
            f"It was ended by signal {-self.status}."
            if self.status < 0
            else f"It exited with code {self.status}."
        )

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        unfinished = self._unfinished[fd]
        ended, newline, rest = data.rpartition(b"\n")
        if newline:
            self._deliver(fd, bytes(unfinished) + ended)
            unfinished.clear()
        unfinished += rest
        if len(unfinished) > (MAX_MESSAGE if fd == 1 else _MAX_LOG_LINE):
            unfinished.clear()
            if fd == 1:
                self._overflowed = True
                self.lines.put_nowait(None)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if self._unfinished.get(fd):
            self.pipe_data_received(fd, b"\n")
        if fd == 1:
            self.lines.put_nowait(None)

    def process_exited(self) -> None:
        self.exited.set()
        # A child of its own may keep the pipe open. The pause lets the last lines arrive.
        asyncio.get_running_loop().call_later(0.2, self.lines.put_nowait, None)

    def _deliver(self, fd: int, lines: bytes) -> None:
        if fd == 2:
            self._log(lines.decode(errors="replace"))
            return
        stray = []
        for line in lines.split(b"\n"):
            if (message := line.removeprefix(b"\xef\xbb\xbf").lstrip()).startswith(b"{"):
                self.lines.put_nowait(message)
            elif message:
                stray.append(line)  # a banner, or a print() left in
        if stray:
            self._deliver(2, b"\n".join(stray))

    async def _wait(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                await self.exited.wait()

    async def end(self) -> None:
        try:
            if pipe := self._transport.get_pipe_transport(0):
                pipe.close()
            await self._wait()
            if sys.platform != "win32":
                self._signal_group(signal.SIGTERM)
                await self._wait()
        finally:
            if sys.platform != "win32":
                self._signal_group(signal.SIGKILL)
            self._transport.close()
        await self._wait()

    if sys.platform != "win32":

        def _signal_group(self, number: int) -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._transport.get_pid(), number)


@asynccontextmanager
async def running(program: Program, log: Callable[[str], None]) -> AsyncIterator[Process]:
    async with AsyncExitStack() as stack:
        try:
            adopt = await stack.enter_async_context(_guard())
            spawn = asyncio.get_running_loop().subprocess_exec(
                lambda: Process(log),
                *program.command,
                cwd=program.folder,
                env=program.environment,
                start_new_session=True,
                creationflags=_WINDOWS_FLAGS,
            )
            # Cancelled halfway, asyncio would leave the server's own children and wait for them.
            stack.push_async_callback(_end, spawning := asyncio.create_task(spawn))
            transport, process = await uncancelled(spawning)
        except OSError as error:
            raise SaysoError(f"{program.command[0]} cannot be run: {error.strerror}.") from None
        adopt(transport.get_extra_info("subprocess"))
        yield process


async def _end(spawning: asyncio.Task[tuple[asyncio.SubprocessTransport, Process]]) -> None:
    with suppress(OSError):  # it never started
        _, process = await spawning
        await process.end()


@asynccontextmanager
async def _guard() -> AsyncIterator[Callable[[subprocess.Popen[bytes]], object]]:
    """Yields a function that ties a process and its descendants to Sayso's own life."""
    if sys.platform == "win32":
        from sayso.tools.shell.windows_job import Job

        with Job() as job:
            yield job.adopt
    else:
        guard = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _GUARD),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            cwd="/",
            start_new_session=True,
        )
        pipe = guard.stdin
        assert pipe is not None
        try:
            yield lambda process: pipe.write(b"%d\n" % process.pid)
        finally:
            with suppress(ProcessLookupError):
                guard.kill()
            await guard.wait()
