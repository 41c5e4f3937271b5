"""Shell commands."""

from sayso.settings.section import Section


class Shell(Section, frozen=True):
    seconds: float = 120.0
