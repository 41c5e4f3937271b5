"""The changes as rows: by conversation, and within it by run, the latest first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from sayso.journal.actions import Action
from sayso.text import count
from sayso.ui.entry_list import Face


@dataclass(eq=False, slots=True)
class RunOfChanges:
    conversation: str
    run: int
    title: str  # its conversation's
    actions: list[Action] = field(default_factory=list)  # all of them, whatever the filter

    @property
    def undoable(self) -> list[Action]:
        return [*filter(can_undo, self.actions)]


Row = RunOfChanges | Action


def can_undo(action: Action) -> bool:
    return action.undoable and not action.undone


STATES: dict[str, Callable[[Action], bool]] = {
    "All changes": lambda action: True,
    "Can be undone": can_undo,
    "Cannot be undone": lambda action: not action.undoable,
    "Undone": lambda action: action.undone,
    "Outcome unknown": lambda action: not action.certain,
    "Allowed by a rule": lambda action: action.allowed_by.startswith("rule"),
}


def rows_of(actions: Sequence[Action], titles: Mapping[str, str], text: str, state: str) -> list[Row]:
    """`actions` are the latest first. Those shown are in `state`, and hold every word of `text`."""
    by_conversation: dict[str, dict[int, RunOfChanges]] = {}
    for action in actions:
        runs = by_conversation.setdefault(action.conversation, {})
        if action.run not in runs:
            runs[action.run] = RunOfChanges(
                action.conversation, action.run, titles.get(action.conversation, "")
            )
        runs[action.run].actions.append(action)
    rows: list[Row] = []
    words = text.casefold().split()
    for run in (run for runs in by_conversation.values() for run in runs.values()):
        found = [*filter(STATES[state], run.actions)]
        for word in (word for word in words if word not in run.title.casefold()):
            found = [x for x in found if word in f"{x.title} {x.tool} {x.allowed_by}".casefold()]
        if found:
            rows += (run, *found)
    return rows


def key_of(row: Row) -> object:
    return row.conversation, row.call if isinstance(row, Action) else row.run


def when(at: float) -> str:
    moment = datetime.fromtimestamp(at)
    age = (date.today() - moment.date()).days
    day = {0: "Today", 1: "Yesterday"}.get(age, f"{moment.day} {moment:%b %Y}")
    return f"{day} {moment:%H:%M}"


def allowed_by(action: Action) -> str:
    return "You approved" if action.allowed_by == "user" else f"Allowed by {action.allowed_by}"


def marks(action: Action) -> list[tuple[str, str]]:
    found = (
        (not action.certain, ("Outcome unknown", "warn")),
        (action.undone, ("Undone", "plain")),
        (action.certain and not action.undoable, ("No undo", "plain")),
    )
    return [mark for applies, mark in found if applies]


def face_of(row: Row) -> Face:
    if isinstance(row, Action):
        return Face(row.title, f"{when(row.at)} · {allowed_by(row)}", marks(row), indented=True)
    return Face(
        row.title,
        f"{when(row.actions[-1].at)} · a run with {count(len(row.actions), 'change')}",
        heading=True,
    )
