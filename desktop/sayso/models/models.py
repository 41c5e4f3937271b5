"""From a run's options to a model that can be asked."""

import asyncio
from collections.abc import Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING

from sayso.errors import SaysoError
from sayso.journal.values import Api, RunOptions
from sayso.models.failures import ModelError
from sayso.models.local.local_models import LocalModels
from sayso.models.model import Channel, Experience, Model
from sayso.models.presets import (
    OWN,
    OWN_SERVER,
    TOUR_SERVER,
    Preset,
    normalise_address,
    preset_for,
    provider_at,
)
from sayso.settings.assistant import ModelChoice
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.settings.schema import Provider

if TYPE_CHECKING:
    from sayso.models.connection import Connection

# Offered in a connection test, since a model that takes no tools would fail on the first message.
_UNUSED_TOOL = SimpleNamespace(
    name="add_note", description="Not needed now.", schema={"properties": {"text": {"type": "string"}}}
)


class Models:
    def __init__(
        self,
        settings: SettingsFile,
        keys: Keys,
        environment: Mapping[str, str],
        local: LocalModels,
        guide: Channel,
    ) -> None:
        self._guide = guide
        self.local = local
        self._settings = settings
        self._keys = keys
        self._environment = environment
        self._connections: dict[tuple[str, str | None, Preset], Connection] = {}
        self._experience: dict[tuple[str, str, Api], Experience] = {}

    async def open(
        self,
        options: RunOptions,
        conversation: str,
        key: str | None = None,
        choice: ModelChoice | None = None,
    ) -> Model:
        if not options.base_url or not options.model:
            advice = "Add a provider in Settings, or pass --base-url and --model."
            raise ModelError("setup", f"No model is set up. {advice}")
        connection: Channel
        if options.base_url == TOUR_SERVER:
            connection, preset = self._guide, OWN
        elif options.base_url == OWN_SERVER:
            try:
                server = await self.local.serve(options.model)
            except SaysoError as error:
                raise ModelError("setup", str(error)) from None
            connection, preset = (await self._connect(server.address, server.key))[0], OWN
        else:
            connection, preset = await self._connect(options.base_url, key)
        experience = self._experience.setdefault((options.base_url, options.model, options.api), Experience())
        return Model(
            connection,
            preset,
            options,
            conversation,
            experience,
            self._provider_at(options.base_url, options.model),
            choice or ModelChoice(),
        )

    async def list_models(self, provider: Provider, key: str | None = None) -> list[str]:
        """The names that the server offers. `key` is one not saved yet. Raises SaysoError."""
        if provider.base_url == OWN_SERVER:
            return [provider.model]
        connection, _ = await self._connect(provider.base_url, key, provider.preset)
        return await connection.model_names()

    async def check(self, provider: Provider, key: str | None = None) -> str:
        """Ask the provider's model for one word, and return its reply. Raises SaysoError."""
        model = await self.open(RunOptions(provider.base_url, provider.model, provider.api), "check", key)
        return (await model.ask("Be brief.", "Say OK.", [_UNUSED_TOOL]))[1].reply.text

    async def close(self) -> None:
        await self.local.close()
        while self._connections:
            await self._connections.popitem()[1].close()

    async def _connect(
        self, address: str, key: str | None, preset_name: str = ""
    ) -> tuple[Connection, Preset]:
        address = normalise_address(address)
        provider = self._provider_at(address)
        preset = preset_for(address, preset_name or (provider.preset if provider else ""))
        key = (key or self._keys.held(address) or await self._find_key(address, provider) or "").strip()
        identity = (address, key or None, preset)
        if identity not in self._connections:
            connection = await asyncio.to_thread(_new_connection, *identity)
            self._connections.setdefault(identity, connection)
        return self._connections[identity], preset

    def _provider_at(self, address: str, model: str = "") -> Provider | None:
        return provider_at(self._settings.read().providers, address, model)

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
