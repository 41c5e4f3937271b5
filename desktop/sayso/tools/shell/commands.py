"""run_command. What it needs is imported on first use, so that other runs do not pay for it."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from sys import platform
from typing import TYPE_CHECKING

from sayso.journal.values import Json, RunOptions
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.tools.contract import CallContext, Plan, Result, Target, Tool, object_schema

if TYPE_CHECKING:
    from sayso.tools.shell.runner import Runner

_DESCRIPTIONS = {
    "linux": "Run bash in the workspace, sandboxed. Set unconfined if it needs the network or other files.",
    "win32": "Run PowerShell in the workspace.",
}


class RunCommand(Tool):
    name = "run_command"
    description = _DESCRIPTIONS.get(platform, "Run bash in the workspace.")
    schema = object_schema({"command": {"type": "string"}}, {"unconfined": {"type": "boolean"}})
    effect = "write"
    needs_workspace = True

    def __init__(self, settings: SettingsFile, folders: Folders, environment: Mapping[str, str]) -> None:
        self._parts = settings, folders, environment
        self._runner: Runner | None = None

    async def runner(self) -> Runner:
        if self._runner is None:
            runner = await asyncio.to_thread(_new_runner, *self._parts)
            self._runner = self._runner or runner
        return self._runner

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        return await (await self.runner()).targets(arguments, context)

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        return await (await self.runner()).plan(arguments, context)

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        assert plan is not None, "a write is always planned first"
        return await (await self.runner()).run(arguments["command"], context, plan)


class Commands:
    """A `ToolSource`."""

    def __init__(self, settings: SettingsFile, folders: Folders, environment: Mapping[str, str]) -> None:
        self._tools = (RunCommand(settings, folders, environment),)

    async def tools(self, options: RunOptions) -> Sequence[Tool]:
        return self._tools

    async def why_no_sandbox(self, workspace: str) -> str:
        """Such as "bubblewrap is not installed". Empty when commands there are rehearsed."""
        return await (await self._tools[0].runner()).why_no_sandbox(workspace)


def _new_runner(settings: SettingsFile, folders: Folders, environment: Mapping[str, str]) -> Runner:
    from sayso.tools.login_path import login_path
    from sayso.tools.shell.environment import unconfined_variables
    from sayso.tools.shell.runner import Runner

    from_desktop = "XDG_CURRENT_DESKTOP" in environment or "__CFBundleIdentifier" in environment
    if from_desktop and "TERM" not in environment and (path := login_path(unconfined_variables(environment))):
        environment = {**environment, "PATH": os.pathsep.join([path, environment.get("PATH", os.defpath)])}
    return Runner(settings, folders, environment)
