"""Which of a step's calls must wait for which."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from sayso.tools.contract import Effect, Target


@dataclass
class Footprint:
    effect: Effect
    targets: Sequence[Target]
    calls_tools: bool = False

    def needs_outcome_of(self, earlier: "Footprint") -> bool:
        """Whether this call can be judged, previewed or read only once `earlier` is over."""
        if earlier.effect != "write" and not earlier.calls_tools:
            return False
        if self.calls_tools or (earlier.calls_tools and self.targets):
            return True
        # Nobody knows what a service's write changes or its read looks at, so such a read waits.
        if self.effect != "write" and self.targets and not (self._only_paths and earlier._only_paths):
            return True
        return not (
            self._paths.isdisjoint(earlier._lineage)
            and earlier._paths.isdisjoint(self._lineage)
            and self._databases.isdisjoint(earlier._databases)
        )

    @cached_property
    def _only_paths(self) -> bool:
        return all(target.kind == "path" for target in self.targets)

    @cached_property
    def _databases(self) -> set[str]:
        return {target.value for target in self.targets if target.kind == "database"}

    @cached_property
    def _paths(self) -> set[str]:
        places = (target for target in self.targets if target.kind in ("path", "area"))
        return {name.casefold() for target in places for name in target.names}

    @cached_property
    def _lineage(self) -> set[str]:
        """The paths, and every folder above them."""
        lineage: set[str] = set()
        for path in self._paths:
            while path not in lineage:
                lineage.add(path)
                path = str(PurePath(path).parent)
        return lineage
