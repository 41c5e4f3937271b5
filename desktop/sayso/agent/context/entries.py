"""A conversation as one sequence of messages and steps, and which of them must never be reworded."""

from collections.abc import Container, Iterator
from itertools import takewhile

from sayso.journal import events as ev
from sayso.journal.state import Call, Step, Thread

Entry = ev.RunStarted | ev.NoteAdded | Step


def entries_after(thread: Thread, seq: int, withheld: Container[int]) -> list[Entry]:
    """Found from the end, so the cost is that of the entries returned."""
    newest_first = takewhile(lambda entry: entry.seq > seq, _newest_first(thread))
    return [entry for entry in newest_first if entry.seq not in withheld][::-1]


def _newest_first(thread: Thread) -> Iterator[Entry]:
    for run in reversed(thread.runs):
        yield from reversed(run.entries)
        yield run.started


def source_of(part: ev.RunStarted | ev.NoteAdded | Call) -> str:
    """The heading under which a request's size is shown."""
    if isinstance(part, Call):
        return "skills" if part.tool == "load_skill" else "results"
    if isinstance(part, ev.NoteAdded):
        if part.source == "feedback":
            return "conversation"
        return part.source or ("skills" if part.label else "conversation")
    return "conversation"


def is_kept_whole(call: Call) -> bool:
    """A refusal, an answer of the user's, or a skill's instructions."""
    assert call.finished is not None
    if call.tool == "load_skill":
        return call.finished.status == "ok" and list(call.arguments) == ["name"]
    return call.finished.status == "rejected" or (call.tool == "ask_user" and call.finished.status == "ok")
