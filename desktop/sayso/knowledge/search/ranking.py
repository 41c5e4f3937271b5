"""How a query is read, and how its scores become one order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from sayso.knowledge.search.store import Floats, Scores
from sayso.knowledge.search.words import is_latin, terms, words

_MOST_CHARACTERS = 2_000
_MOST_TERMS = 64
# The model's time grows with what it reads, and these bound it.
_MOST_EMBEDDED = 400  # characters
_MOST_WORDS = 24
_PHRASE_WORDS = 8
_MOST_OVERLAPPED = 24  # words
# Each beside a cosine's weight of 1.
_KEYWORD_WEIGHT = 0.07
_RELATED_WEIGHT = 0.7
_PROSE_KEYWORD_WEIGHT = 0.17
# The model puts a few words nearer to a short query than a passage that answers it. This evens that out.
_LENGTH_WEIGHT, _AMPLE_TERMS = 0.12, 40


@dataclass(frozen=True, slots=True)
class Hit:
    key: str
    text: str
    # From 0 to 1 whatever else was found, so that "nothing is relevant" can be told. It is not the order.
    relevance: float
    note: bytes = b""


class Query:
    def __init__(self, text: str) -> None:
        self.terms = _ends(list(dict.fromkeys(terms(_shortened(text, _MOST_CHARACTERS)))), _MOST_TERMS)
        text = _shortened(text, _MOST_EMBEDDED)
        self.words = _ends(comparable_words(text), _MOST_WORDS)
        # The whole, its bare words, then its phrases: in a long request, one of them says what is wanted.
        self.views: list[str] = []
        if self.words and is_latin(text):
            self.views = [text, " ".join(words(text)), *_phrases(text)]

    def focus(self, common: set[str]) -> None:
        """For prose: the whole, and what is left without the `common` terms.

        A name that is on every page would otherwise decide what the query means.
        """
        if self.views:
            whole = self.views[0]
            telling = " ".join(word for word in whole.split() if common.isdisjoint(terms(word)))
            self.views = list(dict.fromkeys([whole, telling if terms(telling) else whole]))


def comparable_words(text: str) -> list[str]:
    return [word for word in dict.fromkeys(words(text)) if word.isascii() and word.isalpha()]


def _phrases(text: str) -> list[str]:
    spoken = text.split()
    stride = _PHRASE_WORDS // 2 if len(spoken) <= _MOST_OVERLAPPED else _PHRASE_WORDS
    last = max(len(spoken) - _PHRASE_WORDS, 0)
    return [" ".join(spoken[start : start + _PHRASE_WORDS]) for start in (*range(0, last, stride), last)]


def _shortened(text: str, limit: int) -> str:
    """To its two ends: a request stands before or after what was pasted."""
    return text if len(text) <= limit else f"{text[: limit // 2]} {text[-limit // 2 :]}"


def _ends(items: list[str], limit: int) -> list[str]:
    return items if len(items) <= limit else items[: limit // 2] + items[-limit // 2 :]


def combine(scores: Scores, prose: bool) -> tuple[Floats, Floats]:
    """Each entry's score, which is minus infinity where nothing speaks for it, and its relevance."""
    keywords = scores.bm25 / (scores.bm25.max() or 1)
    if np.isnan(scores.cosines[:, :1]).all():
        return np.where(keywords > 0, keywords, -np.inf), scores.share
    whole = scores.cosines[:, :2].mean(axis=1)
    if prose:
        meaning = whole + _LENGTH_WEIGHT * np.log1p(scores.lengths.clip(0, _AMPLE_TERMS))
    else:
        meaning = (whole + scores.cosines[:, 2:].max(axis=1)) / 2
    lacking = np.isnan(meaning)
    # An entry that still waits for its vector gets the place that its keywords suggest.
    usual, best = np.nanmean(meaning), np.nanmax(meaning)
    guess = np.where(keywords > 0, usual + (best - usual) * keywords, -np.inf)
    relevance = 1 - (1 - whole.clip(0, 1)) * (1 - scores.share / 2)
    return (
        np.where(lacking, guess, meaning) + (_PROSE_KEYWORD_WEIGHT if prose else _KEYWORD_WEIGHT) * keywords,
        np.where(lacking, scores.share, relevance),
    )


def best_first(score: Floats, likely: int) -> Iterator[int]:
    """The places of the finite scores. Only the `likely` best are sorted, unless more are asked for."""
    places = np.flatnonzero(np.isfinite(score))
    parts = [places]
    if len(places) > likely:
        parts = np.split(places[np.argpartition(-score[places], likely)], [likely])
    for part in map(np.sort, parts):
        yield from part[np.argsort(-score[part], kind="stable")].tolist()


def related_words(whole: Floats, asked: Floats, texts: list[str], vectors: Mapping[str, Floats]) -> Floats:
    """What to add to each text's score for having words near the query's: "rain" is near "weather".

    A query's word counts for as much as it has to do with the `whole` query.
    """
    weights = (asked @ whole).clip(0.01)
    nearness = np.full(len(texts), np.nan)
    for index, text in enumerate(texts):
        if own := [vectors[word] for word in comparable_words(text) if word in vectors]:
            nearness[index] = weights @ (asked @ np.transpose(own)).max(axis=1) / weights.sum()
    if np.isnan(nearness).all():
        return np.zeros(len(texts))
    nearness[np.isnan(nearness)] = np.nanmean(nearness)
    nearness *= _RELATED_WEIGHT
    return nearness
