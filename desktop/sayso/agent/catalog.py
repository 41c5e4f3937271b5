"""Which of a run's tools the model is sent."""

import re
from collections.abc import Callable, Iterable, Sequence

import msgspec

from sayso.journal.values import Json
from sayso.knowledge.tool_search import ToolSearch
from sayso.text import count, shorten
from sayso.tools.contract import CallContext, Plan, Result, Tool, object_schema

MOST_TOOLS = 128  # providers refuse a request with more
LOADED_AT_ONCE = 5
FOUND_AT_ONCE = 10
RELEVANT = 0.3

_WRAPPING = 70  # bytes of JSON around a definition


def tokens_of(tool: Tool) -> int:
    """An estimate that needs no tokenizer: JSON has about 3.5 bytes a token."""
    return int((len(msgspec.json.encode([tool.name, tool.description, tool.schema])) + _WRAPPING) / 3.5)


class Catalog:
    """One set of permitted tools under one budget. `load` records the names of tools to send from now on."""

    def __init__(
        self, tools: Iterable[Tool], budget: int, search: ToolSearch, load: Callable[[Sequence[str]], None]
    ) -> None:
        # Sorted, so that the request's prefix is the same every time and stays cached.
        self._tools = {tool.name: tool for tool in sorted(tools, key=lambda tool: tool.name)}
        self._budget = budget
        self._search = search
        self._load = load
        everything = tuple(self._tools.values())
        self.searchable = tuple(tool for tool in everything if not tool.core)
        # Sayso's own extras always wait until they are wanted, so that a small model's request stays small.
        connected = tuple(tool for tool in everything if tool.core or tool.provider)
        self._fits = len(everything) <= MOST_TOOLS and _leading(connected, budget) == connected
        self._on_demand = {x.name: x for x in self.searchable if not (self._fits and x.provider)}
        self._always = tuple(tool for tool in everything if tool.name not in self._on_demand)
        finder = self._tools[FindTools.name] = FindTools(self, self._on_demand.values())
        if self._on_demand:
            self._always += (finder,)

    def find(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def offered(self, loaded: Sequence[str]) -> tuple[Tool, ...]:
        """Loaded tools follow the others in the order of loading. At the cap, the earliest make room."""
        latest_first = [self._on_demand[x] for x in dict.fromkeys(reversed(loaded)) if x in self._on_demand]
        return (*self._always, *reversed(latest_first[: max(MOST_TOOLS - len(self._always), 0)]))

    def unsent(self, names: Iterable[str], offered: Sequence[Tool]) -> tuple[str, ...]:
        """Those of `names` that have yet to be loaded."""
        tools = (self._on_demand.get(name) for name in dict.fromkeys(names))
        return tuple(tool.name for tool in tools if tool and tool not in offered)

    async def matches(self, message: str, offered: Sequence[Tool]) -> list[str]:
        """The names to load for a message of the user's. Such guesses never take it past the budget."""
        room = self._budget - sum(tokens_of(tool) for tool in offered if tool.name in self._on_demand)
        names = [
            x.name for x in self._on_demand.values() if x.cue and re.search(x.cue, message, re.IGNORECASE)
        ]
        if self._fits or room <= 0:  # a cue serves for Sayso's own, without starting the embedding model
            return names
        room = min(room, self._budget // 2)
        for tool, relevance in await self._search.search(self.searchable, message, LOADED_AT_ONCE):
            if (
                tool.provider
                and relevance >= RELEVANT
                and tool not in offered
                and (cost := tokens_of(tool)) <= room
            ):
                room -= cost
                names.append(tool.name)
        return names

    async def search(self, query: str) -> list[Tool]:
        return [tool for tool, _ in await self._search.search(self.searchable, query, FOUND_AT_ONCE)]

    def load_best(self, found: Sequence[Tool]) -> Sequence[Tool]:
        best = _leading(found[:LOADED_AT_ONCE], self._budget // 2) or found[:1]
        self._load([tool.name for tool in best])
        return best


class FindTools(Tool):
    name = "find_tools"
    schema = object_schema({"query": {"type": "string", "minLength": 1}})
    effect = "read"

    def __init__(self, catalog: Catalog, waiting: Iterable[Tool]) -> None:
        self._catalog = catalog
        # The model does not search for what it has no reason to expect.
        kinds = dict.fromkeys(
            tool.provider or tool.name for tool in sorted(waiting, key=lambda x: bool(x.provider))
        )
        more = shorten(", ".join(kinds), 300)
        self.description = f"Load more tools by what they do (in English) or by name. There are: {more}."

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        title = f"Looked for tools: {shorten(arguments['query'], 60)}"
        found = await self._catalog.search(arguments["query"])
        if not found:
            return Result("No tool matches. Try other words, or say that it cannot be done.", title, "none")
        loaded = self._catalog.load_best(found)
        lines = ["The closest tools, which you can now call:", *map(_line, loaded)]
        if others := found[len(loaded) :]:
            lines += ["Others, to load by name:", *map(_line, others)]
        return Result("\n".join(lines), title, count(len(loaded), "tool"))


def _line(tool: Tool) -> str:
    return f"- {tool.name}: {shorten(tool.description, 100)}"


def _leading(tools: Sequence[Tool], tokens: int) -> Sequence[Tool]:
    """As many from the start as fit."""
    for index, tool in enumerate(tools):
        tokens -= tokens_of(tool)
        if tokens < 0:
            return tools[:index]
    return tools
