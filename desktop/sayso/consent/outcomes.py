"""The one result that each call gets, whatever became of it."""

import asyncio
from collections import Counter

import msgspec

from sayso.journal import events as ev
from sayso.journal.arguments import parse_arguments
from sayso.journal.blobs import Blobs
from sayso.journal.log import Log
from sayso.journal.state import Call
from sayso.journal.values import Attachment, CallStatus, Change
from sayso.text import well_formed
from sayso.tools.changes import changes_made
from sayso.tools.changes.disk import sweep_temporaries
from sayso.tools.contract import RESULT_LIMIT, Result

UNKNOWN_ADVICE = "It may or may not have taken effect. Check before doing it again."


async def finish(
    log: Log,
    call: Call,
    status: CallStatus,
    result: Result,
    changes: tuple[Change, ...] = (),
    seconds: float = 0.0,
    room: int = RESULT_LIMIT,
) -> None:
    """Record the result. A long one is stored whole, and the model gets its start and a handle."""
    text, handle = _with_edit(call, well_formed(result.text)), ""
    if (
        len(text) > room + 300 and status != "rejected" and not _is_instructions(call)
    ):  # a full page and its notes stay in one piece
        whole = text
        handle = await asyncio.to_thread(lambda: log.blobs.put(whole.encode()))
        text = (
            f"{text[: min(room, RESULT_LIMIT // 3)]}\n[Cut: this is the start of {len(text):,} characters. "
            f'Page or search the rest with read_result, handle "{short_handle(handle)}".]'
        )
    table = ""
    images: tuple[Attachment, ...] = ()
    if result.table or result.images:
        table, images = await asyncio.to_thread(_store_extras, log.blobs, result)
    finished = ev.CallFinished(
        parent=call.seq,
        call=call.id,
        status=status,
        result=text,
        title=well_formed(result.title),
        detail=well_formed(result.detail),
        handle=handle,
        changes=changes,
        table=table,
        images=images,
        references=result.references,
        seconds=seconds,
    )
    log.append(finished)


def _is_instructions(call: Call) -> bool:
    """Half of a skill is worse than none."""
    return call.tool == "load_skill" and list(call.arguments) == ["name"]


def _store_extras(blobs: Blobs, result: Result) -> tuple[str, tuple[Attachment, ...]]:
    table = blobs.put(msgspec.json.encode(result.table)) if result.table else ""
    return table, tuple(Attachment("image", x.media_type, blobs.put(x.content)) for x in result.images)


def short_handle(digest: str) -> str:
    return digest[:10]


def close_unfinished(log: Log, call: Call, why: str) -> None:
    """Give a result to a call that a stop or a crash left open. Nothing is run again.

    `why` completes "Not run, because …".
    """
    if call.started:
        sweep_temporaries(call.started.changes)
    status: CallStatus
    made: tuple[Change, ...] | None = ()
    if call.decided and call.decided.decision == "reject":
        status, text = "rejected", rejection(call.decided.note)
    elif children := call.subrun.calls if call.subrun else call.children:
        for child in children:
            if child.finished is None:
                close_unfinished(log, child, why)
        tally = Counter(f"{child.tool} {child.finished.status}" for child in children if child.finished)
        made_calls = ", ".join(f"{number} × {outcome}" for outcome, number in tally.items())
        status, text = "cancelled", f"Ended early, because {why}. The calls that it had made: {made_calls}."
    elif call.started is None and call.decided and call.decided.decision == "allow":
        status, text = "cancelled", f"Ended before it had a result, because {why}."
    elif call.started is None:
        status, text = "cancelled", f"Not run, because {why}."
    elif not call.started.changes or (made := changes_made(call.started.changes, log.blobs)) is None:
        status, text = "unknown", f"Outcome unknown: this had begun when {why}. {UNKNOWN_ADVICE}"
    elif made == call.started.changes:
        status, text = "ok", f"Done. This was finished before {why}."
    elif made:
        status, text = "unknown", f"Only part of this was done before {why}. Check before going on."
    else:
        status, text = "cancelled", f"Not done, because {why}. Nothing was changed."
    text = _with_edit(call, text)[:RESULT_LIMIT]
    made = () if call.started and call.started.irreversible else made
    log.append(ev.CallFinished(parent=call.seq, call=call.id, status=status, result=text, changes=made or ()))


def rejection(note: str) -> str:
    return "The user rejected this call, so it did not run." + (f" Their note: {note}" if note else "")


def _with_edit(call: Call, text: str) -> str:
    """Tell the model what really ran."""
    edit = call.started.arguments if call.started else None
    if edit is None:
        return text
    asked = parse_arguments(call.requested.arguments)
    changed = {name: edit.get(name) for name in asked | edit if asked.get(name) != edit.get(name)}
    if not changed:
        return text
    note = f"The user edited this call. These arguments ran instead: {msgspec.json.encode(changed).decode()}"
    return f"{text}\n{note}" if len(text) < len(note) else f"{note}\n{text}"
