"""From text in any language to the words that are worth matching."""

import unicodedata

import regex
from py_rust_stemmers import SnowballStemmer

# Korean has spaces, but glues its particles to the word before them.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)", regex.V1)
_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
# Accents, and the vowel marks of Hebrew and Arabic, which people mostly leave out.
_OPTIONAL_MARKS = regex.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0655\u0640\xad]")
_IDEOGRAPH = regex.compile(r"\p{Han}")
_LATIN = regex.compile(r"\p{Latin}")
_LETTER = regex.compile(r"\p{L}")
_FILLERS = """
    a about above after again all also am an and any are as at be because been before being below between
    both but by can could d did do does doing down during each few for from further had has have having he
    her here hers him his how i if in into is it its just ll m me more most my no nor not now of off on once
    only or other our out over own please re s same she should so some such t than that the their them then
    there these they this those through to too under until up us ve very was we were what when where which
    while who whom why will with would you your
"""
_STOP_WORDS = frozenset(_FILLERS.split())
_stem = SnowballStemmer("english").stem_word


def spaced(identifier: str) -> str:
    """listOpenPRs and list_open_prs as words."""
    return " ".join(regex.split(r"[\W_]+", _HUMP.sub(" ", identifier))).strip()


def words(text: str) -> list[str]:
    """In order, folded, without fillers. An unspaced script gives overlapping pairs of characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text)))
    found: list[str] = []
    for unspaced, word in _WORD.findall(text):
        if unspaced:
            found += (unspaced[start : start + 2] for start in range(len(unspaced) - 1))
            found += _IDEOGRAPH.findall(unspaced) if unspaced[1:] else [unspaced]
            continue
        found.append(word.casefold())
        if not word[1:].islower() and len(parts := _HUMP.split(word)) > 1:
            found += map(str.casefold, parts)  # "YouTube" is found by "youtube", and "readFile" by "file"
    return [word for word in found if word not in _STOP_WORDS]


def terms(text: str) -> list[str]:
    """The words as the keyword index has them."""
    return [_stem(word) for word in words(text)]


def is_latin(text: str) -> bool:
    """Whether the embedding model, which knows English alone, can make anything of it."""
    return text.isascii() or len(_LATIN.findall(text)) * 2 > len(_LETTER.findall(text))
