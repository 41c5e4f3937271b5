"""write_file and edit_file."""

import os
import re
import unicodedata
from abc import abstractmethod
from collections.abc import Sequence
from itertools import islice

from sayso.journal.blobs import digest_of
from sayso.journal.values import FileChange, FileState, Json, Preview
from sayso.text import count, size_text
from sayso.tools.changes.disk import mode_of, open_regular
from sayso.tools.changes.names import spelled, stored
from sayso.tools.changes.tool import ChangeTool, PlanWithContent
from sayso.tools.contract import CallContext, Plan, Result, Target, ToolError, object_schema
from sayso.tools.files.diff import unified_diff
from sayso.tools.files.document import Document, Splice, splices_between
from sayso.tools.files.formats import binary_format, require_regular
from sayso.tools.files.paths import info_of, named_target, names_a_folder, resolve, shown
from sayso.tools.files.planning import basis_of, fingerprint, missing_parents, new_file_mode
from sayso.tools.reading.decoding import NotText

EDIT_LIMIT = 32_000_000
# What word processors put in, and a model copies out as plain ASCII.
_LOOKALIKES = {" ": "\xa0\u202f", "'": "‘’", '"': "“”„", "-": "\u2011–—"}


class _TextTool(ChangeTool):
    needs_workspace = True
    verbs: tuple[str, str]  # for an existing file: the card's, and the row's afterwards

    @abstractmethod
    def splices(self, document: Document, arguments: Json, name: str, *, exists: bool) -> list[Splice]: ...

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        return [named_target(arguments["path"], context)]

    def work_out(self, arguments: Json, context: CallContext) -> Plan:
        path = resolve(arguments["path"], context)
        name = shown(path, context)
        if names_a_folder(arguments["path"]):
            raise ToolError(f"{name}/ names a folder. Give a file's path, and its folders are made with it.")
        if what := binary_format(path):
            instead = "edit_spreadsheet" if name.lower().endswith(".xlsx") else "a text format"
            raise ToolError(f"{name} names {what}, a binary format that text would corrupt. Use {instead}.")
        info = info_of(path, context)
        old = _content(path, name, info) if info else b""
        try:
            document = Document(name, old)
        except NotText:
            raise ToolError(f"{name} is a binary file, which text would corrupt.") from None
        splices = self.splices(document, arguments, name, exists=info is not None)
        text = _spliced(document.text, splices, name)
        new = document.changed(splices)
        if info and new == old:
            raise ToolError(
                f"That changes nothing: {name} has this text already. Its line ends are always kept."
            )
        before = FileState("file", digest_of(old), mode_of(info)) if info else None
        after = FileState("file", digest_of(new), before.mode if before else new_file_mode())
        change = FileChange(stored(path), before, after)
        diff = unified_diff(name, document.text if info else None, text)
        verb, done = self.verbs if info else ("Create", "Created")
        detail = f"+{diff.added:,} -{diff.removed:,} lines" if info else count(diff.added, "line")
        preview = Preview(
            f"{verb} {name}",
            diff.text,
            "diff",
            undoable=True,
            warnings=diff.warnings + (_warnings(name, info) if info else ()),
            fingerprint=fingerprint(change),
            basis={spelled(path): basis_of(before)} if before else {},
        )
        result = Result(f"{done} {name} ({detail}).", f"{done} {name}", detail)
        return PlanWithContent(preview, (*missing_parents(path, context), change), result, (new,))


def _content(path: str, name: str, info: os.stat_result) -> bytes:
    require_regular(name, info)
    if info.st_size > EDIT_LIMIT:
        raise ToolError(
            f"{name} is {size_text(info.st_size)}; the limit for editing is {size_text(EDIT_LIMIT)}."
        )
    with open_regular(path) as file:
        return file.read()


def _spliced(text: str, splices: list[Splice], name: str) -> str:
    if len(text) + sum(len(new) - (end - start) for start, end, new in splices) > EDIT_LIMIT:
        raise ToolError(f"{name} would grow past the limit of {size_text(EDIT_LIMIT)}.")
    parts = []
    position = 0
    for start, end, new in splices:
        if "\0" in new:
            raise ToolError("The text has a NUL character, which would make the file binary.")
        parts += [text[position:start], new]
        position = end
    return "".join([*parts, text[position:]])


