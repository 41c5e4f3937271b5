"""Finding the citations in an answer, and what they cite."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from sayso.journal import events as ev
from sayso.journal.state import Call, Conversation
from sayso.journal.values import Reference
from sayso.knowledge.documents.reach import references_in

_FENCED = r"^[ \t>]*(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})[\s\S]*?(?:^[ \t>]*(?P=fence)|\Z)"
_INLINE = r"(?<!`)(?P<ticks>`{1,9})(?!`)[^\n]{0,2000}?(?<!`)(?P=ticks)(?!`)"
_URL = r"https?://(?:[^\s<>()\[\]]|\([^\s<>()]{0,200}\))+"
_BRACKETS = r"[\[【](?P<inside>[^\[\]【】\n]{1,500})[\]】]"
_TARGET = r"\((?P<target>(?:[^()\n]|\([^()\n]{0,200}\)){0,2000})\)"
_IMAGE = r"!\[[^\[\]\n]{0,500}\]\([^()\n]{0,2000}\)"
# Code and images are matched only to be passed over.
_TOKEN = re.compile(rf"{_FENCED}|{_INLINE}|{_IMAGE}|{_BRACKETS}(?:{_TARGET})?|(?P<url>{_URL})", re.MULTILINE)
_INTRODUCTION = re.compile(r"^(?:sources?:|see|from|cf\.)\s+", re.IGNORECASE)
_PAGES = re.compile(r"(?:,\s*|\s+)(?:pp?\.?|pages?)\s*(\d{1,5})(?:\s*[-–]\s*(\d{1,5}))?$")
_DOCUMENT = re.compile(
    r"[^,\"'=]*[^,\s.*]\.(?:pdf|docx?|xlsx?|xlsm|ods|csv|tsv|html?|md|txt|rst|eml)(?:,.*)?"
)
_FILE_AND_PLACE = re.compile(r"[^,\"'=]*\w\.[a-z]{1,5}, (?:p\.|lines?) \d.*")
_FOUND_LINES = re.compile(r"\n\n(.+) \([\d,]+\)((?:\n\d+: .*)+)")  # of one file, by search_files
_CLAIM_END = re.compile(r"[.!?]\s|[。！？\n]")


@dataclass(frozen=True, slots=True)
class Citation:
    start: int  # in the answer's text, with its brackets unless it shares them
    end: int
    label: str
    claim: str  # the sentence that it supports
    references: tuple[Reference, ...]  # several passages can share a label

    @property
    def matched(self) -> bool:
        """False: the model was given nothing by this name, and may have made it up."""
        return bool(self.references)


class Citations:
    def __init__(self, conversation: Conversation, before: float = float("inf")) -> None:
        """`before`: the `seq` of the step that answers, which cannot have used what came later."""
        self._conversation = conversation
        self._before = before

    def find(self, answer: str) -> list[Citation]:
        """In order. Code, ordinary brackets and links to pages that were not fetched are none."""
        return [
            Citation(start, end, label, _claim(answer, token.start(), token.end()), tuple(references))
            for token in _TOKEN.finditer(answer)
            for start, end, label, references in self._cited_by(token)
        ]

    def _cited_by(self, token: re.Match[str]) -> Iterator[tuple[int, int, str, list[Reference]]]:
        inside, target = token["inside"], token["target"]
        if url := (token["url"] or "").rstrip(".,;:!?'\"*_"):
            if pages := self._fetched(url):
                yield token.start(), token.start() + len(url), url, pages
        elif not inside:
            return
        elif target is not None:
            if found := self._fetched(target.strip().split(" ")[0].strip("<>")) or self._named(inside):
                yield *token.span(), inside, found
        else:
            start, end = token.span()
            # As in rows[data.csv], [notes.md][1] and a link's definition.
            is_syntax = re.match(r"[\w\\]\[", token.string[max(start - 1, 0) : start + 1]) or re.match(
                r": ?http|\[\d*\]", token.string[end : end + 8]
            )
            pieces = self._pieces(inside)
            for offset, piece in pieces:
                found = self._named(piece)
                if found or (not is_syntax and self._looks_cited(piece)):
                    span = (
                        (start + 1 + offset, start + 1 + offset + len(piece)) if pieces[1:] else (start, end)
                    )
                    yield *span, piece, found

    def _pieces(self, inside: str) -> list[tuple[int, str]]:
        """One pair of brackets may hold several citations."""
        whole = [(0, inside.strip())]
        if _plain(inside) in self._by_label:
            return whole
        for piece in (r"[^;\s](?:[^;]*[^;\s])?", r"[^,\s](?:[^,]*[^,\s])?"):
            pieces = [(match.start(), match[0]) for match in re.finditer(piece, inside)]
            if pieces[1:] and (";" in inside or all(self._looks_cited(text) for _, text in pieces)):
                return pieces
        return whole

    def _looks_cited(self, text: str) -> bool:
        plain = _plain(text)
        is_row = "," in plain and plain.split(",")[0] in self._query_names
        return is_row or any(re.fullmatch(shape, plain) for shape in (_URL, _DOCUMENT, _FILE_AND_PLACE))

    def _named(self, text: str) -> list[Reference]:
        plain = _plain(text)
        if re.fullmatch(_URL, plain):
            return self._fetched(_INTRODUCTION.sub("", text.strip()))
        if pages := re.fullmatch(r"(.*, p\. )(\d+)-(\d+)", plain):
            numbers = range(int(pages[2]), int(pages[3]) + 1)[:50]
            return [found for number in numbers for found in self._named(f"{pages[1]}{number}")]
        return self._by_label.get(plain) or self._in_files(plain)

    def _in_files(self, plain: str) -> list[Reference]:
        """A file may be cited without a place, by more or less of its path, or after it was read."""
        name, _, place = plain.partition(", ")
        if "." not in name:
            return []
        files = [x for x in self._given if f"/{_plain(x.location)}".endswith(f"/{name.lstrip('/')}")]
        if not place:
            return files
        named = re.compile(rf"{re.escape(place)}(?!\w)", re.IGNORECASE)
        return [
            file
            for file in files
            if _plain(file.place.get("label", "")) == place
            or named.search(file.text)
            or file.place.get("stored") == "attached"  # its text is not at hand
            or (re.match(r"(lines?|rows?) \d", place) and not file.place.get("page"))
        ]

    def _fetched(self, url: str) -> list[Reference]:
        wanted = _address(url)
        return [x for x in self._given if x.kind == "page" and _address(x.location) == wanted][-1:]

    @cached_property
    def _given(self) -> list[Reference]:
        """The latest last."""
        conversation, before = self._conversation, self._before
        given = [*references_in(conversation, before), *_attached(conversation, before)]
        for call in conversation.calls.values():
            if call.finished and call.finished.seq < before:
                given += _read_by(call)
        return given

    @cached_property
    def _by_label(self) -> dict[str, list[Reference]]:
        found: dict[str, list[Reference]] = {}
        for reference in self._given:
            if not is_stored(reference):
                found.setdefault(_plain(reference.label), []).append(reference)
        return found

    @cached_property
    def _query_names(self) -> set[str]:
        return {_plain(x.label).split(",")[0] for x in self._given if x.kind == "row"}


def is_stored(reference: Reference) -> bool:
    """Whether its source is the conversation's own copy of a text, rather than a passage in the index."""
    return "stored" in reference.place


