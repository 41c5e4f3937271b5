"""Choosing what goes into a request: old results shrink to handles first, then old steps are summarised."""

from collections.abc import Sequence

from msgspec.structs import replace

from sayso.agent.asides import Ask
from sayso.agent.context.history import History
from sayso.agent.context.summary import summarise
from sayso.agent.context.window import Window
from sayso.consent.guardrails import Guardrails
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.requests import Request
from sayso.journal.state import Run, Step
from sayso.journal.values import Cut
from sayso.models.failures import ModelError
from sayso.models.model import Model
from sayso.text import count
from sayso.tools.contract import RESULT_LIMIT, Tool

# Shares of the space that the instructions and tools leave. Compaction goes well below the limit,
# because each one costs the provider's prompt cache.
_ONE_RESULT = 0.35
_ONE_STEP = 0.45
_AFTER_SHRINKING = 0.65
_RECENT_STEPS = 0.3
_SUMMARY = 0.15
_EARLIER_REQUESTS = 0.1
_SHORTEST_RESULT, _LONGEST_SUMMARY = 500, 8_000


class ContextBuilder:
    """Serves one run."""

    def __init__(self, log: Log, run: Run, model: Model, guardrails: Guardrails, ask: Ask) -> None:
        self._ask = ask
        self.window = Window(
            model, run.options.context_tokens or model.known_context_tokens, run.thread.steps
        )
        self._log = log
        self._run = run
        self._model = model
        self._guardrails = guardrails
        self._dialect = model.dialect
        self._history: History | None = None
        self._head_source: tuple[str, Sequence[Tool]] | None = None
        self._head = b""
        self._head_sizes: dict[str, int] = {}

    @property
    def has_images(self) -> bool:
        return self._history is not None and self._history.has_images

    @property
    def space(self) -> float:
        """The bytes that are left for history."""
        return self.window.budget - len(self._head)

    def room(self, results: int = 1) -> int:
        """How many characters each of a step's results may have."""
        share = min(_ONE_RESULT, _ONE_STEP / max(results, 1))
        return int(max(min(self.space * share, RESULT_LIMIT), _SHORTEST_RESULT))

    async def build(self, instructions: str, tools: Sequence[Tool]) -> tuple[Request, dict[str, int]]:
        """The next request, and its size by source. Raises ModelError if it cannot be made to fit."""
        if self._dialect is not self._model.dialect:
            self._dialect, self._history, self._head_source = self._model.dialect, None, None
        if self._head_source != (instructions, tools):
            self._head_source = (instructions, tools)
            self._head = self._dialect.head(instructions, tools)
            bare = len(self._dialect.head(instructions, ()))
            self._head_sizes = {"instructions": bare, "tools": len(self._head) - bare}
        if self._history is None:
            await self.window.learn(0)
            self._history = self._render(self._run.thread.cut)
        self._history.catch_up()
        await self.window.learn(len(self._head) + self._history.size)
        if self._history.size > self.space:
            self._history = await self._compact(self._history)
        return Request(self._head, self._history.items.copy()), self._head_sizes | self._history.sizes

    async def _compact(self, before: History) -> History:
        if self.space <= 0:
            raise self._no_room(before)
        # The latest step stays whole if it can: the model has not seen its results yet.
        steps = [entry.seq for entry, _ in before.ends if isinstance(entry, Step)]
        newest = before.ends[-1][0].seq if before.ends else before.cut.summarised
        unseen = steps[-1] if steps and steps[-1] > self._run.seq else self._run.seq
        history = self._render(replace(before.cut, shrunk=max(before.cut.shrunk, unseen - 1)))
        if history.size > self.space * _AFTER_SHRINKING:
            older = [entry.seq for entry, size in history.ends if entry.seq < unseen]
            recent = (e.seq for e, size in history.ends if history.size - size <= self.space * _RECENT_STEPS)
            history = await self._summarise(history, min(next(recent, 0), max(older, default=0)))
        if history.size > self.space:
            history = self._render(replace(history.cut, shrunk=newest))
        if history.size > self.space:
            history = await self._summarise(history, newest)
        if history.size > self.space:
            history = self._render(replace(history.cut, summary="", earlier_room=0))
        if history.size > self.space:
            raise self._no_room(history)
        sizes = (self.window.estimate(len(self._head) + each.size) for each in (before, history))
        self._log.append(
            ev.Compacted(parent=self._run.seq, cut=history.cut, before=next(sizes), after=next(sizes))
        )
        return history

    async def _summarise(self, history: History, through: int) -> History:
        entries = [entry for entry, _ in history.ends if entry.seq <= through]
        if not entries:
            return history

        summary = history.cut.summary
        if any(isinstance(entry, Step) and entry.finished for entry in entries):
            room = int(min(self.space * _SUMMARY, _LONGEST_SUMMARY)) + 1
            goal = "" if self._run.seq in self._log.conversation.withheld else self._run.started.text
            summary = await summarise(self._ask, goal, summary, entries, int(self.window.budget * 0.85), room)
        earlier_room = int(self.space * _EARLIER_REQUESTS)
        return self._render(Cut(max(history.cut.shrunk, through), through, summary, earlier_room))

    def _render(self, cut: Cut) -> History:
        return History(self._log, self._run.thread, self._dialect, self._guardrails, cut, self.room())

    def _no_room(self, history: History) -> ModelError:
        window = self.window
        needed = window.estimate(len(self._head) + history.size)
        return ModelError(
            "overflow",
            "This no longer fits the model. The instructions, the tools, your request and corrections, and "
            f"loaded skills are never shortened. They need about {count(needed, 'token')}, and the model has "
            f"room for about {window.estimate(int(window.budget)):,} beside its reply. "
            "Choose a model with a larger context, or start a new conversation.",
        )
