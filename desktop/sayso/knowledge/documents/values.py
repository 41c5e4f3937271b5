"""What the rest of Sayso learns about documents."""

from dataclasses import dataclass
from typing import Literal

from sayso.journal.values import Reference, Table
from sayso.settings.documents import Source


@dataclass(frozen=True, slots=True)
class Progress:
    # reading: `done` of `total` files or rows. embedding: of passages, which keywords find already.
    state: Literal["idle", "reading", "embedding", "cancelled"] = "idle"
    done: int = 0
    total: int = 0
    current: str = ""  # the file that is being read
    problem: str = ""  # why indexing has failed


@dataclass(frozen=True, slots=True)
class SourceStatus:
    source: Source
    name: str
    read: int  # files or rows
    passages: int
    unreadable: int
    problem: str  # with the source as a whole


@dataclass(frozen=True, slots=True)
class Trouble:
    path: str
    reason: str
    partly: bool  # the rest of the file was read


@dataclass(frozen=True, slots=True)
class Passage:
    reference: Reference
    text: str  # the reference's, after its table's header if it has one
    relevance: float  # from 0 to 1


@dataclass(frozen=True, slots=True)
class Cells:
    """A sheet around a passage. The first row has the column letters; the others start with their number."""

    rows: list[list[str]]
    marked: range  # the passage's rows


@dataclass(frozen=True, slots=True)
class View:
    """What a viewer shows of a cited source. All of it is outside text."""

    title: str
    location: str  # a path, a URL or a database's name
    text: str
    highlight: tuple[int, int] | None = None  # in characters of `text`
    page: int | None = None
    table: Table | None = None  # a row's values now
    notice: str = ""  # how the source has changed since it was cited
    cells: Cells | None = None  # `text` as a grid, if it is a sheet
