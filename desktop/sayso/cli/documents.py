"""sayso docs: add, search, list and remove."""

import json
import os
import sys
import time
from collections.abc import Sequence

from sayso.cli.stdin import Lines
from sayso.knowledge.documents import Documents
from sayso.knowledge.documents.sources import root_of, sources_called
from sayso.knowledge.documents.tool import location_of
from sayso.knowledge.documents.values import Progress, SourceStatus, Trouble
from sayso.knowledge.search.model import Status
from sayso.text import count, visible_line

_SECONDS_BETWEEN_LINES = 2.0


async def add_documents(documents: Documents, paths: Sequence[str]) -> int:
    added, refusals = await documents.add(*paths)
    for refusal in refusals:
        _say(refusal)
    if not added:
        return 1
    await _index(documents)
    wanted = set(added)
    statuses = [status for status in await documents.statuses() if status.source in wanted]
    for trouble in await documents.unreadable(*added):
        _say(_described(trouble))
    for status in statuses:
        if status.problem or not (status.read or status.unreadable):
            _say(
                f"{status.source.path}: {status.problem or 'It has no files of a kind that can be indexed.'}"
            )
    read, passages = sum(x.read for x in statuses), sum(x.passages for x in statuses)
    print(f"Indexed {count(read, 'file')}, {count(passages, 'passage')}.")
    return 0 if read else 1


async def search_documents(documents: Documents) -> int:
    if documents.sources:
        await _index(documents)
    else:
        _say("There are no documents yet. Add some with: sayso docs add PATH")
    lines = Lines()
    while line := await lines.next():
        passages = await documents.search(line.decode("utf-8-sig", "replace").strip())
        found = [
            {
                "path": x.reference.label if x.reference.kind == "row" else location_of(x.reference),
                "text": x.text,
            }
            for x in passages
        ]
        print(json.dumps(found), flush=True)
    return 0


async def list_documents(documents: Documents) -> int:
    statuses = await documents.statuses()
    for line in (*map(_summary, statuses), *map(_described, await documents.unreadable())):
        print(visible_line(line))
    if not statuses:
        _say("There are no documents yet. Add some with: sayso docs add PATH")
    return 0


async def remove_documents(documents: Documents, paths: Sequence[str]) -> int:
    sources = dict.fromkeys(source for path in paths for source in sources_called(documents.sources, path))
    await documents.remove(*sources)
    for source in sources:
        print(visible_line(f"Removed {source.path or source.name} from the index."))
    return 0


async def _index(documents: Documents) -> None:
    lines = _ProgressLines()
    unsubscribers = (documents.subscribe(lines.show), documents.embedder.subscribe(lines.show_download))
    try:
        await documents.finish()
    finally:
        for unsubscribe in unsubscribers:
            unsubscribe()
    if (status := documents.embedder.status).state == "unavailable":
        _say(f"Searching by keywords, without the embedding model: {status.reason}.")


def _summary(status: SourceStatus) -> str:
    source = status.source
    what = source.path or f"{source.name} (a query of {source.database})"
    sizes = f"{count(status.read, 'file' if source.path else 'row')}, {count(status.passages, 'passage')}"
    unreadable = f", {status.unreadable:,} unreadable" if status.unreadable else ""
    away = ". It cannot be found now." if source.path and not os.path.exists(root_of(source)) else ""
    return f"{what}: {sizes}{unreadable}{away}"


def _described(trouble: Trouble) -> str:
    return f"{'Read in part' if trouble.partly else 'Not read'}: {trouble.path}: {trouble.reason}"


class _ProgressLines:
    def __init__(self) -> None:
        self._stage, self._shown_at = "", 0.0

    def show(self, progress: Progress) -> None:
        if progress.total:
            stage = "Reading" if progress.state == "reading" else "Embedding passages"
            self._show(stage, f"{progress.done:,} of {progress.total:,}")

    def show_download(self, status: Status) -> None:
        if status.state == "downloading":
            self._show(
                "Downloading the embedding model", f"{status.done / 1e6:.0f} of {status.total / 1e6:.0f} MB"
            )

    def _show(self, stage: str, amount: str) -> None:
        if stage != self._stage or time.monotonic() - self._shown_at >= _SECONDS_BETWEEN_LINES:
            self._stage, self._shown_at = stage, time.monotonic()
            _say(f"{stage}: {amount}")


def _say(text: str) -> None:
    print(f"sayso: {visible_line(text)}", file=sys.stderr, flush=True)
