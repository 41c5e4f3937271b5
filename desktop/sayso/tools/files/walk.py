"""Going through a folder for a listing or a search, and noting what was left out."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from sayso.tools.changes.disk import kind_of
from sayso.tools.contract import CallContext, ToolError
from sayso.tools.files.paths import shown

_BULK = """
    .git .hg .svn node_modules bower_components .venv venv site-packages __pycache__ .tox .nox .cache
    .mypy_cache .pytest_cache .ruff_cache .hypothesis .gradle .next .nuxt .terraform
"""
_BULK_FOLDERS = frozenset(_BULK.split())
_GLOB_LIMIT = 500

GUARDED = "Not looked into, as secret or guarded (name one as the path to ask the user)"
UNREADABLE = "Could not be read"
_BULKY = "Dependency, cache and history folders not entered (name one as the path)"


class Omissions:
    """A count and the first few names for each reason."""

    def __init__(self, context: CallContext) -> None:
        self._context = context
        self._counts: dict[str, int] = {}
        self._names: dict[str, list[str]] = {}

    def add(self, reason: str, path: str) -> None:
        self._counts[reason] = self._counts.get(reason, 0) + 1
        if len(names := self._names.setdefault(reason, [])) < 3:
            name = shown(path, self._context)
            names.append(name if len(name) <= 60 else f"…{name[-59:]}")

    def notes(self) -> list[str]:
        notes = []
        for reason, names in self._names.items():
            more = self._counts[reason] - len(names)
            notes.append(f"{reason}: {', '.join(names)}{f' and {more:,} more' if more else ''}.")
        return notes


class Walk:
    """Follows no link. A glob without a slash matches names at any depth, in any case."""

    def __init__(self, root: str, glob: str, context: CallContext) -> None:
        self._root = root
        self._context = context
        self._matches = _glob_matcher(glob) if glob else None
        self._aimed_at = glob.split("/")
        self.omissions = Omissions(context)

    def entries(self, check: Callable[[], None], depth: float = float("inf")) -> Iterator[os.DirEntry[str]]:
        """By name, each folder followed by its content. `check` may raise to end the walk."""
        start = len(self._root.rstrip(os.sep)) + 1
        levels = [_sorted_entries(self._root)]
        while levels:
            check()
            entry = next(levels[-1], None)
            if entry is None:
                levels.pop()
                continue
            if not self._matches or self._matches(entry.path[start:].replace(os.sep, "/")):
                yield entry
            try:
                if len(levels) < depth and entry.is_dir(follow_symlinks=False) and self._may_enter(entry):
                    levels.append(_sorted_entries(entry.path))
            except OSError:
                self.omissions.add(UNREADABLE, entry.path)

    def _may_enter(self, folder: os.DirEntry[str]) -> bool:
        if folder.name in _BULK_FOLDERS and folder.name not in self._aimed_at:
            self.omissions.add(_BULKY, folder.path)
            return False
        if not self._context.may_scan(Path(folder.path)):
            self.omissions.add(GUARDED, folder.path)
            return False
        return kind_of(os.lstat(folder.path)) == "folder"


def _sorted_entries(folder: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        return iter(sorted(listing, key=lambda entry: (entry.name.casefold(), entry.name)))


def _glob_matcher(pattern: str) -> Callable[[str], bool]:
    import regex
    from wcmatch import glob

    if len(pattern) > _GLOB_LIMIT:
        raise ToolError(f"The glob is longer than {_GLOB_LIMIT} characters.")
    if pattern.startswith(("/", "../", "~/")):
        raise ToolError("A glob starts at `path`. Give the folder there, and the rest as the glob.")
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.IGNORECASE | glob.FORCEUNIX
    try:
        wanted, unwanted = glob.translate(
            pattern.removeprefix("./"), flags=flags | glob.NEGATE | glob.NEGATEALL
        )
        expression = regex.compile(f"(?!{'|'.join(unwanted) or '(?!)'})(?:{'|'.join(wanted)})")
    except Exception as error:  # the library's own errors are not public
        raise ToolError(f"The glob cannot be used: {error}.") from None

    def matches(path: str) -> bool:
        try:
            return bool(expression.match(path, timeout=1))
        except TimeoutError:
            raise ToolError("The glob is too slow to match. Use fewer wildcards.") from None

    return matches
