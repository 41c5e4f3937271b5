"""The one gate: known tool → valid arguments → rules → preview → the user."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import TypeVar

import msgspec

from sayso.consent.context import LentContext
from sayso.consent.order import Order, Turn
from sayso.consent.outcomes import close_unfinished, finish
from sayso.consent.passage import Passage
from sayso.consent.review import Reviewer
from sayso.consent.validation import Validator
from sayso.consent.waits import Waits
from sayso.journal import events as ev
from sayso.journal.arguments import parse_arguments
from sayso.journal.log import Log, new_id
from sayso.journal.state import Call
from sayso.journal.values import Json
from sayso.text import shorten
from sayso.tools.contract import Outcome, Result, Tool, ToolError
from sayso.tools.toolbox import Toolbox

MAX_NESTED_CALLS = 5_000
T = TypeVar("T")


class Gate:
    """Serves one run. It works from the journal alone, so a restart picks up where it was."""

    def __init__(
        self,
        log: Log,
        toolbox: Toolbox,
        reviewer: Reviewer,
        waits: Waits,
        halted: asyncio.Event,
        room: Callable[[int], int],
    ) -> None:
        self._log = log
        self._toolbox = toolbox
        self._reviewer = reviewer
        self._waits = waits
        self._halted = halted
        self._room = room
        self._validators: dict[Tool, Validator] = {}

    async def settle(self, calls: Sequence[Call]) -> dict[str, Result]:
        """Return when each call has its result, with what the tools that ran gave back."""
        passages = [passage async for call in _paced(calls) if (passage := await self._admit(call))]
        if len(passages) == 1:
            await passages[0].go(Turn())
        elif passages:
            await self._go_in_order(passages)
        return {passage.call.id: passage.result for passage in passages if passage.result}

    async def _go_in_order(self, passages: Sequence[Passage]) -> None:
        order = Order()
        jobs = [
            partial(each.go, order.add(each.call, await each.footprint())) async for each in _paced(passages)
        ]
        await self._waits.together(jobs)

    async def _call_tools(self, caller: Call, requests: Sequence[tuple[str, Json]]) -> list[Outcome]:
        if not requests:
            return []
        if len(caller.children) + len(requests) > MAX_NESTED_CALLS:
            raise ToolError(f"One call can make at most {MAX_NESTED_CALLS:,} others.")
        self._log.append(
            *(
                ev.CallRequested(
                    parent=caller.seq,
                    call=new_id(),
                    tool=tool,
                    arguments=msgspec.json.encode(arguments).decode(),
                )
                for tool, arguments in requests
            )
        )
        calls = caller.children[-len(requests) :]
        results = await self.settle(calls)
        outcomes = []
        for call in calls:
            assert call.finished is not None
            result = results.get(call.id) or Result(call.finished.result)
            edited = call.started.arguments if call.started else None
            outcomes.append(Outcome(call.finished.status, result.text, result.data, edited))
        return outcomes

    async def _end_interrupted(self, call: Call) -> None:
        """A script cannot be taken up again. Cards that a clean exit left pending still get their answer."""
        pending = [child for child in call.children if child.finished is None]
        endings = call.step.run.root.endings
        if pending and endings and endings[-1].seq > pending[-1].seq:
            await self.settle(pending)
        close_unfinished(self._log, call, "Sayso was interrupted")

    async def _admit(self, call: Call) -> Passage | None:
        if call.finished:
            return None
        if call.started or call.children:
            await self._end_interrupted(call)
            return None
        try:
            tool = self._find(call.tool)
            arguments = parse_arguments(call.requested.arguments)
            if tool not in self._validators:
                self._validators[tool] = Validator(tool.schema)
            if problems := self._validators[tool].problems(arguments):
                raise ValueError(f"Invalid arguments for {tool.name}: {'; '.join(problems)}.")
        except ValueError as error:
            await finish(self._log, call, "invalid", Result(f"{error} Nothing ran."))
            return None
        context = LentContext(
            call,
            self._log,
            self._reviewer.policy,
            self._waits,
            self._toolbox,
            self._call_tools,
            self._room(1 if call.caller else len(call.step.calls)),
        )
        return Passage(
            call,
            tool,
            arguments,
            self._validators[tool],
            context,
            self._log,
            self._reviewer,
            self._waits,
            self._halted,
        )

    def _find(self, name: str) -> Tool:
        tool = self._toolbox.find(name)
        if tool is None:
            names = ", ".join(tool.name for tool in self._toolbox.offered())
            raise ValueError(f'There is no tool named "{shorten(name, 80)}". The tools are: {names}.')
        return tool


async def _paced(items: Sequence[T]) -> AsyncIterator[T]:
    """Lets the window draw now and then during a large batch."""
    for number, item in enumerate(items, 1):
        if number % 50 == 0:
            await asyncio.sleep(0)
        yield item
