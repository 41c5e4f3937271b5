"""Writing a trace to a file, with its secrets masked."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from sayso.errors import SaysoError
from sayso.journal.state import Conversation
from sayso.journal.values import Json, RequestChanges
from sayso.text import shorten
from sayso.trace.html import as_html
from sayso.trace.markdown import as_markdown
from sayso.trace.redaction import Redactor
from sayso.trace.report import report


def _as_json(trace: Json) -> str:
    return msgspec.json.format(msgspec.json.encode(trace), indent=1).decode() + "\n"


FORMATS: dict[str, Callable[[Json], str]] = {
    ".html": as_html,
    ".htm": as_html,
    ".md": as_markdown,
    ".markdown": as_markdown,
    ".json": _as_json,
}


async def export_trace(conversation: Conversation, path: Path, redactor: Redactor) -> None:
    """The format goes by the extension. A file that is there is replaced, wholly or not at all."""
    render = FORMATS.get(path.suffix.lower())
    if render is None:
        raise SaysoError(f"Sayso cannot tell the format from {path.name}. End it in .html, .md or .json.")
    if not conversation.runs:
        raise SaysoError("Nothing has happened in this conversation yet.")
    trace, redaction = report(conversation), redactor.prepare(conversation)
    requests = [step.started.request for step in conversation.steps]

    def write() -> None:
        for step, changes in zip(trace["steps"], requests, strict=True):
            step["request"] = _readable(changes)
        masked = redaction.apply(trace)
        # From the masked message, since a stored title may end in the middle of a secret.
        _replace(path, render({"title": shorten(masked["runs"][0]["message"], 80), **masked}))

    try:
        await asyncio.to_thread(write)
    except OSError as error:
        raise SaysoError(f"{path} cannot be written: {error.strerror}.") from error


def _readable(changes: RequestChanges) -> Json:
    head = changes.head and msgspec.json.decode(changes.head + "]}")
    return {"head": head, "keep": changes.keep, "add": [*map(_without_images, changes.add)]}


def _without_images(item: str) -> Any:
    """Nothing in an image can be masked."""
    value = msgspec.json.decode(item)
    for piece in value["content"] if isinstance(value.get("content"), list) else ():
        if "image_url" in piece:
            piece["image_url"] = "[image left out]"
    return value


def _replace(path: Path, text: str) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_text(text, encoding="utf-8")
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
