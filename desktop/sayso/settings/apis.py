"""Services described by an OpenAPI document."""

from sayso.settings.section import Section


class Api(Section, frozen=True):
    name: str
    source: str  # the document: a URL, or a file's absolute path
    base_url: str = ""  # empty: the document's first server
    scheme: str = ""  # the security scheme that the key is for; empty: the document's first
    trusted: bool = False  # its GET operations run without asking
    disabled: tuple[str, ...] = ()  # operations
    descriptions: dict[str, str] = {}  # operation → what the model is told in place of the document's text
