"""The short form in which a passage is cited."""

from collections.abc import Iterable
from pathlib import PurePath

from sayso.text import visible_line
from sayso.tools.changes.names import from_stored, spelled

_AS_PARENTHESES = str.maketrans("[]`", "()'")


def citable(text: str) -> str:
    """Without what would end a citation, or make code of it."""
    return visible_line(" ".join(text.split())).translate(_AS_PARENTHESES)


def short_name(path: str, others: Iterable[str]) -> str:
    """The file's name, after as many of its folders as tell it from the `others`."""
    parts = PurePath(spelled(from_stored(path))).parts
    rivals = [other.replace("\\", "/").casefold() for other in others if other != path]
    for length in range(1, len(parts)):
        name = "/".join(parts[-length:])
        ending = f"/{name}".casefold()
        if not (rivals := [rival for rival in rivals if rival.endswith(ending)]):
            return name
    return PurePath(*parts).as_posix()
