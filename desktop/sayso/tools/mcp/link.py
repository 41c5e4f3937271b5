"""Keeping one server connected: starting, following its lists, reconnecting and stopping."""

import asyncio
import contextvars
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sayso.errors import SaysoError
from sayso.settings.servers import Era, Launch, Server
from sayso.text import shorten
from sayso.tools.mcp.process import Process, running
from sayso.tools.mcp.programs import find_program
from sayso.tools.mcp.questions import Questions
from sayso.tools.mcp.secrets import Secrets

if TYPE_CHECKING:
    from sayso.tools.mcp.connection import Connection
    from sayso.tools.mcp.sign_in import OpenUrl, SignIn, TokenStore

State = Literal[
    "off", "unconfirmed", "invalid", "starting", "ready", "reconnecting", "needs_sign_in", "failed"
]

START_SECONDS = 180.0  # npx and uvx download a server when it first starts
REQUEST_SECONDS = 30.0
_SIGN_IN_SECONDS = 330.0
_RELIST_SECONDS = 300.0  # an address may have no way to announce a change
_MAX_CRASHES = 5
_STEADY_SECONDS = 60.0
_NOT_FOUND_STATUS = 127  # such as from `#!/usr/bin/env node`


@cache
def load_sdk() -> None:
    """Blocks for about half a second."""
    from sayso.tools.mcp import calls, connection  # noqa: F401

    connection.prepare()


