"""A searchable set of texts. Keywords find an entry at once; its vector follows in the background."""

import asyncio
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from sayso.knowledge.search.embedder import Embedder, NoEmbeddings
from sayso.knowledge.search.model import DIMENSIONS
from sayso.knowledge.search.ranking import Hit, Query, combine, comparable_words, related_words
from sayso.knowledge.search.store import Entry, Floats, Store

T = TypeVar("T")

PATIENCE = 3.0  # seconds that a search waits for a model that is on disk, and for missing vectors
_BATCH = 16  # small, since a query queues behind one
_CANDIDATES = 40


class Index:
    def __init__(self, embedder: Embedder, path: Path | None = None, catalog: bool = False) -> None:
        """Without a `path` it lives in memory.

        A `catalog` has short texts that are nobody's secret. Their vectors go into the shared cache,
        and their single words get vectors too, which ranks better.
        """
        self._embedder = embedder
        self._path = path
        self._catalog = catalog
        self._store: Store | None = None
        self._lock = threading.Lock()
        self._word_vectors: dict[str, Floats] = {}
        self._filling: asyncio.Task[None] | None = None
        self._changes = 0
        self._filled = -1  # how many of the changes have their vectors

    async def change(self, put: Sequence[Entry] = (), remove: Iterable[str] = ()) -> None:
        """An entry replaces the one with its key."""
        await self._with_store(lambda store: store.change(put, remove))
        self._changes += 1

    async def complete(self) -> bool:
        """Wait for the model, even for its download, and for every vector. False: keywords only."""
        if self._filled != self._changes:
            await asyncio.shield(self._keep_filling())
        return self._filled == self._changes

    async def search(self, text: str, limit: int, scopes: Collection[str] | None = None) -> list[Hit]:
        """The best entries in `scopes`, best first. It never waits for a download."""
        query = Query(text)
        vectors = await self._query_vectors(query)
        return await self._with_store(lambda store: self._rank(store, query, vectors, limit, scopes))

    async def close(self) -> None:
        if self._filling:
            self._filling.cancel()
            await asyncio.wait([self._filling])
        await self._with_store(Store.close)

    def _rank(
        self, store: Store, query: Query, vectors: Floats, limit: int, scopes: Collection[str] | None
    ) -> list[Hit]:
        views, asked = vectors[: len(query.views)], vectors[len(query.views) :]
        scores = store.score(query.terms, views, scopes)
        if not len(scores.rows):
            return []
        score, relevance = combine(scores)
        wanted = min(max(limit, _CANDIDATES), len(score))
        best = np.sort(np.argpartition(-score, wanted - 1)[:wanted])
        best = best[np.isfinite(score[best])]
        found, final = store.entries(scores.rows[best]), score[best]
        if len(asked):
            final += related_words(views[0], asked, [text for _, text in found], self._word_vectors)
        hits = [Hit(key, text, float(x)) for (key, text), x in zip(found, relevance[best], strict=True)]
        return [hits[place] for place in np.argsort(-final, kind="stable")[:limit]]

    async def _query_vectors(self, query: Query) -> Floats:
        """Those of its views, then those of its words; or none."""
        with suppress(NoEmbeddings, TimeoutError):
            ready = bool(query.views) and await asyncio.wait_for(self._embedder.ready(), PATIENCE)
            if ready:
                if self._filled != self._changes:
                    waited_before = self._filling is not None and not self._filling.done()
                    await asyncio.wait([self._keep_filling()], timeout=0 if waited_before else PATIENCE)
                texts = query.views + query.words if self._catalog else query.views
                new = [text for text in dict.fromkeys(texts) if text not in self._word_vectors]
                fresh = dict(zip(new, await asyncio.wait_for(self._embed(new), PATIENCE), strict=True))
                return np.array(
                    [fresh[text] if text in fresh else self._word_vectors[text] for text in texts]
                )
        return np.empty((0, DIMENSIONS), np.float32)

    def _keep_filling(self) -> asyncio.Task[None]:
        if self._filling is None or self._filling.done():
            self._filling = asyncio.create_task(self._fill())
        return self._filling

    async def _fill(self) -> None:
        if await self._embedder.ready(wait_for_download=True):
            with suppress(NoEmbeddings):
                while (changes := self._changes) != self._filled:
                    if not await self._fill_batch():
                        self._filled = changes

    async def _fill_batch(self) -> bool:
        texts = await self._with_store(lambda store: store.lacking_vectors(_BATCH))
        if not texts:
            return False
        vectors = await self._embed(list(texts.values()), keep=self._catalog)
        if self._catalog:
            new = [x for x in comparable_words(" ".join(texts.values())) if x not in self._word_vectors]
            self._word_vectors.update(zip(new, await self._embed(new, keep=True), strict=True))
        await self._with_store(lambda store: store.set_vectors(texts, vectors))
        return True

    async def _embed(self, texts: list[str], keep: bool = False) -> Floats:
        return np.frombuffer(await self._embedder.embed(texts, keep), np.float32).reshape(-1, DIMENSIONS)

    async def _with_store(self, work: Callable[[Store], T]) -> T:
        def locked() -> T:
            with self._lock:
                self._store = self._store or Store(self._path)
                return work(self._store)

        return await asyncio.to_thread(locked)
