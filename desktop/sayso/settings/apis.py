"""Services described by an OpenAPI document."""

from sayso.settings.section import Section


class Api(Section, frozen=True):
    name: str
    trusted: bool = False
