"""list_files."""

import os
import time

from sayso.journal.values import Json
from sayso.text import count, size_text
from sayso.tools.changes.disk import kind_of
from sayso.tools.changes.names import spelled
from sayso.tools.contract import CallContext, Plan, Result, ToolError, object_schema
from sayso.tools.files.paths import existing, shown
from sayso.tools.files.read import LookingTool
from sayso.tools.files.walk import Walk
from sayso.tools.threads import Watch, in_thread

LIST_SECONDS = 20.0


class ListFiles(LookingTool):
    name = "list_files"
    description = "List a folder. A glob such as *.md finds names at any depth."
    schema = object_schema(
        {"path": {"type": "string"}},
        {"glob": {"type": "string"}, "depth": {"type": "integer"}, "skip": {"type": "integer"}},
    )
    verb = "List"

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        root = self.path(arguments, context, plan)
        return await in_thread(lambda watch: _list(root, arguments, context, watch))


def _list(root: str, arguments: Json, context: CallContext, watch: Watch) -> Result:
    title = f"Listed {shown(root, context)}"
    if kind_of(existing(root, context)) != "folder":
        return Result(
            _row(root, context), title, "1 entry", [shown(root, context)] if context.nested else None
        )
    glob = arguments.get("glob", "")
    skip = max(int(arguments.get("skip", 0)), 0)
    walk = Walk(root, glob, context)
    rows, notes = [], []
    paths: list[str] | None = [] if context.nested else None  # all of them, for a script
    total, room = 0, context.room * 9 // 10  # the rest is for the notes

    def check() -> None:
        watch.raise_if_cancelled()
        if watch.seconds > LIST_SECONDS:
            raise TimeoutError

    try:
        for entry in walk.entries(check, arguments.get("depth") or (float("inf") if glob else 1)):
            total += 1
            if total > skip and paths is not None:
                paths.append(shown(entry.path, context) + "/" * entry.is_dir(follow_symlinks=False))
            if total > skip and room > 0:
                row = _row(entry.path, context)
                room -= len(row) + 1
                if room > 0:
                    rows.append(row)
    except TimeoutError:
        if context.nested:
            raise ToolError(f"The listing took over {LIST_SECONDS:g} s. List a smaller folder.") from None
        notes.append(f"Stopped after {LIST_SECONDS:g} s, so there may be more. List a smaller folder.")
    reached = skip + len(rows)
    if paths is not None:
        rows.append(f"{count(len(paths), 'entry', 'entries')} in all.")
    elif not total:
        notes.insert(0, "Nothing matches." if glob else "The folder is empty.")
    elif not rows:
        notes.insert(0, f"skip={skip} is past the end: the list has {count(total, 'entry', 'entries')}.")
    elif skip or reached < total:
        onward = f"Go on with skip={reached}, or give a glob." if reached < total else "That is the end."
        notes.insert(0, f"Entries {skip + 1:,}-{reached:,} of {total:,}. {onward}")
    text = "\n".join([*rows, *(f"[{note}]" for note in [*notes, *walk.omissions.notes()])])
    return Result(text, title, count(total, "entry", "entries"), paths)


def _row(path: str, context: CallContext) -> str:
    name = shown(path, context)
    try:
        info = os.lstat(path)
        match kind_of(info):
            case "folder":
                return f"{name}/"
            case "link":
                return f"{name}\tlink to {spelled(os.readlink(path))[:200]!r}"
            case "special":
                return f"{name}\tnot a regular file"
        day = time.strftime("%Y-%m-%d", time.localtime(info.st_mtime))
    except OSError, OverflowError:
        return name
    return f"{name}\t{size_text(info.st_size)}\t{day}"
