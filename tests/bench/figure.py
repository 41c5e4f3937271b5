"""One measured figure, and how it is printed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    floor: float | None = None  # the same figure for the barest program, from the same run

    def row(self):
        floor = "" if self.floor is None else f"{self.floor:,.2f} {self.unit}"
        return row(self.name, f"{self.value:,.2f} {self.unit}", floor, self._target())

    def _target(self):
        if self.at_most is not None:
            bound, met = f"<= {self.at_most:g}", self.value <= self.at_most
        elif self.at_least is not None:
            bound, met = f">= {self.at_least:g}", self.value >= self.at_least
        else:
            return ""
        return f"{bound} {self.unit}, {'met' if met else 'MISSED'}"


@dataclass(frozen=True)
class Missing:
    """A figure that could not be taken."""

    name: str
    reason: str

    def row(self):
        return row(self.name, "not measured", "", self.reason)


def row(name, measured, floor, target):
    """A row of a Markdown table, which also lines up in a terminal."""
    name = name.replace("|", r"\|")
    return f"| {name:<66} | {measured:>12} | {floor:>10} | {target:<20} |"


HEADING = f"{row('', 'Measured', 'Floor', 'Target')}\n|{'-' * 68}|{'-' * 13}:|{'-' * 11}:|{'-' * 22}|"
