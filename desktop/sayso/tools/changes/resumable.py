"""Changes that go on where a crash left them, as an undo must: half of one conflicts with itself."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sayso.journal.blobs import Blobs
from sayso.journal.values import Change, FileChange, FileState
from sayso.tools.changes.disk import sweep_temporaries
from sayso.tools.changes.names import from_stored
from sayso.tools.changes.sequence import apply_changes, changes_made
from sayso.tools.changes.states import is_in

# A file gives way to a folder, or the other way round, in two moves; and a new folder gets its mode last.
_HALFWAY = (None, FileState("folder", "", 0o700))


def apply_resumably(changes: Sequence[Change], blobs: Blobs, bookmark: Path) -> None:
    """Like `apply_changes`. The size of `bookmark` counts those made, which needs no room on the disk."""
    made, rest = 0, list(changes)
    if bookmark.exists():
        sweep_temporaries(changes)
        made = bookmark.stat().st_size
        rest = rest[made:]
        if rest and (second_half := _second_half(rest[0])):
            rest[0] = second_half
        elif changes_made(rest[:1], blobs):
            made, rest = made + 1, rest[1:]

    def note(count: int) -> None:
        with suppress(OSError):  # without a bookmark, only an interrupted undo is worse off
            bookmark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            bookmark.touch(0o600)
            os.truncate(bookmark, made + count)

    try:
        apply_changes(rest, blobs, note)
    except Exception:
        if not made:
            bookmark.unlink(missing_ok=True)
        raise


def _second_half(change: Change) -> Change | None:
    if not isinstance(change, FileChange) or change.after is None:
        return None
    if [state and state.kind for state in (change.before, change.after)].count("folder") == 1:
        for state in _HALFWAY:
            if (state is None or change.after.mode) and is_in(from_stored(change.path), state):
                return FileChange(change.path, state, change.after)
    return None
