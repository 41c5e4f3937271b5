"""Where the values in a call's arguments came from: the user, or outside text."""

import asyncio
import html
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote

from sayso.consent.destinations import Destination, leaves
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Call, Run
from sayso.journal.values import Json, Origin
from sayso.text import shorten

# Their results are the user's own words, or instructions that the user installed.
_USERS_VOICE = frozenset({"ask_user", "load_skill"})
_NAMES_ID = re.compile(r"(^|_)(ids?|number|numbers|key|sha|ref|uuid|slug)$|[a-z]Ids?$")
_LOOKS_LIKE_ID = re.compile(r"(?=.*\d)[\w#:./-]{3,80}")
_MOST_IDS = 20
_ENTITY = re.compile(r"&#?\w{1,10};")
_JSON_ESCAPE = re.compile(r'\\(u[0-9a-fA-F]{4}|[nrt/"\\])')


@dataclass(frozen=True, slots=True)
class Suspect:
    """A destination that outside text supplied and the user did not."""

    destination: Destination
    origin: Origin
    source: str

    @property
    def warning(self) -> str:
        value = shorten(self.destination.spelled, 200)
        return f"{value} came from {self.source}, not from you. Check that you mean it."


@dataclass(frozen=True, slots=True)
class _Outside:
    call: str  # empty for an attachment
    label: str
    text: str
    blob: str  # the whole text, when `text` is only its start
    asked: str  # the call's arguments: a result that only echoes them is no source


class Provenance:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._folded: dict[str, str] = {}

    async def suspects(self, call: Call, destinations: Sequence[Destination]) -> list[Suspect]:
        if not destinations:
            return []
        said, outside = "\n".join(self._said_by_user()).casefold(), self._outside_before(call)
        found = await asyncio.to_thread(lambda: [self._trace(x, said, outside) for x in destinations])
        return [suspect for suspect in found if suspect]

    async def origins_of_ids(self, call: Call, arguments: Json) -> list[Origin]:
        """The latest result that holds each id, so that "close 4127" can be judged."""
        ids = (
            str(value)
            for name, value in leaves(arguments)
            if not isinstance(value, bool)
            and (_NAMES_ID.search(name) or _LOOKS_LIKE_ID.fullmatch(str(value)))
        )
        wanted = [value for value in islice(dict.fromkeys(ids), _MOST_IDS) if 0 < len(value) <= 200]
        outside = self._outside_before(call)[::-1]
        found = await asyncio.to_thread(
            lambda: [self._find([x], x, outside) or self._find([x], x, outside, echoes=True) for x in wanted]
        )
        return [hit[0] for hit in found if hit and hit[0].call]

    def _trace(self, destination: Destination, said: str, outside: list[_Outside]) -> Suspect | None:
        forms, holders = _forms(destination)
        if any(_position(form, said) is not None for form in forms):
            return None
        if destination.kind == "path":
            if any(_position(folder, said, whole_path=True) is not None for folder in holders):
                return None  # the user named a folder that holds it
            forms += holders[:1]
        else:
            # A planted address usually gets data appended, so its host counts too.
            forms += [host for host in holders if _position(host, said) is None]
        hit = self._find(forms, destination.spelled, outside)
        if hit is None:
            return None
        return Suspect(destination, Origin(hit[0].value, hit[0].call, hit[0].excerpt, suspect=True), hit[1])

    def _find(
        self, forms: Sequence[str], value: str, outside: list[_Outside], echoes: bool = False
    ) -> tuple[Origin, str] | None:
        for form in forms:
            for each in outside:
                folded = self._fold(each)
                at = _position(form, folded)
                if at is not None and (echoes or form.casefold() not in each.asked.casefold()):
                    in_text = at < len(each.text) and folded.startswith(each.text.lower())
                    shown = each.text if in_text else folded
                    return Origin(value, each.call, _excerpt(shown, at, len(form))), each.label
        return None

    def _fold(self, outside: _Outside) -> str:
        key = outside.blob or outside.call or outside.text
        if key not in self._folded:
            whole = self._log.blobs.path(key).read_text("utf-8") if outside.blob else outside.text
            plain = _unescaped(whole)
            # Both, since the backslash of C:\new is no escape.
            self._folded[key] = (whole if plain == whole else f"{whole}\n{plain}").casefold()
        return self._folded[key]

    def _outside_before(self, call: Call) -> list[_Outside]:
        conversation = self._log.conversation
        outside = [
            _Outside("", f"the attachment {attachment.name}", "", attachment.digest, "")
            for attachment in conversation.attachments
            if attachment.is_text
        ]
        notes = (x for run in conversation.nodes.values() if isinstance(run, Run) for x in run.entries)
        for note in notes:
            if isinstance(note, ev.NoteAdded) and note.source == "passages":
                outside.append(_Outside("", "a passage from your documents", note.text, "", ""))
        for other in conversation.calls.values():
            finished = other.finished
            if finished and finished.seq < call.seq and finished.status in ("ok", "error"):
                label = f"the result of {other.tool}" + (f" ({finished.title})" if finished.title else "")
                if other.tool not in _USERS_VOICE:
                    asked = other.requested.arguments
                    outside.append(_Outside(other.id, label, finished.result, finished.handle, asked))
        return outside

    def _said_by_user(self) -> Iterator[str]:
        conversation = self._log.conversation
        for run in conversation.runs:
            yield run.started.text
            notes = (x for x in run.entries if isinstance(x, ev.NoteAdded))
            # The user has approved each memory.
            yield from (note.text for note in notes if note.author == "user" or note.source == "memories")
        for call in conversation.calls.values():
            for event in call.history:
                if isinstance(event, ev.QuestionAnswered):
                    yield from (str(value) for _, value in leaves(event.content))
                elif isinstance(event, ev.CallDecided) and event.by == "user":
                    yield event.note
                    # Only what they typed: approving an edit does not vouch for the rest.
                    typed = (str(value) for _, value in leaves(event.arguments))
                    yield from (
                        text for text in typed if len(text) < 500 and text not in call.requested.arguments
                    )


