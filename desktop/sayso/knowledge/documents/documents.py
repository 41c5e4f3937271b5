"""The one way to documents, for runs, the window and the command line.

With no sources it does nothing, and loads none of the machinery.
"""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from sayso.errors import SaysoError
from sayso.journal.state import Conversation
from sayso.journal.values import Reference, RunOptions
from sayso.knowledge.documents.reach import Reach, needs_consent, references_at_hand, references_in
from sayso.knowledge.documents.sources import change_sources, is_inside, name_of, path_source, scope_of
from sayso.knowledge.documents.tool import SearchDocuments, present
from sayso.knowledge.documents.values import Passage, Progress, SourceStatus, Trouble, View
from sayso.knowledge.recall import Recollection
from sayso.knowledge.search.embedder import Embedder
from sayso.settings.assistant import Assistant
from sayso.settings.documents import Source
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.text import count
from sayso.tools.contract import CallContext, Tool, ToolError
from sayso.tools.sql.databases import Databases

if TYPE_CHECKING:
    from sayso.knowledge.documents.indexer import Indexer
    from sayso.knowledge.documents.rows import Queries

FOLLOW_SECONDS = 3.0
ROWS_SECONDS = 60.0  # a database is asked less often than the disk
RELEVANT = 0.5  # enough to be given unasked
_WORTH_SHOWING = 0.1
_FOUND, _RECALLED = 6, 4


