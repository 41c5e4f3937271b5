"""Indexed documents."""

from sayso.settings.section import Section


class Documents(Section, frozen=True):
    add_passages: bool = True  # before the first step, when they are relevant enough
