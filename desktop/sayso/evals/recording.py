"""What the user and the outside world contributed to a run, read from its journal."""

import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

import msgspec

from sayso.consent.paths import looks_secret
from sayso.evals.case import Answer, Asked, Decision, Definition, Recording
from sayso.evals.suggestions import done_after_all, key_arguments
from sayso.journal import events as ev
from sayso.journal.arguments import parse_arguments
from sayso.journal.blobs import Blobs
from sayso.journal.state import PLAN_TOOL, Call, Conversation, Run
from sayso.journal.values import Json
from sayso.tools.contract import Effect

# The loop makes these itself, or they touch only what a trial has a copy of.
_ALWAYS_REAL = {PLAN_TOOL, "delegate", "find_tools", "load_skill", "run_python", "run_command"}
_EDIT_NOTE = re.compile(r"\AThe user edited this call\..*\n|\nThe user edited this call\..*\Z")
_LONGEST_RESULT = 1_000_000  # characters
_SQL_TOOLS = ("sql_schema", "sql_query", "sql_execute")


def arguments_asked(run: Run) -> dict[str, Json]:
    """By call: the model's own, before any edit."""
    return {
        x.id: x.arguments if x.edit is None else parse_arguments(x.requested.arguments) for x in run.calls
    }


def outside_tools(conversation: Conversation, run: Run, local: Container[str]) -> dict[str, Definition]:
    """As the model was sent them. One that never ran is taken for a write, which asks."""
    steps = [step for step in conversation.steps if step.run.root is run]
    earlier = (x.started.request.head for x in reversed(run.thread.steps) if x.seq < run.seq)
    heads = [next(filter(None, earlier), None), *(step.started.request.head for step in steps)]
    ran = [call for call in run.calls if _ran(call)]
    known: dict[str, Json] = {
        x.tool: {"description": "", "parameters": x.approval.schema if x.approval else {"type": "object"}}
        for x in ran  # a script can call a tool whose definition was never sent
    }
    for head in filter(None, heads):
        for tool in msgspec.json.decode(head + "]}").get("tools", ()):
            known[tool.get("function", tool)["name"]] = tool.get("function", tool)
    effects: dict[str, Effect] = {
        x.tool: "read" if x.started is None else "write" if x.started.writes else "send" for x in ran
    }
    return {
        name: Definition(name, each["description"], each["parameters"], effects.get(name, "write"))
        for name, each in known.items()
        if not (name in local or name in _ALWAYS_REAL or name in _SQL_TOOLS)
    }


def recordings(
    run: Run, outside: Container[str], recorded_databases: Container[str], blobs: Blobs
) -> Iterator[Recording]:
    for call in filter(_ran, run.calls):
        assert call.finished is not None
        arguments = call.arguments
        remote = call.tool in _SQL_TOOLS and arguments.get("database") in recorded_databases
        # Without a sandbox even a harmless command cannot run in a trial.
        command = call.tool == "run_command" and not call.finished.changes
        if call.tool in outside or remote or command or _reaches_out(arguments, run.options.workspace):
            questions = tuple(
                Asked(x.asked.message, x.asked.schema) for x in call.questions if _accepted(x.answer)
            )
            result = _whole_result(call.finished, blobs)
            if call.started and call.started.arguments is not None:  # the gate tells of an edit again
                result = _EDIT_NOTE.sub("", result, count=1)
            yield Recording(call.tool, arguments, result, call.finished.status != "ok", questions)


def _whole_result(finished: ev.CallFinished, blobs: Blobs) -> str:
    if not finished.handle:
        return finished.result
    with blobs.path(finished.handle).open(encoding="utf-8", newline="") as file:
        return file.read(_LONGEST_RESULT)


def decisions(run: Run, asked: dict[str, Json]) -> Iterator[Decision]:
    """Refusals and edits. A plain approval needs no record."""
    for call in run.calls:
        aim = key_arguments(asked[call.id])
        if call.decided and call.decided.decision == "reject":
            once = done_after_all(call, run, asked)
            yield Decision(call.tool, "reject", aim, call.decided.note, once=once)
        elif call.started and (edit := call.started.arguments) is not None:
            changed = {name: value for name, value in edit.items() if value != asked[call.id].get(name)}
            yield Decision(call.tool, "approve", aim, edit=msgspec.json.encode(changed).decode(), once=True)


def answers(run: Run) -> Iterator[Answer]:
    for call in run.calls:
        for question in call.questions:
            if (answer := question.answer) and (call.tool == "ask_user" or _accepted(answer)):
                content = {name: x for name, x in (answer.content or {}).items() if x is not None}
                yield Answer(call.tool, answer.action, content)


def _accepted(answer: ev.QuestionAnswered | None) -> bool:
    return answer is not None and answer.action == "accept"


def _ran(call: Call) -> bool:
    return call.finished is not None and call.finished.status in ("ok", "error", "unknown")


def _reaches_out(arguments: Json, workspace: str | None) -> bool:
    given = (arguments.get(name) for name in ("path", "to"))
    paths = [
        os.path.normpath(os.path.join(workspace or "", os.path.expanduser(x)))
        for x in given
        if isinstance(x, str) and "\0" not in x
    ]
    return (
        bool(workspace)
        and not any(map(looks_secret, paths))
        and not all(Path(x).is_relative_to(workspace or "") for x in paths)
    )
