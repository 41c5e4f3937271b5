"""An index's entries: their terms in SQLite's FTS5, and what scoring needs in arrays.

An entry's row number is its place in each array, so a query scores all of them in a few array
operations, and adding or removing one touches nothing else. Every method blocks.
"""

import math
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from sayso.knowledge.search.model import DIMENSIONS
from sayso.knowledge.search.words import terms

Floats = NDArray[np.floating[Any]]

_SCHEMA = """
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS entries (
        row INTEGER PRIMARY KEY, key TEXT UNIQUE, scope TEXT, length INTEGER, vector BLOB, text TEXT);
    CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(text, tokenize = ascii, columnsize = 0);
    CREATE VIRTUAL TABLE temp.occurrences USING fts5vocab(main, terms, instance);
"""
_SCALE = 400  # a vector's numbers are kept as one byte each; hardly any is beyond 127 / 400
_BLOCK = 256  # rows that are scored at a time, so that they stay in the processor's cache
_SATURATION, _LENGTH_EFFECT = 1.2, 0.75  # BM25's k1 and b
_TELLING_TERMS = 3


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    text: str
    keywords: str = ""  # more words to find it by, which would blur its meaning
    scope: str = ""


@dataclass(frozen=True, slots=True)
class Scores:
    """For each entry in the scopes that were searched."""

    rows: NDArray[np.intp]
    bm25: Floats
    share: Floats  # of the query's most telling words that it has, from 0 to 1
    cosines: Floats  # with each query vector; NaN until the entry has its own


