"""Fetching and searching."""

from sayso.settings.section import Section


class Web(Section, frozen=True):
    searxng_url: str = ""  # empty: search through ddgs
