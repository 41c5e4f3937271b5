"""Search and skills."""

from sayso.settings.section import Section


class Search(Section, frozen=True):
    tool_budget: int = 3000  # tokens of tool definitions, past which they are loaded on demand


class Skills(Section, frozen=True):
    disabled: tuple[str, ...] = ()
