"""delete_file."""

import os
from collections.abc import Sequence
from contextlib import suppress

from sayso.journal.values import FileChange, Json, Preview
from sayso.text import count, size_text
from sayso.tools.changes.disk import kind_of, open_regular
from sayso.tools.changes.names import spelled, stored
from sayso.tools.changes.states import state_of
from sayso.tools.changes.tool import ChangeTool
from sayso.tools.contract import CallContext, Plan, Result, Target, ToolError, object_schema
from sayso.tools.files.diff import unified_diff
from sayso.tools.files.paths import existing, resolve, shown, target
from sayso.tools.files.planning import (
    UNDO_LIMIT,
    Entry,
    basis_of,
    fingerprint,
    listed,
    require_writable,
    total_size,
    with_content,
)
from sayso.tools.reading.decoding import NotText, plain_chunks
from sayso.tools.threads import in_thread

_SHOWN_LIMIT = 100_000  # the card shows the text of a file up to this size


class DeleteFile(ChangeTool):
    name = "delete_file"
    description = "Delete a file, or a folder with all in it."
    schema = object_schema({"path": {"type": "string"}})
    needs_workspace = True

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        def find() -> list[Target]:
            root = resolve(arguments["path"], context, follow=False)
            return [target(root), *(target(path) for path, _ in with_content(root, context)[1:])]

        return await in_thread(lambda _: find())

    def work_out(self, arguments: Json, context: CallContext) -> Plan:
        root = resolve(arguments["path"], context, follow=False)
        name = shown(root, context)
        info = existing(root, context)
        entries = with_content(root, context)
        _require_removable(entries, context)
        size = total_size(entries)
        undoable = size <= UNDO_LIMIT
        states = {path: state_of(path, facts, stamped=not undoable) for path, facts in entries}
        changes = tuple(FileChange(stored(path), state, None) for path, state in reversed(states.items()))
        diff = None
        match kind_of(info):
            case "folder":
                files = sum(state.kind != "folder" for state in states.values())
                what, detail = f"the folder {name}", f"{count(files, 'file')}, {size_text(size)}"
                text = f"{detail}:\n{listed(entries, context)}"
            case "link":
                what, detail = f"the link {name}", "its target stays"
                text = f"{name} is a link to {spelled(os.readlink(root))}, which stays."
            case _:
                what, detail = name, size_text(size)
                text = f"{name} ({detail})"
                diff = _removal_diff(root, name) if 0 < size <= _SHOWN_LIMIT else None
        too_large = f"This cannot be undone: copies are kept only up to {size_text(UNDO_LIMIT)}."
        preview = Preview(
            f"Delete {what}",
            diff or text,
            "diff" if diff else "text",
            undoable=undoable,
            warnings=() if undoable else (too_large,),
            fingerprint=fingerprint(changes),
            basis={spelled(path): basis_of(state) for path, state in states.items()},
        )
        return Plan(preview, changes, Result(f"Deleted {what} ({detail}).", f"Deleted {what}", detail))


def _require_removable(entries: list[Entry], context: CallContext) -> None:
    """Found now rather than halfway, when what has no copy could not be put back."""
    for folder in sorted({os.path.dirname(path) for path, _ in entries}):
        require_writable(folder, context)
    for path, info in entries:
        if kind_of(info) == "folder" and os.path.ismount(path):
            raise ToolError(f"{shown(path, context)} is a mounted drive, which cannot be deleted.")


def _removal_diff(path: str, name: str) -> str | None:
    with suppress(NotText), open_regular(path) as file:
        return unified_diff(name, "".join(plain_chunks(file)), None).text
    return None
