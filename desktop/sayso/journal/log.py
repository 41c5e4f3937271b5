"""One open conversation: each event is stored, then applied to its state, then told to listeners."""

import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sayso.errors import StorageError
from sayso.journal import events as ev
from sayso.journal.actions import actions_in
from sayso.journal.failures import damaged_conversation
from sayso.journal.spending import spending_in
from sayso.journal.state import Conversation
from sayso.journal.store import Store

Listener = Callable[[ev.Event | ev.Delta], None]


def new_id() -> str:
    """Nine letters and digits, which is the one form of call id that every provider accepts."""
    return "".join(secrets.SystemRandom().choices("abcdefghijkmnpqrstuvwxyz23456789", k=9))


class Log:
    def __init__(self, store: Store, conversation_id: str) -> None:
        self.conversation = Conversation(conversation_id)
        self.blobs = store.blobs(conversation_id)
        self._store = store
        self._lock = store.lock(conversation_id)
        self._listeners: list[Listener] = []
        self._untold: deque[ev.Event | ev.Delta] = deque()
        self._holding = False
        self._catch_up()

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def claim(self) -> None:
        """Become the process that writes this conversation, until a matching `release`."""
        self._store.acquire(self._lock)
        try:
            if self._lock.lock_counter == 1:
                self._catch_up()
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        self._lock.release()

    def append(self, *events: ev.Event, durable: bool = False) -> None:
        conversation, now = self.conversation, time.time()
        waiting = conversation.waiting
        for seq, event in enumerate(events, conversation.last_seq + 1):
            event.seq, event.at = seq, now
        self._store.append(
            conversation.id,
            events,
            [*actions_in(events, conversation), *spending_in(events, conversation)],
            durable,
        )
        for event in events:
            conversation.apply(event)
        if waiting != conversation.waiting or isinstance(events[-1], ev.RunStarted | ev.RunFinished):
            with suppress(StorageError):  # the events are stored, so they must be told; the next will fail
                self._store.note_activity(
                    conversation.id, now, conversation.waiting, _shared_with(conversation)
                )
        self._tell(*events)

    def stream(self, delta: ev.Delta) -> None:
        self.conversation.apply_delta(delta)
        self._tell(delta)

    def report_unsaved(self, ending: ev.RunFinished) -> None:
        """Tell listeners that a run has ended when even that cannot be stored."""
        ending.seq, ending.at = self.conversation.last_seq, time.time()
        self.conversation.apply(ending)
        self._tell(ending)

    def _catch_up(self) -> None:
        for event in self._store.events(self.conversation.id, after=self.conversation.last_seq):
            try:
                self.conversation.apply(event)
            except KeyError as error:
                raise damaged_conversation(self.conversation.id, f"event {event.seq} is astray") from error
            if self._listeners:
                self._tell(event)

    @contextmanager
    def telling_afterwards(self) -> Iterator[None]:
        """Hold back the news until the block is over."""
        already_held, self._holding = self._holding, True
        try:
            yield
        finally:
            self._holding = already_held
            self._tell()

    def _tell(self, *news: ev.Event | ev.Delta) -> None:
        self._untold.extend(news)
        if self._holding:
            return
        self._holding = True  # a listener may give a command, whose events must queue behind these
        try:
            while self._untold:
                item = self._untold.popleft()
                for listener in tuple(self._listeners):
                    try:
                        listener(item)
                    except Exception:
                        logging.getLogger(__name__).exception("A listener failed; the run goes on")
        finally:
            self._holding = False


def _shared_with(conversation: Conversation) -> str | None:
    """What was said about one workspace stays with it, and with memory off it stays here."""
    private = conversation.withheld - {0} or not all(run.options.memory for run in conversation.runs)
    return None if private or len(conversation.workspaces) > 1 else next(iter(conversation.workspaces), "")
