"""How many bytes of request the model can take, and what its server reveals about that."""

from sayso.journal.values import Usage
from sayso.models.failures import ModelError
from sayso.models.model import Model

SMALLEST = 2_048  # tokens; no model has less
_REPLY_SHARE, _REPLY_MOST = 0.15, 16_000
_CAUTIOUS_BYTES_PER_TOKEN = 3.4


class Window:
    def __init__(self, model: Model, tokens: int | None) -> None:
        self.tokens = tokens  # None: unknown, until the server says or overflows
        self._model = model
        self._asked_server = tokens is not None
        self._bytes_per_token = _CAUTIOUS_BYTES_PER_TOKEN
        self._ceiling = float("inf")  # bytes; lowered by an overflow that the estimate did not foresee
        self._previous = (0, 0)  # the size of the last request, and its tokens as reported
        self._counts_vary = False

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
            self._set(error.context_tokens)
        if self.budget > size * 0.8:
            self._ceiling = size * 0.8

    def was_truncated(self, size: int, usage: Usage, extends_last: bool) -> bool:
        """Take in the server's count for a request. True if it shows that part was dropped unseen."""
        if usage.estimated:
            return False
        (last_size, last_count), counted = self._previous, usage.input
        limit = max(SMALLEST, 1 << (counted - 1).bit_length())
        at_a_usual_limit = counted > limit * 0.97
        # A request that only grew cannot have fewer tokens.
        shrank = extends_last and self._counts_vary and counted <= last_count and size > last_size + 200
        too_few = size / counted > self._bytes_per_token * 1.6
        plausible_limit = size / 2 > (counted if too_few else 0) and max(counted, last_count) > SMALLEST * 0.7
        if self._model.may_truncate and plausible_limit and (shrank or (at_a_usual_limit and too_few)):
            self._set(max(counted, last_count if shrank else 0, SMALLEST))
            self._ceiling = min(self._ceiling, size * 0.9)
            self._previous = (0, 0)
            return True
        if 1.2 < size / counted < 8:
            self._counts_vary |= last_count not in (0, counted)
            self._bytes_per_token = min(size / counted * 0.95, 4.0)
        self._previous = (size, counted)
        return False

    def _set(self, tokens: int) -> None:
        self.tokens = tokens
        self._model.remember_context_tokens(tokens)
