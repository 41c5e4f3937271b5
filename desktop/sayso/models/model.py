"""One model at one address, serving one conversation."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from sayso.journal.requests import Request
from sayso.journal.values import RunOptions, Usage
from sayso.models.chat import ChatDialect
from sayso.models.dialect import IMAGES, Completion, Definition, Dialect, Emit, StreamReader
from sayso.models.failures import ModelError
from sayso.models.presets import (
    ODD_NAMES,
    OTHER,
    OWN,
    THOUGHTLESS_REPLY,
    UNSIGNED_CALLS,
    Preset,
    is_local,
    is_loopback,
)
from sayso.models.prices import listed_context_tokens, price
from sayso.models.responses import ResponsesDialect
from sayso.settings.assistant import ModelChoice
from sayso.settings.schema import Provider

BYTES_PER_TOKEN = 4
# Groq's text models say only that a message must be a string.
_CANNOT_SEE = re.compile(r"\b(image|vision|multimodal)|content must be a string", re.IGNORECASE)
# DeepSeek, Gemini and Claude also answer from behind relays, whose presets do not foresee them.
_COMPLAINTS = {
    "must be passed back": THOUGHTLESS_REPLY,
    "missing a thought_signature": UNSIGNED_CALLS,
    "Property keys should match": ODD_NAMES,
}


class Channel(Protocol):
    """A `Connection`, or the tour's script."""

    async def complete(self, path: str, body: bytes, reader: StreamReader) -> Completion: ...

    async def context_tokens(self, model: str) -> int | None: ...


@dataclass
class Experience:
    """What this process has found out about a model."""

    refused: set[str] = field(default_factory=set)
    context_tokens: int | None = None


class Model:
    def __init__(
        self,
        connection: Channel,
        preset: Preset,
        options: RunOptions,
        conversation: str,
        experience: Experience,
        provider: Provider | None,
        choice: ModelChoice,
    ) -> None:
        self._connection = connection
        self._preset = preset
        self._options = options
        self._conversation = conversation
        self._experience = experience
        self._provider = provider
        self._choice = choice
        self.output_limit = choice.max_output_tokens
        self.is_configured = provider is not None or preset is OWN
        self.may_truncate = preset.local or preset is OTHER  # hosted providers answer with an error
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

    async def ask(
        self, instructions: str, text: str, tools: Sequence[Definition] = ()
    ) -> tuple[bytes, Completion]:
        """One question without history: the body that was sent, and its reply."""
        while True:
            body = Request(
                self.dialect.head(instructions, tools), [self.dialect.message("user", text)]
            ).body()
            try:
                return body, await self.complete(body, lambda delta: None)
            except ModelError as error:
                if not self.adapt_to(error):
                    raise

    def adapt_to(self, error: ModelError, with_images: bool = False) -> bool:
        """Avoid from now on what the server has just refused. False if it named nothing avoidable."""
        named = self._refused_in(error.complaint)
        if with_images and error.kind in ("server", "model") and _CANNOT_SEE.search(str(error)):
            named |= {IMAGES}
        if named <= self.dialect.refused:
            return False
        self._experience.refused |= named
        self.dialect = self._make_dialect()
        return True

    @property
    def known_context_tokens(self) -> int | None:
        """From the settings, or from what its server has shown."""
        configured = self._provider.context_tokens if self._provider else 0
        return min(filter(None, (configured, self._experience.context_tokens)), default=None)

    async def context_tokens(self) -> int | None:
        """From its server, else from the price table."""
        address, model = self._options.base_url, self._options.model
        tokens = await self._connection.context_tokens(model)
        if tokens is None and not is_loopback(address):
            tokens = await asyncio.to_thread(listed_context_tokens, address, model)
        if not self._preset.local:  # a local server may be restarted with another size
            self._experience.context_tokens = tokens
        return tokens

    def remember_context_tokens(self, tokens: int) -> None:
        self._experience.context_tokens = tokens

    def accepts_call_id(self, wire_id: str) -> bool:
        return self.dialect.accepts_call_id(wire_id)

    def _refused_in(self, complaint: str) -> frozenset[str]:
        if forms := frozenset(form for words, form in _COMPLAINTS.items() if words in complaint):
            return forms
        words = set(re.findall(r"\w+", complaint))
        if "encrypted content" in complaint.lower():
            words.add("include")
        named = self.dialect.optional_fields & words
        # An unverified OpenAI organisation may set the effort, but gets no summary.
        return named - {"reasoning"} if "summary" in named - self.dialect.refused else named

    def _make_dialect(self) -> Dialect:
        kind = ResponsesDialect if self._options.api == "responses" else ChatDialect
        refused = self._experience.refused | (self._preset.refuses if kind is ChatDialect else set())
        return kind(
            self._options, self._conversation, frozenset(refused), self._choice, self._preset.call_ids
        )

    async def _price(self, usage: Usage) -> float | None:
        address, model = self._options.base_url, self._options.model
        if is_loopback(address):  # anything but a known model server may be a relay to a paid one
            return 0.0 if self._preset.local and is_local(address, model) else None
        return await asyncio.to_thread(price, address, model, usage)
