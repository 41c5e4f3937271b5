"""Which of a step's calls must wait for which, in time that grows with their number."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sayso.journal.state import Call
from sayso.tools.contract import Effect, Target


@dataclass(frozen=True)
class Footprint:
    effect: Effect
    targets: Sequence[Target]
    calls_tools: bool = False
    works_beside_itself: bool = False


@dataclass(frozen=True)
class Turn:
    """One call's place in the order."""

    inputs: Sequence[Call] = ()  # it is judged, previewed or read only once these are over
    clash: str = ""  # a path that an earlier write of the step has too
    order: Order | None = None  # for a write, which runs after every earlier call
    place: int = 0
    repeats: bool = False  # a later round of a script's loop over one SQL change, previewed with the first
    # File changes are previewed side by side, but their cards come in the order of the calls.
    announced_before: asyncio.Event | None = None
    announced: asyncio.Event = field(default_factory=asyncio.Event)

    async def wait_to_announce(self) -> None:
        if self.announced_before:
            await self.announced_before.wait()

    def blocker(self) -> Call | None:
        return self.order.unfinished_before(self.place) if self.order else None


class Order:
    def __init__(self) -> None:
        self._calls: list[Call] = []
        self._finished = 0  # all before this place have their result
        self._writes: list[Call] = []
        self._scripts: list[Call] = []
        self._beyond_files: list[Call] = []
        # A write waits for the one before it on the same thing, so the last stands for them all.
        self._last_on: dict[tuple[str, str], Call] = {}
        self._inside: defaultdict[str, list[Call]] = defaultdict(list)
        self._latest: tuple[Footprint | None, Sequence[Call]] = (None, ())  # with its inputs
        self._announced: asyncio.Event | None = None

    def add(self, call: Call, footprint: Footprint) -> Turn:
        targets, writes = footprint.targets, footprint.effect == "write"
        paths = {name.casefold() for x in targets if x.kind in ("path", "area") for name in x.names}
        folders = _folders_above(paths)
        own = [("path", path) for path in paths] + [
            (x.kind, x.value) for x in targets if x.kind == "database"
        ]
        only_files = all(target.kind == "path" for target in targets)
        repeats = call.caller is not None and footprint == self._latest[0] and _changes_rows(targets)
        if repeats:
            inputs = [*self._latest[1]]
        # Nobody knows what a script or a service will change or look at.
        elif footprint.calls_tools or (not writes and not only_files):
            inputs = self._writes + [
                x for x in self._scripts if not (footprint.works_beside_itself and x.tool == call.tool)
            ]
        else:
            keys = own + [("path", folder) for folder in folders]
            inputs = [self._last_on[key] for key in keys if key in self._last_on]
            inputs += [earlier for path in paths for earlier in self._inside.get(path, ())]
            if targets:
                inputs += self._scripts + ([] if writes else self._beyond_files)
        same = (
            x.value for x in targets if x.kind == "path" and ("path", x.value.casefold()) in self._last_on
        )
        clash = next(same, "") if writes else ""
        if footprint.calls_tools:
            self._scripts.append(call)
        elif writes:
            self._writes.append(call)
            self._last_on.update(dict.fromkeys(own, call))
            for folder in folders:
                self._inside[folder].append(call)
            if not only_files:
                self._beyond_files.append(call)
        self._calls.append(call)
        self._latest = (footprint, inputs)
        in_line = writes and targets and only_files and not inputs
        before = self._announced if in_line else None
        turn = Turn(inputs, clash, self if writes else None, len(self._calls) - 1, repeats, before)
        if in_line:
            self._announced = turn.announced
        return turn

    def unfinished_before(self, place: int) -> Call | None:
        calls = self._calls
        while self._finished < place and calls[self._finished].finished:
            self._finished += 1
        if self._finished >= place:
            return None
        # The nearest if possible, so that each result wakes one waiting call and not all of them.
        return next(calls[n] for n in range(place - 1, -1, -1) if not calls[n].finished)


def _changes_rows(targets: Sequence[Target]) -> bool:
    return any(x.kind == "statement" for x in targets) and not any(x.opaque for x in targets)


def _folders_above(paths: set[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := os.path.dirname(path)) not in folders:
            folders.add(path)
    return folders
