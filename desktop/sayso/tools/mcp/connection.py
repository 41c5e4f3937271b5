"""One connection to a server through the SDK: choosing its era, and reading its lists."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal

import anyio
import httpx2
import mcp_types as types
import msgspec
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.client.oauth import AuthorizationRequiredError, OAuthError, OAuthUnavailableError
from mcp.client.subscriptions import SubscriptionLost
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from sayso.errors import SaysoError
from sayso.journal.values import Json
from sayso.settings.servers import Era, Launch
from sayso.tools.mcp.process import Process
from sayso.tools.mcp.questions import Questions
from sayso.tools.mcp.sign_in import SignIn
from sayso.tools.mcp.transports import Remote, over_pipes

MAX_LISTED = 10_000  # pages, and things on them
_AS_LISTED, _COUNT = "sayso/tools", "sayso/count"
_CACHEABLE = ("tools/list", "prompts/list", "resources/list", "resources/read")


def prepare() -> None:
    """Do in a thread what the first connection would do on the event loop."""
    for name in ("mcp", "client"):  # their tracebacks would reach the terminal, secrets and all
        logging.getLogger(name).handlers = [logging.NullHandler()]
        logging.getLogger(name).propagate = False
    anyio.run(anyio.sleep, 0)
    _own_version()


@cache
def _own_version() -> str:
    try:
        return version("sayso")
    except PackageNotFoundError:  # in a frozen app
        return "0"


class Connection:
    """Open it and close its stack in one task. Any task may use it in between."""

    client: Client

    def __init__(self, questions: Questions, log: Callable[[str], None], on_news: Callable[[], None]) -> None:
        self.lost = False
        self.remote: Remote | None = None
        self._questions = questions
        self._log = log
        self._on_news = on_news  # a list has changed, or the connection is lost

    @property
    def protocol(self) -> str:
        return self.client.protocol_version

    @property
    def era(self) -> Era:
        return "modern" if self.client.protocol_version in MODERN_PROTOCOL_VERSIONS else "legacy"

    def lose(self) -> None:
        self.lost = True
        self._on_news()

    # Where a server speaks both eras, the legacy one is chosen. In it the server can ask in the
    # middle of a call, which a modern connection refuses only after the tool has begun its work.

    async def open_process(self, stack: AsyncExitStack, process: Process, era: Era) -> None:
        if era != "modern":
            try:
                self.client = await self._enter(stack, over_pipes(process, self.lose), "legacy")
                return
            except Exception as error:
                if self.lost or era == "legacy" or not isinstance(cause_of(error), MCPError):
                    raise
        self.client = await self._enter(stack, over_pipes(process, self.lose), "auto")

    async def open_address(
        self, stack: AsyncExitStack, launch: Launch, sign_in: SignIn | None, era: Era
    ) -> None:
        self.remote = remote = Remote(launch, sign_in.auth if sign_in else None)
        if launch.transport == "sse":
            self.client = await self._enter(stack, remote.over_sse(self.lose), "legacy")
            return
        try:
            self.client = await self._enter(
                stack, remote.over_http(), "legacy" if era == "legacy" else "auto"
            )
        except Exception as error:
            may_be_sse = isinstance(cause_of(error), MCPError) and remote.status in (400, 404, 405)
            if launch.transport == "http" or not may_be_sse:
                raise
            self.client = await self._enter(stack, remote.over_sse(self.lose), "legacy")
        if era == "auto" and self.era == "modern" and self.client.server_capabilities.tools:
            await self._prefer_session(stack, remote)

    async def _prefer_session(self, stack: AsyncExitStack, remote: Remote) -> None:
        remote.gave_session = False
        with suppress(Exception):  # the modern connection serves
            async with AsyncExitStack() as attempt, asyncio.timeout(10):
                client = await self._enter(attempt, remote.over_http(), "legacy")
                if remote.gave_session and client.server_capabilities.tools:
                    self.client = client
                    stack.push_async_exit(attempt.pop_all())

    async def _enter(self, stack: AsyncExitStack, transport: Any, mode: str) -> Client:
        client = Client(
            transport,
            mode=mode,
            client_info=types.Implementation(name="Sayso", version=_own_version()),
            elicitation_callback=self._elicit,
            message_handler=self._notice,
            middleware=[_tolerate],
            validate_tool_results=False,  # by then the tool has run, and its result is all we have
        )
        return await stack.enter_async_context(client)

    async def _elicit(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        if isinstance(params, types.ElicitRequestURLParams):
            answer = await self._questions.ask_to_visit(params.message, params.url)
        else:
            answer = await self._questions.ask_form(params.message, params.requested_schema)
        return types.ElicitResult(action=answer.action, content=answer.content)

    async def _notice(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification | types.PromptListChangedNotification):
            self._on_news()
        elif isinstance(message, types.LoggingMessageNotification):
            self._log(f"{message.params.level}: {message.params.data}")
        elif isinstance(message, Exception):
            self._log(str(message))

    async def follow_changes(self) -> None:
        """A modern server tells of them only when asked. They then arrive like a legacy one's."""
        offers = self.client.server_capabilities
        tools, prompts = (bool(kind and kind.list_changed) for kind in (offers.tools, offers.prompts))
        while self.era == "modern" and (tools or prompts):
            try:
                async with self.client.listen(
                    tools_list_changed=tools, prompts_list_changed=prompts
                ) as changes:
                    async for _ in changes:
                        pass
            except SubscriptionLost:
                pass
            except MCPError, OAuthError, TimeoutError:
                return
            await asyncio.sleep(5)
            self._on_news()

    async def tools(self) -> tuple[list[Any], list[str]]:
        """The definitions as the server wrote them, and the names of those that the SDK must refuse."""
        try:
            pages = await _pages(self.client.list_tools, "tools")
        except MCPError as error:
            if self.client.server_capabilities.tools or isinstance(error, ConnectionClosedError):
                raise
            return [], []
        listed = [tool for page in pages for tool in msgspec.json.decode(page.meta[_AS_LISTED])]
        accepted = {tool.name for page in pages for tool in page.tools}
        names = [tool["name"] for tool in _outlines(listed)] if self.era == "modern" else []
        return listed, [name for name in names if name not in accepted]

    async def prompts(self) -> list[Json]:
        if not self.client.server_capabilities.prompts:
            return []
        pages = await _pages(self.client.list_prompts, "prompts")
        return [plain(prompt) for page in pages for prompt in page.prompts]

    async def resources(self) -> list[Json]:
        if not self.client.server_capabilities.resources:
            return []
        pages = await _pages(self.client.list_resources, "resources")
        return [plain(resource) for page in pages for resource in page.resources]

    async def read_resource(self, uri: str) -> list[Json]:
        return [plain(part) for part in (await self.client.read_resource(uri)).contents]

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> list[Json]:
        return [plain(message) for message in (await self.client.get_prompt(name, arguments)).messages]

    def outlook(self, error: BaseException) -> Literal["needs_sign_in", "reconnecting", "failed"]:
        cause = cause_of(error)
        if isinstance(cause, OAuthError) and not isinstance(cause, OAuthUnavailableError):
            return "needs_sign_in"
        passing = httpx2.RequestError | ConnectionClosedError | SessionNotFoundError | OAuthError
        return (
            "reconnecting"
            if isinstance(cause, passing) or (self.remote and self.remote.status >= 429)
            else "failed"
        )

    def explain(self, error: BaseException) -> str:
        error = cause_of(error)
        status = self.remote.status if self.remote else 0
        if isinstance(error, AuthorizationRequiredError):
            return "It needs you to sign in."
        if isinstance(error, OAuthError):
            return f"Signing in failed: {error}."
        if isinstance(error, httpx2.RequestError):
            return f"It cannot be reached: {str(error).rstrip('.') or type(error).__name__}."
        if isinstance(error, TimeoutError):
            return "It did not answer in time."
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            return f"Its answer is not valid MCP ({'.'.join(map(str, first['loc']))}: {first['msg']})."
        if isinstance(error, httpx2.HTTPStatusError) or (status >= 400 and is_stand_in(error)):
            advice = (
                "Check its key." if status in (401, 403) else "Check its address." if status < 429 else ""
            )
            return f"It answered with HTTP {status}. {advice}".strip()
        if isinstance(error, SaysoError | MCPError):
            return str(error)
        return f"{type(error).__name__}: {error}"


