"""MCP servers."""

from typing import Annotated, Literal

from msgspec import Meta

from sayso.settings.section import Section

Era = Literal["auto", "legacy", "modern"]


class Launch(Section, frozen=True):
    """What is run, or where it is reached. Any text may hold `${env:NAME}` and `${secret:NAME}`."""

    command: str = ""
    args: tuple[str, ...] = ()
    cwd: str = ""  # empty: the home folder
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    transport: Literal["auto", "http", "sse"] = "auto"
    protocol: Era = "auto"
    # For a sign-in service that does not register clients by itself: the first three, or the last.
    issuer: str = ""
    client_id: str = ""
    client_secret: str = ""
    client_metadata_url: str = ""


class Server(Launch, frozen=True, kw_only=True):
    name: str
    enabled: bool = True
    confirmed: bool = True  # False until the user has seen a command that they did not type
    trusted: bool = False  # its word that a tool only reads is believed
    seconds: Annotated[float, Meta(gt=0, le=86_400)] = 120.0  # for a call to answer or report progress
    disabled_tools: tuple[str, ...] = ()
    descriptions: dict[str, str] = {}  # by tool, in place of the server's own

    @property
    def launch(self) -> Launch:
        return Launch(**{field: getattr(self, field) for field in Launch.__struct_fields__})
