"""The writes and sends that a script has asked for and that are not yet proposed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from sayso.tools.contract import Effect, Outcome, Target
from sayso.tools.python.calls import ToolCall
from sayso.tools.python.source import Span


@dataclass
class Queue:
    checkpoint: bytes  # the script, as it was at the first of them
    calls: list[ToolCall] = field(default_factory=list)
    sites: set[Span] = field(default_factory=set)
    # Every call since the checkpoint, in order. None: queued.
    tape: list[tuple[ToolCall, Outcome | None]] = field(default_factory=list)
    size: int = 0  # of the tape, in bytes or so
    _kinds: set[str] = field(default_factory=set)  # of what the writes touch
    _places: set[str] = field(default_factory=set)
    _folders: set[str] = field(default_factory=set)  # those above `_places`

    def add(self, call: ToolCall, site: Span, effect: Effect, targets: Sequence[Target]) -> None:
        self.calls.append(call)
        self.sites.add(site)
        self.record(call, None)
        if effect == "write":
            self._kinds |= _kinds(targets)
            for place in _places(targets):
                self._places.add(place)
                self._folders.update(_above(place))

    def record(self, call: ToolCall, outcome: Outcome | None) -> None:
        self.tape.append((call, outcome))
        self.size += len(call.key) + (len(outcome.text) if outcome else 0)

    def can_take(self, site: Span, effect: Effect, targets: Sequence[Target]) -> bool:
        """Queued calls run even if an earlier one fails, so "copy, then delete" must be undoable to join."""
        if _kinds(targets) == {"path"} or (effect == "send" and not self._kinds):
            return True
        return self.sites == {site}

    def could_affect(self, targets: Sequence[Target]) -> bool:
        """Whether a read of these could see something else once the writes are done."""
        kinds = _kinds(targets)
        if not self._kinds:
            return False
        if "other" in kinds | self._kinds or "database" in kinds & self._kinds:
            return True
        return any(
            place in self._folders or not self._places.isdisjoint((place, *_above(place)))
            for place in _places(targets)
        )


def _kinds(targets: Sequence[Target]) -> set[str]:
    """Nobody knows what a service, a command or a tool without targets reaches: those are "other"."""
    known = {"path": "path", "database": "database", "statement": "database"}
    return {known.get(target.kind, "other") for target in targets} or {"other"}


def _places(targets: Sequence[Target]) -> list[str]:
    return [name.casefold() for target in targets if target.kind == "path" for name in target.names]


def _above(place: str) -> list[str]:
    return [str(folder) for folder in PurePath(place).parents]
