"""Searching the index, and serving only what is still true and may be seen."""

import asyncio
import json
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import suppress

import msgspec

from sayso.errors import SaysoError
from sayso.journal.values import Reference
from sayso.knowledge.documents.indexer import Indexer
from sayso.knowledge.documents.labels import citable, short_name
from sayso.knowledge.documents.passages import Place
from sayso.knowledge.documents.reach import Reach
from sayso.knowledge.documents.rows import Queries
from sayso.knowledge.documents.scan import stamp_now
from sayso.knowledge.documents.sources import root_of, scope_of
from sayso.knowledge.documents.values import Passage
from sayso.knowledge.documents.work import is_damage
from sayso.knowledge.search.ranking import Hit
from sayso.settings.documents import Source
from sayso.tools.changes.names import from_stored

_place = msgspec.json.Decoder(Place).decode
_ROUNDS = 3  # of searching again, without the rows that turned out to have changed


class Finder:
    def __init__(self, indexer: Indexer, queries: Queries) -> None:
        self._indexer = indexer
        self._queries = queries

    async def find(
        self, query: str, limit: int, sources: Sequence[Source], reach: Reach, cited: Collection[str] = ()
    ) -> list[Passage]:
        """`cited`: files that the conversation has labels for, which new labels must differ from."""
        search = await asyncio.to_thread(_Search, self._queries, sources, reach)
        if not search.sources:
            return []
        await self._indexer.freshen()
        try:
            hits = await self._current_hits(search, query, limit)
            return await asyncio.to_thread(self._passages, search, hits, cited)
        except sqlite3.Error as error:
            if is_damage(error):
                self._indexer.note_damage()
                self._indexer.begin()
                raise SaysoError("The index of documents was damaged, and is being built again.") from error
            raise SaysoError(f"The index of documents cannot be used: {error}.") from error

    async def _current_hits(self, search: _Search, query: str, limit: int) -> list[Hit]:
        hits = await search.run(self._indexer, query, limit)
        if search.outdated - {scope_of(source) for source in self._indexer.problems}:
            await self._indexer.freshen(urgently=True)
            hits = await search.run(self._indexer, query, limit)
        return hits

    def _passages(self, search: _Search, hits: list[Hit], cited: Collection[str]) -> list[Passage]:
        places = [_place(hit.note) for hit in hits]
        paths = {place.item for place in places if search.sources[place.scope].path}
        others = self._indexer.ledger.namesakes(paths) | set(cited)
        names = {path: short_name(path, others) for path in paths}
        passages = []
        for hit, place in zip(hits, places, strict=True):
            source, text = search.sources[place.scope], hit.text[place.start - place.end :]
            where = msgspec.structs.asdict(place)
            if source.path:
                label = citable(", ".join(filter(None, (names[place.item], place.label))))
                reference = Reference("document", label, place.item, text, where | {"file": place.item})
            else:
                label = citable(f"{source.name}, {source.key} {json.loads(place.item)}")
                where["file"] = search.database_files[place.scope]
                reference = Reference("row", label, source.database, text, where)
            passages.append(Passage(reference, hit.text, hit.relevance))
        return passages


class _Search:
    """One query's view of the sources. What it may not see is left out before the best are chosen."""

    def __init__(self, queries: Queries, sources: Sequence[Source], reach: Reach) -> None:
        self._queries = queries
        self._reach = reach
        self.sources: dict[str, Source] = {}
        self.database_files: dict[str, str] = {}
        self.outdated: set[str] = set()  # the scopes in which a hit was no longer true
        self._stamps: dict[tuple[str, str], str | None] = {}  # as they are now; None: not to be seen
        self._taken: set[tuple[str, int, int]] = set()
        for source in filter(reach.names, sources):
            with suppress(SaysoError):  # its database is no longer in the settings
                path = root_of(source) if source.path else queries.file_of(source)
                if not path or reach.allows(path):
                    self.sources[scope := scope_of(source)] = source
                    self.database_files[scope] = path

    async def run(self, indexer: Indexer, query: str, limit: int) -> list[Hit]:
        self._stamps.clear()
        for _ in range(_ROUNDS):
            self._taken.clear()
            hits = await indexer.index.search(query, limit, list(self.sources), self._accepts)
            places = [_place(hit.note) for hit in hits]
            await self._look_up_rows(places)
            current = [hit for hit, place in zip(hits, places, strict=True) if self._is_current(place)]
            if len(current) == len(hits):
                break
        return current

    def _accepts(self, note: bytes) -> bool:
        place = _place(note)
        item = (place.scope, place.item)
        is_file = bool(self.sources[place.scope].path)
        if is_file and item not in self._stamps:
            path = from_stored(place.item)
            self._stamps[item] = stamp_now(path) if self._reach.allows(path) else None
        if item in self._stamps and not self._is_current(place):
            return False
        spot = (place.item if is_file else place.scope + place.item, place.part, place.start)
        if spot in self._taken:  # a file can be in two sources
            return False
        self._taken.add(spot)
        return True

    def _is_current(self, place: Place) -> bool:
        stamp = self._stamps.get((place.scope, place.item))
        if stamp not in (None, place.stamp):
            self.outdated.add(place.scope)
        return stamp == place.stamp

    async def _look_up_rows(self, places: list[Place]) -> None:
        unknown = {(x.scope, x.item) for x in places} - self._stamps.keys()
        for scope in {scope for scope, _ in unknown}:
            names = [name for each, name in unknown if each == scope]
            try:
                rows = await self._queries.rows_now(self.sources[scope], names)
            except SaysoError:
                del self.sources[scope]
            else:
                self._stamps |= {(scope, x): rows[x].item.stamp if x in rows else "" for x in names}
