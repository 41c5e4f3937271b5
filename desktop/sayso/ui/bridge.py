"""The one way from the engine to Qt: events become signals, and failed commands become messages."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from sayso.agent.attachments import Enclosure
from sayso.agent.conversations import Conversations
from sayso.agent.decisions import Decision
from sayso.agent.session import Session
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.state import Run
from sayso.journal.store import ConversationInfo
from sayso.journal.values import AnswerAction, Json, Offer, RunOptions

# Streaming is shown as often as fits in this share of the time, within these seconds between frames.
_SHARE = 0.02
_SHORTEST_FRAME, _LONGEST_FRAME = 1 / 30, 1 / 6


class Jobs(QObject):
    """Runs what the user asked for, and reports a refusal in place of raising it."""

    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.cancelled = False
        self._tasks: set[asyncio.Task[None]] = set()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except SaysoError as error:
            self.failed.emit(str(error))

    def attempt(self, command: Callable[[], object]) -> bool:
        with self.reporting():
            command()
            return True
        return False

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        async def run() -> None:
            with self.reporting():
                await work

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # in case it was cancelled before it began
        if self.cancelled:
            task.cancel()
        return task

    def cancel(self) -> None:
        """For good: what is started later is cancelled too."""
        self.cancelled = True
        for task in self._tasks:
            task.cancel()

    async def finish(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)


class Link(QObject):
    """One open conversation. A command returns False when it was refused, which is then reported."""

    changed = Signal()  # at most once a frame
    recorded = Signal()  # with `changed`, when more happened than streaming
    answered = Signal()
    wants_user = Signal()

    def __init__(self, session: Session, options: RunOptions, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self.conversation = session.conversation
        self.options = options  # for the next run
        self.blobs = session.log.blobs
        self._session = session
        self._jobs = jobs
        self._next_frame = 0.0
        self._due = False
        self._told_seq = self.conversation.last_seq
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._tell)
        self.unsubscribe = session.subscribe(self._on_news)

    @property
    def id(self) -> str:
        return self.conversation.id

    @property
    def title(self) -> str:
        return self._session.title

    @property
    def running(self) -> bool:
        return self._session.running

    @property
    def busy(self) -> bool:
        return self.running or self.conversation.waiting > 0

    @property
    def options_in_force(self) -> RunOptions:
        """What the next request will use: a run that is under way keeps its own."""
        run = self.conversation.last_run
        return run.options if run and self.busy else self.options

    def choose(self, options: RunOptions) -> None:
        self.options = options
        self.changed.emit()

    def send(self, text: str, enclosures: Sequence[Enclosure] = ()) -> bool:
        return self._jobs.attempt(lambda: self._session.send(text, self.options, enclosures))

    def resume(self) -> bool:
        return self._jobs.attempt(lambda: self._session.resume(self.options_in_force))

    def stop(self) -> bool:
        return self._jobs.attempt(self._session.stop)

    def approve(self, call_id: str, arguments: Json | None = None, offer: Offer | None = None) -> bool:
        return self._jobs.attempt(lambda: self._session.approve(call_id, arguments, offer))

    def decide(self, decisions: list[Decision]) -> bool:
        return self._jobs.attempt(lambda: self._session.decide(decisions))

    def rate(self, run: Run, good: bool, note: str) -> bool:
        return self._jobs.attempt(lambda: self._session.rate(run, good, note))

    @property
    def jobs(self) -> Jobs:
        return self._jobs

    def revise(self, call_id: str, arguments: Json) -> bool:
        return self._jobs.attempt(lambda: self._session.revise(call_id, arguments))

    def reject(self, call_id: str, note: str) -> bool:
        return self._jobs.attempt(lambda: self._session.reject(call_id, note))

    def answer(self, question_id: str, action: AnswerAction, content: Json | None) -> bool:
        return self._jobs.attempt(lambda: self._session.answer(question_id, action, content))

    def undo(self, *call_ids: str) -> None:
        self._jobs.start(self._session.undo(call_ids))

    def _on_news(self, news: ev.Event | ev.Delta) -> None:
        if not self._due:
            self._due = True
            self._timer.start(round(1000 * max(0.0, self._next_frame - time.monotonic())))
        if isinstance(news, ev.ApprovalRequested | ev.QuestionAsked) and self.conversation.waiting == 1:
            self.wants_user.emit()
        answer = isinstance(news, ev.RunFinished) and news.status == "answered"
        if answer and self.conversation.run_at(news.parent) is self.conversation.last_run:
            self.answered.emit()

    def _tell(self) -> None:
        self._due, began = False, time.monotonic()
        self.changed.emit()
        affordable = (time.monotonic() - began) / _SHARE
        self._next_frame = began + min(max(affordable, _SHORTEST_FRAME), _LONGEST_FRAME)
        if self._told_seq != self.conversation.last_seq:
            self._told_seq = self.conversation.last_seq
            self.recorded.emit()


class Bridge(QObject):
    """The list of conversations, and a link to each one that is open."""

    listed = Signal()  # `listing` or `running` has changed
    recorded = Signal()  # in any open conversation
    answered = Signal(str)  # a conversation's own run, never a sub-agent's
    deleting = Signal(str)
    wants_user = Signal(Link)

    def __init__(self, conversations: Conversations, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self.listing: list[ConversationInfo] = []  # the most recently used first
        self.running: set[str] = set()
        self._conversations = conversations
        self._jobs = jobs
        self._links: dict[str, Link] = {}
        self._tidying: dict[str, asyncio.Task[None]] = {}
        self._changes = 0

    @property
    def links(self) -> list[Link]:
        return [*self._links.values()]

    @property
    def working(self) -> bool:
        """Whether any run is under way and not waiting for the user."""
        return any(link.running and not link.conversation.waiting for link in self.links)

    async def reload(self) -> None:
        """Also finds what another process has added."""
        before = None
        while before != self._changes:  # or a list from before the latest change would undo it
            before = self._changes
            listing = await asyncio.to_thread(self._conversations.list)
        self.listing = listing
        self.listed.emit()

    async def search(self, text: str) -> list[ConversationInfo]:
        return await self._conversations.search(text)

    def create(self, options: RunOptions) -> Link:
        return self._link(self._conversations.create(), options)

    def open(self, conversation_id: str) -> Link:
        """Raises SaysoError."""
        if link := self._links.get(conversation_id):
            return link
        session = self._conversations.open(conversation_id)
        run = session.conversation.last_run
        link = self._link(session, run.options if run else RunOptions())
        if run and (link.running or all(info.id != link.id for info in self.listing)):  # a new branch
            self._relist(link)
        return link

    def release(self, link: Link) -> None:
        link.unsubscribe()
        link.deleteLater()
        del self._links[link.id]
        self.running.discard(link.id)
        self.release_unlinked(link.id)

    def release_unlinked(self, conversation_id: str) -> None:
        """Free a conversation that was opened without a link, unless the window is using it."""
        if conversation_id not in self._links and conversation_id not in self._tidying:
            self._conversations.release(conversation_id)

    async def tidy(self, conversation_id: str, extract: bool) -> None:
        """Give it a title and, with `extract`, propose memories. Deleting it cancels this."""
        session = self._conversations.open(conversation_id)
        title = session.title
        work = self._tidying[conversation_id] = asyncio.create_task(
            self._conversations.tidy(conversation_id, extract)
        )
        try:
            await work
        finally:
            del self._tidying[conversation_id]
            self.release_unlinked(conversation_id)
            if session.title != title:
                self._show_title(conversation_id)

    def rename(self, conversation_id: str, title: str) -> None:
        if self._jobs.attempt(lambda: self._conversations.rename(conversation_id, title)):
            self._show_title(conversation_id)

    async def delete(self, conversation_id: str) -> None:
        self.deleting.emit(conversation_id)
        if work := self._tidying.get(conversation_id):
            work.cancel()
            await asyncio.wait([work])
        await self._conversations.delete(conversation_id)
        self._changes += 1

    async def expire(self, days: int) -> None:
        await self._conversations.expire(days)
        self._changes += 1
        await self.reload()

    def _show_title(self, conversation_id: str) -> None:
        self._changes += 1
        self._jobs.start(self.reload())
        if link := self._links.get(conversation_id):
            link.changed.emit()

    def _link(self, session: Session, options: RunOptions) -> Link:
        link = self._links[session.conversation.id] = Link(session, options, self._jobs, self)
        link.recorded.connect(lambda: self._relist(link))
        link.recorded.connect(self.recorded)
        link.answered.connect(lambda: self.answered.emit(link.id))
        link.wants_user.connect(lambda: self.wants_user.emit(link))
        return link

    def _relist(self, link: Link) -> None:
        """Follow a run in memory: reading 10,000 rows again for each change would be slow."""
        known = next((info for info in self.listing if info.id == link.id), None)
        waiting, began = link.conversation.waiting, link.conversation.runs[-1].started.at
        same = known and (known.waiting, link.id in self.running) == (waiting, link.running)
        if known and same and known.updated_at >= began:
            return
        (self.running.add if link.running else self.running.discard)(link.id)
        self._changes += 1
        others = (info for info in self.listing if info is not known)
        self.listing = [ConversationInfo(link.id, link.title, time.time(), waiting), *others]
        self.listed.emit()
