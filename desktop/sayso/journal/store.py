"""Conversations and their events on disk."""

import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import sqlalchemy as sa
from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy.dialects import sqlite

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal import tables
from sayso.journal.actions import Action
from sayso.journal.blobs import Blobs
from sayso.journal.database import migration_copies, open_database
from sayso.journal.failures import damaged_conversation, database_failure, explaining_failures
from sayso.journal.spending import Spending
from sayso.text import shorten

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(list[ev.StoredEvent]).decode
_INSERT = {
    table: str(table.insert().compile(dialect=sqlite.dialect())) for table in tables.metadata.tables.values()
}
_NOTE_ACTIVITY = "UPDATE conversations SET updated_at = ?, waiting = ?, shared_with = ? WHERE id = ?"
_MARK_UNDONE = "UPDATE actions SET undone = 1 WHERE conversation = ? AND call = ?"


class ConversationInfo(NamedTuple):
    id: str
    title: str
    updated_at: float
    waiting: int
    shared_with: str | None = None


class Store:
    """`append` belongs to the event loop's thread. The rest may be called from any."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "sayso.db"
        with explaining_failures(self._path):
            (folder / "locks").mkdir(exist_ok=True)
            self._database = open_database(self._path)
            self._writer = self._database.raw_connection()

    def close(self) -> None:
        self._writer.close()
        self._database.dispose()

    def blobs(self, conversation: str) -> Blobs:
        return Blobs(self._blob_folder(conversation))

    def lock(self, conversation: str) -> BaseFileLock:
        """Held by the one process that drives a conversation. The system frees it after a crash."""
        return FileLock(self._folder / "locks" / conversation, blocking=False, thread_local=False, mode=0o600)

    def acquire(self, lock: BaseFileLock) -> None:
        with explaining_failures(self._path):
            try:
                lock.acquire()
            except Timeout:
                message = "Another Sayso process is running this conversation. Finish or stop it there first."
                raise SaysoError(message) from None

    def append(
        self,
        conversation: str,
        events: Sequence[ev.Event],
        derived: Sequence[Action | Spending],
        durable: bool,
    ) -> None:
        """All or none. Any append survives a crash of the process; a durable one, a power cut."""
        # On the driver's own connection, because this runs several times in every step.
        writer = self._writer.driver_connection
        assert writer is not None
        try:
            if durable:
                writer.execute("PRAGMA synchronous=FULL")
            try:
                with writer:
                    for statement, rows in _writes(conversation, events, derived):
                        writer.executemany(statement, rows)
            finally:
                if durable:
                    writer.execute("PRAGMA synchronous=NORMAL")
        except sqlite3.Error as error:
            raise database_failure(self._path, error) from error

    def note_activity(self, conversation: str, at: float, waiting: int, shared_with: str | None) -> None:
        """Like `append`, it belongs to the event loop's thread. It runs twice for each card."""
        writer = self._writer.driver_connection
        assert writer is not None
        try:
            with writer:
                writer.execute(_NOTE_ACTIVITY, (at, waiting, shared_with, conversation))
        except sqlite3.Error as error:
            raise database_failure(self._path, error) from error

    def actions(self) -> list[Action]:
        """The latest first."""
        with self.transaction() as connection:
            rows = connection.execute(tables.actions.select().order_by(tables.actions.c.at.desc()))
            return [Action._make(row) for row in rows]

    def events(self, conversation: str, after: int = 0, most: int | None = None) -> list[ev.StoredEvent]:
        column = tables.events.c
        query = sa.select(column.body).where(column.conversation == conversation, column.seq > after)
        # Joined by SQLite, which is much quicker than fetching a row for each.
        joined = sa.func.group_concat(query.order_by(column.seq).limit(most).subquery().c.body)
        with self.transaction() as connection:
            bodies = connection.scalar(sa.select(sa.cast(joined, sa.LargeBinary)))
        try:
            events = _decode(b"[%s]" % (bodies or b""))
        except (msgspec.MsgspecError, UnicodeDecodeError) as error:
            raise damaged_conversation(conversation, error) from error
        if events and events[-1].seq != after + len(events):
            raise damaged_conversation(conversation, "some of its events are missing")
        return events

    def find(self, conversation: str) -> ConversationInfo | None:
        return next(iter(self._select(tables.conversations.c.id == conversation)), None)

    def conversations(self) -> list[ConversationInfo]:
        """The most recently used first."""
        return self._select(sa.true())

    def search(self, text: str) -> list[ConversationInfo]:
        """Those whose title or messages hold every word of `text`."""
        found = self.conversations()
        column = tables.messages.c
        with self.transaction() as connection:
            for word in text.casefold().split():
                query = sa.select(column.conversation).where(sa.func.instr(column.folded, word) > 0)
                said_in = set(connection.scalars(query))
                found = [info for info in found if info.id in said_in or word in info.title.casefold()]
        return found

    def update(self, conversation: str, **fields: str | float | None) -> None:
        table = tables.conversations
        with self.transaction() as connection:
            connection.execute(table.update().where(table.c.id == conversation), fields)

    def search_messages(
        self, words: Sequence[str], workspace: str | None, except_in: str
    ) -> list[tuple[ConversationInfo, str]]:
        """The messages with the most of `words`, from conversations that are shared with `workspace`."""
        table, message = tables.conversations, tables.messages.c
        score = sum(
            (sa.cast(sa.func.instr(message.folded, x.casefold()) > 0, sa.Integer) for x in words),
            sa.literal(0),
        )
        query = sa.select(table, message.seq).join(tables.messages)
        query = query.where(table.c.shared_with == (workspace or ""), table.c.id != except_in, score > 0)
        with self.transaction() as connection:
            rows = connection.execute(query.order_by(score.desc(), table.c.updated_at.desc()).limit(8)).all()
        return [
            (ConversationInfo._make(row[:-1]), _said_in(self.events(row.id, row.seq - 1, 1)[0]))
            for row in rows
        ]

    def delete(self, conversation: str) -> None:
        """With the memories that it only proposed. Those that the user kept stay."""
        table, memory = tables.conversations, tables.memories.c
        proposals = tables.memories.delete().where(
            memory.conversation == conversation, memory.status == "proposed"
        )
        with self.transaction() as connection:
            connection.execute(proposals)
            connection.execute(table.delete().where(table.c.id == conversation))
        self.forget_deleted()
        with explaining_failures(self._path):
            if (blobs := self._blob_folder(conversation)).exists():
                shutil.rmtree(blobs)

    def forget_deleted(self) -> None:
        """Deleted rows are overwritten in the file; this clears the write-ahead log and older copies too."""
        with self.transaction() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            for copy in migration_copies(self._path):
                copy.unlink(missing_ok=True)

    def copy(self, origin: str, conversation: str, events: Sequence[ev.Event]) -> None:
        """Store a branch, with the blobs that its events may name."""
        with explaining_failures(self._path):
            if (blobs := self._blob_folder(origin)).exists():
                shutil.copytree(blobs, self._blob_folder(conversation), copy_function=_link_or_copy)
        self.append(conversation, events, (), durable=False)

    def _blob_folder(self, conversation: str) -> Path:
        return self._folder / "blobs" / conversation

    def _select(self, condition: sa.ColumnElement[bool]) -> list[ConversationInfo]:
        table = tables.conversations
        with self.transaction() as connection:
            rows = connection.execute(table.select().where(condition).order_by(table.c.updated_at.desc()))
            return [ConversationInfo._make(row) for row in rows]

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with explaining_failures(self._path), self._database.begin() as connection:
            yield connection


def _link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def _writes(
    conversation: str, events: Sequence[ev.Event], derived: Sequence[Action | Spending]
) -> Iterator[tuple[str, Sequence[tuple[object, ...]]]]:
    """The events, and what the other tables derive from them."""
    first = events[0]
    if first.seq == 1 and isinstance(first, ev.RunStarted):
        yield (
            _INSERT[tables.conversations],
            [ConversationInfo(conversation, shorten(first.text, 60), first.at, 0)],
        )
    yield _INSERT[tables.events], [(conversation, event.seq, _encode(event)) for event in events]
    if said := [(conversation, event.seq, text.casefold()) for event in events if (text := _said_in(event))]:
        yield _INSERT[tables.messages], said
    for row in derived:
        yield _INSERT[tables.actions if isinstance(row, Action) else tables.spending], [row]
    if undone := [(conversation, event.call) for event in events if isinstance(event, ev.CallUndone)]:
        yield _MARK_UNDONE, undone


def _said_in(event: ev.Event) -> str:
    if isinstance(event, ev.StepFinished):
        return event.reply.text
    if isinstance(event, ev.NoteAdded):
        return event.text if event.author == "user" else ""
    return event.text if isinstance(event, ev.RunStarted) else ""
