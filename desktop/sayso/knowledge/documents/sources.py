"""The list of sources. It is kept in the settings, so that it outlasts any index."""

import os
from collections.abc import Callable, Iterable
from hashlib import sha256

from msgspec.structs import astuple, replace

from sayso.errors import SaysoError
from sayso.settings.documents import Source
from sayso.settings.file import SettingsFile
from sayso.settings.folders import make_private
from sayso.text import well_formed


def digest(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:20]


def scope_of(source: Source) -> str:
    """Its name in the index."""
    return digest(repr(astuple(source)))


def root_of(source: Source) -> str:
    return os.path.abspath(os.path.expanduser(source.path))


def name_of(source: Source) -> str:
    return source.name or os.path.basename(root_of(source)) or source.path


def is_inside(path: str, folders: Iterable[str]) -> bool:
    """In any case, since macOS and Windows ignore it."""
    folded = path.casefold() + os.sep
    return any(folded.startswith(folder.casefold().rstrip(os.sep) + os.sep) for folder in folders)


def path_source(given: str, refusal: Callable[[str], str]) -> Source:
    """Raises SaysoError if the path cannot be one."""
    if not given or well_formed(given) != given or "\0" in given:
        raise SaysoError(f"{given!a} is not a usable path. A source's name must be valid Unicode.")
    spelled = os.path.abspath(os.path.expanduser(given))
    path = os.path.realpath(spelled)
    if not (os.path.isdir(path) or os.path.isfile(path)):
        raise SaysoError(f"There is no file or folder at {given}.")
    if reason := refusal(spelled) or refusal(path):
        raise SaysoError(f"{given} is not indexed: {reason}")
    return Source(path=path)


def sources_called(sources: Iterable[Source], given: str) -> list[Source]:
    """By path, or else by name. Raises SaysoError unless that is clear."""
    spelled = os.path.abspath(os.path.expanduser(given))
    paths = (spelled, os.path.realpath(spelled))
    sources = list(sources)
    if given and (by_path := [x for x in sources if x.path and root_of(x) in paths]):
        return by_path
    named = [source for source in sources if name_of(source) == given]
    if len(named) > 1:
        raise SaysoError(f"Several sources are called {given}. Give the path.")
    if not named:
        holder = next((x.path for x in sources if x.path and is_inside(paths[1], [root_of(x)])), "")
        raise SaysoError(f"{given} is not a source." + (f" It is part of {holder}." if holder else ""))
    return named


def change_sources(settings: SettingsFile, add: Iterable[Source] = (), remove: Iterable[Source] = ()) -> None:
    """It blocks, since another process may be changing them too."""
    from filelock import FileLock

    make_private(settings.path.parent)
    with FileLock(settings.path.with_name(".sources.lock")):
        documents, gone = settings.read().documents, set(remove)
        sources = tuple(source for source in dict.fromkeys((*documents.sources, *add)) if source not in gone)
        if sources != documents.sources:
            settings.update(documents=replace(documents, sources=sources))
