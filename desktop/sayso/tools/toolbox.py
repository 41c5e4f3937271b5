"""The tools that one run may call."""

from collections.abc import Sequence
from typing import Protocol

from sayso.journal.values import RunOptions
from sayso.tools.contract import Tool


class Toolbox(Protocol):
    def find(self, name: str) -> Tool | None:
        """Any permitted tool, whether or not the model has been sent its definition."""

    def offered(self) -> Sequence[Tool]:
        """Those whose definitions the model is sent."""


class FixedTools:
    """A `ToolSource` whose tools never change."""

    def __init__(self, *tools: Tool) -> None:
        self._tools = tools

    async def tools(self, options: RunOptions) -> Sequence[Tool]:
        return self._tools
