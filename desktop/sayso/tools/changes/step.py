"""What the sequencing asks of each type of change."""

import os
from collections.abc import Iterable, Iterator
from typing import Protocol

from sayso.journal.blobs import Blobs
from sayso.journal.values import Change


class Touched:
    """The paths that some changes touch. A question takes time by the depth of its path only."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._trees: set[str] = set()
        self._ancestors: set[str] = set()

    def add(self, paths: Iterable[str], *, with_content: bool = True) -> None:
        for path in paths:
            self._paths.add(path)
            self._ancestors.update(ancestors(path))
            if with_content:
                self._trees.add(path)

    def covers(self, path: str) -> bool:
        return path in self._paths or not self._trees.isdisjoint(ancestors(path))

    def overlaps(self, path: str) -> bool:
        return path in self._ancestors or self.covers(path)


def ancestors(path: str) -> Iterator[str]:
    while (parent := os.path.dirname(path)) != path:
        yield parent
        path = parent


class Step(Protocol):
    @property
    def paths(self) -> tuple[str, ...]: ...

    @property
    def filled(self) -> tuple[str, ...]:
        """The paths at which something is afterwards."""

    @property
    def replaces_content(self) -> bool:
        """Whether what is under its paths afterwards cannot be told by looking there now."""

    def inverse(self) -> Change: ...

    def check(self, earlier: Touched) -> None:
        """Raise Stale if it could not be applied, leaving out what earlier changes will bring about."""

    def check_copies(self, blobs: Blobs, coming: set[str]) -> None:
        """Raise ToolError if it needs a blob that is neither there nor `coming`. Add those it saves."""

    def is_made(self) -> bool: ...

    def apply(self, blobs: Blobs, done: list[Change]) -> None:
        """Check again and make the change. Each part that has been made goes into `done` at once."""
