"""The streams that the SDK's client talks through."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Self

import httpx2
import mcp_types as types
import msgspec
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from sayso.settings.servers import Launch
from sayso.text import well_formed
from sayso.tools.mcp.process import MAX_MESSAGE, Process


class _Stream:
    async def aclose(self) -> None:
        pass

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def __aiter__(self) -> Self:
        return self


class _Pipes(_Stream):
    """Both directions, with no task or queue of its own in between."""

    def __init__(self, process: Process, on_end: Callable[[], None]) -> None:
        self._process = process
        self._on_end = on_end

    async def send(self, item: SessionMessage) -> None:
        self._process.send(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode())

    async def __anext__(self) -> SessionMessage | Exception:
        line = await self._process.lines.get()
        if line is None:
            self._process.lines.put_nowait(None)
            self._on_end()
            raise StopAsyncIteration
        try:
            return SessionMessage(types.jsonrpc_message_adapter.validate_python(_decode(line), by_name=False))
        except ValueError, RecursionError:
            return ValueError(line.decode(errors="replace"))


def _decode(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except ValueError:
        # JavaScript cuts strings in the middle of an emoji, and Windows has its own code pages.
        mended = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
        return json.loads(well_formed(mended))


class _Watched(_Stream):
    """A read stream that tells when it ends, which the SDK keeps to itself."""

    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._stream = stream
        self._on_end = on_end

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def __anext__(self) -> Any:
        try:
            return await anext(self._stream)
        except Exception:
            self._on_end()
            raise


@asynccontextmanager
async def over_pipes(process: Process, on_end: Callable[[], None]) -> AsyncIterator[Any]:
    pipes = _Pipes(process, on_end)
    yield pipes, pipes


class Remote:
    """A server at an address, and what its answers have shown of it."""

    def __init__(self, launch: Launch, auth: httpx2.Auth | None) -> None:
        self.status = 0  # of the latest answer
        self.gave_session = False
        self._launch = launch
        self._auth = auth

    @asynccontextmanager
    async def over_http(self) -> AsyncIterator[Any]:
        async with (
            await self._client() as http,
            streamable_http_client(
                self._launch.url,
                http_client=http,
                max_sse_event_size=MAX_MESSAGE,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    @asynccontextmanager
    async def over_sse(self, on_end: Callable[[], None]) -> AsyncIterator[Any]:
        http = await self._client()
        async with sse_client(
            self._launch.url,
            httpx_client_factory=lambda headers=None, timeout=None, auth=None: http,
            max_sse_event_size=MAX_MESSAGE,
        ) as (incoming, outgoing):
            yield _Watched(incoming, on_end), outgoing

    async def _client(self) -> httpx2.AsyncClient:
        is_local = httpx2.URL(self._launch.url).host in ("localhost", "127.0.0.1", "::1")
        return await asyncio.to_thread(  # it loads certificates
            httpx2.AsyncClient,
            headers={name: value.strip() for name, value in self._launch.headers.items()},
            auth=self._auth,
            timeout=httpx2.Timeout(20, read=None),  # calls have a timer of their own
            trust_env=not is_local,  # a proxy cannot reach this computer
            event_hooks={"request": [_adjust], "response": [self._note]},
        )

    async def _note(self, response: httpx2.Response) -> None:
        if response.request.url.host == httpx2.URL(self._launch.url).host:
            self.status = response.status_code
            self.gave_session |= "mcp-session-id" in response.headers


async def _adjust(request: httpx2.Request) -> None:
    if request.method == "DELETE":  # a farewell must not hold up the exit
        request.extensions["timeout"] = httpx2.Timeout(1).as_dict()
    # A modern server routes by this header, which the SDK leaves out of a legacy handshake.
    if request.method == "POST" and (
        handshake := re.search(rb'"method":\s*"(initialize|notifications/initialized)"', request.content[:80])
    ):
        request.headers["Mcp-Method"] = handshake[1].decode()
