"""The calls under way on one server: their timers, and which of them carries a question."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar

from sayso.journal.schemas import repaired
from sayso.journal.values import Json
from sayso.text import shorten
from sayso.tools.contract import Answer, CallContext
from sayso.tools.mcp.entries import is_web_address

NO_FIELDS: Json = {"type": "object", "properties": {}}
MAX_QUESTION = 200_000  # characters, with its schema


class Exchange:
    """One call. Its timer measures the server's silence, so it stands still while the user is asked."""

    def __init__(self, context: CallContext, timer: asyncio.Timeout, seconds: float) -> None:
        self.context = context
        self.asked = False
        self.questions: set[asyncio.Task[Answer]] = set()
        self.pauses = 0
        self.over = False
        self._timer = timer
        self._seconds = seconds
        self._task = asyncio.current_task()
        self._turn = asyncio.Lock()

    def restart_timer(self) -> None:
        if not self.over and not self._timer.expired():
            self._timer.reschedule(None if self.pauses else asyncio.get_running_loop().time() + self._seconds)

    async def ask(self, message: str, schema: Json, asker: str, url: str) -> Answer:
        self.asked = True
        async with self._turn:
            try:
                return await self.context.ask(message, schema, asker=asker, url=url)
            except asyncio.CancelledError:
                # The server took it back. When the call itself is cancelled, the gate decides.
                if not self.over and self._task and not self._task.cancelling():
                    self.context.withdraw_questions()
                raise


class Questions:
    def __init__(self, server: str, log: Callable[[str], None]) -> None:
        self._server = server
        self._log = log
        self._open: list[Exchange] = []
        self._current: ContextVar[Exchange | None] = ContextVar("exchange", default=None)

    @property
    def busy(self) -> bool:
        return bool(self._open)

    @property
    def in_call(self) -> bool:
        """Whether the running code works for a call, and so has a user to ask."""
        return self._current.get() in self._open

    @asynccontextmanager
    async def exchange(self, context: CallContext, seconds: float) -> AsyncIterator[Exchange]:
        """Raises TimeoutError when the server has been silent for `seconds`."""
        async with asyncio.timeout(seconds) as timer:
            exchange = Exchange(context, timer, seconds)
            self._open.append(exchange)
            token = self._current.set(exchange)
            try:
                yield exchange
            finally:
                exchange.over = True
                self._current.reset(token)
                self._open.remove(exchange)
                for question in exchange.questions:
                    question.cancel()

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        exchanges = self._candidates()
        self._pause(exchanges, +1)
        try:
            yield
        finally:
            self._pause(exchanges, -1)

    async def ask_form(self, message: str, schema: Json) -> Answer:
        if len(message) + len(str(schema)) > MAX_QUESTION:
            return self._refuse(message, f"it is longer than {MAX_QUESTION:,} characters")
        try:
            form = NO_FIELDS | repaired(schema)
        except ValueError as error:
            return self._refuse(message, str(error))
        fields = {name: field for name, field in form["properties"].items() if isinstance(field, dict)}
        defaults = {name: x["default"] for name, x in fields.items() if x.get("default") is not None}
        form["properties"] = fields
        if "required" in form:
            form["required"] = [name for name in form["required"] if name in fields and name not in defaults]
        answer = await self._ask(message, form, "")
        if answer.action != "accept":
            return answer
        given = {name: x for name, x in (answer.content or {}).items() if name in fields and x is not None}
        return Answer("accept", defaults | given)

    async def ask_to_visit(self, message: str, url: str) -> Answer:
        if not is_web_address(url) or len(message) + len(url) > MAX_QUESTION:
            return self._refuse(message, "its link is not a web address")
        return Answer((await self._ask(message, NO_FIELDS, url)).action)

    async def _ask(self, message: str, schema: Json, url: str) -> Answer:
        """A legacy server does not say which call asks. If the one chosen ends, another takes over."""
        candidates = self._candidates()
        async with self.paused():
            while candidates := [exchange for exchange in candidates if not exchange.over]:
                exchange = min(candidates, key=lambda exchange: len(exchange.questions))
                question = asyncio.create_task(exchange.ask(message, schema, self._server, url))
                exchange.questions.add(question)
                try:
                    await asyncio.wait([question])
                finally:
                    exchange.questions.discard(question)
                    question.cancel()
                if not question.cancelled():
                    return question.result()
        return self._refuse(message, "no call of its tools was under way")

    def _candidates(self) -> list[Exchange]:
        current = self._current.get()
        return [current] if current else list(self._open)

    def _pause(self, exchanges: list[Exchange], change: int) -> None:
        for exchange in exchanges:
            exchange.pauses += change
            exchange.restart_timer()

    def _refuse(self, message: str, why: str) -> Answer:
        self._log(f"Sayso dismissed the question “{shorten(message, 200)}”, because {why}.")
        return Answer("cancel")
