"""Databases, and queries saved as tools."""

from sayso.settings.section import Section


class Database(Section, frozen=True):
    name: str
    url: str  # without its password


class SavedQuery(Section, frozen=True):
    name: str
    database: str
    sql: str
