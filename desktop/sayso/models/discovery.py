"""What a first run can offer without any typing: servers on this computer, and keys in the environment."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sayso.errors import SaysoError
from sayso.models.models import Models
from sayso.models.presets import PRESETS, Preset
from sayso.settings.schema import Provider

USUAL_SERVERS = (
    *(
        Provider(x.label, x.base_url, preset=x.name)
        for x in PRESETS
        if x.name in ("ollama", "lmstudio", "llamacpp")
    ),
    Provider("llama.cpp", "http://localhost:8080/v1", preset="llamacpp"),  # its port in older builds
)
_PATIENCE = 4.0


@dataclass(frozen=True)
class FoundServer:
    provider: Provider  # with no model chosen
    models: Sequence[str]


async def find_servers(models: Models, candidates: Sequence[Provider] = USUAL_SERVERS) -> list[FoundServer]:
    async def probe(provider: Provider) -> FoundServer | None:
        try:
            async with asyncio.timeout(_PATIENCE):
                names = await models.list_models(provider)
        except SaysoError, TimeoutError:
            return None
        return FoundServer(provider, [name for name in names if "embed" not in name.lower()])

    return [found for found in await asyncio.gather(*map(probe, candidates)) if found]


def presets_with_keys(environment: Mapping[str, str]) -> list[Preset]:
    """Nothing is sent anywhere until the user picks one."""
    return [preset for preset in PRESETS if environment.get(preset.key_variable, "").strip()]
