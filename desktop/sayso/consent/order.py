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

    def needs_outcome_of(self, earlier: "Footprint") -> bool:
        """Whether this call can be judged, previewed or read only once `earlier` is over."""
        if earlier.effect != "write":
            return False
        return not (self._paths.isdisjoint(earlier._lineage) and earlier._paths.isdisjoint(self._lineage))

    @cached_property
    def _paths(self) -> set[str]:
        return {name.casefold() for target in self.targets for name in target.names}

    @cached_property
    def _lineage(self) -> set[str]:
        """The paths, and every folder above them."""
        lineage: set[str] = set()
        for path in self._paths:
            while path not in lineage:
                lineage.add(path)
                path = str(PurePath(path).parent)
        return lineage
