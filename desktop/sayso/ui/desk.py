"""Which conversation is on screen, and what the window's frame says about it."""

from dataclasses import dataclass

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QApplication

from sayso.errors import SaysoError
from sayso.journal.state import Run
from sayso.journal.values import RunOptions
from sayso.settings.file import SettingsFile
from sayso.settings.schema import Provider, Settings
from sayso.trace.figures import dollars
from sayso.ui.bridge import Bridge, Jobs, Link
from sayso.ui.choosers import ModelChooser, WorkspaceChooser, with_provider
from sayso.ui.controls import Button, discard, tooltip
from sayso.ui.markdown.render import Renderer
from sayso.ui.questions import Questions
from sayso.ui.theme import Theme
from sayso.ui.trace_pane import TracePane
from sayso.ui.transcript.view import Transcript
from sayso.ui.welcome import Welcome
from sayso.ui.window import Window

SETTINGS = "Settings"


@dataclass
class _Open:
    link: Link
    transcript: Transcript
    questions: Questions
    unsent: str = ""


class Desk(QObject):
    waits_unseen = Signal(str)  # a conversation's title

    def __init__(
        self, window: Window, theme: Theme, settings: SettingsFile, bridge: Bridge, jobs: Jobs
    ) -> None:
        super().__init__(window)
        self._window = window
        self._theme = theme
        self._settings = settings
        self._bridge = bridge
        self._jobs = jobs
        self._renderer = Renderer(theme, self)
        self._open: dict[str, _Open] = {}
        self._current: _Open
        self._for_new = RunOptions()
        self._typing_pause = QTimer(self, singleShot=True, interval=120)

        self._models = ModelChooser(settings, jobs)
        self._workspaces = WorkspaceChooser(settings, jobs)
        self._read_only = Button("Read-only", self._switch_read_only, "chip")
        self._read_only.setCheckable(True)
        self._read_only.setToolTip(tooltip("Refuse every change, in all conversations"))
        self._welcome = Welcome(self._show_settings, self._workspaces.browse)
        self.trace = TracePane(theme)
        window.composer.chips.addWidget(self._models)
        window.composer.chips.addWidget(self._read_only)
        window.places.addWidget(self._workspaces)
        window.stage.addWidget(self._welcome)
        window.trace_slot.addWidget(self.trace)

    @property
    def options(self) -> RunOptions:
        return self._current.link.options

    def begin(self, options: RunOptions, message: str) -> None:
        """Open the first conversation, and send what the user wrote while the engine loaded."""
        composer = self._window.composer
        self._for_new = replace(options, workspace=None)
        self._current = self._keep(self._bridge.create(self._for_new))
        self._present()
        self._connect()
        self._reload()

        def send_message() -> None:
            if message and composer.text.startswith(message) and self._send(message):
                composer.text = composer.text.removeprefix(message).lstrip("\n")

        if message:  # it goes back first, so that it is still there if it cannot be sent
            composer.text = f"{message}\n\n{composer.text}" if composer.text else message
        if (folder := options.workspace) is None:
            send_message()
        else:
            self._jobs.attempt(lambda: self._workspaces.propose(folder, send_message))

    def close(self) -> None:
        self._typing_pause.stop()
        for kept in self._open.values():
            kept.questions.put_away()

    def adopt_provider(self, old: Provider | None, new: Provider | None) -> None:
        """What used a provider follows it when it is edited, and what had none takes the first."""

        def follow(options: RunOptions) -> RunOptions:
            if not options.base_url or (old and with_provider(options, old) == options):
                return with_provider(options, new)
            return options

        with self._jobs.reporting():
            self._for_new = with_provider(self._for_new, new) if new else follow(self._for_new)
            for kept in self._open.values():
                link = kept.link
                unused = new and not link.conversation.runs
                link.choose(with_provider(link.options, new) if unused else follow(link.options))

    def _connect(self) -> None:
        window, sidebar = self._window, self._window.sidebar
        window.composer.submitted.connect(self._on_submitted)
        window.composer.stopped.connect(self._stop)
        window.activated.connect(self._reload)
        window.activated.connect(self._refresh)
        window.turned.connect(self._refresh)
        window.bind("Ctrl+N", self._new)
        window.bind("Ctrl+.", self._stop)
        window.bind("Ctrl+J", self._go_to_waiting)
        sidebar.new.clicked.connect(self._new)
        sidebar.search.textChanged.connect(lambda: self._typing_pause.start())
        sidebar.conversations.chosen.connect(self.open)
        sidebar.conversations.renamed.connect(self._bridge.rename)
        sidebar.conversations.deleted.connect(lambda chosen: self._jobs.start(self._delete(chosen)))
        self._typing_pause.timeout.connect(self._list)
        self._bridge.listed.connect(self._list)
        self._bridge.wants_user.connect(self._on_wants_user)
        self._models.chosen.connect(self._choose_provider)
        self._models.settings_wanted.connect(self._show_settings)
        self._workspaces.chosen.connect(self._choose_workspace)
        self._workspaces.marked.connect(self._refresh)

    def _new(self) -> None:
        unused = (kept for kept in self._open.values() if not kept.link.conversation.runs)
        self._switch(next(unused, None) or self._keep(self._bridge.create(self._for_new)))

    def open(self, conversation_id: str) -> None:
        with self._jobs.reporting():
            self._switch(self._open.get(conversation_id) or self._keep(self._bridge.open(conversation_id)))

    def _keep(self, link: Link) -> _Open:
        transcript = Transcript(link, self._renderer)
        questions = Questions(link, self._theme, self._window)
        kept = self._open[link.id] = _Open(link, transcript, questions)
        transcript.question_wanted.connect(questions.open)
        transcript.settings_wanted.connect(self._show_settings)
        transcript.new_conversation_wanted.connect(self._new)
        transcript.left.connect(self._window.composer.setFocus)
        link.changed.connect(lambda: self._refresh() if kept is self._current else None)
        self._window.stage.addWidget(transcript)
        return kept

    def _switch(self, kept: _Open) -> None:
        window = self._window
        if kept is not self._current:
            self._current.unsent = window.composer.text
            self._current.questions.put_away()
            self._current = kept
            window.composer.text = kept.unsent
            window.notice.hide()
            self._present()
            for other in [*self._open.values()]:
                if other is not kept and not (other.link.busy or other.unsent):
                    self._drop(other)
        window.show_conversation()

    def _drop(self, kept: _Open) -> None:
        del self._open[kept.link.id]
        self._window.stage.removeWidget(kept.transcript)
        discard(kept.transcript)
        kept.questions.close()
        self._bridge.release(kept.link)

    async def _delete(self, conversation_id: str) -> None:
        await self._bridge.delete(conversation_id)
        if conversation_id == self._current.link.id:
            self._new()
        if kept := self._open.get(conversation_id):
            self._drop(kept)
        await self._bridge.reload()

    def _present(self) -> None:
        self.trace.follow(self._current.link)
        self._refresh()

    def _refresh(self) -> None:
        window, link = self._window, self._current.link
        run, options, settings = link.conversation.last_run, link.options_in_force, self._read_settings()
        window.stage.setCurrentWidget(self._current.transcript if run else self._welcome)
        window.heading.setText(link.title or "New conversation")
        window.figures.setText(_figures(run, settings) if run else "")
        window.composer.show_state(running=link.running, waiting=link.conversation.waiting > 0)
        window.sidebar.conversations.mark_open(link.id if window.composer.isVisible() else "")
        self._models.show_options(options, settings, locked=link.busy)
        self._workspaces.show_options(options, settings, locked=link.busy)
        self._read_only.setChecked(settings.read_only)
        self._welcome.show_options(options)
        self._current.questions.offer()

    def _read_settings(self) -> Settings:
        try:
            return self._settings.read()
        except SaysoError as error:
            self._window.notice.say(str(error))
            return Settings()

    def _on_submitted(self, text: str) -> None:
        if self._send(text):
            self._window.composer.text = ""

    def _send(self, text: str) -> bool:
        link = self._current.link
        self._window.notice.hide()
        if not link.options_in_force.base_url:
            self._window.notice.say("Add a provider in Settings first. Your message is kept here.")
            return False
        self._current.transcript.follow_end()
        return link.send(text)

    def _stop(self) -> None:
        if self._current.link.busy:
            self._current.link.stop()

    def _go_to_waiting(self) -> None:
        if not self._current.link.conversation.waiting:
            waiting = next((info for info in self._bridge.listing if info.waiting), None)
            if waiting is None:
                return
            self.open(waiting.id)
        self._window.show_conversation()
        self._current.transcript.go_to_waiting()

    def _on_wants_user(self, link: Link) -> None:
        seen = link is self._current.link and self._window.composer.isVisible()
        if not seen or QApplication.activeWindow() is None:
            self.waits_unseen.emit(link.title)

    def _show_settings(self) -> None:
        self._window.show_page(SETTINGS)

    def _choose_provider(self, provider: Provider) -> None:
        self._for_new = with_provider(self._for_new, provider)
        self._current.link.choose(with_provider(self.options, provider))
        self._jobs.attempt(lambda: self._settings.update(provider=provider.name))

    def _choose_workspace(self, path: str | None) -> None:
        self._current.link.choose(replace(self.options, workspace=path))

    def _switch_read_only(self) -> None:
        self._jobs.attempt(lambda: self._settings.update(read_only=self._read_only.isChecked()))
        self._refresh()

    def _reload(self) -> None:
        self._jobs.start(self._bridge.reload())

    def _list(self) -> None:
        sidebar = self._window.sidebar

        async def search(text: str) -> None:
            found = await self._bridge.search(text)
            if sidebar.search.text().strip() == text:
                sidebar.conversations.show_listing(found, self._bridge.running)
                sidebar.nothing_found.setVisible(not found)

        if text := sidebar.search.text().strip():
            self._jobs.start(search(text))
        else:
            sidebar.conversations.show_listing(self._bridge.listing, self._bridge.running)
            sidebar.nothing_found.hide()


def _figures(run: Run, settings: Settings) -> str:
    steps = run.steps[run.counted_from :]
    taken = sum(step.finished is not None for step in steps[:-1]) + bool(steps)
    tokens = f"{run.tokens / 1000:,.1f}k" if run.tokens >= 1000 else str(run.tokens)
    parts = [f"Step {taken} of {run.options.max_steps or settings.limits.steps}"]
    if run.tokens:
        parts += [f"{tokens} tokens", dollars(run.cost)]
    return " · ".join(parts)