def _unescaped(text: str) -> str:
    """As a model reads JSON, HTML and URLs."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] == "u":
            return chr(int(code[1:], 16)).encode(errors="replace").decode()
        return "\n" if code in "nrt" else code

    return unquote(_ENTITY.sub(lambda x: html.unescape(x[0]), _JSON_ESCAPE.sub(character, text)))


def _excerpt(text: str, at: int, length: int) -> str:
    """The line that holds it, from a whole word. A line with little else gets those after it too."""
    start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at, at + 300)
    if end < 0 or end - start < length + 20:
        end = at + 300
    if start >= at - 60:
        return shorten(text[start:end], 200)
    return "…" + shorten(text[text.find(" ", at - 60, at) + 1 or at - 60 : end], 200)


def _forms(destination: Destination) -> tuple[list[str], list[str]]:
    """The ways that text may spell a destination, and what holds it, nearest first."""
    value = destination.value
    if destination.kind == "url":
        bare = re.split(r"[?#]", value.partition("://")[2] or value)[0].rstrip("/").removeprefix("www.")
        return [bare], [bare.partition("/")[0].rpartition("@")[2]]
    if destination.kind == "path":
        home, folders = os.path.expanduser("~"), []
        for path in (value, destination.spelled, value.replace(home, "~", 1)):
            while len(path := os.path.dirname(path)) > 3:
                folders.append(path)
        return [value, destination.spelled, value.replace(home, "~", 1)], folders
    compact = value.replace(" ", "")
    return [value, compact, " ".join(re.findall(".{1,4}", compact))], []


def _position(value: str, folded: str, whole_path: bool = False) -> int | None:
    """Where `value` stands on its own, so that bob@example.com is not found in bob@example.com.au."""
    value = value.casefold()
    if not value or value not in folded:
        return None
    ending = r"(?![\w@-]|[.:]\w|[/\\]\w)" if whole_path else r"(?![\w@-]|\.\w)"
    match = re.search(rf"(?<![\w-]){re.escape(value)}{ending}", folded)
    return match.start() if match else None
