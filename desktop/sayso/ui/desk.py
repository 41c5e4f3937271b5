"""Which conversation is on screen, and the message that is being written for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication

from sayso.agent.attachments import Enclosure
from sayso.journal.values import RunOptions
from sayso.settings.schema import Provider
from sayso.text import count
from sayso.ui.attaching import Attachments
from sayso.ui.bridge import Bridge, Jobs, Link
from sayso.ui.chips import Chips
from sayso.ui.controls import discard
from sayso.ui.markdown.render import Renderer
from sayso.ui.questions import Questions
from sayso.ui.theme import Theme
from sayso.ui.trace.pane import TracePane
from sayso.ui.transcript.outlets import Outlets
from sayso.ui.transcript.view import Transcript
from sayso.ui.unsent import NEW, Unsent, UnsentMessages
from sayso.ui.welcome import Welcome
from sayso.ui.window import SETTINGS, Window


@dataclass
class _Open:
    link: Link
    transcript: Transcript
    questions: Questions


class Desk(QObject):
    switched = Signal(Link)
    refreshed = Signal(Link)  # the one on screen, when more has happened than streaming
    waits_unseen = Signal(str)  # a conversation's title

    def __init__(
        self,
        window: Window,
        theme: Theme,
        bridge: Bridge,
        jobs: Jobs,
        *,
        chips: Chips,
        attachments: Attachments,
        unsent: UnsentMessages,
        welcome: Welcome,
        outlets: Outlets,
    ) -> None:
        super().__init__(window)
        self.trace = TracePane(theme)
        self._window = window
        self._theme = theme
        self._bridge = bridge
        self._jobs = jobs
        self._chips = chips
        self._attachments = attachments
        self._messages = unsent
        self._welcome = welcome
        self._outlets = outlets
        self._renderer = Renderer(theme, self)
        self._open: dict[str, _Open] = {}
        self._current: _Open
        self._unsent = Unsent()
        self._shown: object = None
        window.stage.addWidget(welcome)
        window.trace_slot.addWidget(self.trace)

    @property
    def link(self) -> Link:
        return self._current.link

    @property
    def options(self) -> RunOptions:
        return self.link.options

    def begin(self, options: RunOptions, message: str) -> None:
        """Open the first conversation, and send what the user wrote while the engine loaded."""
        composer = self._window.composer
        typed = composer.text
        self._chips.for_new = replace(options, workspace=None)
        self._current = self._keep(self._bridge.create(self._chips.for_new))
        self._unsent = self._messages.of(NEW)
        self._connect()
        # The message goes back too, so that it is still there if it cannot be sent.
        self._unsent.text = "\n\n".join(filter(None, (message, self._unsent.text, typed)))
        self._present()

        def send_message() -> None:
            if message and composer.text.startswith(message) and self._send(message):
                self._leave_unsent(composer.text.removeprefix(message).lstrip("\n"), self._unsent.enclosures)

        if (folder := options.workspace) is None:
            send_message()
        else:
            self._jobs.attempt(lambda: self._chips.workspaces.propose(folder, send_message))

    def close(self) -> None:
        for kept in self._open.values():
            kept.questions.put_away()

    def new(self, **options: object) -> None:
        unused = (kept for kept in self._open.values() if not kept.link.conversation.runs)
        self._switch(next(unused, None) or self._keep(self._bridge.create(self._chips.for_new)))
        self._chips.choose(**options)

    def new_in(self, folder: str) -> None:
        self.new()
        self._jobs.attempt(lambda: self._chips.workspaces.propose(folder))

    def play(self, options: RunOptions, message: str) -> None:
        """Start a conversation whose options no later one inherits."""
        link = self._bridge.create(options)
        if link.send(message):
            self._switch(self._keep(link))
        else:
            self._bridge.release(link)

    def open(self, conversation_id: str) -> None:
        with self._jobs.reporting():
            self._switch(self._open.get(conversation_id) or self._keep(self._bridge.open(conversation_id)))

    async def delete(self, conversation_id: str) -> None:
        await self._bridge.delete(conversation_id)
        if conversation_id == self.link.id:
            self.new()
        if kept := self._open.get(conversation_id):
            self._drop(kept)
        await self._messages.forget(conversation_id)
        await self._bridge.reload()

    def stop(self) -> None:
        if self.link.busy:
            self.link.stop()

    def go_to_waiting(self) -> None:
        if not self.link.conversation.waiting:
            waiting = next((info for info in self._bridge.listing if info.waiting), None)
            if waiting is None:
                return
            self.open(waiting.id)
        self._window.show_conversation()
        self._current.transcript.go_to_waiting()

    def adopt_provider(self, old: Provider | None, new: Provider | None) -> None:
        self._chips.adopt_provider(old, new, self._bridge.links)

    def _connect(self) -> None:
        window = self._window
        window.composer.submitted.connect(self._on_submitted)
        window.composer.stopped.connect(self.stop)
        window.composer.input.textChanged.connect(self._on_typed)
        window.activated.connect(self._reread)
        window.turned.connect(self._reread)
        window.interrupted_by_quitting = self._runs_in_words
        self._attachments.changed.connect(self._messages.note_change)
        self._bridge.wants_user.connect(self._on_wants_user)

    def _keep(self, link: Link) -> _Open:
        transcript = Transcript(link, self._renderer, self._outlets)
        questions = Questions(link, self._theme, self._window)
        kept = self._open[link.id] = _Open(link, transcript, questions)
        transcript.question_wanted.connect(questions.open)
        transcript.settings_wanted.connect(lambda: self._window.show_page(SETTINGS))
        transcript.new_conversation_wanted.connect(self.new)
        transcript.left.connect(self._window.composer.setFocus)
        link.changed.connect(lambda: self._on_changed() if kept is self._current else None)
        self._window.stage.addWidget(transcript)
        return kept

    def _switch(self, kept: _Open) -> None:
        if kept is not self._current:
            self._current.questions.put_away()
            self._current = kept
            self._unsent = self._unsent_of(kept.link)
            self._window.notice.hide()
            self._present()
            for other in [*self._open.values()]:
                if other is not kept and not (other.link.busy or self._unsent_of(other.link)):
                    self._drop(other)
        self._window.show_conversation()

    def _unsent_of(self, link: Link) -> Unsent:
        return self._messages.of(link.id if link.conversation.runs else NEW)

    def _drop(self, kept: _Open) -> None:
        del self._open[kept.link.id]
        self._window.stage.removeWidget(kept.transcript)
        discard(kept.transcript)
        kept.questions.close()
        self._bridge.release(kept.link)

    def _present(self) -> None:
        self.trace.follow(self.link)
        self._refresh()
        self._show_unsent()
        self.switched.emit(self.link)

    def _show_unsent(self) -> None:
        if self._window.composer.text != self._unsent.text:
            self._window.composer.text = self._unsent.text
        self._attachments.show_unsent(self._unsent)
        self._messages.note_change(self._unsent)

    def _on_changed(self) -> None:
        link = self.link
        if (
            state := (link, link.conversation.last_seq, link.options, link.title, link.running)
        ) != self._shown:
            self._shown = state
            self._refresh()

    def _reread(self) -> None:
        self._chips.reread()
        self._refresh()

    def _refresh(self) -> None:
        window, link = self._window, self.link
        self._chips.show_link(link)
        self._welcome.show_options(self._chips.outlook.main)
        window.stage.setCurrentWidget(self._current.transcript if link.conversation.runs else self._welcome)
        window.heading.setText(link.title or "New conversation")
        window.composer.show_state(running=link.running, waiting=link.conversation.waiting > 0)
        window.sidebar.conversations.mark_open(link.id if window.composer.isVisible() else "")
        self._current.questions.offer()
        self.refreshed.emit(link)

    def _on_typed(self) -> None:
        self._unsent.text = self._window.composer.text
        self._messages.note_change(self._unsent)

    def _on_submitted(self, text: str) -> None:
        if self._unsent.reading:
            self._window.notice.say(f"Sayso is still reading {self._unsent.reading[0]}. Send it in a moment.")
        elif self._send(text, self._unsent.enclosures):
            self._leave_unsent("", [])

    def _send(self, text: str, enclosures: Sequence[Enclosure] = ()) -> bool:
        outlook = self._chips.outlook
        self._window.notice.hide()
        if outlook.problem or not outlook.main.base_url:
            self._window.notice.say(
                f"{outlook.problem or 'Choose a model first.'} Your message is kept here."
            )
            return False
        self._current.transcript.follow_end()
        return self.link.send(text, enclosures)

    def _leave_unsent(self, text: str, enclosures: list[Enclosure]) -> None:
        """After sending. A new conversation's message is from now on filed under its id."""
        self._unsent.text, self._unsent.enclosures = "", []
        self._messages.note_change(self._unsent)
        self._unsent = self._messages.of(self.link.id)
        self._unsent.text, self._unsent.enclosures = text, enclosures
        self._show_unsent()

    def _runs_in_words(self) -> str:
        if not (running := sum(link.running for link in self._bridge.links)):
            return ""
        return (
            f"Sayso is at work in {count(running, 'conversation')}. "
            "Quitting stops that; you can continue next time, and cards that wait are kept."
        )

    def _on_wants_user(self, link: Link) -> None:
        seen = link is self.link and self._window.composer.isVisible()
        if not seen or QApplication.activeWindow() is None:
            self.waits_unseen.emit(link.title)
