"""What a run has to work with: its instructions and its tools."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from sayso.journal.log import Log
from sayso.journal.state import Run
from sayso.tools.contract import Tool, ToolSource


@cache
def _standing_instructions() -> str:
    return files("sayso_resources").joinpath("prompts/assistant.md").read_text(encoding="utf-8")


def instructions_for(workspace: str | None) -> str:
    if workspace is None:
        return _standing_instructions() + "No folder is open. To work on files, the user must choose one."
    return _standing_instructions() + "File paths are relative to the user's workspace folder."


class Equipment:
    """One run's `Toolbox`."""

    def __init__(self, sources: Sequence[ToolSource], run: Run) -> None:
        self.instructions = instructions_for(run.options.workspace)
        self._sources = sources
        self._options = run.options
        self._supplies: list[Sequence[Tool]] = []
        self._tools: dict[str, Tool] = {}
        self._offered: tuple[Tool, ...] = ()

    async def refresh(self) -> None:
        """Before the first calls are settled, and before each step."""
        supplies = [await source.tools(self._options) for source in self._sources]
        if supplies != self._supplies:
            self._supplies = supplies
            usable = (
                x for tools in supplies for x in tools if self._options.workspace or not x.needs_workspace
            )
            # Sorted, so that the request's prefix is the same every time and stays cached.
            self._tools = {tool.name: tool for tool in sorted(usable, key=lambda tool: tool.name)}
            self._offered = tuple(self._tools.values())

    def find(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def offered(self) -> Sequence[Tool]:
        return self._offered


class Outfitter:
    def __init__(self, sources: Sequence[ToolSource]) -> None:
        self._sources = sources

    async def equip(self, log: Log, run: Run) -> Equipment:
        equipment = Equipment(self._sources, run)
        await equipment.refresh()
        return equipment
