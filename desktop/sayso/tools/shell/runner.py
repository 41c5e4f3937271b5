"""A command's way through the gate: rehearsed and then applied, or asked for and then run."""

import asyncio
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from sayso.journal.values import Json, Preview
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.text import shorten
from sayso.tools.changes import apply_changes
from sayso.tools.contract import CallContext, OutcomeUnknown, Plan, Result, Target, ToolError
from sayso.tools.files.planning import fingerprint
from sayso.tools.shell.parse import parts_of
from sayso.tools.shell.probe import Probe
from sayso.tools.shell.process import Audience, prompted
from sayso.tools.shell.rehearsal import Rehearsals, Rehearsed, recall
from sayso.tools.shell.unconfined import run_unconfined
from sayso.tools.threads import in_thread

if TYPE_CHECKING:
    from sayso.tools.shell.sandbox import Sandbox


_LONGEST_COMMAND = 30_000 if sys.platform == "win32" else 120_000  # bytes; the system takes little more
_UNCONFINED = (
    "This command is unconfined: it can reach the network and everything that you can, "
    "and it cannot be undone."
)


@dataclass(frozen=True, slots=True)
class RehearsedPlan(Plan):
    failed: bool = False


class Runner:
    def __init__(self, settings: SettingsFile, folders: Folders, environment: Mapping[str, str]) -> None:
        self._settings = settings
        self._environment = environment
        self._probe = Probe(environment, folders.data / "scratch")
        self._rehearsals = Rehearsals(folders, environment)

    async def why_no_sandbox(self, workspace: str) -> str:
        found = await self._sandbox(workspace)
        return found if isinstance(found, str) else ""

    async def _sandbox(self, workspace: str) -> Sandbox | str:
        if sys.platform != "linux":
            return "Sayso has one only on Linux"
        shell = self._settings.read().shell
        return await in_thread(lambda _: self._probe.sandbox(shell, workspace))

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        command, workspace = _checked(arguments["command"]), str(context.workspace)
        unconfined = bool(arguments.get("unconfined") or await self.why_no_sandbox(workspace))
        foreign = sys.platform == "win32"  # PowerShell's grammar only resembles the one that is parsed
        parts = await in_thread(lambda _: parts_of(command))
        return [
            Target("area", workspace),
            *(Target("command", x.quoted, opaque=x.opaque or foreign, unconfined=unconfined) for x in parts),
        ]

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        command = arguments["command"]
        if arguments.get("unconfined"):
            return _unconfined_plan(command, "The model asks to run it outside the sandbox.")
        sandbox = await self._sandbox(str(context.workspace))
        if isinstance(sandbox, str):
            return _unconfined_plan(command, f"There is no sandbox to rehearse it in: {sandbox}.")
        shown, settings, room = context.shown(arguments), self._settings.read(), context.room
        memo = shown.memo if shown else ""
        if memo and (earlier := await in_thread(lambda _: recall(memo, context))):
            return await in_thread(lambda _: _rehearsed_plan(command, earlier, memo, room))

        def rehearse(audience: Audience) -> Plan:
            rehearsed = self._rehearsals.rehearse(command, sandbox, settings, context, audience)
            kept = context.blobs.put(msgspec.json.encode(rehearsed))
            return _rehearsed_plan(command, rehearsed, kept, room)

        return await _streaming("Rehearsing in the sandbox", rehearse, context)

    async def run(self, command: str, context: CallContext, plan: Plan) -> Result:
        if isinstance(plan, RehearsedPlan):
            assert plan.result is not None
            if plan.failed:
                raise ToolError(plan.result.text)
            if plan.changes:
                await in_thread(lambda _: apply_changes(plan.changes, context.blobs))
            return plan.result
        limits, workspace = self._settings.read().shell, str(context.workspace)
        ending = await _streaming(
            "Running", lambda x: run_unconfined(command, workspace, self._environment, limits, x), context
        )
        if ending.exceeded:
            stopped = f"It was stopped at the {ending.exceeded}."
            raise OutcomeUnknown(_told([stopped], ending.output, context.room))
        return _result(command, ending.code, ending.output, context.room)


def _checked(command: str) -> str:
    if not command.strip():
        raise ToolError("The command is empty.")
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL character.")
    if len(command.encode(errors="replace")) > _LONGEST_COMMAND:
        raise ToolError(f"The command is over {_LONGEST_COMMAND:,} bytes. Write it to a file, and run that.")
    return command


async def _streaming[T](message: str, work: Callable[[Audience], T], context: CallContext) -> T:
    loop = asyncio.get_running_loop()

    def show(output: str) -> None:
        loop.call_soon_threadsafe(context.report_progress, message, None, output)

    context.report_progress(message)
    outcome = await in_thread(lambda watch: work(Audience(watch, show)))
    context.report_progress()
    return outcome


def _unconfined_plan(command: str, reason: str) -> Plan:
    digest = fingerprint(command)
    preview = Preview(
        f"Run {shorten(command, 60)} unconfined",
        f"{reason} Nothing has run yet.",
        lead=prompted(command),
        warnings=(_UNCONFINED,),
        fingerprint=digest,
        basis={"command": digest},
    )
    return Plan(preview)


def _rehearsed_plan(command: str, rehearsed: Rehearsed, memo: str, room: int) -> Plan:
    if rehearsed.failed:
        result = Result(_told(rehearsed.notes, rehearsed.output, room))
    else:
        result = _result(command, rehearsed.code, rehearsed.output, room, rehearsed.notes, rehearsed.extent)
    return RehearsedPlan(
        msgspec.structs.replace(rehearsed.preview, memo=memo),
        rehearsed.changes,
        result,
        touches=tuple(Target("path", path) for path in rehearsed.touched),
        harmless=not rehearsed.changes,
        failed=rehearsed.failed,
    )


def _result(
    command: str, code: int, output: str, room: int, notes: Sequence[str] = (), extent: str = ""
) -> Result:
    details = [f"exit code {code}"] * bool(code) + [f"changed {extent}"] * bool(extent)
    return Result(
        _told([f"Exit code {code}.", *notes], output, room),
        f"Ran {shorten(command, 60)}",
        ", ".join(details),
        data={"exit_code": code, "output": output},
    )


def _told(notes: Sequence[str], output: str, room: int) -> str:
    """The model gets only the start of a long result, and a command's verdict is usually at its end."""
    if len(output) > room:
        output = f"The output ends:\n…{output[-room // 6 :]}\nThe whole output:\n{output}"
    return f"{' '.join(notes)}\n{output}".rstrip("\n")
