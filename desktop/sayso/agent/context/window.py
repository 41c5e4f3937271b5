"""How large a request the model can take, and what its server reveals about that.

Sizes are in bytes, weighted as `tools.reading.weight` does.
"""

from collections.abc import Sequence

from sayso.journal.state import Step
from sayso.journal.values import Usage
from sayso.models.failures import ModelError
from sayso.models.model import Model

SMALLEST = 2_048  # tokens; no model has less
_REPLY_SHARE, _REPLY_MOST = 0.15, 16_000
_CAUTIOUS_BYTES_PER_TOKEN = 3.4


class Window:
    def __init__(self, model: Model, tokens: int | None, earlier: Sequence[Step]) -> None:
        self.tokens = tokens  # None: unknown, until the server says or overflows
        self._model = model
        self._asked_server = tokens is not None
        self._bytes_per_token = _CAUTIOUS_BYTES_PER_TOKEN
        self._ceiling = float("inf")  # bytes; lowered by an overflow that the estimate did not foresee
        self._previous = (0, 0)  # the size of the last request, and its tokens as reported
        self._counts_vary = False
        options = model.dialect.options
        for step in earlier[-2:]:
            if step.finished and (step.options.base_url, step.options.model) == (
                options.base_url,
                options.model,
            ):
                self._calibrate(sum(step.started.sizes.values()), step.finished.reply.usage)

    @property
    def budget(self) -> float:
        """The bytes that a request may have, leaving room for the reply."""
        if self.tokens is None:
            return self._ceiling
        usable = self.tokens - (self._model.output_limit or min(self.tokens * _REPLY_SHARE, _REPLY_MOST))
        return min(usable * self._bytes_per_token, self._ceiling)

    def estimate(self, size: int) -> int:
        return round(size / self._bytes_per_token)

    async def learn(self, size: int) -> None:
        """Ask the server once. An address given on the command line is asked only when it matters."""
        if not self._asked_server and (self._model.is_configured or self.estimate(size) > SMALLEST):
            self._asked_server = True
            self.tokens = await self._model.context_tokens() or self.tokens

    def overflowed(self, error: ModelError, size: int) -> None:
        if error.context_tokens and error.context_tokens < (self.tokens or float("inf")):
            self.tokens = error.context_tokens
            self._model.remember_context_tokens(self.tokens)
        if self.budget > size * 0.8:
            self._ceiling = size * 0.8

    def was_truncated(self, size: int, usage: Usage, extends_last: bool) -> bool:
        """Take in the server's count for a request. True if it shows that part was dropped unseen."""
        if usage.estimated:
            return False
        (last_size, last_count), counted = self._previous, usage.input
        # A server that always reports the same count is not counting.
        is_counting = self._counts_vary or last_count not in (0, counted)
        limit = max(SMALLEST, 1 << (counted - 1).bit_length())
        # The nearer the count is to a usual limit, the less it needs to fall short of the estimate.
        shortfall = size / counted / self._bytes_per_token
        stuck_at_limit = (counted > limit * 0.97 and shortfall > 1.6) or (
            counted > limit - 8 and shortfall > 1.25
        )
        # A request that only grew cannot have fewer tokens.
        shrank = (
            extends_last and counted <= last_count and size > last_size + 200 and last_count > SMALLEST * 0.7
        )
        is_sure = (shrank and self._counts_vary) or stuck_at_limit
        # Exactly the limit, where the last count promised more. It can be chance, so only this run heeds it.
        is_likely = counted == limit and size * last_count > counted * last_size
        if self._model.may_truncate and is_counting and (is_sure or is_likely):
            self.tokens = max(counted, last_count if shrank else 0, SMALLEST)
            if is_sure:
                self._model.remember_context_tokens(self.tokens)
            self._ceiling = min(self._ceiling, size * 0.9)
            self._previous = (0, 0)
            return True
        self._calibrate(size, usage)
        return False

    def _calibrate(self, size: int, usage: Usage) -> None:
        if usage.input and not usage.estimated:
            plausible = 1.2 < size / usage.input < 8
            self._counts_vary |= plausible and self._previous[1] not in (0, usage.input)
            if plausible and self._counts_vary:
                self._bytes_per_token = min(size / usage.input * 0.95, 4.0)
            self._previous = (size, usage.input)
