"""All the text of a local page. The reader of fetched pages keeps only the main article."""

import re
from html.parser import HTMLParser

from sayso.tools.formats.document import Part, sections

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCK_NAMES = """
    address article aside blockquote body br button caption dd details div dl dt fieldset figcaption figure
    footer form header hr legend li main nav ol option p pre section summary table textarea title tr ul
"""
_BLOCKS = frozenset([*_BLOCK_NAMES.split(), *_HEADINGS])
_ROW_ENDS = ("tr", "table", *_HEADINGS)
_CODE = ("script", "style")
_SPACES = re.compile(r"\s+")


def html_parts(page: str) -> list[Part]:
    reader = _Reader()
    reader.feed(page)
    reader.close()
    reader.end_line()
    return sections(reader.blocks)


class _Reader(HTMLParser):
    """Builds no tree, so that neither depth nor unclosed tags can lose text."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[tuple[str, str]] = []
        self._pieces: list[str] = []
        self._level = 0
        self._in_row = self._in_code = self._preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._break_at(tag)
        self._in_code = tag in _CODE
        if tag in _HEADINGS:
            self._level = int(tag[1])
        elif tag == "pre":
            self._preformatted = True
        elif tag in ("td", "th"):
            self._pieces.append(" | " if self._in_row else "| ")
            self._in_row = True
        elif tag == "sup":
            self._pieces.append("^")  # or 10² would read as 102
        elif tag in ("img", "input"):
            named = dict(attrs)
            if named.get("type") not in ("hidden", "password"):
                self._pieces.append(f" {named.get('alt') or named.get('value') or ''} ")

    def handle_endtag(self, tag: str) -> None:
        self._break_at(tag)
        self._in_code = False
        if tag == "pre":
            self._preformatted = False

    def handle_data(self, data: str) -> None:
        if not self._in_code:
            self._pieces.append(data)

    def _break_at(self, tag: str) -> None:
        if tag in _ROW_ENDS or (tag in _BLOCKS and not self._in_row and not (self._level and tag == "br")):
            self.end_line()
        elif tag in _BLOCKS:
            self._pieces.append(" ")

    def end_line(self) -> None:
        text = "".join(self._pieces) + " |" * self._in_row
        text = text.strip("\n") if self._preformatted else _SPACES.sub(" ", text).strip()
        if text:
            self.blocks.append((text, f"{'#' * self._level} {text}") if self._level else ("", text))
            self._level = 0
        self._pieces.clear()
        self._in_row = False
