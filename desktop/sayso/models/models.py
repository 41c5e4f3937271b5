"""From a run's options to a model that can be asked."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sayso.journal.requests import Request
from sayso.journal.values import Api, RunOptions, Usage
from sayso.models.chat import ChatDialect
from sayso.models.dialect import IMAGES, Completion, Dialect, Emit
from sayso.models.failures import ModelError
from sayso.models.presets import Preset, is_local, is_loopback, normalise_address, preset_for
from sayso.models.prices import price
from sayso.models.responses import ResponsesDialect
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.settings.schema import Provider

if TYPE_CHECKING:
    from sayso.models.connection import Connection

BYTES_PER_TOKEN = 4


class Model:
    """One model at one address, serving one conversation."""

    def __init__(
        self,
        connection: Connection,
        preset: Preset,
        options: RunOptions,
        conversation: str,
        refused: set[str],
    ) -> None:
        self._connection = connection
        self._preset = preset
        self._options = options
        self._conversation = conversation
        self._refused = refused
        self.dialect = self._make_dialect()

    async def complete(self, body: bytes, emit: Emit) -> Completion:
        """One attempt. Raises ModelError."""
        completion = await self._connection.complete(self.dialect.path, body, self.dialect.reader(emit))
        reply = completion.reply
        if not reply.usage.input:
            written = len(reply.text) + len(reply.thought)
            written += sum(len(piece) for call in completion.calls for piece in call.pieces)
            usage = Usage(len(body) // BYTES_PER_TOKEN, written // BYTES_PER_TOKEN, estimated=True)
            reply = replace(reply, usage=usage)
        cost = completion.cost if completion.cost is not None else await self._price(reply.usage)
        return Completion(reply, completion.calls, cost)

    async def ask(self, instructions: str, text: str) -> tuple[bytes, Completion]:
        """One question without tools or history: the body that was sent, and its reply."""
        while True:
            body = Request(self.dialect.head(instructions, ()), [self.dialect.message("user", text)]).body()
            try:
                return body, await self.complete(body, lambda delta: None)
            except ModelError as error:
                if not self.adapt_to(error):
                    raise

    def adapt_to(self, error: ModelError, with_images: bool = False) -> bool:
        """Leave out an optional field that the server has just refused. False if it named none."""
        named = self.dialect.optional_fields.intersection(re.findall(r"\w+", error.complaint))
        if "encrypted content" in error.complaint.lower():
            named |= self.dialect.optional_fields & {"include"}
        if with_images and re.search("image|vision|multimodal", str(error), re.IGNORECASE):
            named |= {IMAGES}
        if named <= self.dialect.refused or "must be passed back" in error.complaint:
            return False
        self._refused |= named
        self.dialect = self._make_dialect()
        return True

    def accepts_call_id(self, wire_id: str) -> bool:
        return re.fullmatch(self._preset.call_ids, wire_id, re.ASCII) is not None

    def _make_dialect(self) -> Dialect:
        kind = ResponsesDialect if self._options.api == "responses" else ChatDialect
        refused = self._refused | (self._preset.refuses if kind is ChatDialect else set())
        return kind(self._options, self._conversation, frozenset(refused))

    async def _price(self, usage: Usage) -> float | None:
        address, model = self._options.base_url, self._options.model
        if is_loopback(address):  # anything but a known model server may be a relay to a paid one
            return 0.0 if self._preset.local and is_local(address, model) else None
        return await asyncio.to_thread(price, address, model, usage)


class Models:
    def __init__(self, settings: SettingsFile, keys: Keys, environment: Mapping[str, str]) -> None:
        self._settings = settings
        self._keys = keys
        self._environment = environment
        self._connections: dict[tuple[str, str | None, Preset], Connection] = {}
        self._refused: dict[tuple[str, str, Api], set[str]] = {}

    async def open(self, options: RunOptions, conversation: str, key: str | None = None) -> Model:
        if not options.base_url or not options.model:
            advice = "Add a provider in Settings, or pass --base-url and --model."
            raise ModelError("setup", f"No model is set up. {advice}")
        connection, preset = await self._connect(options.base_url, key)
        refused = self._refused.setdefault((options.base_url, options.model, options.api), set())
        return Model(connection, preset, options, conversation, refused)

    async def list_models(self, provider: Provider, key: str | None = None) -> list[str]:
        """The names that the server offers. `key` is one not saved yet. Raises SaysoError."""
        connection, _ = await self._connect(provider.base_url, key, provider.preset)
        return await connection.model_names()

    async def check(self, provider: Provider, key: str | None = None) -> str:
        """Ask the provider's model for one word, and return its reply. Raises SaysoError."""
        model = await self.open(RunOptions(provider.base_url, provider.model, provider.api), "check", key)
        return (await model.ask("Be brief.", "Say OK."))[1].reply.text

    async def close(self) -> None:
        while self._connections:
            await self._connections.popitem()[1].close()

    async def _connect(
        self, address: str, key: str | None, preset_name: str = ""
    ) -> tuple[Connection, Preset]:
        address = normalise_address(address)
        providers = self._settings.read().providers
        provider = next((x for x in providers if x.base_url.rstrip("/") == address), None)
        preset = preset_for(address, preset_name or (provider.preset if provider else ""))
        key = (key or self._keys.held(address) or await self._find_key(address, provider) or "").strip()
        identity = (address, key or None, preset)
        if identity not in self._connections:
            connection = await asyncio.to_thread(_new_connection, *identity)
            self._connections.setdefault(identity, connection)
        return self._connections[identity], preset

    async def _find_key(self, address: str, provider: Provider | None) -> str | None:
        if provider and (key := await asyncio.to_thread(self._keys.get, address)):
            return key
        # By address, never by the preset's name: OPENAI_API_KEY is for OpenAI's own servers.
        if key := self._environment.get(preset_for(address).key_variable):
            self._keys.hold(address, key)
        return key


def _new_connection(address: str, key: str | None, preset: Preset) -> Connection:
    from sayso.models.connection import Connection

    return Connection(address, key, preset)
