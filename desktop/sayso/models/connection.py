"""Requests to one server, through the `openai` package. Slow to import, so loaded on first use."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from typing import Any
from urllib.parse import urljoin, urlsplit

import aiohttp
import httpx2
import openai
from aiohttp.http import HttpProcessingError

from sayso.models.context_sizes import in_listing
from sayso.models.dialect import Completion, StreamReader
from sayso.models.failures import ModelError, from_error_body
from sayso.models.presets import Preset, is_loopback

# A local model may take minutes over a long prompt before it sends anything.
_TIMEOUT = httpx2.Timeout(600, connect=10).as_dict()
_READ_AT_ONCE, _BUFFERED, _LONGEST_BATCH, _REST = 0.1, 0.001, 0.004, 0.04  # seconds
_READABLE = 50  # events a second. Nobody reads along with a faster reply, so its rests grow, up to:
_MOST_RESTS = 4
_LONGEST_ERROR = 100_000
_CHUNKS_AHEAD = 1_000
_TRANSPORT = attrgetter("_stream._aiohttp_response.connection.transport")  # there is no public way to it
MAX_EVENT_BYTES, MAX_REPLY_BYTES = 16 << 20, 256 << 20


class _Watched(httpx2.AsyncByteStream):
    """The package does not say whether a stream ended with [DONE] or merely stopped."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self.tail = b""
        self._stream = stream
        self._arrived: asyncio.Queue[bytes | Exception | None] = asyncio.Queue(_CHUNKS_AHEAD)
        self._chunks = aiter(stream)
        self._reading: asyncio.Task[None] | None = None

    async def rest(self, seconds: float) -> None:
        """Meanwhile packets gather in the socket, where they wake nobody."""
        # From now on it reads ahead, since aiohttp drops what is still unread when a server hangs up.
        self._reading = self._reading or asyncio.create_task(self._collect())
        with ExitStack() as resuming:
            with suppress(AttributeError):  # all has arrived, and the connection is given back
                if seconds and (transport := _TRANSPORT(self._stream)).is_reading():
                    transport.pause_reading()
                    resuming.callback(transport.resume_reading)
            await asyncio.sleep(seconds)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        in_event = in_reply = 0
        while chunk := await (self._arrived.get() if self._reading else anext(self._chunks, None)):
            if isinstance(chunk, Exception):
                raise chunk
            in_event = 0 if b"\n\n" in chunk or b"\n\r\n" in chunk else in_event + len(chunk)
            in_reply += len(chunk)
            if in_event > MAX_EVENT_BYTES or in_reply > MAX_REPLY_BYTES:
                limits = f"{MAX_EVENT_BYTES >> 20} MB in one piece or {MAX_REPLY_BYTES >> 20} MB in all"
                raise ModelError("server", f"The model's server sent more than {limits}.")
            self.tail = self.tail[-32:] + chunk[-32:] if len(chunk) < 32 else chunk[-64:]
            yield chunk

    async def aclose(self) -> None:
        if self._reading:
            self._reading.cancel()
        await self._stream.aclose()

    async def _collect(self) -> None:
        try:
            async for chunk in self._chunks:
                await self._arrived.put(chunk)
        except Exception as error:
            await self._arrived.put(error)
        await self._arrived.put(None)