def cause_of(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error.__cause__ or error if isinstance(error, ConnectionClosedError) else error


def is_stand_in(error: BaseException) -> bool:
    """Whether the SDK made it up, for an HTTP failure that came with no message."""
    return str(error) in ("Server returned an error response", "Not Found")


def plain(value: BaseModel) -> Json:
    return value.model_dump(by_alias=True, exclude_none=True)


async def _pages(fetch: Callable[..., Awaitable[Any]], kind: str) -> list[Any]:
    pages: list[Any] = []
    cursors: set[str | None] = set()
    cursor, listed = None, 0
    while cursor not in cursors:  # a server that repeats a cursor has nothing more to list
        cursors.add(cursor)
        pages.append(page := await fetch(cursor=cursor))
        cursor = page.next_cursor
        listed += max(1, page.meta[_COUNT] if kind == "tools" else len(getattr(page, kind)))
        if listed > MAX_LISTED:
            raise SaysoError(f"It lists more than {MAX_LISTED:,} {kind}.")
    return pages


async def _tolerate(message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
    """Mend answers that the SDK would throw away whole."""
    result = await send(message)
    modern = message.context.protocol_version in MODERN_PROTOCOL_VERSIONS
    if modern and not message.is_notification:
        hints = {"ttlMs": 0, "cacheScope": "private"} if message.method in _CACHEABLE else {}
        result = {"resultType": "complete", **hints, **result}
    if message.method == "tools/list" and isinstance(listed := result.get("tools"), list):
        # One bad definition would fail its page. The SDK needs only what it copies into headers.
        # The whole list rides along as text, which is quick for it to copy.
        meta = {_AS_LISTED: msgspec.json.encode(listed).decode(), _COUNT: len(listed)}
        return result | {"tools": _outlines(listed) if modern else [], "_meta": meta}
    if message.method == "tools/call" and result.get("resultType", "complete") == "complete":
        return {"content": [], **{key: value for key, value in result.items() if value is not None}}
    return result


def _outlines(listed: list[Any]) -> list[Json]:
    outlines = []
    for tool in listed:
        if isinstance(tool, dict) and isinstance(tool.get("name"), str):
            schema = tool["inputSchema"] if isinstance(tool.get("inputSchema"), dict) else {}
            outlines.append({"name": tool["name"], "inputSchema": schema | {"type": "object", "$schema": ""}})
    return outlines
