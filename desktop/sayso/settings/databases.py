"""Databases, and queries saved as tools."""

from typing import Annotated, Literal

from msgspec import Meta

from sayso.settings.section import Section

DATABASE_NAME = r"^\w[\w .-]{0,63}\Z"
QUERY_NAME = r"^[A-Za-z][A-Za-z0-9_]{0,49}\Z"

ParameterType = Literal["string", "integer", "number", "boolean"]


class Database(Section, frozen=True):
    name: Annotated[str, Meta(pattern=DATABASE_NAME)]
    url: str  # without its password


class Parameter(Section, frozen=True):
    name: Annotated[str, Meta(pattern=QUERY_NAME)]  # written :name in the query
    type: ParameterType = "string"
    description: str = ""


class SavedQuery(Section, frozen=True):
    name: Annotated[str, Meta(pattern=QUERY_NAME)]
    database: str
    sql: str
    description: str = ""
    parameters: tuple[Parameter, ...] = ()

    @property
    def tool(self) -> str:
        """The prefix keeps it from taking the place of another tool."""
        return f"query_{self.name}"
