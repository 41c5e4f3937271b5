"""Finding tools by what they do."""

import asyncio
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from sayso.knowledge.search.embedder import Embedder
from sayso.text import well_formed
from sayso.tools.contract import Tool

if TYPE_CHECKING:
    from sayso.knowledge.search.index import Index
    from sayso.knowledge.search.store import Entry

_MOST_CHARACTERS = 1_000  # of a description; what follows is about how to call it


class ToolSearch:
    """One index for all runs, which follows the tools that it is asked about."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._index: Index | None = None
        self._tools: Sequence[Tool] = ()
        self._entries: dict[str, Entry] = {}
        self._lock = asyncio.Lock()

    async def prepare(self, tools: Sequence[Tool]) -> bool:
        """Wait until the search is at its best. False: it has only keywords."""
        async with self._lock:
            index = await self._index_of(tools)
        return await index.complete()

    async def search(self, tools: Sequence[Tool], query: str, limit: int) -> list[tuple[Tool, float]]:
        """The best of `tools`, each with its relevance. Those that the query names come first."""
        async with self._lock:
            hits = await (await self._index_of(tools)).search(query, limit)
        by_name = {tool.name: tool for tool in tools}
        spoken = (word.strip("`'\".,:;!?()") for word in query[:10_000].split())
        # A name that is an ordinary word, such as "search", may be meant as one.
        named = {name: 1.0 for name in spoken if name in by_name and ("_" in name or name == query.strip())}
        found = named | {hit.key: hit.relevance for hit in hits if hit.key not in named}
        return [(by_name[name], relevance) for name, relevance in found.items()][:limit]

    async def _index_of(self, tools: Sequence[Tool]) -> Index:
        if self._index is None:
            module = await asyncio.to_thread(import_module, "sayso.knowledge.search.index")  # NumPy is slow
            self._index = module.Index(self._embedder, catalog=True)
        if tools is not self._tools:
            entries = await asyncio.to_thread(lambda: {tool.name: _entry(tool) for tool in tools})
            changed = [entry for name, entry in entries.items() if self._entries.get(name) != entry]
            gone = self._entries.keys() - entries.keys()
            self._tools, self._entries = tools, entries
            if changed or gone:
                await asyncio.shield(self._index.change(changed, gone))
        return self._index


def _entry(tool: Tool) -> Entry:
    from sayso.knowledge.search.store import Entry
    from sayso.knowledge.search.words import spaced

    name = tool.name.split("__", 1)[-1] if tool.provider else tool.name
    # One tool often does several things, chosen by an argument.
    properties = tool.schema.get("properties")
    arguments = properties.values() if isinstance(properties, dict) else ()
    choices = (x["enum"] for x in arguments if isinstance(x, dict) and isinstance(x.get("enum"), list))
    keywords = " ".join([tool.provider, *(str(choice) for listed in choices for choice in listed[:30])])
    text = f"{spaced(name)}: {tool.description[:_MOST_CHARACTERS]}"
    return Entry(tool.name, well_formed(text), keywords)
