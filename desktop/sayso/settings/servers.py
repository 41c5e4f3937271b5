"""MCP servers."""

from sayso.settings.section import Section


class Server(Section, frozen=True):
    name: str
    trusted: bool = False
