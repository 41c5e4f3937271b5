"""Taking back what calls changed."""

import asyncio
from collections.abc import Sequence

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Call, Conversation
from sayso.text import shorten
from sayso.tools.changes import apply_changes, changes_made, reverse
from sayso.tools.contract import Stale


def last_undoable(conversation: Conversation) -> list[Call]:
    """The calls of the last run that still has changes to take back."""
    by_run = ([call for call in run.calls if call.can_undo] for run in reversed(conversation.runs))
    return next(filter(None, by_run), [])


async def undo(log: Log, calls: Sequence[Call]) -> None:
    """Revert all of `calls`, or on any conflict none."""
    if not calls:
        raise SaysoError("There is nothing to undo.")
    finishes = []
    for call in calls:
        if not call.can_undo or call.finished is None:
            why = "is undone already" if call.undone else "made no change that can be undone"
            raise SaysoError(f"Call {call.id} ({call.tool}) {why}.")
        finishes.append(call.finished)
    finishes.sort(key=lambda finished: finished.seq)
    reversal = reverse(tuple(change for finished in finishes for change in finished.changes))
    try:
        await asyncio.to_thread(apply_changes, reversal, log.blobs)
    except Stale as conflict:
        # All of it may be back already: put back by hand, or by an undo that crashed unrecorded.
        if await asyncio.to_thread(changes_made, reversal, log.blobs) != reversal:
            raise SaysoError(f"Nothing was undone, so that a later change is not lost. {conflict}") from None
    titles = shorten("; ".join(finished.title or finished.call for finished in finishes), 2000)
    # The model hears of it, or it would go on as if its changes were there.
    note = ev.NoteAdded(
        parent=log.conversation.runs[-1].seq, text=f"The user undid: {titles}", author="sayso"
    )
    log.append(*(ev.CallUndone(parent=call.seq, call=call.id) for call in calls), note, durable=True)