def _warnings(name: str, info: os.stat_result) -> tuple[str, ...]:
    warnings = []
    if not info.st_mode & 0o200:
        warnings.append(f"{name} is marked read-only.")
    if info.st_nlink > 1:
        warnings.append(
            f"{name} has {count(info.st_nlink - 1, 'other hard link')}, where the old text stays."
        )
    return tuple(warnings)


class WriteFile(_TextTool):
    name = "write_file"
    description = "Create or overwrite a text file, making its folders."
    schema = object_schema({"path": {"type": "string"}, "content": {"type": "string"}})
    verbs = ("Overwrite", "Overwrote")

    def splices(self, document: Document, arguments: Json, name: str, *, exists: bool) -> list[Splice]:
        content = document.plain(arguments["content"])
        return splices_between(
            document.text, content.removeprefix("\ufeff") if document.encoding.bom else content
        )


class EditFile(_TextTool):
    name = "edit_file"
    description = "Replace old with new in a text file. old must match exactly, and only once."
    schema = object_schema(
        {"path": {"type": "string"}, "old": {"type": "string"}, "new": {"type": "string"}},
        {"replace_all": {"type": "boolean"}},
    )
    verbs = ("Edit", "Edited")

    def splices(self, document: Document, arguments: Json, name: str, *, exists: bool) -> list[Splice]:
        if not exists:
            raise ToolError(f"{name} does not exist. write_file creates a file.")
        text, old, new = document.text, arguments["old"], document.plain(arguments["new"])
        if not old and text:
            raise ToolError("old is empty. To insert, give a neighbouring line as old and repeat it in new.")
        # An accent may be saved apart from its letter, which the model cannot see.
        spellings = (old, document.plain(old), unicodedata.normalize("NFD", document.plain(old)))
        old = next((spelling for spelling in spellings if spelling in text), spellings[1])
        first = text.find(old)
        if first == -1:
            raise ToolError(f"old is not in {name}. {_hint(text, old, new)}")
        if text.find(old, first + 1) != -1 and not arguments.get("replace_all"):
            raise ToolError(_ambiguity(text, old, name))
        within = splices_between(old, new)
        places = (
            (match.start() for match in re.finditer(re.escape(old), text)) if text.count(old) > 1 else [first]
        )
        if text.count(old) * len(within) > 1_000_000:
            raise ToolError("That makes over 1,000,000 replacements, which is the limit.")
        return [Splice(at + start, at + end, part) for at in places for start, end, part in within]


def _line_of(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _ambiguity(text: str, old: str, name: str) -> str:
    places = [text.find(old)]
    while len(places) < 10 and (place := text.find(old, places[-1] + 1)) != -1:
        places.append(place)
    lines = dict.fromkeys(str(_line_of(text, place)) for place in places)
    where = f"{'lines' if len(lines) > 1 else 'line'} {', '.join(lines)}"
    total = max(text.count(old), len(places))
    return (
        f"old matches {total:,} places in {name} ({where}{', …' if total > len(places) else ''}). "
        "Add surrounding text so that it matches one, or set replace_all."
    )


def _untypeset(text: str) -> str:
    for plain, typeset in _LOOKALIKES.items():
        for character in typeset:
            text = text.replace(character, plain)
    return text


def _hint(text: str, old: str, new: str) -> str:
    words = old.split()
    if not text:
        return "The file is empty."
    if (place := _untypeset(text).find(_untypeset(old))) != -1:
        differing = sorted({has for has, given in zip(text[place:], old, strict=False) if has != given})
        names = ", ".join(f"{unicodedata.name(x).lower()} (U+{ord(x):04X})" for x in differing)
        return f"It is at line {_line_of(text, place)}, but written with: {names}."
    if words and " ".join(words) in " ".join(text.split()):
        longest = max(old.splitlines(), key=lambda line: len(line.strip())).strip()
        near = f" near line {_line_of(text, text.find(longest))}" if longest in text else ""
        return f"It is there{near} with different spaces, tabs or line breaks. Read it and copy it exactly."
    if len(new.strip()) > 10 and new in text:
        return f"new is at line {_line_of(text, text.find(new))}, so the edit may have been made already."
    for line in islice(filter(None, map(str.strip, old.splitlines())), 20):
        if text.count(line) == 1:
            return f"Part of it is at line {_line_of(text, text.find(line))}. Read there and copy it exactly."
    return "Read the file again and copy the text exactly."
