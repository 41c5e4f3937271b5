"""Everything in settings.toml, with its default."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(gt=0)]


class Section(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Provider(Section, frozen=True):
    name: str
    base_url: str
    model: str = ""
    api: Literal["chat", "responses"] = "chat"
    preset: str = ""  # whose quirks apply; by default told from the address


class Limits(Section, frozen=True):
    """For one run."""

    steps: Positive = 40
    minutes: Annotated[float, Meta(gt=0)] = 30.0  # waits for the user do not count
    tokens: Positive = 5_000_000
    dollars: Annotated[float, Meta(gt=0)] = 5.0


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


class Workspace(Section, frozen=True):
    path: str
    local_models_only: bool = False
    confirmed: bool = False  # for a home folder or a filesystem root


class Settings(Section, frozen=True):
    provider: str = ""  # the name of the one that new conversations use; by default the first
    read_only: bool = False
    theme: Literal["system", "light", "dark"] = "system"
    limits: Limits = Limits()
    providers: tuple[Provider, ...] = ()
    rules: tuple[Rule, ...] = ()
    workspaces: tuple[Workspace, ...] = ()

    @property
    def default_provider(self) -> Provider | None:
        named = (provider for provider in self.providers if provider.name == self.provider)
        return next(named, self.providers[0] if self.providers else None)

    def workspace(self, path: str) -> Workspace:
        return next((known for known in self.workspaces if known.path == path), Workspace(path))
