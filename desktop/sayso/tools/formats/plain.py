"""Files that are text already: Markdown, CSV, HTML and the rest."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from sayso.tools.formats.document import TEXT_LIMIT, Document, Part, Unreadable, misnamed, sections
from sayso.tools.formats.grid import header_of
from sayso.tools.formats.html import html_parts
from sayso.tools.reading.decoding import NotText, encoding_of, plain_chunks

_HTML_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|meta|table)\b", re.IGNORECASE)
_CHARSET = re.compile(rb"<meta[^>]+charset\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_QUOTED = re.compile(r'"[^"]*"')


def decoded(file: BinaryIO, *, promised_packed: bool) -> str:
    """Programs export HTML and CSV under the names of Office files, so a broken promise is no fault."""
    if file.seek(0, os.SEEK_END) > TEXT_LIMIT:
        raise Unreadable("too large", f"the limit for text is {TEXT_LIMIT // 10**6} MB.")
    try:
        text = "".join(plain_chunks(file))
    except NotText:
        if promised_packed:
            raise misnamed() from None
        file.seek(0)
        cause = "NUL bytes" if b"\0" in file.read(8192) else "control characters"
        raise Unreadable("binary", f"it holds {cause}, and is no PDF, Word or Excel file.") from None
    if promised_packed and not text:
        raise Unreadable("damaged", "it is empty.")
    if promised_packed and text.startswith("{\\rtf"):
        raise Unreadable("binary", "it is Rich Text. Save it as .docx.")
    return text


def read_plain(file: BinaryIO, suffix: str, *, promised_packed: bool) -> Document:
    text = decoded(file, promised_packed=promised_packed)
    if suffix in (".html", ".htm", ".xhtml") or (promised_packed and _HTML_START.match(text)):
        return Document(tuple(html_parts(_as_declared(file) or text)))
    if suffix in (".md", ".markdown", ".mdx"):
        return Document(tuple(sections(_markdown_lines(text))))
    is_table = suffix in (".csv", ".tsv", ".tab", ".xls", ".xlsx")
    return Document((Part("", text, header=_table_header(text) if is_table else ""),) if text.strip() else ())


def _as_declared(file: BinaryIO) -> str:
    """A page that is not Unicode knows its code page better than a guess does."""
    file.seek(0)
    data = file.read()
    if (declared := _CHARSET.search(data[:4096])) and not encoding_of(data).codec.startswith("utf"):
        with suppress(LookupError, UnicodeError):
            codec = codecs.lookup(declared[1].decode()).name
            if not codec.startswith("utf"):
                return data.decode("cp1252" if codec == "iso8859-1" else codec)  # as browsers do
    return ""


def _markdown_lines(text: str) -> Iterator[tuple[str, str]]:
    lines = text.split("\n")
    fence = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        heading = ""
        if fence:
            fence = "" if line.strip().startswith(fence) else fence
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif marked := _HEADING.match(line):
            heading = re.sub(r" #+$", "", marked[1].strip()[:200])
        elif following.startswith("===") and not following.strip("= "):
            heading = line.strip()
        yield heading, line


def _table_header(text: str) -> str:
    lines = text[:200_000].split("\n")[:30]
    bare = [_QUOTED.sub("x", line) for line in lines]
    separator = max("\t;|,", key=lambda mark: sum(mark in line for line in bare))
    return header_of(lines, [sum(bool(field.strip()) for field in line.split(separator)) for line in bare])
