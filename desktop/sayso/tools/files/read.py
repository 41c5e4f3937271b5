"""read_file, and what the tools that only look have in common."""

import os
from collections.abc import Sequence
from typing import BinaryIO

from sayso.journal.values import Json, Preview
from sayso.text import count, size_text
from sayso.tools.changes.disk import open_regular
from sayso.tools.changes.names import spelled
from sayso.tools.contract import (
    CallContext,
    Plan,
    Result,
    Stale,
    Target,
    Tool,
    ToolError,
    object_schema,
)
from sayso.tools.files.formats import binary_format, require_regular
from sayso.tools.files.paths import existing, named_target, resolve, shown
from sayso.tools.formats.document import Unreadable, misnamed
from sayso.tools.formats.images import is_image, read_picture
from sayso.tools.formats.reader import START, has_packed_name, is_packed
from sayso.tools.formats.recent import RecentDocuments
from sayso.tools.formats.transcript import Transcript
from sayso.tools.reading.decoding import NotText, plain_chunks
from sayso.tools.reading.paging import PAGE_ARGUMENTS, Page, count_lines, read_page
from sayso.tools.reading.weight import fitting
from sayso.tools.threads import Watch, explained, in_thread


class LookingTool(Tool):
    effect = "read"
    needs_workspace = True
    verb: str

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        return [named_target(arguments.get("path", "."), context)]

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        path = self.path(arguments, context)
        summary = f"{self.verb} {shown(path, context)}"
        return Plan(Preview(summary, shape="arguments", fingerprint=spelled(path)))

    def path(self, arguments: Json, context: CallContext, plan: Plan | None = None) -> str:
        path = resolve(arguments.get("path", "."), context)
        if plan and plan.preview.fingerprint != spelled(path):
            raise Stale(f"The path now leads to {spelled(path)}.")
        return path


class ReadFile(LookingTool):
    name = "read_file"
    description = "Read text, PDF, Word, Excel or an image. A negative start_line counts from the end."
    schema = object_schema({"path": {"type": "string"}}, PAGE_ARGUMENTS)
    verb = "Read"

    def __init__(self) -> None:
        self._recent = RecentDocuments()

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        path = self.path(arguments, context, plan)
        name = shown(path, context)
        info = existing(path, context)
        require_regular(name, info)
        if len(arguments) == 1 and (text := _short_plain_text(path, info, context.room)):
            return Result(text, f"Read {name}", count(count_lines(text), "line"))
        try:
            return await in_thread(lambda watch: self._read(path, name, arguments, context, watch))
        except Unreadable as error:
            raise ToolError(f"{name} is {error.reason}") from None
        finally:
            self._recent.forget_when_idle()

    def _read(self, path: str, name: str, arguments: Json, context: CallContext, watch: Watch) -> Result:
        with open_regular(path) as file:
            start = file.read(START)
            if is_image(start):
                picture = read_picture(file)
                text = f"{name} is an image of {picture.description}."
                return Result(text, f"Read {name}", picture.description, images=(picture.image,))
            if is_packed(start, path):
                transcript = self._recent.transcript(file, path, watch.raise_if_cancelled)
                page = _document_page(transcript, arguments, context, watch)
            else:
                page = _text_page(file, path, name, arguments, context, watch)
        return Result(page.text, f"Read {name}", page.detail)


def _short_plain_text(path: str, info: os.stat_result, room: int) -> str | None:
    """The commonest read, done at once because it takes less time than a hop to a thread."""
    if not 0 < info.st_size <= room:
        return None
    try:
        with open_regular(path) as file:
            data = file.read(room + 1)
        text = data.decode()
    except UnicodeDecodeError:
        return None
    except OSError as error:
        raise explained(error) from error
    if len(data) > room or "\0" in text or "\r" in text or text[:1] == "\ufeff" or is_packed(data, path):
        return None
    return text if len(text) <= fitting(text, room) else None


def _document_page(transcript: Transcript, arguments: Json, context: CallContext, watch: Watch) -> Page:
    place = "" if context.nested else transcript.place_of(int(arguments.get("start_line") or 1))
    page = read_page(transcript.chunks, arguments, watch, context.room - len(place), whole=context.nested)
    return Page(place + page.text, page.detail)


def _text_page(
    file: BinaryIO, path: str, name: str, arguments: Json, context: CallContext, watch: Watch
) -> Page:
    try:
        return read_page(lambda: plain_chunks(file), arguments, watch, context.room, whole=context.nested)
    except NotText:
        if has_packed_name(path):
            raise misnamed() from None
        facts = filter(None, (binary_format(path), size_text(os.fstat(file.fileno()).st_size)))
        file.seek(0)
        cause = " It holds NUL bytes." if not binary_format(path) and b"\0" in file.read(8192) else ""
        raise ToolError(f"{name} is a binary file ({', '.join(facts)}), not text.{cause}") from None
