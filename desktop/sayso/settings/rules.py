"""The user's rules and guardrails."""

import re
import shlex
from typing import Literal

from sayso.settings.section import Section


class Rule(Section, frozen=True):
    """Matches a call when every condition that it sets holds."""

    action: Literal["allow", "ask", "deny"]
    tool: str  # a name, or a pattern such as "github__*"
    path: str = ""  # a glob; a relative one starts at the workspace
    command: str = ""  # its first words
    site: str = ""  # "example.com", "*.example.com" or "example.com/docs"
    statement: str = ""  # "UPDATE waitlist"
    unconfined: bool = False  # an allowed command may also run outside the sandbox
    argument: str = ""  # the one that the next three look at, or else `path`, `command` or `site`
    equals: str | int | float | bool | None = None
    at_least: float | None = None
    at_most: float | None = None
    conversation: str = ""  # empty: always
    run: int = 0  # one run of that conversation; 0: all

    def __post_init__(self) -> None:
        if sum(map(bool, (self.path, self.command, self.site, self.statement))) > 1:
            raise ValueError("a rule takes only one of `path`, `command`, `site` and `statement`")
        if "\0" in self.path:
            raise ValueError("`path` holds a NUL character")
        if self.compares and not self.argument:
            raise ValueError("`equals`, `at_least` and `at_most` need an `argument`")
        if self.argument and not (self.compares or self.path or self.command or self.site):
            raise ValueError("`argument` needs something to be compared with")
        if self.action == "allow" and not re.match(r"\w", self.tool):
            raise ValueError("an allow rule must name a tool; nothing approves everything")
        if self.command and not shlex.split(self.command):
            raise ValueError("`command` is empty")
        if self.unconfined and not self.command:
            raise ValueError("`unconfined` needs a `command`")
        if self.run and not self.conversation:
            raise ValueError("`run` needs a `conversation`")

    @property
    def compares(self) -> bool:
        return self.equals is not None or self.at_least is not None or self.at_most is not None

    def describe(self) -> str:
        words = [self.action, self.tool]
        place = self.path or self.command or self.site or self.statement
        if place:
            words.append(f"with {self.argument} in" if self.argument and not self.compares else "on")
            words.append(place)
        if self.unconfined:
            words.append("even unconfined")
        for sign, value in (("=", self.equals), ("≥", self.at_least), ("≤", self.at_most)):
            if value is not None:
                words.append(f"when {self.argument} {sign} {value!r}")
        if self.conversation:
            words.append("in one run" if self.run else "in one conversation")
        return " ".join(words)


class Policy(Section, frozen=True):
    """A requirement in plain language, which the run's model checks. It can block or warn, never allow."""

    text: str
    on: Literal["input", "output"] = "output"  # the user's messages, or the model's answers and writes
    action: Literal["block", "warn"] = "warn"


class Guardrails(Section, frozen=True):
    mask: tuple[str, ...] = ()  # regular expressions for what the model must not see
    block: tuple[str, ...] = ()  # …and for what stops a message, a result, a call or an answer
    policies: tuple[Policy, ...] = ()

    def __post_init__(self) -> None:
        for pattern in (*self.mask, *self.block):
            try:
                matches_nothing = re.fullmatch(pattern, "")
            except re.error as error:
                raise ValueError(f"“{pattern}” is not a regular expression: {error}") from None
            if matches_nothing:
                raise ValueError(f"“{pattern}” matches empty text, and so everywhere")

    def joined(self, other: Guardrails) -> Guardrails:
        if not (other.mask or other.block or other.policies):
            return self
        return Guardrails(self.mask + other.mask, self.block + other.block, self.policies + other.policies)
