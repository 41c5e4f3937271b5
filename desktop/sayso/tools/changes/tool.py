"""The base of every tool whose whole effect is a list of changes."""

from abc import abstractmethod
from dataclasses import dataclass, field

from sayso.journal.blobs import Blobs
from sayso.journal.values import Json
from sayso.tools.changes.sequence import apply_changes
from sayso.tools.contract import CallContext, Plan, Result, Tool
from sayso.tools.threads import in_thread


@dataclass(frozen=True, slots=True)
class PlanWithContent(Plan):
    """An edited file is mostly its old content, so it stays out of the blobs until it is approved."""

    content: tuple[bytes, ...] = field(default=(), repr=False)


class ChangeTool(Tool):
    effect = "write"

    @abstractmethod
    def work_out(self, arguments: Json, context: CallContext) -> Plan:
        """The plan, with its changes and result. Runs in a thread."""

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        return await in_thread(lambda _: self.work_out(arguments, context))

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        assert plan is not None and plan.result is not None, "a write is always planned first"
        await in_thread(lambda _: _carry_out(plan, context.blobs))
        return plan.result


def _carry_out(plan: Plan, blobs: Blobs) -> None:
    if isinstance(plan, PlanWithContent):
        for content in plan.content:
            blobs.put(content)
    apply_changes(plan.changes, blobs)