def _attached(conversation: Conversation, before: float) -> Iterator[Reference]:
    for run in conversation.runs:
        for message in (run.started, *run.entries):
            if isinstance(message, ev.RunStarted | ev.NoteAdded) and message.seq < before:
                for file in (x for x in message.attachments if x.is_text):
                    yield Reference(
                        "document", file.name, file.name, "", {"stored": "attached", "blob": file.digest}
                    )


def _read_by(call: Call) -> Iterator[Reference]:
    done, workspace = call.finished, call.step.options.workspace or ""
    if done is None or done.status != "ok":
        return
    place = {"stored": "read", "blob": done.handle}
    if call.tool == "fetch_url":
        yield Reference("page", url := call.arguments["url"], url, done.result, place)
    elif call.tool == "read_file":
        yield Reference(
            "document", name := call.arguments["path"], os.path.join(workspace, name), done.result, place
        )
    elif call.tool == "search_files":
        for name, lines in _FOUND_LINES.findall(done.result):
            yield Reference(
                "document", name, os.path.join(workspace, name), lines.strip(), {"stored": "found"}
            )


def _plain(label: str) -> str:
    """One spelling for the ways in which models write the same."""
    label = " ".join(_INTRODUCTION.sub("", label.strip()).casefold().replace("\\_", "_").split())
    label = _PAGES.sub(lambda match: f", p. {'-'.join(filter(None, match.groups()))}", label)
    return re.sub(r" ?, ?", ", ", label.replace("\\", "/"))


def _address(url: str) -> tuple[str, str]:
    host, path = re.split(r"(?=[/?])|$", url.strip().partition("#")[0].partition("://")[2], maxsplit=1)
    return host.lower(), unquote(path).rstrip("/")


def _claim(answer: str, start: int, end: int) -> str:
    before = re.sub(r"\[[^\[\]]*\]", "", answer[max(start - 600, 0) : start]).rstrip(" .!?。(")
    claim = _CLAIM_END.split(before)[-1].strip()
    if len(claim.split()) < 4:  # "According to [rules.pdf], …"
        claim = f"{claim} {_CLAIM_END.split(answer[end : end + 600])[0]}".strip(" .")
    return claim