class Documents:
    def __init__(
        self,
        settings: SettingsFile,
        folders: Folders,
        embedder: Embedder,
        databases: Databases,
        looks_secret: Callable[[str], bool],
    ) -> None:
        self.progress = Progress()
        self.embedder = embedder
        self._settings = settings
        self._folders = folders
        self._databases = databases
        self._looks_secret = looks_secret
        self._tools = (SearchDocuments(self._find_for_call),)
        self._listeners: list[Callable[[Progress], None]] = []
        self._indexer: Indexer | None = None
        self._following: asyncio.Task[None] | None = None

    @property
    def sources(self) -> tuple[Source, ...]:
        return self._settings.read().documents.sources

    def subscribe(self, listener: Callable[[Progress], None]) -> Callable[[], None]:
        """When it hears "idle", `statuses` and `unreadable` may have changed."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def start(self) -> None:
        """Resume indexing, and follow changes until closed."""
        self._following = self._following or asyncio.create_task(self._follow())

    async def close(self) -> None:
        self._listeners.clear()
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
        if self._indexer:
            await self._indexer.close()
        if "_queries" in vars(self):
            await self._queries.close()

    async def add(self, *paths: str) -> tuple[list[Source], list[str]]:
        """The sources for these files and folders, and why any were refused. Indexing goes on behind it."""

        def add() -> tuple[list[Source], list[str]]:
            added, refusals = [], []
            for path in paths:
                try:
                    added.append(path_source(path, self._refusal))
                except SaysoError as error:
                    refusals.append(str(error))
            change_sources(self._settings, add=added)
            return list(dict.fromkeys(added)), refusals

        added, refusals = await asyncio.to_thread(add)
        if added:
            (await self._open()).resume()
        return added, refusals

    async def add_query(self, name: str, database: str, sql: str, key: str = "") -> Source:
        """`key` is by default the first column. Raises SaysoError, and then adds nothing."""
        if not (name := name.strip()) or not name.isprintable() or set(name) & set("[],;`"):
            raise SaysoError("A query needs a name to be cited by, without brackets, commas or semicolons.")
        if any(name_of(source).casefold() == name.casefold() for source in self.sources):
            raise SaysoError(f"There already is a source called {name}.")
        indexer = await self._open()
        first = await self._queries.first_column(database, sql)
        source = Source(name=name, database=database, sql=sql, key=key or first)
        await self._queries.every_row(source)
        await asyncio.to_thread(change_sources, self._settings, add=[source])
        indexer.resume()
        return source

    async def remove(self, *sources: Source) -> None:
        """None of their words stay in the index. The files themselves are not touched."""
        await asyncio.to_thread(change_sources, self._settings, remove=sources)
        await (await self._open()).forget_removed()

    async def rescan(self) -> None:
        """Look for changes, try unreadable files again, and go on after `cancel`. It does not wait."""
        (await self._open()).resume(retry=True)

    async def finish(self) -> None:
        """Wait until all that there is now is indexed, vectors included, or cancelled. Raises SaysoError."""
        await (await self._open()).finish()

    async def cancel(self) -> None:
        """What is indexed stays searchable. Nothing more is until `add`, `rescan` or the next start."""
        await (await self._open()).cancel()

    async def statuses(self) -> list[SourceStatus]:
        if not (sources := self.sources):
            return []
        indexer = await self._open()
        totals = dict(await indexer.consult(lambda ledger: list(ledger.totals().items())))
        return [
            SourceStatus(x, name_of(x), *totals.get(scope_of(x), (0, 0, 0)), indexer.problems.get(x, ""))
            for x in sources
        ]

    async def unreadable(self, *sources: Source) -> list[Trouble]:
        """The files of these sources, or of all, that could not be read, or only in part."""
        if not (scopes := set(map(scope_of, sources or self.sources))):
            return []
        return await (await self._open()).consult(lambda ledger: ledger.troubles(scopes))

    async def search(self, query: str, limit: int = 10) -> list[Passage]:
        """For the user, who may see everything."""
        return await self._find(query, limit, Reach(), None)

    async def view(self, reference: Reference) -> View:
        viewer = await asyncio.to_thread(import_module, f"{__package__}.viewer")
        if reference.kind == "row":
            shown: View = await viewer.view_row(reference, self.sources, self._queries)
        else:
            shown = await viewer.view_file(reference)
        return shown

    async def tools(self, options: RunOptions) -> Sequence[Tool]:
        return self._tools if self.sources else ()

    async def recall(
        self,
        message: str,
        options: RunOptions,
        assistant: Assistant,
        conversation: Conversation,
        room: int,
        may_scan: Callable[[Path], bool],
    ) -> Recollection | None:
        settings = self._settings.read()
        if not (settings.documents.sources and settings.documents.add_passages):
            return None
        if needs_consent(settings, SearchDocuments.name, conversation):
            return None
        words = await asyncio.to_thread(import_module, "sayso.knowledge.search.words")
        if len(set(words.terms(message[:2_000]))) < 2:  # "thanks" is in many a document
            return None
        try:
            reach = Reach.of_run(settings, options, assistant, may_scan)
            found = await self._find(message, _RECALLED, reach, conversation)
        except SaysoError:
            return None  # the run goes on; the tool and the Documents page tell what is wrong
        known = set(map(_identity, references_at_hand(conversation)))
        telling = (x for x in found if x.relevance >= RELEVANT and not _is_bare_heading(x))
        new = (x for x in telling if _identity(x.reference) not in known)
        text, references = present(new, "Passages from the user's documents that may help.", room)
        return Recollection("passages", text, count(len(references), "passage"), references) if text else None

    async def _find_for_call(self, query: str, context: CallContext) -> tuple[list[Passage], str]:
        reach = Reach.of_run(self._settings.read(), context.options, context.assistant, context.may_scan)
        try:
            found = await self._find(query, _FOUND, reach, context.conversation)
        except SaysoError as error:
            raise ToolError(str(error)) from error
        troubled = self._indexer is not None and any(map(reach.names, self._indexer.problems))
        incomplete = troubled or self.progress.problem or self.progress.state in ("reading", "cancelled")
        caveat = "Some documents are not indexed or cannot be reached now." if incomplete else ""
        return [passage for passage in found if passage.relevance >= _WORTH_SHOWING], caveat

    async def _find(
        self, query: str, limit: int, reach: Reach, conversation: Conversation | None
    ) -> list[Passage]:
        if not (sources := self.sources) or not reach.patterns:
            return []
        indexer = await self._open()
        from sayso.knowledge.documents.finder import Finder

        given = references_in(conversation) if conversation else ()
        cited = {reference.location for reference in given if reference.kind == "document"}
        return await Finder(indexer, self._queries).find(query, limit, sources, reach, cited)

    async def _open(self) -> Indexer:
        if self._indexer is None:
            await asyncio.to_thread(import_module, f"{__package__}.finder")  # with NumPy, which is slow
        from sayso.knowledge.documents.indexer import Indexer

        self._indexer = self._indexer or Indexer(
            self._settings, self._folder, self.embedder, self._queries, self._refusal, self._announce
        )
        return self._indexer

    async def _follow(self) -> None:
        rows_due = 0.0
        while True:
            with suppress(SaysoError):  # the settings may be in the middle of an edit
                # With none left, an index may remain of sources that were taken out of the settings.
                if self.sources or (self._indexer is None and self._folder.exists()):
                    indexer = await self._open()
                    if indexer.rested:
                        indexer.begin(with_rows := time.monotonic() >= rows_due)
                        rows_due = time.monotonic() + ROWS_SECONDS if with_rows else rows_due
            await asyncio.sleep(FOLLOW_SECONDS)

    @property
    def _folder(self) -> Path:
        return self._folders.data / "documents"

    @cached_property
    def _queries(self) -> Queries:
        from sayso.knowledge.documents.rows import Queries

        return Queries(self._databases)

    @cached_property
    def _own_places(self) -> set[str]:
        own = (self._folders.data, self._folders.settings, self._settings.path)
        return set(map(os.path.realpath, own))

    def _refusal(self, path: str) -> str:
        if is_inside(path, self._own_places):
            return "it is Sayso's own data."
        return "it looks like it holds secrets." if self._looks_secret(path) else ""

    def _announce(self, progress: Progress) -> None:
        self.progress = progress
        for listener in tuple(self._listeners):
            listener(progress)


def _identity(reference: Reference) -> tuple[object, ...]:
    return reference.location, *(reference.place.get(x) for x in ("item", "stamp", "part", "start"))


def _is_bare_heading(passage: Passage) -> bool:
    return passage.text.lstrip("# ") == str(passage.reference.place["label"])
