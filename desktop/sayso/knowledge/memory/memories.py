"""Proposing, keeping, finding and deleting memories."""

import asyncio
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.journal.log import new_id
from sayso.knowledge.memory.links import contradicts, entities_of
from sayso.knowledge.memory.table import Link, Memory, MemoryTable
from sayso.knowledge.search.embedder import Embedder
from sayso.text import shorten, well_formed

if TYPE_CHECKING:
    from sayso.knowledge.search.index import Index

MAX_CHARACTERS = 2_000
_ALIKE, _MOST_ALIKE = 0.6, 4


def new_memory(text: str, scope: str = "", **fields: Any) -> Memory:
    return Memory(new_id(), _checked(text), scope, "proposed", time.time(), **fields)


class Memories:
    """The table is the truth. The index holds the kept ones, and catches up before each use."""

    def __init__(self, table: MemoryTable, embedder: Embedder, index_path: Path) -> None:
        self.table = table
        self._embedder = embedder
        self._index_path = index_path
        self._index: Index | None = None
        self._listeners: list[Callable[[], None]] = []

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def all(self) -> list[Memory]:
        """The latest first, proposed and replaced ones too."""
        return await asyncio.to_thread(self.table.all)

    def get(self, memory_id: str) -> Memory:
        if memory := self.table.some([memory_id]).get(memory_id):
            return memory
        raise SaysoError(f"There is no memory {shorten(memory_id, 40)}.")

    def propose(self, memory: Memory) -> None:
        """It is not recalled until the user keeps it."""
        if not self.table.with_text(memory.text):
            self._put(memory)

    async def keep(self, memory: Memory, replacing: Sequence[Memory] | None = None) -> Sequence[Memory]:
        """Keep a new, proposed, replaced or edited memory. Returns those that it replaces."""
        memory = replace(memory, text=_checked(memory.text), status="kept", at=time.time())
        if replacing is None:
            replacing = await self.contradicted_by(memory.text, memory.links, memory.scope)
        replacing = [old for old in replacing if old.id != memory.id]
        stored = self.table.some([memory.id]).get(memory.id)
        self._put(memory, *(replace(old, status="replaced") for old in replacing))
        if stored and stored.text != memory.text:  # its old words must go, as a deleted one's do
            await (await self._current_index()).purge()
        return replacing

    async def delete(self, ids: Collection[str]) -> None:
        if ids:
            index = await self._current_index()
            await index.change(remove=ids)
            await index.purge()
            await asyncio.to_thread(self.table.delete, ids)
            self._tell()

    async def clear(self) -> None:
        await self.delete([memory.id for memory in await self.all()])

    async def export(self) -> str:
        return msgspec.json.format(msgspec.json.encode(await self.all())).decode()

    async def search(
        self, query: str, scopes: Sequence[str] | None = None, limit: int = 20
    ) -> list[tuple[Memory, float]]:
        """Kept ones, best first, each with its relevance from 0 to 1."""
        hits = await (await self._current_index()).search(query, limit, scopes and [f"/{x}" for x in scopes])
        found = self.table.some([hit.key for hit in hits])
        return [(found[x.key], x.relevance) for x in hits if x.key in found and found[x.key].status == "kept"]

    async def contradicted_by(self, text: str, links: tuple[Link, ...], scope: str) -> list[Memory]:
        return [old for old, is_sure in (await self.rivals(text, links, scope)).items() if is_sure]

    async def rivals(self, text: str, links: tuple[Link, ...], scope: str) -> dict[Memory, bool]:
        """The kept ones that it contradicts (True), or that are so like it that it may (False).

        Only within its scope: what holds in one workspace does not undo what holds elsewhere.
        """
        near = await self.search(text, [scope]) if self.table.has_kept([scope]) else []
        sure = {old: True for old, _ in near if old.text == text or contradicts(text, links, old)}
        alike = [old for old, relevance in near if relevance >= _ALIKE and old not in sure]
        return sure | dict.fromkeys(alike[:_MOST_ALIKE], False)

    async def close(self) -> None:
        if self._index:
            await self._index.close()

    def _put(self, *changed: Memory) -> None:
        self.table.put(*changed)
        self._tell()

    def _tell(self) -> None:
        for listener in tuple(self._listeners):
            listener()

    async def _current_index(self) -> Index:
        module = await asyncio.to_thread(_index_module)
        lost = self._index is None and not self._index_path.exists()
        index = self._index = self._index or module.Index(self._embedder, self._index_path)
        if changed := await asyncio.to_thread(self.table.all if lost else self.table.unindexed):
            kept = [x for x in changed if x.status == "kept"]
            entries = [module.Entry(x.id, x.text, " ".join(entities_of(x)), f"/{x.scope}") for x in kept]
            await index.change(entries, [x.id for x in changed if x.status != "kept"])
            await asyncio.to_thread(self.table.mark_indexed, changed)
        return index


def _index_module() -> Any:
    from sayso.knowledge.search import index  # with NumPy, which most runs never need

    return index


def _checked(text: str) -> str:
    text = well_formed(text).strip()
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise SaysoError(f"A memory has from 1 to {MAX_CHARACTERS:,} characters. Longer text is a document.")
    return text
