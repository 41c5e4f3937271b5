"""The user's rules and guardrails."""

from typing import Literal

from sayso.settings.section import Section


class Rule(Section, frozen=True):
    """Matches a call when every condition that it sets holds."""

    action: Literal["allow", "ask", "deny"]
    tool: str  # a name, or a pattern such as "github__*"
    path: str = ""  # a glob; a relative one starts at the workspace
    argument: str = ""  # the argument that the next three look at
    equals: str | int | float | bool | None = None
    at_least: float | None = None
    at_most: float | None = None
    conversation: str = ""  # empty: always

    def __post_init__(self) -> None:
        compares = any(value is not None for value in (self.equals, self.at_least, self.at_most))
        if compares != bool(self.argument):
            raise ValueError("`argument` goes together with `equals`, `at_least` or `at_most`")
        if self.action == "allow" and not self.tool.strip("*?_"):
            raise ValueError("an allow rule must name a tool; nothing approves everything")


class Guardrails(Section, frozen=True):
    mask: tuple[str, ...] = ()
