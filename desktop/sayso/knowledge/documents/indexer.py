"""Keeping the index in step with the sources. A pass compares stamps, and reads only what differs."""

import asyncio
import math
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sayso.errors import SaysoError
from sayso.knowledge.documents.ledger import FILE_NAME, Ledger
from sayso.knowledge.documents.rows import Queries
from sayso.knowledge.documents.scan import Item, files_of
from sayso.knowledge.documents.sources import root_of, scope_of
from sayso.knowledge.documents.values import Progress
from sayso.knowledge.documents.work import Change, carry_out, is_damage
from sayso.knowledge.search.embedder import Embedder
from sayso.knowledge.search.index import PATIENCE, Index
from sayso.settings.documents import Source
from sayso.settings.file import SettingsFile
from sayso.settings.folders import make_private
from sayso.tools.changes.names import from_stored, spelled
from sayso.tools.threads import Watch, in_thread

_REST = 100  # times as long as looking for changes took
_FEW = 300  # items, which are compared before every search
_REPORT_SECONDS = 0.1


class Indexer:
    def __init__(
        self,
        settings: SettingsFile,
        folder: Path,
        embedder: Embedder,
        queries: Queries,
        refusal: Callable[[str], str],
        announce: Callable[[Progress], None],
    ) -> None:
        self._settings = settings
        make_private(folder)
        self._path = folder / FILE_NAME
        self._embedder = embedder
        self._queries = queries
        self._refusal = refusal
        self._announce = announce
        self.index = Index(embedder, self._path, prose=True)
        self.ledger = Ledger(self._path)
        self.problems: dict[Source, str] = {}
        self._turn = asyncio.Lock()
        self._passes: list[asyncio.Task[None]] = []  # the one under way, and at most one after it
        self._embedding: asyncio.Task[None] | None = None
        self._cancelled = self._reading = self._with_rows = self._retry = self._damaged = False
        self._may_lack_vectors = False
        self._failure = ""
        self._file = 0  # the inode that `index` has open
        self._items = 0
        self._compared: tuple[Source, ...] = ()
        self._busy_since = self._rested_at = self._reported_at = -math.inf

    @property
    def rested(self) -> bool:
        """Whether it is time to look for changes again."""
        return not self._passes and time.monotonic() >= self._rested_at

    def begin(self, with_rows: bool = True) -> None:
        """See to it that a pass starts after now, unless the user has cancelled."""
        self._with_rows |= with_rows
        if not self._cancelled and len(self._passes) < 2:
            if not self._passes:
                self._busy_since = time.monotonic()
            self._passes.append(task := asyncio.create_task(self._pass()))
            task.add_done_callback(self._passes.remove)

    def resume(self, retry: bool = False) -> None:
        """At the user's word. `retry`: also the files that could not be read."""
        if self._cancelled:
            self._announce(Progress())
        self._cancelled = False
        self._retry |= retry
        self.begin()

    async def finish(self) -> None:
        if not self._passes:
            self.begin()
        while tasks := [task for task in (*self._passes, self._embedding) if task and not task.done()]:
            await asyncio.wait(tasks)
        if self._failure:
            raise SaysoError(self._failure)

    async def consult[T](self, question: Callable[[Ledger], list[T]]) -> list[T]:
        """Nothing, while there is no usable index."""
        try:
            return await asyncio.to_thread(question, self.ledger)
        except sqlite3.Error:
            return []

    async def freshen(self, urgently: bool = False) -> None:
        """Before a search. It waits for a pass only where that is quick or needed, and never for long."""
        wait = urgently or self._items <= _FEW or self._compared != self._settings.read().documents.sources
        if wait or self.rested:
            self.begin()
        if wait and self._passes:
            patience = self._busy_since + PATIENCE - time.monotonic()
            await asyncio.wait(self._passes[-1:], timeout=max(patience, 0))

    def note_damage(self) -> None:
        """The next pass starts from nothing."""
        self._damaged = True

    async def cancel(self) -> None:
        await self._halt()
        self._announce(Progress("cancelled"))

    async def forget_removed(self) -> None:
        """Erase what removed sources have left, without waiting for the others to be read."""
        was_cancelled = self._cancelled
        await self._halt()
        try:
            async with self._turn, self._locked():
                await self._mending_damage(
                    lambda: self._bring_in_step(dict.fromkeys(self._settings.read().documents.sources))
                )
        except (sqlite3.Error, OSError) as error:
            raise SaysoError(f"It is no longer searched, but its text is not erased yet: {error}.") from error
        finally:
            if not was_cancelled:
                self.resume()

    async def close(self) -> None:
        await self._halt()
        await self.index.close()

    async def _halt(self) -> None:
        self._cancelled = True
        if tasks := [*self._passes, *filter(None, [self._embedding])]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        await self.index.pause()

    async def _pass(self) -> None:
        async with self._turn:
            failed_before, self._failure = self._failure, ""
            try:
                async with self._locked():
                    changed = await self._mending_damage(self._compare)
                if changed or failed_before:
                    self._announce(Progress())
                self._may_lack_vectors = True
                if self._embedding is None or self._embedding.done():
                    self._embedding = asyncio.create_task(self._embed())
            except (SaysoError, sqlite3.Error, OSError) as error:
                self._rested_at = time.monotonic() + 60
                self._fail(error)

    async def _mending_damage(self, work: Callable[[], Awaitable[bool]]) -> bool:
        try:
            await self._open_current_file()
            return await work()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self.note_damage()
            await self._open_current_file()
            return await work()

    async def _compare(self) -> bool:
        if self._retry:
            self._retry = False
            await asyncio.to_thread(self.ledger.retry_failures)
        began, sources = time.monotonic(), self._settings.read().documents.sources
        with_rows, self._with_rows = self._with_rows, False
        before = self.problems
        problems = {x: before[x] for x in sources if x in before and not (x.path or with_rows)}
        found = await in_thread(lambda watch: self._scan(sources, problems, watch))
        for source in (x for x in sources if with_rows and not x.path):
            try:
                found[source] = await self._queries.every_row(source)
            except SaysoError as error:
                problems[source] = str(error)
        self.problems = problems
        self._rested_at = time.monotonic() + _REST * (time.monotonic() - began)
        changed = await self._bring_in_step(found)
        self._compared = sources
        return changed or problems != before

    def _scan(
        self, sources: Iterable[Source], problems: dict[Source, str], watch: Watch
    ) -> dict[Source, list[Item] | None]:
        found: dict[Source, list[Item] | None] = dict.fromkeys(sources)
        for source in (x for x in found if x.path):
            try:
                found[source] = files_of(root_of(source), self._refusal, watch.raise_if_cancelled)
            except SaysoError as error:
                problems[source] = str(error)
        return found

    async def _bring_in_step(self, found: dict[Source, list[Item] | None]) -> bool:
        """A source with None keeps what it has, and one that is not there loses all."""
        changes, removed = await asyncio.to_thread(self._differences, found)
        if changes:
            self._reading = True
            try:
                await carry_out(changes, self._path, lambda x, left: self._on_read(x, left, len(changes)))
            finally:
                self._reading = False
        if removed:
            await self.index.purge()
        return bool(changes)

    def _differences(self, found: dict[Source, list[Item] | None]) -> tuple[list[Change], bool]:
        known, changes = self.ledger.stamps(), []
        self._items = 0
        for source, items in found.items():
            stamps = known.pop(scope := scope_of(source), {})
            self._items += len(stamps if items is None else items)
            if items is not None:
                changes += [Change(scope, x.name, x) for x in items if stamps.pop(x.name, None) != x.stamp]
                changes += [Change(scope, name, None) for name in stamps]
        return [Change(scope, name, None) for scope in known for name in known[scope]] + changes, bool(known)

    async def _open_current_file(self) -> None:
        """The file may be of another version, damaged, or deleted since it was opened."""

        def prepare() -> int:
            for file in self._path.parent.glob("index-*"):
                if self._damaged or not file.name.startswith(FILE_NAME) or not self._path.exists():
                    file.unlink(missing_ok=True)
            self._damaged = False
            self.ledger.sizes([])
            return self._path.stat().st_ino

        if self._damaged or await asyncio.to_thread(self._inode) != self._file:
            await self.index.close()
            self._file = await asyncio.to_thread(prepare)

    def _inode(self) -> int:
        return self._path.stat().st_ino if self._path.exists() else -1

    async def _embed(self) -> None:
        try:
            while self._may_lack_vectors:
                self._may_lack_vectors, reported_at = False, self._reported_at
                if await self.index.lacks_vectors():
                    await self.index.complete(self._on_embedded)
                if self._reported_at != reported_at and not self._reading:
                    self._announce(Progress())
        except sqlite3.Error as error:
            self._fail(error)

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        """One process reads into the index at a time. Any number can search it meanwhile."""
        make_private(self._path.parent)
        lock = FileLock(self._path.with_name("lock"), blocking=False)
        while not lock.is_locked:
            try:
                lock.acquire()
            except Timeout:
                await asyncio.sleep(0.1)
        try:
            yield
        finally:
            lock.release()

    def _fail(self, error: Exception) -> None:
        self._damaged |= is_damage(error)
        self._failure = str(error) if isinstance(error, SaysoError) else f"The index cannot be used: {error}."
        self._announce(Progress(problem=self._failure))

    def _on_read(self, change: Change, left: int, total: int) -> None:
        is_file = change.item is not None and change.item.text is None
        self._report(Progress("reading", total - left, total, spelled(from_stored(change.name)) * is_file))

    def _on_embedded(self, done: int, total: int) -> None:
        if not self._reading:
            self._report(Progress("embedding", done, total))

    def _report(self, progress: Progress) -> None:
        if (now := time.monotonic()) - self._reported_at >= _REPORT_SECONDS or not progress.done:
            self._reported_at = now
            self._announce(progress)
