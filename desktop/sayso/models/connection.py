"""Requests to one server, through the `openai` package. Slow to import, so loaded on first use."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from sayso.models.dialect import Completion, StreamReader
from sayso.models.failures import ModelError, from_error_body
from sayso.models.presets import Preset, is_loopback

# A local model may take minutes over a long prompt before it sends anything.
_TIMEOUT = httpx2.Timeout(600, connect=10)


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        # The package's own would tell any server about this computer and about OPENAI_* variables.
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "Sayso"}


class Connection:
    def __init__(self, address: str, key: str | None, preset: Preset) -> None:
        if key and not (key.isascii() and key.isprintable()):
            raise ModelError("key", "The API key holds a character that no key has. Paste it again.")
        self._host = urlsplit(address).netloc
        self._key = key
        self._headers: dict[str, str | openai.Omit] = {"Authorization": openai.omit}
        if key:
            extra = {name: value.format(key=key) for name, value in preset.headers}
            self._headers = {"Authorization": f"Bearer {key}", **extra}
        # A redirect, or a proxy in front of a local server, would send the conversation elsewhere.
        http = openai.DefaultAsyncHttpxClient(follow_redirects=False, trust_env=not is_loopback(address))
        self._client = _Client(
            base_url=address, api_key=key or "none", max_retries=0, timeout=_TIMEOUT, http_client=http
        )

    async def complete(self, path: str, body: bytes, reader: StreamReader) -> Completion:
        with self._explaining_failures():
            # `post` with ready bytes: the typed methods would walk the whole history at every step.
            stream = await self._client.post(
                path,
                content=body,
                cast_to=object,
                options={"headers": self._headers},
                stream=True,
                stream_cls=openai.AsyncStream[Any],
            )
            async with stream:
                if "html" in stream.response.headers.get("content-type", ""):
                    raise ModelError("model", f"{self._host} sent a web page. Check the address.")
                async for event in stream:
                    reader.feed(event)
            return reader.finish()

    async def model_names(self) -> list[str]:
        with self._explaining_failures():
            options: openai.RequestOptions = {"headers": self._headers, "timeout": 20}
            listing: Any = await self._client.get("/models", cast_to=object, options=options)
            models = listing if isinstance(listing, list) else listing["data"] or ()
            return sorted({model["id"].removeprefix("models/") for model in models})

    async def close(self) -> None:
        await self._client.close()

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            raise self._without_key(error) from None
        except openai.APITimeoutError:
            raise ModelError("connection", f"{self._host} did not answer in time.") from None
        except openai.APIConnectionError as error:
            message = f"Cannot reach {self._host}: {error.__cause__ or error}. Is the server running?"
            raise self._without_key(ModelError("connection", message, retry=True)) from None
        except openai.APIStatusError as error:
            wait = None
            with suppress(KeyError, ValueError):
                wait = max(0.0, float(error.response.headers["retry-after"]))
            raise self._without_key(from_error_body(error.body, error.status_code, wait)) from None
        except openai.APIError as error:
            raise self._without_key(from_error_body(error.body)) from None
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
            message = f"{self._host} sent a reply that is not in the expected form ({type(error).__name__})."
            raise ModelError("server", f"{message} Check the address and the API.") from error

    def _without_key(self, error: ModelError) -> ModelError:
        """Servers echo a wrong key, and the message is stored."""
        if self._key and len(self._key) >= 8:
            error.args = (str(error).replace(self._key, "[key hidden]"),)
        return error
