"""Answers a script's tool calls, gathering its writes so that they are proposed together.

A write is queued, and the script looks ahead with a stand-in for its value. When it ends, or is
about to do something that depends on the queue, the queue goes through the gate as one batch. The
script then goes back to its first queued call and is given the real outcomes, so that what it
prints and catches is true.
"""

import secrets
from collections import defaultdict, deque
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from sayso.errors import SaysoError
from sayso.text import count
from sayso.tools.contract import CallContext, Outcome, Target, ToolError
from sayso.tools.python.calls import BY_NAME, ToolCall, returned, tool_named
from sayso.tools.python.queue import Queue
from sayso.tools.python.source import Source, Span
from sayso.tools.python.sway import Sway

MAX_CALLS = 5_000

_QUEUE_BYTES = 100_000_000


class QueueNeeded(Exception):
    """The script cannot go further until its queued calls are settled."""


class Broker:
    def __init__(self, source: Source, context: CallContext) -> None:
        self.queue: Queue | None = None
        self.made: list[tuple[ToolCall, Outcome]] = []  # writes and sends
        self.calls = 0
        self.notes: dict[str, None] = {}  # what listings and searches left out
        self._source = source
        self._context = context
        self._stand_in = f"<outcome pending {secrets.token_hex(4)}>"
        self._sway: Sway | None = None
        # Outcomes of calls that were made while the script looked ahead, until it gets to them again.
        self._owed: defaultdict[bytes, deque[Outcome]] = defaultdict(deque)

    @property
    def in_step(self) -> bool:
        """Neither looking ahead nor catching up."""
        return self.queue is None and not self._owed

    def is_tool(self, name: str) -> bool:
        return name == BY_NAME or tool_named(name, self._context) is not None

    def may_have_misled(self, lines: Iterable[int]) -> bool:
        """Whether a stand-in may be why the script failed at these lines."""
        return self.queue is not None and any(map(self._swayed(self.queue).reaches_line, lines))

    async def answer(self, call: ToolCall, site: Span, save: Callable[[], Coroutine[Any, Any, bytes]]) -> Any:
        """The value, or the exception, for the script. Raises QueueNeeded."""
        queue = self.queue
        if queue and (
            queue.size > _QUEUE_BYTES
            or self._stand_in.encode() in call.key
            or self._swayed(queue).reaches_call(site)
        ):
            raise QueueNeeded
        outcome = self._take_owed(call) or await self._make_or_queue(call, site, save)
        if outcome is None:
            return self._stand_in
        if queue:
            queue.record(call, outcome)
        return returned(call, outcome)

    async def settle(self) -> bytes:
        """Propose the queue. Returns the checkpoint that the script goes back to."""
        queue, self.queue, self._sway = self.queue, None, None
        assert queue is not None
        outcomes = await self._make(queue.calls, queue.needs)
        self.made += zip(queue.calls, outcomes, strict=True)
        for call, outcome in reversed(queue.tape):
            self._owed[call.key].appendleft(outcome or outcomes.pop())
        return queue.checkpoint

    def _take_owed(self, call: ToolCall) -> Outcome | None:
        if call.key not in self._owed:
            return None
        outcome = self._owed[call.key].popleft()
        if not self._owed[call.key]:
            del self._owed[call.key]
        return outcome

    async def _make_or_queue(
        self, call: ToolCall, site: Span, save: Callable[[], Coroutine[Any, Any, bytes]]
    ) -> Outcome | None:
        queue = self.queue
        if self.calls + len(queue.calls if queue else ()) >= MAX_CALLS:
            raise ToolError(f"A script can make {MAX_CALLS:,} calls. Do the work in parts.")
        effect = call.tool.effect_of(call.arguments)
        if call.tool.calls_tools or effect == "read":
            if queue and (call.tool.calls_tools or queue.could_affect(await self._targets(call))):
                raise QueueNeeded
            [outcome] = await self._make([call])
            if call.tool.needs_workspace and isinstance(outcome.data, list):
                self.notes |= dict.fromkeys(_closing_notes(outcome.text))
            return outcome
        targets = await self._targets(call)
        if queue and not queue.can_take(site, effect, targets):
            raise QueueNeeded
        self.queue = queue = queue or Queue(await save())
        if site not in queue.sites:
            self._sway = None
        queue.add(call, site, effect, targets)
        if len(queue.calls) % 100 == 0:
            self._context.report_progress(f"Gathered {count(len(queue.calls), 'call')}")
        return None

    async def _make(self, calls: Sequence[ToolCall], needs: Sequence[range] = ()) -> list[Outcome]:
        self.calls += len(calls)
        return await self._context.call([(call.tool.name, call.arguments) for call in calls], needs)

    async def _targets(self, call: ToolCall) -> Sequence[Target]:
        # The arguments are not validated yet. Whatever is wrong with them, the gate will say.
        with suppress(SaysoError, OSError, TypeError, ValueError, LookupError, AttributeError):
            return await call.tool.targets(call.arguments, self._context)
        return ()

    def _swayed(self, queue: Queue) -> Sway:
        self._sway = self._sway or Sway(self._source, queue.sites, self.is_tool)
        return self._sway


def _closing_notes(text: str) -> Iterable[str]:
    """A listing or search says in brackets, after its content, what it left out. Its data cannot."""
    return takewhile(lambda line: line[:1] + line[-1:] == "[]", reversed(text.rsplit("\n", 8)[1:]))
