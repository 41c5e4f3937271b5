"""run_python, and its source."""

import asyncio
import importlib
import time

from sayso.journal.values import Json, Preview
from sayso.tools.contract import CallContext, Plan, Result, Tool, ToolError, object_schema
from sayso.tools.toolbox import FixedTools

MAX_RUNNING = 8  # which also bounds scripts that start each other through sub-agents

_PARTING_SECONDS = 0.1


class RunPython(Tool):
    name = "run_python"
    description = (
        "Run Python (basic stdlib, no open()) to calculate or to make many calls. Returns prints and the "
        "last expression. Tools are functions giving whole data: "
        'for p in list_files("."): move_file(p, p.lower()). Writes are approved as one batch.'
    )
    schema = object_schema({"code": {"type": "string"}})
    effect = "read"
    calls_tools = True

    def __init__(self) -> None:
        self.last_ended = float("-inf")
        self._running = 0

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        return Plan(Preview("Run a script", shape="arguments"))

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        if self._running >= MAX_RUNNING:
            raise ToolError(f"{MAX_RUNNING} scripts are running already. Try again when one has ended.")
        self._running += 1
        try:
            await asyncio.to_thread(importlib.import_module, "sayso.tools.python.execution")
            from sayso.tools.python.execution import Execution
            from sayso.tools.python.source import Source

            return await Execution(await asyncio.to_thread(Source, arguments["code"]), context).result()
        finally:
            self._running -= 1
            self.last_ended = time.monotonic()


class Scripts(FixedTools):
    """Each script has a process of its own, which ends with it."""

    def __init__(self) -> None:
        self._tool = RunPython()
        super().__init__(self._tool)

    async def close(self) -> None:
        # Python aborts if it exits while the library's thread is still handing over a last answer.
        await asyncio.sleep(max(0.0, self._tool.last_ended + _PARTING_SECONDS - time.monotonic()))
