"""edit_spreadsheet."""

import os
from collections.abc import Sequence

from sayso.journal.blobs import digest_of
from sayso.journal.values import FileChange, FileState, Json, Preview, Table
from sayso.text import count, size_text, visible_line
from sayso.tools.changes.disk import mode_of, open_regular
from sayso.tools.changes.names import spelled, stored
from sayso.tools.changes.tool import ChangeTool, PlanWithContent
from sayso.tools.contract import CallContext, Plan, Result, Target, ToolError, object_schema
from sayso.tools.files.formats import require_regular
from sayso.tools.files.paths import info_of, named_target, names_a_folder, resolve, shown
from sayso.tools.files.planning import basis_of, fingerprint, missing_parents, new_file_mode
from sayso.tools.formats import Unreadable

_FILE_LIMIT = 50_000_000
_SHOWN_LIMIT = 5_000  # rows on the card
_TEXT: Json = {"type": "string"}
_PLAIN = ["string", "number", "boolean", "null"]
_CELL: Json = {
    "anyOf": [
        {"type": _PLAIN},
        object_schema({}, {"value": {"type": _PLAIN}, "formula": _TEXT, "date": _TEXT, "format": _TEXT}),
    ]
}
_SHEET = object_schema(
    {"name": _TEXT},
    {
        "new": {"type": "boolean"},
        "rename_to": _TEXT,
        "cells": {"type": "object", "additionalProperties": _CELL},
        "append": {"type": "array", "items": {"type": "array", "items": _CELL}},
    },
)


class EditSpreadsheet(ChangeTool):
    name = "edit_spreadsheet"
    description = (
        "Create or change an Excel .xlsx workbook: set cells and formulas, append rows, add (new) and rename "
        'sheets. cells is like {"B2": 5, "C2": {"formula": "=B2*2"}, "D2": {"date": "2026-01-31"}, '
        '"E2:E9": {"format": "0.0%"}}. A string is always text; null clears. append rows start at column A.'
    )
    schema = object_schema({"path": _TEXT, "sheets": {"type": "array", "items": _SHEET, "minItems": 1}})
    needs_workspace = True
    core = False

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        return [named_target(arguments["path"], context)]

    def work_out(self, arguments: Json, context: CallContext) -> Plan:
        from sayso.tools.spreadsheet.editing import edited

        path = resolve(arguments["path"], context)
        name = shown(path, context)
        info = info_of(path, context)
        _require_workbook_name(arguments["path"], path, name, exists=info is not None)
        _require_closed(path, name)
        old = _content(path, name, info) if info else None
        try:
            edit = edited(old, arguments["sheets"])
        except Unreadable as error:
            raise ToolError(f"{name} is {error.reason}") from None
        before = FileState("file", digest_of(old or b""), mode_of(info)) if info else None
        after = FileState("file", digest_of(edit.content), before.mode if before else new_file_mode())
        change = FileChange(stored(path), before, after)
        table = _table(edit.rows)
        verb, done = ("Edit", "Edited") if info else ("Create", "Created")
        preview = Preview(
            f"{verb} {name}",
            _as_text(table),
            "table",
            table=table,
            undoable=True,
            warnings=edit.warnings + (() if after.mode & 0o200 else (f"{name} is marked read-only.",)),
            fingerprint=fingerprint(change),
            basis={spelled(path): basis_of(before)} if before else {},
        )
        detail = count(len(edit.rows), "change")
        text = " ".join([f"{done} {name} ({detail}).", *edit.remarks, *edit.warnings])
        result = Result(text, f"{done} {name}", detail)
        return PlanWithContent(preview, (*missing_parents(path, context), change), result, (edit.content,))


def _content(path: str, name: str, info: os.stat_result) -> bytes:
    require_regular(name, info)
    if info.st_size > _FILE_LIMIT:
        raise ToolError(f"{name} is too large: the limit for editing is {size_text(_FILE_LIMIT)}.")
    with open_regular(path) as file:
        return file.read()


def _require_workbook_name(given: str, path: str, name: str, *, exists: bool) -> None:
    suffix = os.path.splitext(path)[1].lower()
    if names_a_folder(given) or not (suffix == ".xlsx" or (exists and suffix in (".xlsm", ".xltx"))):
        advice = "Use edit_file for it." if suffix in (".csv", ".tsv") else "Give a name that ends in .xlsx."
        raise ToolError(f"{name} is not an .xlsx workbook. {advice}")


def _require_closed(path: str, name: str) -> None:
    """The program's next save would overwrite the edit."""
    folder, base = os.path.split(path)
    for program, lock in (("Excel", f"~${base}"), ("LibreOffice", f".~lock.{base}#")):
        if os.path.lexists(os.path.join(folder, lock)):
            raise ToolError(
                f"{name} is open in {program}. Ask the user to save and close it. "
                f"If it is closed, {lock} beside it was left by a crash and can be deleted."
            )


def _table(rows: Sequence[tuple[str, str, str, str]]) -> Table:
    note = ""
    if len(rows) > _SHOWN_LIMIT:
        note = f"{_SHOWN_LIMIT:,} of {len(rows):,} changes, those that replace something first"
        rows = sorted(rows, key=lambda row: bool(row[1]) and not row[2])[:_SHOWN_LIMIT]
    return Table(("Sheet", "Cell", "Before", "After"), tuple(rows), note)


def _as_text(table: Table) -> str:
    lines = [
        visible_line(f"{sheet}{f'!{cell}' if cell else ''}: {before or '(empty)'} → {after or '(empty)'}")
        for sheet, cell, before, after in table.rows
    ]
    return "\n".join([*lines, f"[{table.note}]"] if table.note else lines)
