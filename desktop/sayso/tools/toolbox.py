"""The tools that one run may call."""

from collections.abc import Sequence

from sayso.tools.contract import Tool


class Toolbox:
    def __init__(self, tools: Sequence[Tool]) -> None:
        # Sorted, so that the request's prefix is the same every time and stays cached.
        self._tools = {tool.name: tool for tool in sorted(tools, key=lambda tool: tool.name)}

    def find(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def offered(self) -> tuple[Tool, ...]:
        """Those whose definitions the model is sent."""
        return tuple(self._tools.values())
