"""Turning a run into a case."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from sayso.consent.policy import Policy
from sayso.errors import SaysoError
from sayso.evals import recording, suggestions
from sayso.evals.case import Case, Criteria, Enclosed, Outside, RowCheck
from sayso.evals.scratch import ATTACHED
from sayso.evals.shelf import OUTSIDE_FILE, checked, write_case
from sayso.evals.snapshot import Snapshot, copy_file
from sayso.evals.trial import plain_tools
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Run
from sayso.journal.values import Change, RowChanges
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders, make_private
from sayso.tools.sql.addresses import parse_address
from sayso.tools.sql.databases import urls_of
from sayso.trace.redaction import Redaction


async def capture(
    log: Log, run: Run, name: str, folder: Path, folders: Folders, file: SettingsFile, redaction: Redaction
) -> list[str]:
    """Write the case to `folder`, wholly or not at all. Returns what the user should know about it."""
    conversation, options, settings = log.conversation, run.options, file.read()
    if run.caller or run.finished is None or run.finished.status == "waiting":
        raise SaysoError("Only a finished run of the conversation itself can be saved as an eval.")
    notes = [x for x in run.entries if isinstance(x, ev.NoteAdded)]
    messages: list[ev.RunStarted | ev.NoteAdded] = [run.started, *(x for x in notes if x.author == "user")]
    said = [message for message in messages if message.seq not in conversation.withheld]
    if not said:
        raise SaysoError("A guardrail blocked this message, so it cannot be saved as an eval.")
    paths = {x: parse_address(url).path for x, url in urls_of(settings, options).items()}
    used = {
        call.arguments.get("database")
        for call in run.calls
        if isinstance(call.arguments.get("database"), str)
    }
    used |= {x.database for x in settings.saved_queries if any(call.tool == x.tool for call in run.calls)}
    sqlite = {x: Path(path) for x, path in paths.items() if path and x in used and os.path.isfile(path)}
    recorded = tuple(x for x in paths if x not in sqlite)
    local = {tool.name for tool in await plain_tools().tools(options)}
    local |= {query.tool for query in settings.saved_queries if query.database in sqlite}
    tools, asked = recording.outside_tools(conversation, run, local), recording.arguments_asked(run)
    played = await asyncio.to_thread(tuple, recording.recordings(run, tools, recorded, log.blobs))
    outside = Outside(tuple(tools.values()), played)
    case = checked(
        Case(
            name,
            "\n\n".join(message.text for message in said),
            assistant=options.assistant,
            answer_schema=msgspec.json.encode(options.schema).decode() if options.schema else "",
            start="files" if options.workspace else "no workspace",
            recorded_databases=recorded,
            trusted=bool(options.workspace and settings.workspace(options.workspace).trusted),
            local_models_only=any(map(settings.is_local_only, conversation.workspaces)),
            decisions=tuple(recording.decisions(run, asked)),
            answers=tuple(recording.answers(run)),
            criteria=Criteria(
                tuple(suggestions.call_checks(run, tools, asked)), rubric=suggestions.rubric_of(run)
            ),
        )
    )
    enclosed = [
        (x.name, x.media_type, log.blobs.path(x.digest)) for message in said for x in message.attachments
    ]
    passages = "\n\n".join(note.text for note in notes if note.source == "passages")
    own, later = _changes([run]), _changes(conversation.runs[conversation.runs.index(run) + 1 :])
    workspace = Path(options.workspace) if options.workspace else None
    may_scan = Policy(file, folders, conversation.id, run.seq, options, Assistant("Eval")).may_scan
    origin = tuple(sorted(conversation.workspaces))

    def write(draft: Path) -> list[str]:
        snapshot = Snapshot(draft, workspace, may_scan, log.blobs)
        snapshot.take(sqlite, run.started.at)
        snapshot.wind_back(later)
        rows = _wind_back_noting_rows(snapshot, draft, own)
        files = suggestions.file_checks(own, workspace, log.blobs) if workspace else ()
        kept = tuple(check for check in files if workspace and may_scan(workspace / check.path))
        whole = replace(case, criteria=replace(case.criteria, files=kept, rows=tuple(rows)))
        contents = [
            (x, kind, y.read_bytes() if kind.startswith("image/") else y.read_bytes().decode())
            for x, kind, y in enclosed
        ]
        contents += [("Passages from your documents", "text/plain", passages)] * bool(passages)
        texts = [content for _, _, content in contents if isinstance(content, str)]
        plain = _relative(msgspec.json.decode(msgspec.json.encode([whole, outside, texts])), workspace)
        masked, recordings, texts = msgspec.convert(redaction.apply(plain), tuple[Case, Outside, list[str]])
        attachments = []
        for number, (title, kind, content) in enumerate(contents, 1):
            attachments.append(Enclosed(title, f"{ATTACHED}/{number}", kind))
            (draft / ATTACHED).mkdir(exist_ok=True)
            (draft / ATTACHED / str(number)).write_bytes(
                texts.pop(0).encode() if isinstance(content, str) else content
            )
        (draft / OUTSIDE_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(recordings)))
        write_case(
            replace(
                masked, name=name, databases=snapshot.databases, attachments=tuple(attachments), origin=origin
            ),
            draft,
        )
        return snapshot.notes

    told = await asyncio.to_thread(_all_or_nothing, folder, write)
    if run is not conversation.runs[0]:
        told.append("Earlier messages are not part of the case, so check that its task stands alone")
    if any(
        x.started and x.started.writes and x.finished and not x.finished.changes and x.tool == "run_command"
        for x in run.calls
    ):
        told.append("What unconfined commands changed is saved as it is now")
    return told


def _changes(runs: Sequence[Run]) -> list[Change]:
    finishes = (call.finished for run in runs for call in run.calls if call.can_undo and call.finished)
    return [change for finished in sorted(finishes, key=lambda x: x.seq) for change in finished.changes]


def _wind_back_noting_rows(snapshot: Snapshot, draft: Path, changes: Sequence[Change]) -> list[RowCheck]:
    databases = snapshot.databases if any(isinstance(change, RowChanges) for change in changes) else {}
    with tempfile.TemporaryDirectory(dir=draft) as kept:
        after = {name: Path(kept, str(number)) for number, name in enumerate(databases)}
        for name, place in databases.items():
            copy_file(draft / place, after[name])
        snapshot.wind_back(changes)
        return [
            x
            for name, place in databases.items()
            for x in suggestions.row_checks(name, draft / place, after[name])
        ]


def _relative(value: Any, workspace: Path | None) -> Any:
    """A trial has its workspace somewhere else."""
    if isinstance(value, dict):
        return {name: _relative(item, workspace) for name, item in value.items()}
    if isinstance(value, list):
        return [_relative(item, workspace) for item in value]
    if not isinstance(value, str) or workspace is None or workspace == workspace.parent:
        return value
    return "." if value == str(workspace) else value.replace(f"{workspace}{os.sep}", "")


def _all_or_nothing[T](folder: Path, write: Callable[[Path], T]) -> T:
    try:
        make_private(folder.parent)
        draft = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
        try:
            outcome = write(draft)
            draft.rename(folder)
            return outcome
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise SaysoError(f"The case was not saved: {error}.") from error
