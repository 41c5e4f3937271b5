"""All conversations, and the sessions of those that are open."""

import asyncio
import builtins
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sayso.agent.branches import BranchPoint, branch_events
from sayso.agent.learning import Learner
from sayso.agent.loop import Agent
from sayso.agent.session import Session
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.actions import Action
from sayso.journal.log import Log, new_id
from sayso.journal.state import Conversation
from sayso.journal.store import ConversationInfo, Store
from sayso.journal.values import RunOptions
from sayso.text import shorten, well_formed

Observer = Callable[[Conversation, ev.Event | ev.Delta], None]

_TITLE = "Give a title of at most six words for a conversation that starts with this. Reply with it alone."


class Conversations:
    def __init__(self, store: Store, agent: Agent, learner: Learner, observer: Observer) -> None:
        """`observer` hears every event of every open conversation."""
        self._observers = (learner.notice, observer)
        self._learner = learner
        self._store = store
        self._agent = agent
        self._sessions: dict[str, Session] = {}

    def list(self) -> builtins.list[ConversationInfo]:
        """The most recently used first."""
        return self._store.conversations()

    async def search(self, text: str) -> builtins.list[ConversationInfo]:
        return await asyncio.to_thread(self._store.search, well_formed(text))

    async def actions(self) -> builtins.list[Action]:
        """Everything that Sayso changed, the latest first."""
        return await asyncio.to_thread(self._store.actions)

    def create(self) -> Session:
        """It is stored with its first message."""
        return self._load(new_id(), "")

    def open(self, conversation_id: str) -> Session:
        if session := self._sessions.get(conversation_id):
            return session
        info = self._find(conversation_id)
        return self._load(info.id, info.title)

    def branch(self, conversation_id: str, point: BranchPoint, options: RunOptions | None = None) -> Session:
        """Start a copy that runs on from `point`, perhaps with another model. The original stays as it is."""
        origin, copy_id = self.open(conversation_id), new_id()
        events = branch_events(origin.conversation, self._store.events(conversation_id), point)
        origin.check_ready(options or origin.conversation.run_at(point.at).options)
        events[-1].seq, events[-1].at = len(events), time.time()
        self._store.copy(conversation_id, copy_id, events)
        self.rename(copy_id, f"Branch: {origin.title.removeprefix('Branch: ')}")
        session = self.open(copy_id)
        session.resume(options)
        return session

    async def tidy(self, conversation_id: str, extract: bool) -> None:
        """What the window does after an answer: a title from the fast model, and memories to propose.

        It is best effort, so a failure leaves the conversation as it is.
        """
        session = self.open(conversation_id)
        conversation, log = session.conversation, session.log
        with suppress(SaysoError), session.claimed():
            run = conversation.last_run
            if run is None or run.finished is None or run.finished.status != "answered":
                return
            staff, opening = await self._agent.staffing.staff(log, run), conversation.runs[0].started
            untitled = session.title == shorten(opening.text, 60) and opening.seq not in conversation.withheld
            if untitled and staff.role.assistant.fast_model:
                title = await staff.ask_fast("title", _TITLE, shorten(opening.text, 1000))
                self.rename(conversation_id, shorten(title.strip().strip('"“”*#.'), 60))
            if extract and self._learner.unread(conversation):
                await self._learner.extract(conversation, staff.role.assistant, staff.ask_fast)

    def release(self, conversation_id: str) -> None:
        """Free its memory, unless it is running."""
        if (session := self._sessions.get(conversation_id)) and not session.running:
            del self._sessions[conversation_id]

    def rename(self, conversation_id: str, title: str) -> None:
        if not (title := shorten(well_formed(title), 200)):
            raise SaysoError("A title cannot be empty.")
        self._store.update(conversation_id, title=title)
        if session := self._sessions.get(conversation_id):
            session.title = title

    async def delete(self, conversation_id: str) -> None:
        """Its undo copies go too. It is not read, so a damaged one can be deleted."""
        if session := self._sessions.get(conversation_id):
            await session.close()
            with session.claimed():
                await asyncio.to_thread(self._store.delete, conversation_id)
        else:
            self._store.acquire(lock := self._store.lock(self._find(conversation_id).id))
            try:
                await asyncio.to_thread(self._store.delete, conversation_id)
            finally:
                lock.release()
        self._sessions.pop(conversation_id, None)
        rules = self._agent.settings.read().rules
        if (kept := tuple(rule for rule in rules if rule.conversation != conversation_id)) != rules:
            self._agent.settings.update(rules=kept)

    async def expire(self, days: int) -> None:
        """Delete those unused for `days`, unless they wait for the user or are open somewhere. 0: none."""
        cutoff = time.time() - days * 86_400
        for info in await asyncio.to_thread(self.list) if days else ():
            if info.updated_at < cutoff and not info.waiting and info.id not in self._sessions:
                with suppress(SaysoError):
                    await self.delete(info.id)

    async def close(self) -> None:
        await asyncio.gather(*(session.close() for session in self._sessions.values()))
        self._store.close()

    def _find(self, conversation_id: str) -> ConversationInfo:
        if info := self._store.find(well_formed(conversation_id)):
            return info
        raise SaysoError(f"There is no conversation {shorten(conversation_id, 40)}.")

    def _load(self, conversation_id: str, title: str) -> Session:
        session = Session(Log(self._store, conversation_id), self._agent, title)
        for observer in self._observers:
            session.subscribe(partial(observer, session.conversation))
        self._sessions[conversation_id] = session
        return session
