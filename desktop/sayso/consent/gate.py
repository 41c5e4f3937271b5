"""The one gate: known tool → valid arguments → rules → preview → the user."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sayso.consent.context import LentContext
from sayso.consent.order import Footprint
from sayso.consent.outcomes import close_unfinished, finish
from sayso.consent.passage import Passage
from sayso.consent.policy import Policy
from sayso.consent.validation import Validator
from sayso.consent.waits import Waits
from sayso.journal.arguments import parse_arguments
from sayso.journal.log import Log
from sayso.journal.state import Call
from sayso.text import shorten
from sayso.tools.contract import Result, Tool
from sayso.tools.toolbox import Toolbox


class Gate:
    """Serves one run. It works from the journal alone, so a restart picks up where it was."""

    def __init__(
        self,
        log: Log,
        toolbox: Toolbox,
        policy: Policy,
        waits: Waits,
        workspace: Path | None,
        halted: asyncio.Event,
    ) -> None:
        self._log = log
        self._toolbox = toolbox
        self._policy = policy
        self._waits = waits
        self._workspace = workspace
        self._halted = halted
        self._validators: dict[Tool, Validator] = {}

    async def settle(self, calls: Sequence[Call]) -> None:
        """Return when each call has its result."""
        passages = [passage for call in calls if (passage := await self._admit(call))]
        if len(passages) == 1:
            return await passages[0].go(inputs=(), earlier=())
        footprints = [Footprint(passage.tool.effect, await passage.targets()) for passage in passages]
        admitted = [passage.call for passage in passages]
        jobs = []
        for index, (passage, own) in enumerate(zip(passages, footprints, strict=True)):
            earlier = admitted[:index]
            inputs = [
                call for call, other in zip(earlier, footprints, strict=False) if own.needs_outcome_of(other)
            ]
            jobs.append(partial(passage.go, inputs, earlier if own.effect == "write" else ()))
        return await self._waits.together(jobs)

    async def _admit(self, call: Call) -> Passage | None:
        if call.finished:
            return None
        if call.started:
            close_unfinished(self._log, call, "Sayso was interrupted")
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
        context = LentContext(call, self._log, self._policy, self._waits, self._workspace)
        return Passage(
            call,
            tool,
            arguments,
            self._validators[tool],
            context,
            self._log,
            self._policy,
            self._waits,
            self._halted,
        )

    def _find(self, name: str) -> Tool:
        tool = self._toolbox.find(name)
        if tool is None:
            names = ", ".join(tool.name for tool in self._toolbox.offered())
            raise ValueError(f'There is no tool named "{shorten(name, 80)}". The tools are: {names}.')
        return tool
