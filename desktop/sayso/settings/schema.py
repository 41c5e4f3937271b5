"""Everything in settings.toml, with its default."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from sayso.settings.apis import Api
from sayso.settings.databases import Database, SavedQuery
from sayso.settings.documents import Documents
from sayso.settings.knowledge import Search, Skills
from sayso.settings.rules import Guardrails, Rule
from sayso.settings.section import Positive, Section
from sayso.settings.servers import Server
from sayso.settings.shell import Shell
from sayso.settings.telemetry import Telemetry
from sayso.settings.web import Web


class Provider(Section, frozen=True):
    name: str
    base_url: str
    model: str = ""
    api: Literal["chat", "responses"] = "chat"
    preset: str = ""  # whose quirks apply; by default told from the address
    context_tokens: Annotated[int, Meta(ge=0)] = 0  # 0: as the server says


class Limits(Section, frozen=True):
    """For one run."""

    steps: Positive = 40
    minutes: Annotated[float, Meta(gt=0)] = 30.0  # waits for the user do not count
    tokens: Positive = 20_000_000
    dollars: Annotated[float, Meta(gt=0)] = 5.0


class Memory(Section, frozen=True):
    enabled: bool = True
    extract: bool = True  # the window asks the model for memories to propose after a conversation


class Workspace(Section, frozen=True):
    path: str
    local_models_only: bool = False
    confirmed: bool = False  # for a home folder or a filesystem root
    trusted: bool = False  # its AGENTS.md and skills reach the model


class Settings(Section, frozen=True):
    provider: str = ""  # the name of the one that new conversations use; by default the first
    read_only: bool = False
    theme: Literal["system", "light", "dark"] = "system"
    expire_after_days: Annotated[int, Meta(ge=0)] = 0  # unused conversations are deleted then; 0: never
    limits: Limits = Limits()
    providers: tuple[Provider, ...] = ()
    rules: tuple[Rule, ...] = ()
    guardrails: Guardrails = Guardrails()
    workspaces: tuple[Workspace, ...] = ()
    servers: tuple[Server, ...] = ()
    apis: tuple[Api, ...] = ()
    databases: tuple[Database, ...] = ()
    saved_queries: tuple[SavedQuery, ...] = ()
    shell: Shell = Shell()
    web: Web = Web()
    search: Search = Search()
    skills: Skills = Skills()
    documents: Documents = Documents()
    memory: Memory = Memory()
    telemetry: Telemetry = Telemetry()

    @property
    def default_provider(self) -> Provider | None:
        named = (provider for provider in self.providers if provider.name == self.provider)
        return next(named, self.providers[0] if self.providers else None)

    def workspace(self, path: str) -> Workspace:
        return next((known for known in self.workspaces if known.path == path), Workspace(path))

    def is_local_only(self, folder: str | None) -> bool:
        """Whether it lies in, or holds, a folder that is marked "local models only"."""
        marked = (Path(x.path).expanduser().resolve() for x in self.workspaces if x.local_models_only)
        return folder is not None and any(
            Path(folder).is_relative_to(x) or x.is_relative_to(folder) for x in marked
        )
