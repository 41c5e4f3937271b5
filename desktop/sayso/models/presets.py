"""The providers that Sayso knows, and how each departs from the common protocol."""

import ipaddress
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.journal.values import Api, RunOptions
from sayso.settings.schema import Provider


@dataclass(frozen=True)
class Preset:
    name: str
    label: str
    base_url: str  # a part in <angle brackets> is the user's to fill in
    api: Api = "chat"
    key_variable: str = ""  # the environment variable that its key usually has
    local: bool = False  # runs models itself, so it needs no key and costs nothing
    advice: str = ""
    refuses: frozenset[str] = frozenset()  # request fields to leave out, and the forms named below
    call_ids: str = r"[\w.:-]{1,40}"
    model_list: str = "models"  # relative to the address
    loaded_models: str = ""  # where it lists its running models with their context, if not in that list
    list_headers: tuple[tuple[str, str], ...] = (("Authorization", "Bearer {key}"),)

    def serves(self, address: str) -> bool:
        """Whether `address` has this provider's scheme, host and port."""
        own, other = urlsplit(self.base_url), urlsplit(address.replace("//127.0.0.1", "//localhost", 1))
        host = re.sub(r"<\w+>", "[a-z0-9-]+", re.escape(own.netloc))
        return own.scheme == other.scheme and re.fullmatch(host, other.netloc) is not None


USER_AFTER_RESULT = "a user message straight after a tool result"
THOUGHTLESS_REPLY = "an assistant message without reasoning_content"
ODD_NAMES = "an argument with a name such as $top or ids[]"
UNSIGNED_CALLS = "calls without a thought signature"
RICH_SCHEMAS = "an enum that is not text, a label beside anyOf, or parameters without properties"
_REASONING = frozenset({"reasoning", "reasoning_content"})

# The server that Sayso starts itself. Port 0, because the real one is chosen at each start.
OWN_SERVER = "http://localhost:0/v1"
OWN = Preset("sayso", "On this computer", OWN_SERVER, local=True)
TOUR_SERVER = "http://localhost:0/tour"  # no server at all: see `upkeep.tour`
OTHER = Preset("other", "Other OpenAI-compatible server", "")
PRESETS = (
    Preset("openai", "OpenAI", "https://api.openai.com/v1", "responses", "OPENAI_API_KEY"),
    Preset(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com/v1",
        key_variable="ANTHROPIC_API_KEY",
        advice="Anthropic's OpenAI-compatible endpoint returns no reasoning and caches no prompts.",
        refuses=frozenset({ODD_NAMES}),
        call_ids=r"[\w-]{1,40}",
        # The list belongs to its native API, which pages by twenty.
        model_list="models?limit=1000",
        list_headers=(("x-api-key", "{key}"), ("anthropic-version", "2023-06-01")),
    ),
    Preset(
        "gemini",
        "Google Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable="GEMINI_API_KEY",
        refuses=_REASONING | {"additionalProperties", "examples", RICH_SCHEMAS, UNSIGNED_CALLS},
    ),
    Preset("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", key_variable="OPENROUTER_API_KEY"),
    Preset(
        "deepseek",
        "DeepSeek",
        "https://api.deepseek.com",
        key_variable="DEEPSEEK_API_KEY",
        refuses=frozenset({THOUGHTLESS_REPLY}),
    ),
    Preset(
        "mistral",
        "Mistral",
        "https://api.mistral.ai/v1",
        key_variable="MISTRAL_API_KEY",
        refuses=_REASONING | {"stream_options", USER_AFTER_RESULT},
        call_ids="[A-Za-z0-9]{9}",
    ),
    Preset("groq", "Groq", "https://api.groq.com/openai/v1", key_variable="GROQ_API_KEY", refuses=_REASONING),
    Preset(
        "azure",
        "Azure OpenAI",
        "https://<resource>.openai.azure.com/openai/v1",
        "responses",
        "AZURE_OPENAI_API_KEY",
        advice="The model's name is the name of your deployment.",
    ),
    Preset(
        "bedrock",
        "Amazon Bedrock",
        "https://bedrock-mantle.<region>.api.aws/openai/v1",
        "responses",
        "AWS_BEARER_TOKEN_BEDROCK",
        advice="This is for GPT-5.4 and later. Most others need /v1 for /openai/v1, and Chat Completions.",
        model_list="/v1/models",
    ),
    Preset(
        "ollama",
        "Ollama",
        "http://localhost:11434/v1",
        local=True,
        advice="Ollama's default context is only 4,000 tokens. Raise OLLAMA_CONTEXT_LENGTH for longer work.",
        loaded_models="/api/ps",
    ),
    Preset(
        "llamacpp",
        "llama.cpp",
        "http://localhost:9931/v1",
        local=True,
        advice="Start llama-server with --jinja. Older builds listen on port 8080.",
    ),
    Preset("lmstudio", "LM Studio", "http://localhost:1234/v1", local=True, loaded_models="/api/v0/models"),
    Preset(
        "vllm",
        "vLLM",
        "http://localhost:8000/v1",
        local=True,
        advice="Start vLLM with --enable-auto-tool-choice and a --tool-call-parser.",
    ),
    OTHER,
)


def preset_for(address: str, name: str = "") -> Preset:
    """The preset called `name`, else the one that serves `address`."""
    if address in (OWN_SERVER, TOUR_SERVER):
        return OWN
    named = (preset for preset in PRESETS if preset.name == name)
    serving = (preset for preset in PRESETS if preset.serves(address))
    return next(named, None) or next(serving, OTHER)


def normalise_address(address: str) -> str:
    """The one spelling under which a server's key is filed. Raises SaysoError for a bad address."""
    example = "It should look like http://localhost:11434/v1."
    try:
        parts = urlsplit(address.strip())
        _ = parts.port  # raises for a bad one
    except ValueError as error:
        raise SaysoError(f"That is not a server address: {error}. {example}") from None
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise SaysoError("A server address may hold no password and no query. Give the key separately.")
    if "<" in address:
        raise SaysoError("Fill in the part of the address that is in <angle brackets>.")
    if parts.scheme not in ("http", "https") or not parts.hostname or " " in parts.netloc:
        raise SaysoError(f"That is not a server address. {example}")
    path = re.sub(r"/(chat/completions|responses)$", "", parts.path.rstrip("/"))
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def provider_at(providers: Sequence[Provider], address: str, model: str = "") -> Provider | None:
    """The one at `address`, however the settings spell that. Of several, the one with this model."""
    for provider in sorted(providers, key=lambda known: known.model != model):
        with suppress(SaysoError):
            if normalise_address(provider.base_url) == address:
                return provider
    return None


def with_provider(options: RunOptions, provider: Provider | None) -> RunOptions:
    if provider is None:
        return replace(options, base_url="", model="")
    address = normalise_address(provider.base_url)
    return replace(options, base_url=address, model=provider.model, api=provider.api)


def names_own_model(model: str) -> bool:
    return model.partition(":")[0] == "local"


def is_loopback(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return number.is_loopback or number.is_unspecified


def is_local(address: str, model: str = "") -> bool:
    """Whether the conversation stays on this computer. Ollama relays its "cloud" models."""
    return is_loopback(address) and not model.endswith(("-cloud", ":cloud"))
