"""What a statement did to rows, and when two such effects count as the same.

A preview is made with the clock and the random numbers pinned, so that making it again gives exactly
the same rows unless the data has changed. The run that is committed has the real clock, and may
differ from the pinned one only in values that move with the time.
"""

import hashlib
import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched
from typing import Any

import msgspec

from sayso.tools.sql.results import Rows

MAX_CHANGED_ROWS = 500_000
MAX_CHANGED_BYTES = 300_000_000
TOO_MANY = (
    f"It changes more than {MAX_CHANGED_ROWS:,} rows or {MAX_CHANGED_BYTES // 1_000_000} MB, "
    "which is too much to show."
)

Values = tuple[Any, ...]
# Its key, its values before and after (None: no such row), and whether a trigger or cascade changed it.
Row = tuple[Any, Values | None, Values | None, bool]

# Stands for a value that the database makes anew on every run, such as a generated key.
AUTOMATIC = ()

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_MOVING_PARTS = re.compile(r"[0-9a-f-]{32,}|\d+(\.\d+)?")  # UUIDs and hashes; parts of a date


@dataclass(frozen=True, slots=True)
class Pin:
    seed: str
    clock: float | None  # None: the real one

    @classmethod
    def new(cls) -> Pin:
        return cls(os.urandom(16).hex(), time.time())

    @classmethod
    def from_memo(cls, memo: str) -> Pin:
        return msgspec.json.decode(memo, type=cls)

    @property
    def memo(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def with_real_clock(self) -> Pin:
        return Pin(self.seed, None)

    @property
    def age(self) -> float:
        return 0.0 if self.clock is None else time.time() - self.clock


@dataclass
class TableEffect:
    name: str
    columns: Sequence[str]
    key: Sequence[int]  # the columns that name a row on the card
    rows: list[Row]
    steady: list[Row]  # the same rows, with generated keys as AUTOMATIC
    cause: str = ""  # of the rows that the statement did not change itself

    @cached_property
    def verbs(self) -> Counter[str]:
        return Counter(map(verb_of, self.rows))

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.name, self.columns, digest(self.steady)])


@dataclass(slots=True)
class Effect:
    tables: list[TableEffect] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)  # what it does beyond these rows, in sentences
    counted: bool = True  # False: it may change any number of rows besides
    changes_schema: bool = False
    undoable: bool = False
    reads_clock: bool = False
    returned: Rows = field(default_factory=Rows)
    reports: list[str] = field(default_factory=list)  # the server's own: "ALTER TABLE"

    @property
    def row_count(self) -> int:
        return sum(len(table.rows) for table in self.tables)

    @property
    def is_idle(self) -> bool:
        return not self.tables and not self.unseen

    def fingerprint(self) -> str:
        return digest([self.unseen, self.undoable, [table.fingerprint for table in self.tables]])

    def same_but_for_time(self, later: Effect, seconds: float) -> bool:
        if self.unseen != later.unseen or _outline(self) != _outline(later):
            return False
        for first, second in zip(self.tables, later.tables, strict=True):
            for one, other in zip(first.steady, second.steady, strict=True):
                if one != other and not _row_moved_with_clock(one, other, seconds):
                    return False
        return True


def digest(items: Iterable[Any]) -> str:
    hasher = hashlib.sha256()
    for chunk in batched(items, 2000, strict=False):  # in pieces, since encoding holds the GIL
        hasher.update(msgspec.msgpack.encode(chunk))
    return hasher.hexdigest()[:32]


def identical(one: Values | None, other: Values | None) -> bool:
    """Python holds 1 and 1.0 to be equal, but a database stores them differently."""
    return one == other and list(map(type, one or ())) == list(map(type, other or ()))


def verb_of(row: Row) -> str:
    return "INSERT" if row[1] is None else "DELETE" if row[2] is None else "UPDATE"


def _outline(effect: Effect) -> list[tuple[str, int]]:
    return [(table.name, len(table.rows)) for table in effect.tables]


def _row_moved_with_clock(one: Row, other: Row, seconds: float) -> bool:
    if one[1] != other[1] or one[2] is None or other[2] is None:
        return False
    return all(a == b or _moved_with_clock(a, b, seconds) for a, b in zip(one[2], other[2], strict=True))


def _moved_with_clock(one: Any, other: Any, seconds: float) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        if not (_NUMBER.fullmatch(one) and _NUMBER.fullmatch(other)):
            return _MOVING_PARTS.sub("#", one) == _MOVING_PARTS.sub("#", other)
        one, other = float(one), float(other)
    if isinstance(one, int | float) and isinstance(other, int | float):
        # A whole number that moves slower than the seconds is a flag or a count that has tipped over.
        return bool(one % 1 or other % 1) or ({one, other} != {0, 1} and abs(one - other) >= seconds / 2 - 1)
    return isinstance(one, bytes) and isinstance(other, bytes) and len(one) == len(other)
