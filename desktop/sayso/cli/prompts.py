"""Approvals and questions as terminal dialogues: each yields a prompt and is sent the reply."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

from sayso.agent.decisions import Decision
from sayso.agent.session import Session
from sayso.cli.forms import fill_in
from sayso.errors import SaysoError
from sayso.journal.arguments import parse_arguments
from sayso.journal.state import Call, Question
from sayso.journal.values import Json
from sayso.text import visible_line
from sayso.tools.shell.environment import unconfined_variables

Dialogue = Generator[str, str]

_NOTE = "A note for the model (optional): "


def ask_approval(session: Session, call: Call) -> Dialogue:
    offers = {
        str(number): offer for number, offer in enumerate(call.approval.offers if call.approval else (), 1)
    }
    menu = "".join(
        f"  [{number}] Yes, and: {visible_line(offer.label)}\n" for number, offer in offers.items()
    )
    while True:  # there is no default, so Enter alone decides nothing
        reply, menu = (yield f"{menu}Approve? [y]es, [n]o, [e]dit, [s]top: ").strip().lower(), ""
        match reply:
            case "y" | "yes":
                return session.approve(call.id)
            case "n" | "no":
                return session.reject(call.id, (yield _NOTE))
            case "e" | "edit":
                return session.revise(call.id, _edit(call.arguments))
            case "s" | "stop":
                return session.stop()
            case _ if reply in offers:
                return session.approve(call.id, offer=offers[reply])


def ask_approvals(session: Session, calls: Sequence[Call], go_one_by_one: Callable[[], None]) -> Dialogue:
    while True:
        match (yield f"\nApprove all {len(calls):,}? [y]es, [n]o, [o]ne by one, [s]top: ").strip().lower():
            case "y" | "yes":
                return session.decide([Decision(call.id, "approve") for call in calls])
            case "n" | "no":
                note = yield _NOTE
                return session.decide([Decision(call.id, "reject", note=note) for call in calls])
            case "o" | "one":
                return go_one_by_one()
            case "s" | "stop":
                return session.stop()


def ask_question(session: Session, question: Question) -> Dialogue:
    answer = yield from fill_in(question.asked)
    session.answer(question.id, answer.action, answer.content)


def _edit(arguments: Json) -> Json:
    """Open the file's text, or else the arguments as JSON, in the user's editor."""
    as_text = isinstance(arguments.get("content"), str)
    text = arguments["content"] if as_text else json.dumps(arguments, indent=2, ensure_ascii=False)
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    harmless = unconfined_variables(os.environ)
    environment = {name: value for name, value in os.environ.items() if name in harmless}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "content.txt" if as_text else "arguments.json")
        path.write_bytes(text.encode())
        try:
            command = [*shlex.split(editor, posix=os.name == "posix"), str(path)]
            subprocess.run(command, check=True, stdout=sys.stderr, env=environment)
            edited = path.read_bytes().decode("utf-8-sig")
            return arguments | {"content": edited} if as_text else parse_arguments(edited)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise SaysoError(f"Your edit was not used: {error}") from error
