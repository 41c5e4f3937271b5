"""A trial's tools: real inside the scratch copy, and recordings for everything beyond it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sayso.consent.paths import is_within
from sayso.evals.case import Definition, Recording
from sayso.evals.matching import recordings_for
from sayso.journal.values import Json, Preview, RunOptions
from sayso.tools.contract import CallContext, Effect, Plan, Result, Target, Tool, ToolError, ToolSource


class Recorder:
    """Plays one trial's recordings."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self.missed: set[str] = set()  # tools with a call that had none
        self._recordings = recordings
        self._played: Counter[int] = Counter()

    def find(self, tool: str, arguments: Json) -> Recording:
        """A call that was recorded several times gets its results in order, and then the last again."""
        if not (fitting := recordings_for(tool, arguments, self._recordings)):
            self.missed.add(tool)
            raise ToolError(f"{tool} is not available with these arguments. Nothing was done.")
        return next((each for each in fitting if not self._played[id(each)]), fitting[-1])

    async def play(self, tool: str, arguments: Json, context: CallContext) -> Result:
        recording = self.find(tool, arguments)
        self._played[id(recording)] += 1
        for question in recording.questions:
            if (await context.ask(question.message, question.schema, asker=tool)).action != "accept":
                raise ToolError("The user did not answer the tool's question. Nothing was done.")
        if recording.failed:
            raise ToolError(recording.result)
        return Result(recording.result, f"Replayed {tool}", "recorded")


def _replay_plan(tool: str) -> Plan:
    return Plan(
        Preview(f"Replay {tool}", "Its recorded result is used. Nothing real is touched.", "arguments")
    )


class StandIn(Tool):
    def __init__(self, definition: Definition, recorder: Recorder) -> None:
        self.name, self.description = definition.name, definition.description
        self.schema, self.effect = definition.schema, definition.effect
        self.provider = self.name.rpartition("__")[0]
        self.core = not self.provider
        self._recorder = recorder

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        return _replay_plan(self.name)

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        return await self._recorder.play(self.name, arguments, context)


class Confined(Tool):
    """A real tool, which is neither planned nor run for a call that reaches beyond `root`."""

    def __init__(self, tool: Tool, root: Path, recorder: Recorder) -> None:
        self.name, self.description, self.schema, self.effect = (
            tool.name,
            tool.description,
            tool.schema,
            tool.effect,
        )
        self.needs_workspace, self.core, self.cue = tool.needs_workspace, tool.core, tool.cue
        self.calls_tools = tool.calls_tools
        self._tool = tool
        self._root = str(root)
        self._recorder = recorder

    def effect_of(self, arguments: Json) -> Effect:
        return self._tool.effect_of(arguments)

    def insists(self, arguments: Json, context: CallContext) -> bool:
        return self._tool.insists(arguments, context)

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        targets = await self._tool.targets(arguments, context)
        if self._escapes(targets):
            self._recorder.find(self.name, arguments)  # with no recording it is refused before any card
        return targets

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        if self._escapes(await self._tool.targets(arguments, context)):
            return _replay_plan(self.name)
        plan = await self._tool.plan(arguments, context)
        if self._escapes(plan.touches):
            raise ToolError("That reaches outside the workspace. Nothing was done.")
        return plan

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        if self._escapes(await self._tool.targets(arguments, context)):
            return await self._recorder.play(self.name, arguments, context)
        return await self._tool.run(arguments, context, plan)

    def _escapes(self, targets: Sequence[Target]) -> bool:
        kinds = {target.kind for target in targets}
        if kinds & {"site", "service"} or ("database" in kinds and "area" not in kinds):
            return True
        places = (target.value for target in targets if target.kind in ("path", "area"))
        return any(x.unconfined for x in targets) or not all(is_within(x, self._root) for x in places)


class TrialTools:
    """A `ToolSource`."""

    def __init__(
        self, local: Sequence[ToolSource], outside: Sequence[Definition], root: Path, recorder: Recorder
    ) -> None:
        self._local = local
        self._outside = outside
        self._root = root
        self._recorder = recorder
        self._tools: list[Tool] | None = None

    async def tools(self, options: RunOptions) -> Sequence[Tool]:
        if self._tools is None:
            real = {tool.name: tool for source in self._local for tool in await source.tools(options)}
            self._tools = [Confined(tool, self._root, self._recorder) for tool in real.values()]
            self._tools += (StandIn(x, self._recorder) for x in self._outside if x.name not in real)
        return self._tools
