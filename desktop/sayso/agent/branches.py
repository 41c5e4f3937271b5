"""A branch: a new conversation that starts as a copy of another, up to a point and with one change."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.state import Call, Conversation, Run, Step
from sayso.text import well_formed


@dataclass(frozen=True)
class BranchPoint:
    """`at` is the `seq` of a run, a step or a call.

    A run is sent again, with `text` as its message if given. A step is asked for again. A call's
    step is kept, with `text` as that call's result.
    """

    at: int
    text: str | None = None


def branch_events(origin: Conversation, events: Sequence[ev.Event], point: BranchPoint) -> list[ev.Event]:
    node = origin.nodes.get(point.at)
    run = node if isinstance(node, Run | None) else node.run if isinstance(node, Step) else node.step.run
    if node is None or run is None or run.caller or (isinstance(node, Call) and node.caller):
        raise SaysoError("A branch starts at a message, a step or a call of the conversation itself.")
    text = None if point.text is None else well_formed(point.text)
    changed: ev.Event | None = None
    if isinstance(node, Run):
        if text is not None and not text.strip():
            raise SaysoError("The message is empty.")
        end, changed = node.seq, replace(node.started, text=text or node.started.text)
    elif isinstance(node, Step):
        end = node.seq - 1
    else:
        finishes = [call.finished for call in node.step.calls]
        if node.finished is None or not all(finishes):
            raise SaysoError("Some calls of that step have no result yet.")
        end = max(finished.seq for finished in finishes if finished)
        if text is not None:
            changed = replace(
                node.finished, result=text, handle="", table="", images=(), detail="changed by you"
            )
    copies = [
        _without_effects(changed if changed and x.seq == changed.seq else x) for x in events if x.seq <= end
    ]
    return [*copies, ev.Branched(parent=run.seq, origin=origin.id, point=point.at)]


def _without_effects(event: ev.Event) -> ev.Event:
    """Earlier writes are history here: their undo stays with the conversation that made them."""
    return replace(event, changes=()) if isinstance(event, ev.CallStarted | ev.CallFinished) else event
