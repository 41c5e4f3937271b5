"""The one gate: known tool → valid arguments → rules → preview → the user."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from itertools import repeat

import msgspec
from msgspec.structs import replace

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
_SCRIPT_ENDED = (
    "The script ended when Sayso did. Its waiting calls can still run, but the rest of it will not."
)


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

    async def _call_tools(
        self, caller: Call, requests: Sequence[tuple[str, Json]], needs: Sequence[range]
    ) -> list[Outcome]:
        if not requests:
            return []
        if len(caller.children) + len(requests) > MAX_NESTED_CALLS:
            raise ToolError(f"One call can make at most {MAX_NESTED_CALLS:,} others.")
        first = self._log.conversation.last_seq + 1
        self._log.append(
            *(
                ev.CallRequested(
                    parent=caller.seq,
                    call=new_id(),
                    tool=tool,
                    arguments=msgspec.json.encode(arguments).decode(),
                    needs=(first + needed.start, first + needed.stop) if needed else None,
                )
                for (tool, arguments), needed in zip(requests, needs or repeat(range(0)), strict=False)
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
        pending = [child for child in call.children if child.finished is None]
        tool, root = self._toolbox.find(call.tool), call.step.run.root
        if (
            call.children and tool and not tool.calls_tools
        ):  # it only passed on to another, as a redirect does
            await self.settle(pending)
            if (outcome := call.children[-1].finished) and call.finished is None:
                self._log.append(replace(outcome, parent=call.seq, call=call.id, changes=()))
            return
        # A script cannot be taken up again, but cards that a clean exit left pending get their answer.
        if pending and root.endings and root.endings[-1].seq > pending[-1].seq:
            if not any(
                notice.text == _SCRIPT_ENDED and notice.seq > pending[-1].seq for notice in root.notices
            ):
                self._log.append(ev.Noticed(parent=root.seq, text=_SCRIPT_ENDED))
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


async def _paced[T](items: Sequence[T]) -> AsyncIterator[T]:
    """Lets the window draw now and then during a large batch."""
    for number, item in enumerate(items, 1):
        if number % 50 == 0:
            await asyncio.sleep(0)
        yield item
