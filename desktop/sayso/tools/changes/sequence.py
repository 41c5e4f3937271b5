"""Changes in order, all or nothing. What one change means is up to its `Step`."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext, suppress
from itertools import batched, groupby
from pathlib import Path

from sayso.errors import SaysoError
from sayso.journal.blobs import SYNCED_TOGETHER, Blobs, sync_folder
from sayso.journal.values import Change, FileChange, FileMove, RowChanges
from sayso.tools.changes.file_change import FileChangeStep
from sayso.tools.changes.file_move import FileMoveStep
from sayso.tools.changes.names import spelled
from sayso.tools.changes.row_changes import RowChangesStep
from sayso.tools.changes.step import Step, Touched
from sayso.tools.contract import OutcomeUnknown, Stale, ToolError


def _step(change: Change, blobs: Blobs | None = None) -> Step:
    match change:
        case FileChange():
            return FileChangeStep(change)
        case FileMove():
            return FileMoveStep(change)
        case RowChanges():
            return RowChangesStep(change, blobs)


def reverse(changes: Sequence[Change]) -> tuple[Change, ...]:
    return tuple(_step(change).inverse() for change in reversed(changes))


def apply_changes(
    changes: Sequence[Change], blobs: Blobs, progress: Callable[[int], None] = lambda made: None
) -> None:
    """Make all the changes, saving what they replace in `blobs`.

    After Stale or ToolError things are as they were. After OutcomeUnknown they are not.
    """
    steps = [_step(change, blobs) for change in changes]
    earlier = Touched()
    coming: set[str] = set()
    done: list[Change] = []
    try:
        for step in steps:
            step.check_copies(blobs, coming)
            step.check(earlier)
            earlier.add(step.paths, with_content=step.replaces_content)
        progress(0)  # from here on, a crash may leave temporary files
        with closing(_with_copies_ready(steps, blobs)) as in_turn:
            for made, step in enumerate(in_turn):
                progress(made)
                step.apply(blobs, done)
    except OutcomeUnknown:
        raise
    except OSError as error:
        failure = ToolError(f"Could not change {spelled(step.paths[0])}: {error.strerror or error}.")
        progress(0)
        _take_back(done, blobs, failure)
        raise failure from error
    except Exception as error:
        progress(0)
        _take_back(done, blobs, error)
        raise
    finally:
        _make_durable(done)


def _with_copies_ready(steps: Sequence[Step], blobs: Blobs) -> Generator[Step]:
    """Files that follow one another are copied in batches. A folder or a move ends a batch."""
    for plain, run in groupby(steps, lambda x: isinstance(x, FileChangeStep) and x.only_about_files):
        for batch in batched(run, SYNCED_TOGETHER, strict=False):
            files = [x for x in batch if isinstance(x, FileChangeStep) and plain and len(batch) > 1]
            with FileChangeStep.copied_together(files, blobs) if files else nullcontext():
                yield from batch


def _take_back(done: Sequence[Change], blobs: Blobs, cause: Exception) -> None:
    left = []
    for change in reverse(done):
        step = _step(change, blobs)
        try:
            step.check_copies(blobs, set())
            step.apply(blobs, [])
        except OSError, SaysoError:
            left.append(spelled(step.paths[0]))
    if left:
        more = f" and {len(left) - 5:,} more" if len(left) > 5 else ""
        raise OutcomeUnknown(f"{cause} Not put back as before: {', '.join(left[:5])}{more}.") from cause


def _make_durable(done: Sequence[Change]) -> None:
    for folder in {os.path.dirname(path) for change in done for path in _step(change).paths}:
        # It may have been removed since, and some file systems cannot do this.
        with suppress(OSError):
            if os.path.isdir(folder):
                sync_folder(Path(folder))


def changes_made(changes: Sequence[Change], blobs: Blobs | None = None) -> tuple[Change, ...] | None:
    """After a crash: the changes that were made, or None if some path is in neither state."""
    steps = [_step(change, blobs) for change in changes]
    try:
        made = _evidently_made(steps)
        waiting = Touched()
        for index, step in enumerate(steps):
            if index in made:
                continue
            try:
                step.check(waiting)
            except Stale:
                if not step.is_made():
                    return None
                made.add(index)
            else:
                waiting.add(step.paths, with_content=step.replaces_content)
    except OSError, ToolError:
        return None
    return tuple(change for index, change in enumerate(changes) if index in made)


def _evidently_made(steps: Sequence[Step]) -> set[int]:
    """The steps whose outcome is there to see, and the earlier ones that those built on."""
    filled = Touched()
    telling = []
    for step in steps:
        # That a path is empty proves nothing if an earlier step was to fill it.
        telling.append(bool(step.filled) or not any(map(filled.covers, step.paths)))
        filled.add(step.filled, with_content=step.replaces_content)
    made = set()
    later = Touched()
    for index, step in reversed(list(enumerate(steps))):
        if any(map(later.overlaps, step.paths)) or (telling[index] and step.is_made()):
            made.add(index)
            later.add(step.paths, with_content=step.replaces_content)
    return made
