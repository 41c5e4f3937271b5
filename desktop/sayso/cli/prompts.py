"""Approvals and questions as terminal dialogues: each yields a prompt and is sent the reply."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

from sayso.agent.session import Session
from sayso.errors import SaysoError
from sayso.journal.arguments import parse_arguments
from sayso.journal.state import Call, Question
from sayso.journal.values import Json

Dialogue = Generator[str, str, None]


def ask_approval(session: Session, call: Call) -> Dialogue:
    while True:  # there is no default, so Enter alone decides nothing
        match (yield "Approve? [y]es, [n]o, [e]dit, [s]top: ").strip().lower():
            case "y" | "yes":
                return session.approve(call.id)
            case "n" | "no":
                return session.reject(call.id, (yield "A note for the model (optional): "))
            case "e" | "edit":
                return session.revise(call.id, _edit(call.arguments))
            case "s" | "stop":
                return session.stop()


def _edit(arguments: Json) -> Json:
    """Open the file's text, or else the arguments as JSON, in the user's editor."""
    as_text = isinstance(arguments.get("content"), str)
    text = arguments["content"] if as_text else json.dumps(arguments, indent=2, ensure_ascii=False)
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "content.txt" if as_text else "arguments.json")
        path.write_bytes(text.encode())
        try:
            command = [*shlex.split(editor, posix=os.name == "posix"), str(path)]
            subprocess.run(command, check=True, stdout=sys.stderr)
            edited = path.read_bytes().decode("utf-8-sig")
            return arguments | {"content": edited} if as_text else parse_arguments(edited)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise SaysoError(f"Your edit was not used: {error}") from error


def ask_question(session: Session, question: Question) -> Dialogue:
    schema = question.asked.schema
    content: Json = {}
    for name, field in schema.get("properties", {}).items():
        choices = _choices(field)
        menu = "".join(f"  {number}. {label}\n" for number, label in enumerate(choices.values(), 1))
        default = f" [{field['default']}]" if "default" in field else ""
        prompt = f"{menu}{field.get('title', name)}{default} (/decline to refuse): "
        while True:
            reply = (yield prompt).strip()
            if reply == "/decline":
                return session.answer(question.id, "decline")
            try:
                if reply or "default" in field:
                    content[name] = _read(reply, field, list(choices)) if reply else field["default"]
                if name in content or name not in schema.get("required", ()):
                    break
            except ValueError:
                prompt = f"That is not a valid {field.get('type')}. Try again: "
    return session.answer(question.id, "accept", content)


def _choices(field: Json) -> dict[Any, str]:
    return {value: str(value) for value in field.get("examples", ())}


def _read(reply: str, field: Json, choices: list[Any]) -> Any:
    if reply not in choices and reply.isdecimal() and 1 <= int(reply) <= len(choices):
        return choices[int(reply) - 1]
    return reply
