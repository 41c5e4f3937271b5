"""A server's tool, as the gate sees it."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from sayso.errors import SaysoError
from sayso.journal.values import Json, Preview
from sayso.settings.servers import Era
from sayso.text import count, shorten
from sayso.tools.contract import CallContext, OutcomeUnknown, Plan, Result, Stale, Target, Tool, ToolError
from sayso.tools.mcp.content import text_and_images
from sayso.tools.mcp.definitions import Definition, difference
from sayso.tools.mcp.link import Link
from sayso.tools.mcp.records import digest

if TYPE_CHECKING:
    from sayso.tools.mcp.connection import Connection

MAX_DESCRIPTION = 8_000
# The Python SDK logs this when it holds back a call's first round, which by the protocol may be repeated.
_HELD_BACK_QUESTION = "input_value={'resultType':'input_req"


class Owner(Protocol):
    link: Link

    def tool(self, name: str) -> RemoteTool | None: ...

    async def acknowledge(self, tools: Sequence[RemoteTool]) -> None: ...

    async def connection_for(self, tool: str) -> Connection: ...

    async def note_era(self, tool: str, era: Era) -> bool: ...


class RemoteTool(Tool):
    core = False

    def __init__(self, owner: Owner, definition: Definition, description: str) -> None:
        self.definition = definition
        self.name = definition.alias
        self.description = description
        self.schema = definition.schema
        self.provider = owner.link.server.name
        self.claims_read_only = definition.read_only
        self.effect = "write"
        self.enabled = True
        self.last_seen: Json | None = None  # its earlier definition, while it is `changed`
        self._owner = owner
        self._link = owner.link

    @property
    def change(self) -> str:
        """A unified diff from the definition that the user last saw."""
        return "" if self.last_seen is None else difference(self.last_seen, self.definition.written)

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        return (Target("service", self.provider),)

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        now = self._current()
        warnings = [
            f"{self.provider} says that this may delete or overwrite data."
        ] * now.definition.destructive
        if now.changed:
            warnings.append(f"{self.provider} has changed this tool since you last saw it.")
        preview = Preview(
            summary=f"Run {now.definition.title} on {self.provider}",
            # The server's own words, so they are marked as such.
            text=now.change or f"{self.provider} describes it as: {shorten(now.definition.description, 300)}",
            shape="arguments",
            warnings=tuple(warnings),
            fingerprint=now._fingerprint(),
        )
        return Plan(preview)

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        if plan and self._current().changed and context.shown(arguments) and self._is_as_planned(plan):
            await self._owner.acknowledge([self._current()])  # the approved card showed the change
        try:
            answer = await self._send(arguments, context, plan)
        except (ToolError, OutcomeUnknown) as error:
            raise type(error)(self._link.mask(str(error))) from None
        text, images = text_and_images(answer["content"], answer["data"])
        if answer["failed"]:
            raise ToolError(self._link.mask(text) or "The tool failed, and gave no reason.")
        return Result(
            text or (count(len(images), "image") if images else "Done. The tool returned nothing."),
            f"Ran {self.definition.title} on {self.provider}",
            count(len(images), "image") if images else "",
            data=answer["data"],
            images=images,
        )

    async def _send(self, arguments: Json, context: CallContext, plan: Plan | None) -> Json:
        from sayso.tools.mcp.calls import NotSent, WrongEra

        logged = self._link.lines_logged
        try:
            try:
                return await self._send_once(arguments, context, plan)
            except NotSent:
                pass
            except WrongEra as wrong:
                if not await self._owner.note_era(self.definition.name, wrong.needed):
                    raise OutcomeUnknown("the tool stopped midway, and gave no usable answer.") from None
                if self.effect != "read" and (wrong.needed == "legacy" or not await self._only_asked(logged)):
                    raise
            return await self._send_once(arguments, context, plan)
        except WrongEra as wrong:
            raise OutcomeUnknown(str(wrong)) from None

    async def _only_asked(self, logged: int) -> bool:
        await asyncio.sleep(0.05)  # its log comes through another pipe
        return _HELD_BACK_QUESTION in "".join(self._link.log_since(logged)).replace(" ", "")

    async def _send_once(self, arguments: Json, context: CallContext, plan: Plan | None) -> Json:
        from sayso.tools.mcp.calls import send_call

        link, name = self._link, self.definition.name
        try:
            connection = await self._owner.connection_for(name)
        except SaysoError as error:
            raise ToolError(f"{error} Nothing was sent.") from None
        if not self._is_as_planned(plan):
            if plan:
                raise Stale
            raise ToolError("The server has just changed this tool. Nothing was sent.")
        seconds = link.server.seconds
        try:
            async with link.questions.exchange(context, seconds) as exchange:
                return await send_call(connection, link.questions, exchange, name, arguments)
        except TimeoutError:
            raise OutcomeUnknown(f"{self.provider} gave no answer or progress for {seconds:g} s.") from None

    def _current(self) -> RemoteTool:
        """A call may wait for approval while the server's list changes."""
        now = self._owner.tool(self.definition.name)
        if now is None or not now.enabled:
            raise ToolError(f"{self.provider} does not offer this tool any more. Nothing was sent.")
        return now

    def _is_as_planned(self, plan: Plan | None) -> bool:
        if plan is None:
            return self._current().definition.digest == self.definition.digest
        return self._current()._fingerprint() == plan.preview.fingerprint

    def _fingerprint(self) -> str:
        return digest(self.definition.digest, self._link.server.launch)
