"""The list of everything that Sayso changed: an index over all journals, kept with their events."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sayso.journal import events as ev
from sayso.journal.state import Conversation


class Action(NamedTuple):
    conversation: str
    call: str
    run: int  # its run's `seq`
    at: float
    tool: str
    title: str
    allowed_by: str  # "user", or the rule in words
    certain: bool  # False: its outcome is unknown
    undoable: bool
    undone: bool = False


def actions_in(events: Sequence[ev.Event], conversation: Conversation) -> Iterator[Action]:
    """The writes that `events` bring to an end."""
    for event in events:
        if isinstance(event, ev.CallFinished) and event.status in ("ok", "unknown"):
            call = conversation.calls[event.call]
            if call.started and call.started.writes:
                yield Action(
                    conversation=conversation.id,
                    call=call.id,
                    run=call.step.run.root.seq,
                    at=event.at,
                    tool=call.tool,
                    title=event.title or (call.approval.preview.summary if call.approval else call.tool),
                    allowed_by=call.decided.by if call.decided else "",
                    certain=event.status == "ok",
                    undoable=bool(event.changes),
                )