class Store:
    def __init__(self, path: Path | None) -> None:
        threadpool_limits(1, "blas")  # its threads spin between our small products, for four times the CPU
        self._database = sqlite3.connect(path or ":memory:", check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._scope_numbers: dict[str, int] = {}
        self._scopes = np.zeros(0, np.int32)  # 0: the row is free
        self._lengths = np.zeros(0, np.float32)
        self._embedded = np.zeros(0, bool)
        self._vectors = np.zeros((0, DIMENSIONS), np.int8)
        self._grow(self._database.execute("SELECT coalesce(max(row) + 1, 0) FROM entries").fetchone()[0])
        for row in self._database.execute("SELECT row, scope, length, vector FROM entries"):
            self._note(*row)

    def change(self, put: Sequence[Entry], remove: Iterable[str]) -> None:
        latest = {entry.key: entry for entry in put}
        with self._database as database:
            for key in {*remove, *latest}:
                for (row,) in database.execute("SELECT row FROM entries WHERE key = ?", (key,)).fetchall():
                    database.execute("DELETE FROM entries WHERE row = ?", (row,))
                    database.execute("DELETE FROM terms WHERE rowid = ?", (row,))
                    self._scopes[row] = 0
            self._grow(int(np.count_nonzero(self._scopes)) + len(latest))
            free = np.flatnonzero(self._scopes == 0)[: len(latest)].tolist()
            for row, entry in zip(free, latest.values(), strict=True):
                found = terms(f"{entry.text}\n{entry.keywords}")
                values = (row, entry.key, entry.scope, len(found), entry.text)
                database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, NULL, ?)", values)
                database.execute("INSERT INTO terms (rowid, text) VALUES (?, ?)", (row, " ".join(found)))
                self._note(row, entry.scope, len(found), None)

    def lacking_vectors(self, limit: int) -> dict[int, str]:
        rows = np.flatnonzero((self._scopes > 0) & ~self._embedded)[:limit].tolist()
        return {row: text for row, (_, text) in zip(rows, self.entries(rows), strict=True)}

    def set_vectors(self, texts: dict[int, str], vectors: Floats) -> None:
        """An entry that has been replaced or removed since `lacking_vectors` is left alone."""
        small = np.rint(vectors * _SCALE).clip(-127, 127).astype(np.int8)
        with self._database as database:
            for (row, text), vector in zip(texts.items(), small, strict=True):
                update = "UPDATE entries SET vector = ? WHERE row = ? AND text = ?"
                if database.execute(update, (vector.tobytes(), row, text)).rowcount:
                    self._vectors[row], self._embedded[row] = vector, True

    def entries(self, rows: Iterable[int]) -> list[tuple[str, str]]:
        """The key and text of each."""
        query = "SELECT key, text FROM entries WHERE row = ?"
        return [self._database.execute(query, (int(row),)).fetchone() for row in rows]

    def score(self, query_terms: Iterable[str], vectors: Floats, scopes: Collection[str] | None) -> Scores:
        if scopes is None:
            rows = np.flatnonzero(self._scopes)
        else:
            rows = np.flatnonzero(np.isin(self._scopes, [self._scope_numbers.get(x, -1) for x in scopes]))
        return Scores(rows, *self._score_keywords(query_terms, rows), self._cosines(vectors, rows))

    def close(self) -> None:
        self._database.close()

    def _score_keywords(self, query_terms: Iterable[str], rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """BM25 by our own sums: FTS5's would count what the filter hides, and is zero in a small index."""
        lengths = self._lengths[rows]
        relative = lengths * len(rows) / max(lengths.sum(), 1)
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative)
        bm25, matched, rarities = np.zeros(len(rows)), np.zeros(len(rows)), []
        for term in query_terms:
            counts, weight = self._count(term, term)[rows], 1.0
            shortest = 5 if term.isascii() else 4
            if not counts.any() and len(term) >= shortest and term.isalpha():
                start = term[: max(shortest, len(term) - 3)]  # in most languages it is the end that varies
                counts, weight = self._count(start, start + "\U0010ffff")[rows], 0.6
            having = np.flatnonzero(counts)
            number = max(len(having), 1)
            rarities.append(rarity := math.log(1 + (len(rows) - number + 0.5) / (number + 0.5)))
            times = counts[having]
            bm25[having] += weight * rarity * times * (_SATURATION + 1) / (times + damping[having])
            matched[having] += weight * rarity
        return bm25, np.minimum(matched / (sum(sorted(rarities)[-_TELLING_TERMS:]) or 1), 1)

    def _count(self, first: str, last: str) -> NDArray[np.intp]:
        """How often each row has a term in this range."""
        query = "SELECT group_concat(doc) FROM occurrences WHERE term BETWEEN ? AND ?"
        listed = self._database.execute(query, (first, last)).fetchone()[0]
        return np.bincount(np.fromstring(listed or "", np.intp, sep=","), minlength=len(self._scopes))

    def _cosines(self, vectors: Floats, rows: NDArray[np.intp]) -> Floats:
        cosines = np.empty((len(rows), len(vectors)), np.float32, order="F")  # they are read by column
        if len(vectors):
            scaled = vectors.T / np.float32(_SCALE)
            for start in range(0, len(rows), _BLOCK):
                block = slice(start, start + _BLOCK)
                cosines[block] = self._vectors[rows[block]].astype(np.float32) @ scaled
            cosines[~self._embedded[rows]] = np.nan
        return cosines

    def _note(self, row: int, scope: str, length: int, vector: bytes | None) -> None:
        self._scopes[row] = self._scope_numbers.setdefault(scope, len(self._scope_numbers) + 1)
        self._lengths[row], self._embedded[row] = length, vector is not None
        if vector is not None:
            self._vectors[row] = np.frombuffer(vector, np.int8)

    def _grow(self, size: int) -> None:
        if size > len(self._scopes):
            more = max(size - len(self._scopes), len(self._scopes) // 4)
            self._scopes = np.pad(self._scopes, (0, more))
            self._lengths = np.pad(self._lengths, (0, more))
            self._embedded = np.pad(self._embedded, (0, more))
            self._vectors = np.pad(self._vectors, ((0, more), (0, 0)))
