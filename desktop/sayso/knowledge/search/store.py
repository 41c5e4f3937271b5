"""An index's entries: their terms in SQLite's FTS5, and what scoring needs in arrays.

An entry's row number is its place in each array, so a query scores all of them in a few array
operations, and adding or removing one touches nothing else. Each write stamps its rows with a new
revision, by which the arrays of every process catch up. Every method blocks.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from sayso.errors import StorageError
from sayso.knowledge.search.database import connect
from sayso.knowledge.search.model import DIMENSIONS
from sayso.knowledge.search.words import terms

Floats = NDArray[np.floating[Any]]

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS entries (
        row INTEGER PRIMARY KEY, revision INTEGER, key TEXT UNIQUE, scope TEXT, length INTEGER, vector BLOB,
        note BLOB, text TEXT);
    CREATE INDEX IF NOT EXISTS entries_by_revision ON entries (revision);
    CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(text, tokenize = ascii, columnsize = 0);
    CREATE VIRTUAL TABLE temp.occurrences USING fts5vocab(main, terms, instance);
"""
_SCALE = 400  # a vector's numbers are kept as one byte each; hardly any is beyond 127 / 400
_BLOCK = 256  # rows that are scored at a time, so that they stay in the processor's cache
# BM25's k1 and b. Among passages, a longer one more often says more than the same at greater length.
_BM25, _PROSE_BM25 = (1.2, 0.75), (0.9, 0.4)
_COMMON_SHARE, _COMMON_AT_LEAST = 0.1, 5  # of the entries
_NO_VECTOR = bytes(DIMENSIONS)
_TELLING_TERMS, _PROSE_TELLING_TERMS = 3, 6  # a passage has a few of a request's words by chance


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    text: str
    keywords: str = ""  # more words to find it by, which would blur its meaning
    scope: str = ""
    note: bytes = b""  # its owner's, which comes back with a hit


@dataclass(frozen=True, slots=True)
class Scores:
    """For each entry in the scopes that were searched."""

    rows: NDArray[np.intp]
    lengths: Floats  # in terms
    bm25: Floats
    share: Floats  # of the query's most telling words that it has, from 0 to 1
    cosines: Floats  # with each query vector; NaN until the entry has its own