class Link:
    """One task owns the connection, since the SDK must be left in the task that entered it."""

    def __init__(
        self,
        server: Server,
        secrets: Secrets,
        environment: Mapping[str, str],
        token_folder: Path,
        read_lists: Callable[[Connection], Awaitable[None]],
        on_change: Callable[[], None],
    ) -> None:
        self.server = server
        self.state: State = "off"
        self.problem = ""
        self.protocol = ""
        self.signed_in = False
        self.era: Era = "auto"  # what its tools have turned out to need
        self.questions = Questions(server.name, self.note)
        self.lines_logged = 0
        self._secrets = secrets
        self._environment = environment
        self._token_folder = token_folder
        self._tokens: TokenStore | None = None  # it outlives connections, as it may be memory alone
        self._read_lists = read_lists
        self._on_change = on_change
        self._log: deque[str] = deque(maxlen=1000)
        self._log_is_news = False
        self._connection: Connection | None = None
        self._open_url: OpenUrl | None = None
        self._task: asyncio.Task[None] | None = None
        self._ending: set[asyncio.Task[None]] = set()
        self._news = asyncio.Event()
        self._settled = asyncio.Event()  # no attempt is under way
        self._settled.set()
        self._ask_login_shell = False

    @property
    def may_start(self) -> bool:
        return self.state not in ("off", "unconfirmed", "invalid")

    def mask(self, text: str) -> str:
        return self._secrets.mask(text)

    @property
    def log(self) -> list[str]:
        return list(self._log)

    def log_since(self, lines_logged: int) -> list[str]:
        return self.log[max(len(self._log) - (self.lines_logged - lines_logged), 0) :]

    def note(self, text: str) -> None:
        lines = self.mask(text).splitlines()
        self.lines_logged += len(lines)
        self._log.extend(line[:2000] for line in lines[-1000:])
        if not self._log_is_news:  # a chatty server must not keep the window busy
            self._log_is_news = True
            asyncio.get_running_loop().call_later(0.1, self._tell_of_log)

    def start(self, open_url: OpenUrl | None = None) -> None:
        """Start afresh. With `open_url`, a server that wants the user to sign in may have that."""
        self.stop("starting")
        self._open_url = open_url
        self._settled.clear()
        # An empty context, or the task would count as part of the call that set it off.
        self._task = asyncio.create_task(self._keep(set(self._ending)), context=contextvars.Context())

    def stop(self, state: State = "off", problem: str = "") -> None:
        if self._task and not self._task.done():
            self._task.cancel()
            self._ending.add(self._task)
            self._task.add_done_callback(self._ending.discard)
        self._task = self._connection = None
        self._set(state, problem)
        if state != "starting":
            self._settled.set()

    async def stopped(self) -> None:
        await _wait_out(set(self._ending))

    @property
    def is_settled(self) -> bool:
        return self._settled.is_set()

    async def settled(self, patience: float | None = None) -> None:
        """Wait, at most `patience` seconds, until no attempt to connect or to list is under way."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while not self._settled.is_set():
                    await self._settled.wait()

    async def connection(self) -> Connection:
        """Raises SaysoError if there is none even after a fresh attempt."""
        if self._connection is None or self._connection.lost or not self.is_settled:
            if not self.may_start:
                raise SaysoError(f"The server {self.server.name} is not switched on.")
            if self.is_settled or (self._connection and self._connection.lost):
                self.start()
            await self.settled()
        if self._connection is None or self._connection.lost:
            raise SaysoError(f"The server {self.server.name} is not available. {self.problem}".strip())
        return self._connection

    async def request[T](self, send: Callable[[Connection], Awaitable[T]]) -> T:
        """For what is no tool call. Raises SaysoError."""
        connection = await self.connection()
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                return await send(connection)
        except Exception as error:
            raise SaysoError(f"{self.server.name}: {self._explain(connection, error)}") from None

    async def sign_out(self) -> None:
        await asyncio.to_thread(load_sdk)
        launch = await asyncio.to_thread(self._secrets.fill_in, self.server.launch, self._environment)
        if sign_in := await asyncio.to_thread(self._make_sign_in, launch):
            await sign_in.sign_out()
        self.signed_in = False

    async def _keep(self, earlier: set[asyncio.Task[None]]) -> None:
        await _wait_out(earlier)  # the last process may hold a port or a lock
        failures, has_worked = 0, False
        while True:
            began = time.monotonic()
            state, problem = await self._attempt()
            has_worked |= self.state == "ready"
            failures = 1 if time.monotonic() - began > _STEADY_SECONDS else failures + 1
            if (
                state == "reconnecting"
                and self.server.command
                and (failures > _MAX_CRASHES or not has_worked)
            ):
                state = "failed"
            self._connection = self._open_url = None
            if state == "starting":
                continue
            self._set(state, problem)
            self._settled.set()
            if state != "reconnecting":
                return
            await asyncio.sleep(0.25 * 2 ** min(failures, 8))
            self._settled.clear()

    async def _attempt(self) -> tuple[State, str]:
        """Serve until the connection ends. Returns what should follow, and why."""
        connection: Connection | None = None
        process: Process | None = None
        state: State = "reconnecting"
        problem, logged = "The connection was lost.", self.lines_logged
        async with AsyncExitStack() as outer:
            try:
                launch = await asyncio.to_thread(self._secrets.fill_in, self.server.launch, self._environment)
                if launch.command:
                    program = await asyncio.to_thread(
                        find_program, launch, self._environment, ask_login_shell=self._ask_login_shell
                    )
                    process = await outer.enter_async_context(running(program, self.note))
                await asyncio.to_thread(load_sdk)  # while the server starts
                from sayso.tools.mcp.connection import Connection

                self._news = asyncio.Event()
                connection = Connection(self.questions, self.note, self._hear_news)
                await self._serve(connection, launch, process)
            except Exception as error:
                state = connection.outlook(error) if connection else "failed"
                problem = self._explain(connection, error)
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError  # the SDK's own failure on the way out hid it
            self._connection = None
            if process and connection and connection.lost:
                problem = await process.explain_end()
                if process.status == _NOT_FOUND_STATUS and not self._ask_login_shell:
                    self._ask_login_shell = True
                    return "starting", ""
                problem += _last_words(self.log_since(logged))
                state = "reconnecting"
        return state, problem

    async def _serve(self, connection: Connection, launch: Launch, process: Process | None) -> None:
        sign_in = None if process else await asyncio.to_thread(self._make_sign_in, launch)
        era = self.era if launch.protocol == "auto" else launch.protocol
        async with AsyncExitStack() as stack:
            async with asyncio.timeout(_SIGN_IN_SECONDS if self._open_url else START_SECONDS):
                if process:
                    await connection.open_process(stack, process, era)
                else:
                    await connection.open_address(stack, launch, sign_in, era)
                follower = asyncio.create_task(connection.follow_changes())
                stack.callback(follower.cancel)
                self._news.clear()
                await self._read_lists(connection)
                if sign_in:
                    self.signed_in = await sign_in.finish()
            self._open_url, self._connection, self.protocol = None, connection, connection.protocol
            self._set("ready")
            while not connection.lost:
                if not self._news.is_set():
                    self._settled.set()
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if process else _RELIST_SECONDS):
                        await self._news.wait()
                self._news.clear()
                if not connection.lost:
                    await self._relist(connection)

    async def _relist(self, connection: Connection) -> None:
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                await self._read_lists(connection)
        except Exception as error:  # calls that are under way may yet succeed
            self.note(f"Sayso could not list the tools again. {self._explain(connection, error)}")
            if connection.outlook(error) != "failed" and not self.questions.busy:
                raise
        if self._news.is_set():
            self._settled.set()
            await asyncio.sleep(0.2)  # some servers announce a change whenever they are asked

    def _hear_news(self) -> None:
        self._news.set()
        if self._connection and not self._connection.lost:
            self._settled.clear()

    def _make_sign_in(self, launch: Launch) -> SignIn | None:
        from sayso.tools.mcp.sign_in import SignIn, TokenStore

        if not launch.url or any(name.lower() == "authorization" for name in launch.headers):
            return None
        self._tokens = self._tokens or TokenStore(self._token_folder, self._secrets)
        return SignIn(self.server.name, launch, self._tokens, self.questions, self._open_url)

    def _explain(self, connection: Connection | None, error: Exception) -> str:
        words = connection.explain(error) if connection else str(error)
        return shorten(self.mask(words), 2000)

    def _set(self, state: State, problem: str = "") -> None:
        self.state, self.problem = state, problem
        self._on_change()

    def _tell_of_log(self) -> None:
        self._log_is_news = False
        self._on_change()


def _last_words(lines: list[str]) -> str:
    """The line that most likely says why a program ended. Node prints a stack after it, Python before."""
    lines = [line for line in lines[-40:] if line.strip()]
    errors = [line for line in lines if re.match(r"\S*(Error|Exception)\b|npm error|error:", line)]
    return f" It said: {shorten((errors or lines)[-1], 400)}" if lines else ""


async def _wait_out(tasks: set[asyncio.Task[None]]) -> None:
    """Wait for cancelled tasks, and cancel again any that hangs in saying goodbye."""
    while tasks:
        _, tasks = await asyncio.wait(tasks, timeout=4)
        for task in tasks:
            task.cancel()
