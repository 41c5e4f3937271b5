"""Taking back what calls changed."""

import asyncio
from collections.abc import Sequence

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Call, Conversation, Run
from sayso.text import shorten
from sayso.tools.changes import changes_made, reverse
from sayso.tools.changes.resumable import apply_resumably
from sayso.tools.contract import Stale


def lasting_writes(run: Run) -> list[Call]:
    """Those that happened, or may have, and that undo cannot take back."""
    return [
        call
        for call in run.calls
        if call.started and call.started.writes and call.finished and not call.finished.changes
        if call.finished.status == "unknown" or (call.finished.status == "ok" and call.started.irreversible)
    ]


def last_undoable(conversation: Conversation) -> list[Call]:
    """The calls of the last run with changes. An older run never takes the place of one that has no undo."""
    own_from = conversation.branched.seq if conversation.branched else 0
    for run in reversed(conversation.runs):
        if calls := [call for call in run.calls if call.can_undo]:
            return calls
        lasting = [call for call in lasting_writes(run) if call.seq > own_from]
        if lasting and not any(call.undone for call in run.calls):
            tools = ", ".join(dict.fromkeys(call.tool for call in lasting))
            raise SaysoError(f"The last changes ({tools}) cannot be undone. Undo an earlier call by its id.")
    return []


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
    bookmark = log.blobs.bookmark(" ".join(finished.call for finished in finishes))
    try:
        await asyncio.to_thread(apply_resumably, reversal, log.blobs, bookmark)
    except Stale as conflict:
        # All of it may be back already, put back by hand.
        if await asyncio.to_thread(changes_made, reversal, log.blobs) != reversal:
            raise SaysoError(f"Nothing was undone, so that a later change is not lost. {conflict}") from None
    titles = shorten("; ".join(call.label for call in calls), 2000)
    # The model hears of it, or it would go on as if its changes were there.
    note = ev.NoteAdded(
        parent=log.conversation.runs[-1].seq, text=f"The user undid: {titles}", author="sayso"
    )
    log.append(*(ev.CallUndone(parent=call.seq, call=call.id) for call in calls), note, durable=True)
    bookmark.unlink(missing_ok=True)