class Store:
    def __init__(self, path: Path | None, prose: bool = False) -> None:
        threadpool_limits(1, "blas")  # its threads spin between our small products, for four times the CPU
        self._bm25 = _PROSE_BM25 if prose else _BM25
        self._telling = _PROSE_TELLING_TERMS if prose else _TELLING_TERMS
        self._database = connect(path)
        self._database.executescript(_SCHEMA)
        self._revision = 0
        self._counts: dict[tuple[str, str], NDArray[np.intp]] = {}  # of the latest query's terms
        self._scope_numbers: dict[str, int] = {}
        self._scopes = np.zeros(0, np.int32)  # 0: the row is free
        self._lengths = np.zeros(0, np.float32)
        self._embedded = np.zeros(0, bool)
        self._vectors = np.zeros((0, DIMENSIONS), np.int8)

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[None]:
        """Within it, the arrays agree with the tables, whatever other processes do."""
        if self._database.in_transaction:
            yield
            return
        with self._database:
            self._database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            self._catch_up()
            yield

    def change(self, put: Sequence[Entry], remove: Iterable[str]) -> None:
        """A text that was there before keeps its vector, so a small edit of a long file costs little."""
        latest = {entry.key: entry for entry in put}
        their_terms = [" ".join(terms(f"{entry.text}\n{entry.keywords}")) for entry in latest.values()]
        execute = self._database.execute
        with self.transaction(writing=True):
            revision, vectors, emptied = self._revision + 1, {}, []
            for key in {*remove, *latest}:
                if old := execute("SELECT row, text, vector FROM entries WHERE key = ?", (key,)).fetchone():
                    emptied.append(old[0])
                    vectors[old[1]] = old[2]
            for row in sorted(emptied):  # FTS5 is far quicker with rows in order
                execute("REPLACE INTO entries (row, revision) VALUES (?, ?)", (row, revision))
                execute("DELETE FROM terms WHERE rowid = ?", (row,))
            self._grow(int(np.count_nonzero(self._scopes)) - len(emptied) + len(latest))
            free = sorted(emptied + np.flatnonzero(self._scopes == 0)[: len(latest)].tolist())
            for row, x, found in zip(free[: len(latest)], latest.values(), their_terms, strict=True):
                values = (
                    row,
                    revision,
                    x.key,
                    x.scope,
                    len(found.split()),
                    vectors.get(x.text),
                    x.note,
                    x.text,
                )
                execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
                execute("INSERT INTO terms (rowid, text) VALUES (?, ?)", (row, found))

    def purge(self) -> None:
        """FTS5 keeps removed terms until its segments are merged, pages keep scraps, and the log both."""
        self._database.executescript("INSERT INTO terms (terms) VALUES ('optimize'); VACUUM")
        if self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise StorageError(
                "Another Sayso is using the search index, which still has the words. Try again."
            )

    def vector_counts(self) -> tuple[int, int]:
        """How many entries have a vector, and how many there are."""
        with self.transaction():
            return int(np.count_nonzero(self._embedded)), int(np.count_nonzero(self._scopes))

    def lacking_vectors(self, limit: int) -> dict[int, str]:
        with self.transaction():
            rows = np.flatnonzero((self._scopes > 0) & ~self._embedded)[:limit].tolist()
            return {row: self.entry(row)[1] for row in rows}

    def set_vectors(self, texts: dict[int, str], vectors: Floats) -> None:
        """An entry that has been replaced or removed since `lacking_vectors` is left alone."""
        small = np.rint(vectors * _SCALE).clip(-127, 127).astype(np.int8)
        update = "UPDATE entries SET vector = ?, revision = ? WHERE row = ? AND text = ?"
        with self.transaction(writing=True):
            for (row, text), vector in zip(texts.items(), small, strict=True):
                self._database.execute(update, (vector.tobytes(), self._revision + 1, row, text))

    def entry(self, row: int) -> tuple[str, str, bytes]:
        """Its key, text and note."""
        query = "SELECT key, text, note FROM entries WHERE row = ?"
        key, text, note = self._database.execute(query, (row,)).fetchone()
        return key, text, note

    def common(self, query_terms: Iterable[str], scopes: Collection[str] | None) -> set[str]:
        """Those that so many entries have that they tell little."""
        with self.transaction():
            rows = self._rows_in(scopes)
            most = max(len(rows) * _COMMON_SHARE, _COMMON_AT_LEAST)
            return {term for term in query_terms if np.count_nonzero(self._count(term, term)[rows]) > most}

    def score(self, query_terms: Iterable[str], vectors: Floats, scopes: Collection[str] | None) -> Scores:
        with self.transaction():
            rows = self._rows_in(scopes)
            keywords = self._score_keywords(query_terms, rows)
            self._counts.clear()
            return Scores(rows, self._lengths[rows], *keywords, self._cosines(vectors, rows))

    def close(self) -> None:
        self._database.close()

    def _rows_in(self, scopes: Collection[str] | None) -> NDArray[np.intp]:
        if scopes is None:
            return np.flatnonzero(self._scopes)
        return np.flatnonzero(np.isin(self._scopes, [self._scope_numbers.get(x, -1) for x in scopes]))

    def _score_keywords(self, query_terms: Iterable[str], rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """BM25 by our own sums: FTS5's would count what the filter hides, and is zero in a small index."""
        saturation, length_effect = self._bm25
        lengths = self._lengths[rows]
        relative = lengths * len(rows) / max(float(lengths.sum()), 1)
        damping = saturation * (1 - length_effect + length_effect * relative)
        bm25, matched, rarities = np.zeros(len(rows)), np.zeros(len(rows)), []
        for term in query_terms:
            counts, weight = self._count(term, term)[rows], 1.0
            shortest = 5 if term.isascii() else 4
            if not counts.any() and len(term) >= shortest and term.isalpha():
                start = term[: max(shortest, len(term) - 3)]  # in most languages it is the end that varies
                counts, weight = self._count(start, start + "\U0010ffff")[rows], 0.6
            having = np.flatnonzero(counts > 0)
            number = max(len(having), 1)
            rarities.append(rarity := math.log(1 + (len(rows) - number + 0.5) / (number + 0.5)))
            times = counts[having]
            bm25[having] += weight * rarity * times * (saturation + 1) / (times + damping[having])
            matched[having] += weight * rarity
        return bm25, np.minimum(matched / (sum(sorted(rarities)[-self._telling :]) or 1), 1)

    def _count(self, first: str, last: str) -> NDArray[np.intp]:
        """How often each row has a term in this range."""
        if (first, last) not in self._counts:
            query = "SELECT group_concat(doc) FROM occurrences WHERE term BETWEEN ? AND ?"
            listed = self._database.execute(query, (first, last)).fetchone()[0]
            rows = np.fromstring(listed or "", np.intp, sep=",")
            self._counts[first, last] = np.bincount(rows, minlength=len(self._scopes))
        return self._counts[first, last]

    def _cosines(self, vectors: Floats, rows: NDArray[np.intp]) -> Floats:
        cosines = np.empty((len(rows), len(vectors)), np.float32, order="F")  # they are read by column
        if len(vectors):
            scaled = vectors.T / np.float32(_SCALE)
            for start in range(0, len(rows), _BLOCK):
                block = slice(start, start + _BLOCK)
                cosines[block] = self._vectors[rows[block]].astype(np.float32) @ scaled
            cosines[~self._embedded[rows]] = np.nan
        return cosines

    def _catch_up(self) -> None:
        """A removed entry leaves a row with nothing but its revision."""
        execute, numbers = self._database.execute, self._scope_numbers
        (latest,) = execute("SELECT coalesce(max(revision), 0) FROM entries").fetchone()
        if latest == self._revision:
            return
        self._grow(execute("SELECT max(row) + 1 FROM entries").fetchone()[0])
        changed = execute(
            "SELECT row, scope, length, vector FROM entries WHERE revision > ?", (self._revision,)
        )
        while block := changed.fetchmany(_BLOCK):
            rows, scopes, lengths, vectors = map(list, zip(*block, strict=True))
            self._scopes[rows] = [0 if x is None else numbers.setdefault(x, len(numbers) + 1) for x in scopes]
            self._lengths[rows] = [length or 0 for length in lengths]
            self._embedded[rows] = [vector is not None for vector in vectors]
            joined = b"".join(vector or _NO_VECTOR for vector in vectors)
            self._vectors[rows] = np.frombuffer(joined, np.int8).reshape(-1, DIMENSIONS)
        self._revision = latest
        self._counts.clear()

    def _grow(self, size: int) -> None:
        if size > len(self._scopes):
            self._counts.clear()
            more = max(size - len(self._scopes), len(self._scopes) // 4)
            self._scopes = np.pad(self._scopes, (0, more))
            self._lengths = np.pad(self._lengths, (0, more))
            self._embedded = np.pad(self._embedded, (0, more))
            self._vectors = np.pad(self._vectors, ((0, more), (0, 0)))
