"""From a response to the text that a model can read."""

import re
import tempfile
from pathlib import Path

from sayso.tools.contract import ToolError
from sayso.tools.formats import Unreadable, read_document
from sayso.tools.reading.decoding import NotText
from sayso.tools.web.http import Response

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_LOOKS_LIKE_HTML = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)
_BINARY_TYPES = re.compile(r"(image|audio|video|font)/(?!svg)|application/(pdf|zip|gzip)")
_MOST_TAGS = 150_000  # past this many, finding the main text takes too long, and all the text is given
_BLOCKS = ("p", "div", "li", "tr", "br", "pre", "dt", "dd", "h1", "h2", "h3", "h4", "h5", "h6")


def readable_text(response: Response, url: str) -> str:
    """Slow for a large page: call it in a thread."""
    if response.media_type in _HTML_TYPES or (
        not response.media_type and _LOOKS_LIKE_HTML.match(response.body)
    ):
        return _page_text(response, url) or "[The page has no text. It may need JavaScript.]"
    if response.body.startswith(b"%PDF-"):
        return _pdf_text(response.body, url)
    try:
        if _BINARY_TYPES.match(response.media_type):
            raise NotText
        return response.text()
    except NotText:
        kind = response.media_type or "binary data"
        raise ToolError(f"{url} is {kind} ({len(response.body):,} bytes), not text.") from None


def _pdf_text(content: bytes, url: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "page.pdf")).write_bytes(content)
        try:
            return "\n\n".join(f"[{part.label}]\n{part.text}" for part in read_document(path))
        except Unreadable as error:
            raise ToolError(f"{url} is a PDF that cannot be read: it is {error.problem}.") from None


def _page_text(response: Response, url: str) -> str:
    import trafilatura

    # Without a charset in the headers, the library finds the page's own.
    page = trafilatura.load_html(response.text() if response.charset else response.body)
    if page is None:  # a fragment
        page = trafilatura.load_html(f"<html><body>{response.body.decode(errors='replace')}</body></html>")
    if page is None:
        return ""
    title = " ".join((page.findtext(".//title") or "").split())
    text = None
    if response.body.count(b"<") <= _MOST_TAGS:
        text = trafilatura.extract(
            page, url=url, output_format="markdown", include_links=True, favor_recall=True, fast=True
        )
    if not text:
        for element in page.iter("script", "style", "title"):
            element.text = ""
        for element in page.iter(*_BLOCKS, "td", "th"):
            element.tail = ("\n" if element.tag in _BLOCKS else "\t") + (element.tail or "").strip()
        text = "\n".join(filter(None, map(str.strip, "".join(page.itertext()).split("\n"))))
    return f"Title: {title}\n\n{text}" if title and text else text
