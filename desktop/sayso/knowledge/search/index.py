"""A searchable set of texts. Keywords find an entry at once; its vector follows in the background."""

import asyncio
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from sayso.knowledge.search.embedder import Embedder, NoEmbeddings
from sayso.knowledge.search.model import DIMENSIONS
from sayso.knowledge.search.ranking import Hit, Query, best_first, combine, comparable_words, related_words
from sayso.knowledge.search.store import Entry, Floats, Store

PATIENCE = 3.0  # seconds that a search waits for entries that are still being indexed
_HUNG = 60.0  # seconds for a model that is on disk; a busy machine must not change the results
_BATCH, _PROSE_BATCH = 16, 4  # small, since a query queues behind one
_CANDIDATES = 40


class Index:
    def __init__(
        self, embedder: Embedder, path: Path | None = None, catalog: bool = False, prose: bool = False
    ) -> None:
        """Without a `path` it lives in memory. With one, other processes may use it at the same time.

        A `catalog` has short texts that are nobody's secret. Their vectors go into the shared cache,
        and their single words get vectors too, which ranks better. `prose` is passages of documents.
        """
        self._embedder = embedder
        self._path = path
        self._catalog = catalog
        self._prose = prose
        self._paused = False
        self._report: Callable[[int, int], None] | None = None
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

    async def purge(self) -> None:
        """Leave no word of a removed entry in the files. It rewrites them, so it is not for every change."""
        await self._with_store(Store.purge)

    async def lacks_vectors(self) -> bool:
        """Also of entries that another process has added."""
        done, total = await self._with_store(Store.vector_counts)
        self._changes += 1
        if done == total:
            self._filled = self._changes
        return done < total

    async def complete(self, report: Callable[[int, int], None] | None = None) -> bool:
        """Wait for the model, even for its download, and for every vector. False: keywords only.

        `report` hears how many entries have their vector, and how many there are.
        """
        self._paused, self._report = False, report
        try:
            if self._filled != self._changes:
                await asyncio.shield(self._keep_filling())
        finally:
            self._report = None
        return self._filled == self._changes

    async def pause(self) -> None:
        """No more vectors are worked out until `complete`."""
        self._paused = True
        if self._filling:
            self._filling.cancel()
            await asyncio.wait([self._filling])

    async def search(
        self,
        text: str,
        limit: int,
        scopes: Collection[str] | None = None,
        accepts: Callable[[bytes], bool] = lambda note: True,
    ) -> list[Hit]:
        """The best entries in `scopes`, best first. It never waits for a download.

        `accepts` is asked about their notes in that order, in a thread, until there are enough.
        """
        query = Query(text)
        if self._prose and query.views:
            query.focus(await self._with_store(lambda store: store.common(query.terms, scopes)))
        vectors = await self._query_vectors(query)
        return await self._with_store(lambda store: self._rank(store, query, vectors, limit, scopes, accepts))

    async def close(self) -> None:
        """A later use opens the file afresh."""

        def close_store() -> None:
            with self._lock:
                if self._store:
                    self._store.close()
                self._store = None

        await self.pause()
        await asyncio.to_thread(close_store)
        self._paused, self._filled = False, -1

    def _rank(
        self,
        store: Store,
        query: Query,
        vectors: Floats,
        limit: int,
        scopes: Collection[str] | None,
        accepts: Callable[[bytes], bool],
    ) -> list[Hit]:
        views, asked = vectors[: len(query.views)], vectors[len(query.views) :]
        if self._prose and len(views):
            views = views.mean(axis=0, keepdims=True)  # only their mean cosine counts, and one is quicker
        wanted = max(limit, _CANDIDATES) if len(asked) else limit
        with store.transaction():
            scores = store.score(query.terms, views, scopes)
            if not len(scores.rows):
                return []
            score, relevance = combine(scores, self._prose)
            ranked = ((x, *store.entry(int(scores.rows[x]))) for x in best_first(score, wanted + _CANDIDATES))
            accepted = (
                (x, Hit(key, text, float(relevance[x]), note))
                for x, key, text, note in ranked
                if accepts(note)
            )
            best = dict(islice(accepted, wanted))
        hits, final = list(best.values()), score[list(best)]
        if len(asked):
            final += related_words(views[0], asked, [hit.text for hit in hits], self._word_vectors)
        return [hits[place] for place in np.argsort(-final, kind="stable")[:limit]]

    async def _query_vectors(self, query: Query) -> Floats:
        """Those of its views, then those of its words; or none."""
        with suppress(NoEmbeddings, TimeoutError):
            async with asyncio.timeout(_HUNG):
                ready = bool(query.views) and await self._embedder.ready()
            if ready:
                if self._filled != self._changes and not self._paused:
                    waited_before = self._filling is not None and not self._filling.done()
                    await asyncio.wait([self._keep_filling()], timeout=0 if waited_before else PATIENCE)
                texts = query.views + query.words if self._catalog else query.views
                new = [text for text in dict.fromkeys(texts) if text not in self._word_vectors]
                async with asyncio.timeout(_HUNG):
                    fresh = dict(zip(new, await self._embed(new), strict=True))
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
        texts = await self._with_store(
            lambda store: store.lacking_vectors(_PROSE_BATCH if self._prose else _BATCH)
        )
        if not texts:
            return False
        vectors = await self._embed(list(texts.values()), keep=self._catalog)
        if self._catalog:
            new = [x for x in comparable_words(" ".join(texts.values())) if x not in self._word_vectors]
            self._word_vectors.update(zip(new, await self._embed(new, keep=True), strict=True))
        await self._with_store(lambda store: store.set_vectors(texts, vectors))
        if report := self._report:
            report(*await self._with_store(Store.vector_counts))
        return True

    async def _embed(self, texts: list[str], keep: bool = False) -> Floats:
        return np.frombuffer(await self._embedder.embed(texts, keep), np.float32).reshape(-1, DIMENSIONS)

    async def _with_store[T](self, work: Callable[[Store], T]) -> T:
        def locked() -> T:
            with self._lock:
                self._store = self._store or Store(self._path, self._prose)
                return work(self._store)

        return await asyncio.to_thread(locked)
