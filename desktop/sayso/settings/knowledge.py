"""Search and skills."""

from sayso.settings.section import Positive, Section


class Search(Section, frozen=True):
    tool_budget: Positive = 3000  # tokens of tool definitions, past which they are loaded on demand
    embeddings: bool = True  # off: search by keywords alone, and download nothing


class Skills(Section, frozen=True):
    disabled: tuple[str, ...] = ()