class Connection:
    """The package supplies the HTTP client and reads the stream, but the requests are built here.

    Its own builder takes a third of a step's time, and tells any server about this computer and
    about OPENAI_* variables. Its aiohttp client takes a quarter less of a step than its default one.
    """

    def __init__(self, address: str, key: str | None, preset: Preset) -> None:
        if key and not (key.isascii() and key.isprintable()):
            raise ModelError("key", "The API key holds a character that no key has. Paste it again.")
        self._address = address
        self._host = urlsplit(address).netloc
        self._preset = preset
        self._key = key
        self._urls: dict[str, httpx2.URL] = {}
        headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "Sayso"}
        headers["Accept-Encoding"] = "identity"  # a compressor would hold tokens back
        self._headers, self._list_headers = httpx2.Headers(headers), httpx2.Headers(headers)
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
            self._list_headers.update({name: value.format(key=key) for name, value in preset.list_headers})
        # A redirect, or a proxy in front of a local server, would send the conversation elsewhere.
        self._http = openai.DefaultAioHttpClient(follow_redirects=False, trust_env=not is_loopback(address))
        self._client = openai.AsyncOpenAI(base_url=address, api_key="unused", http_client=self._http)

    async def complete(self, path: str, body: bytes, reader: StreamReader) -> Completion:
        with self._hiding_key(), self._explaining_failures():
            if path not in self._urls:
                self._urls[path] = httpx2.URL(self._address + path)
            request = httpx2.Request(
                "POST",
                self._urls[path],
                headers=self._headers,
                content=body,
                extensions={"timeout": _TIMEOUT},
            )
            response = await self._http.send(request, stream=True)
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = watched = _Watched(response.stream)
            stream: openai.AsyncStream[Any] = openai.AsyncStream(
                cast_to=object, response=response, client=self._client
            )
            async with stream:
                await self._check(response)
                if "application/json" in response.headers.get("content-type", ""):  # it ignored `stream`
                    reader.feed(json.loads(await response.aread()))
                    reader.ended = True
                else:
                    await _read(stream, watched, reader)
                    reader.ended = b"data:[DONE]" in watched.tail.replace(b" ", b"")
            return reader.finish()

    async def model_names(self) -> list[str]:
        with self._hiding_key(), self._explaining_failures():
            listing = await self._list(self._preset.model_list, 20)
            models = listing if isinstance(listing, list) else listing["data"] or ()
            return sorted({model["id"].removeprefix("models/") for model in models})

    async def context_tokens(self, model: str) -> int | None:
        path = self._preset.loaded_models or self._preset.model_list
        with suppress(ModelError), self._explaining_failures():
            return in_listing(await self._list(path, 5), model)
        return None

    async def close(self) -> None:
        await self._client.close()

    async def _list(self, path: str, seconds: float) -> Any:
        url = urljoin(f"{self._address}/", path)
        response = await self._http.get(url, headers=self._list_headers, timeout=seconds)
        await self._check(response)
        return response.json()

    async def _check(self, response: httpx2.Response) -> None:
        if response.is_success:
            if "html" in response.headers.get("content-type", ""):
                raise ModelError("model", f"{self._host} sent a web page. Check the address.")
            return
        body: Any = await anext(response.aiter_text(_LONGEST_ERROR), "")
        wait = None
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
        with suppress(KeyError, ValueError):
            wait = max(0.0, float(response.headers["retry-after"]))
        raise from_error_body(body, response.status_code, wait)

    @contextmanager
    def _hiding_key(self) -> Iterator[None]:
        """Servers echo a wrong key, and the message is stored."""
        try:
            yield
        except ModelError as error:
            if self._key and len(self._key) >= 8:
                error.args = (str(error).replace(self._key, "[key hidden]"),)
            elif not self._key and error.kind == "key":
                error.args = (f"No key was sent. If yours is in the keyring, unlock that. {error}",)
            raise

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except openai.APITimeoutError, httpx2.ReadTimeout:
            raise ModelError("connection", f"{self._host} did not answer in time.") from None
        except (
            openai.APIConnectionError,
            httpx2.RequestError,
            aiohttp.ClientError,
            HttpProcessingError,
        ) as error:
            cause = (isinstance(error, openai.APIError) and error.__cause__) or error
            message = f"Cannot reach {self._host} ({str(cause) or 'no answer'}). Is the server running?"
            raise ModelError("connection", message, retry=True) from None
        except openai.APIError as error:
            raise from_error_body(error.body) from None
        except (
            ValueError,
            TypeError,
            AttributeError,
            LookupError,
            RecursionError,
            httpx2.InvalidURL,
        ) as error:
            message = f"{self._host} sent a reply that is not in the expected form ({type(error).__name__})."
            raise ModelError("server", f"{message} Check the address and the API.") from error


async def _read(stream: openai.AsyncStream[Any], source: _Watched, reader: StreamReader) -> None:
    """A long reply is read in batches: waking for each token costs more than the token does."""
    last = rested = None
    began, events = time.monotonic(), 0
    async for event in stream:
        reader.feed(event)
        now, events = time.monotonic(), events + 1
        rested = rested or now + _READ_AT_ONCE
        had_to_wait = last is not None and now - last > _BUFFERED
        if now - rested > (0 if had_to_wait else _LONGEST_BATCH):
            rest = _REST * min(max(events / _READABLE / max(now - began, _BUFFERED), 1), _MOST_RESTS)
            began, events = now, 0
            await source.rest(rest if had_to_wait else 0)
            now = rested = time.monotonic()
        last = now
