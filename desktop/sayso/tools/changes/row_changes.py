"""One transaction's rows in a SQLite file, going from one state to the other."""

import os
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sayso.journal.blobs import Blobs, digest_of
from sayso.journal.values import Change, RowChanges
from sayso.tools.changes.names import from_stored, spelled
from sayso.tools.changes.step import Touched
from sayso.tools.contract import Stale, ToolError

if TYPE_CHECKING:
    from sayso.tools.sql.sqlite.record import Replay


class RowChangesStep:
    """A change without a record never got as far as its commit."""

    replaces_content = False

    def __init__(self, change: RowChanges, blobs: Blobs | None) -> None:
        self._change = change
        self._blobs = blobs
        self._file = from_stored(change.path)
        # A place of its own inside the file: that one transaction was made says nothing of another.
        self.paths = self.filled = (os.path.join(self._file, change.record[:12]),)

    def inverse(self) -> Change:
        return replace(self._change, backwards=not self._change.backwards)

    def check(self, earlier: Touched) -> None:
        if self._change.record and not earlier.overlaps(self._file):
            self._replay(self._change.backwards).check()

    def check_copies(self, blobs: Blobs, coming: set[str]) -> None:
        self._record()

    def is_made(self) -> bool:
        if not self._change.record:
            return False
        try:
            self._replay(not self._change.backwards).check()
        except Stale:
            return False
        return True

    def apply(self, blobs: Blobs, done: list[Change]) -> None:
        self._replay(self._change.backwards).apply()
        done.append(self._change)

    def _replay(self, backwards: bool) -> Replay:
        from sayso.tools.sql.sqlite.record import Replay

        return Replay(self._file, self._record(), backwards=backwards)

    def _record(self) -> bytes:
        digest = self._change.record
        path = self._blobs.path(digest) if self._blobs and digest else None
        if path is None or not path.exists() or digest_of(record := path.read_bytes()) != digest:
            raise ToolError(f"The saved copy of the rows of {spelled(self._file)} is missing or damaged.")
        return record
