"""The writes and sends that a script has asked for and that are not yet proposed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sayso.tools.changes.step import ancestors
from sayso.tools.contract import Effect, Outcome, Target
from sayso.tools.python.calls import ToolCall
from sayso.tools.python.source import Span


@dataclass
class Queue:
    checkpoint: bytes  # the script, as it was at the first of them
    calls: list[ToolCall] = field(default_factory=list)
    needs: list[range] = field(default_factory=list)  # for each call, those that must succeed first
    sites: set[Span] = field(default_factory=set)
    # Every call since the checkpoint, in order. None: queued.
    tape: list[tuple[ToolCall, Outcome | None]] = field(default_factory=list)
    size: int = 0  # of the tape, in bytes or so
    _call_sites: list[Span] = field(default_factory=list)
    _first_at: dict[Span, int] = field(default_factory=dict)
    _last_at: dict[Span, int] = field(default_factory=dict)
    _kinds: set[str] = field(default_factory=set)  # of what the writes touch
    _places: set[str] = field(default_factory=set)
    _folders: set[str] = field(default_factory=set)  # those above `_places`

    def add(self, call: ToolCall, site: Span, effect: Effect, targets: Sequence[Target]) -> None:
        self.needs.append(self._needs_of(site) if effect == "write" else range(0))
        self._first_at.setdefault(site, len(self.calls))
        self._last_at[site] = len(self.calls)
        self._call_sites.append(site)
        self.calls.append(call)
        self.sites.add(site)
        self.record(call, None)
        if effect == "write":
            self._kinds |= _kinds(targets)
            for place in _places(targets):
                self._places.add(place)
                self._folders.update(ancestors(place))

    def _needs_of(self, site: Span) -> range:
        """A loop's rounds stand alone, but a line counts on those before it: "copy, then delete"."""
        previous = self._last_at.get(site)
        since = range(0 if previous is None else previous + 1, len(self.calls))
        if previous is not None and not since:
            return self.needs[previous]
        first = self._first_at.get(site, len(self.calls))
        return since if any(self._first_at[self._call_sites[n]] < first for n in since) else range(0)

    def record(self, call: ToolCall, outcome: Outcome | None) -> None:
        self.tape.append((call, outcome))
        self.size += len(call.key) + (len(outcome.text) if outcome else 0)

    def can_take(self, site: Span, effect: Effect, targets: Sequence[Target]) -> bool:
        """What cannot be undone is proposed only once the lines before it have succeeded."""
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
            place in self._folders or not self._places.isdisjoint((place, *ancestors(place)))
            for place in _places(targets)
        )


def _kinds(targets: Sequence[Target]) -> set[str]:
    """Nobody knows what a service, a command or a tool without targets reaches: those are "other"."""
    known = {"path": "path", "database": "database", "statement": "database"}
    return {known.get(target.kind, "other") for target in targets} or {"other"}


def _places(targets: Sequence[Target]) -> list[str]:
    return [name.casefold() for target in targets if target.kind == "path" for name in target.names]
