"""move_file."""

import os
from collections.abc import Sequence

from sayso.journal.values import FileMove, FileState, Json, Preview
from sayso.text import count
from sayso.tools.changes.disk import differ_only_in_case, kind_of
from sayso.tools.changes.names import spelled, stored
from sayso.tools.changes.states import state_of, tree_digest
from sayso.tools.changes.tool import ChangeTool
from sayso.tools.contract import CallContext, Plan, Result, Target, ToolError, object_schema
from sayso.tools.files.paths import existing, info_of, is_inside, names_a_folder, resolve, shown, target
from sayso.tools.files.planning import (
    UNDO_LIMIT,
    basis_of,
    fingerprint,
    listed,
    missing_parents,
    require_writable,
    with_content,
)
from sayso.tools.threads import in_thread


class MoveFile(ChangeTool):
    name = "move_file"
    description = (
        "Move or rename a file or folder, making folders. Never overwrites. End `to` with / to move into it."
    )
    schema = object_schema({"path": {"type": "string"}, "to": {"type": "string"}})
    needs_workspace = True

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        source, destination = _ends(arguments, context)

        def find() -> list[Target]:
            inner = [path[len(source) :] for path, _ in with_content(source, context)[1:]]
            return [target(end + rest) for rest in ("", *inner) for end in (source, destination)]

        # For one file, going to a thread and back costs more than looking does.
        return await in_thread(lambda _: find()) if os.path.isdir(source) else find()

    def work_out(self, arguments: Json, context: CallContext) -> Plan:
        source, destination = _ends(arguments, context)
        old_name, new_name = shown(source, context), shown(destination, context)
        info = existing(source, context)
        inside = with_content(source, context)[1:]
        if destination == source:
            raise ToolError(f"That changes nothing: {old_name} is there already.")
        if is_inside(destination, source):
            raise ToolError(f"{old_name} cannot be moved into itself.")
        if (occupant := info_of(destination, context)) and not differ_only_in_case(source, destination):
            into = " End `to` with / to move into it." if kind_of(occupant) == "folder" else ""
            raise ToolError(f"{new_name} exists, and a move never overwrites. Choose another name.{into}")
        require_writable(os.path.dirname(source), context)
        stays = os.path.dirname(source) == os.path.dirname(destination)
        if kind_of(info) == "folder" and not stays:
            require_writable(source, context)  # its entry for its parent changes
        state = _state(source, info)
        move = FileMove(stored(source), stored(destination), state)
        verb, done = ("Rename", "Renamed") if stays else ("Move", "Moved")
        detail = count(len(inside), "entry", "entries") if state.kind == "folder" else ""
        breaks = state.kind == "link" and not stays and not os.path.isabs(state.content)
        preview = Preview(
            f"{verb} {old_name} to {new_name}",
            f"{old_name} → {new_name}" + (f"\n\nWith {detail}:\n{listed(inside, context)}" if inside else ""),
            undoable=True,
            warnings=(f"{old_name} is a relative link, and will point somewhere else.",) if breaks else (),
            fingerprint=fingerprint(move),
            basis={spelled(source): basis_of(state)},
        )
        title = f"{done} {old_name} to {new_name}"
        return Plan(
            preview, (*missing_parents(destination, context), move), Result(f"{title}.", title, detail)
        )


def _ends(arguments: Json, context: CallContext) -> tuple[str, str]:
    source = resolve(arguments["path"], context, follow=False)
    to = arguments["to"]
    if not arguments["path"] or not to:
        raise ToolError("path and to must not be empty.")
    destination = resolve(to, context, follow=False)
    # A folder sent to a folder may be meant to replace it, so only the slash sends it inside.
    if names_a_folder(to) or (os.path.isdir(destination) and not os.path.isdir(source)):
        folder = resolve(to, context)
        # "old/" to "new/" is a rename.
        if os.path.lexists(folder) or not names_a_folder(arguments["path"]):
            destination = os.path.join(folder, os.path.basename(source))
    return source, destination


def _state(path: str, info: os.stat_result) -> FileState:
    state = state_of(path, info, stamped=info.st_size > UNDO_LIMIT or not os.access(path, os.R_OK))
    return FileState("folder", tree_digest(path), state.mode) if state.kind == "folder" else state
