"""delegate: another assistant as a tool. It is the same loop, with a fresh context."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from sayso.agent.endings import Ending
from sayso.agent.limits import summarise
from sayso.agent.roles import GENERAL, Role
from sayso.errors import SaysoError, StorageError
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Call, Run
from sayso.journal.values import Json
from sayso.settings.assistant import Assistant
from sayso.settings.shelf import Shelf
from sayso.text import count, shorten
from sayso.tools.contract import CallContext, Plan, Result, Tool, ToolError, object_schema

MAX_DEPTH = 2
MAX_AT_ONCE = 8


class Delegate(Tool):
    name = "delegate"
    schema = object_schema({"task": {"type": "string", "minLength": 1}}, {"assistant": {"type": "string"}})
    effect = "read"  # its calls pass the gate themselves
    calls_tools = works_beside_itself = True
    core = False
    cue = r"\b(delegate|sub-?agents?|assistants?|analyst|researcher|in parallel)\b"

    def __init__(
        self, log: Log, role: Role, assistants: Shelf[Assistant], drive: Callable[[Run], Awaitable[Ending]]
    ) -> None:
        self._log = log
        self._role = role
        self._assistants = assistants
        self._drive = drive
        self._at_work = 0
        listing = " ".join(
            f"{x.item.name}: {shorten(x.item.description, 120)}" for x in assistants.all()[:20]
        )
        self.description = (
            "Hand a subtask to another assistant. It sees only `task`, and you get only its answer. "
            f"Several can work in one step. {listing}"
        )

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        call = self._log.conversation.calls[context.call_id]
        if call.subrun is None:  # after a restart it is there, and goes on
            self._start(call, arguments)
        run = call.subrun
        assert run is not None
        self._at_work += 1
        try:
            ending = await self._drive(run)
        except StorageError:
            raise
        except SaysoError as error:
            ending = Ending("failed", str(error))
        finally:
            self._at_work -= 1
        name = run.options.assistant
        if ending.status != "answered":
            reason = ending.text if ending.status == "limit" else f"it failed: {ending.text.rstrip('.')}"
            raise ToolError(f"{name} did not finish. {summarise(run, reason)}")
        return Result(
            ending.text, f"Asked {name}: {shorten(run.started.text, 60)}", count(len(run.steps), "step")
        )

    def _start(self, call: Call, arguments: Json) -> None:
        if len(call.step.run.lineage) > MAX_DEPTH:
            raise ToolError(f"Delegation goes only {MAX_DEPTH} levels deep. Do this yourself.")
        if self._at_work >= MAX_AT_ONCE:
            raise ToolError(f"At most {MAX_AT_ONCE} assistants work at once. Delegate this in a later step.")
        try:
            name = self._assistants.get(arguments.get("assistant") or GENERAL).name
        except SaysoError as error:
            raise ToolError(str(error)) from None
        options = replace(self._role.options, assistant=name, schema=None)
        self._log.append(ev.Delegated(parent=call.seq, call=call.id, task=arguments["task"], options=options))
