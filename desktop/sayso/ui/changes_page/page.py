"""Everything that Sayso changed, with what was shown beforehand, and Undo."""

import asyncio
from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from sayso.agent.conversations import Conversations
from sayso.errors import SaysoError
from sayso.journal.actions import Action
from sayso.journal.state import Conversation
from sayso.text import count, shorten
from sayso.ui.bridge import Jobs
from sayso.ui.changes_page import listing
from sayso.ui.changes_page.listing import Row, RunOfChanges
from sayso.ui.changes_page.record import record_of
from sayso.ui.controls import (
    STRETCH,
    Button,
    Choice,
    Label,
    Pill,
    across,
    box,
    confirm,
    down,
    refill,
    scrolled,
)
from sayso.ui.entry_list import EntryList
from sayso.ui.live_pane import LivePane
from sayso.ui.page_bar import PageBar
from sayso.ui.page_parts import Empty, line_edit, side_by_side
from sayso.ui.text_view import paragraphs
from sayso.ui.theme import Theme

_UNKNOWN = "It started, but Sayso cannot tell whether it took effect. Check before you ask for it again."
_SHARES = (4, 5)  # of the list and the details
_ROOM_FOR_TWO = 960  # in less, a preview beside the list would be cramped
_BETWEEN_LOADS = 0.1  # seconds; a batch brings news with every change


class ChangesPage(LivePane):
    """Call `refresh` when a conversation has recorded something.

    `release` frees a conversation's memory, unless the window has it open.
    """

    def __init__(
        self,
        theme: Theme,
        conversations: Conversations,
        window_jobs: Jobs,
        release: Callable[[str], object],
        open_conversation: Callable[[str], object],
    ) -> None:
        super().__init__()
        self._theme = theme
        self._conversations = conversations
        self._window_jobs = window_jobs
        self._release = release
        self._held = ""  # the conversation whose journal is in memory for the details
        self._undoing: set[str] = set()
        self._detailed: object = None
        self._actions: Sequence[Action] = ()
        self._outdated = True

        self._filter = line_edit("Filter changes", placeholder="Filter")
        self._filter.textChanged.connect(self._refilter)
        self._state = Choice("Show")
        self._state.addItems([*listing.STATES])
        self._state.currentIndexChanged.connect(self._refilter)
        self._rows = EntryList[Row](theme, "Changes", listing.face_of, listing.key_of)
        self._rows.when_empty = "No change fits this filter."
        self._rows.picked.connect(self._show_current)

        self._title = Label(look="title", wrap=True)
        self._facts = Label(look="small", wrap=True)
        self._marks = across()
        self._undo = Button("Undo", self._on_undo, "primary")
        self._open = Button(
            "Open the conversation",
            lambda: self._rows.current and open_conversation(self._rows.current.conversation),
        )
        self._outcome = down()
        self._shown = down()
        buttons = across(self._undo, self._open, self._marks, STRETCH)
        parts = (self._title, self._facts, buttons, self._outcome, self._shown)
        self._detail = box(down(*parts, STRETCH, gap=10))

        left = box(down(across(self._filter, self._state), self._rows, pad=(14, 14, 12, 10)))
        self._both = side_by_side(left, scrolled(down(self._detail, pad=(18, 16, 18, 14))), _SHARES)
        self._both.hide()
        self._empty = Empty()
        self._empty.say(
            "Sayso has changed nothing yet", "What you approve is listed here, and can be undone from here."
        )
        self._empty.hide()
        self._total = Label(look="small")
        layout = down(
            PageBar(Label("Changes", "title"), STRETCH, self._total),
            self.notice,
            self._both,
            self._empty,
            gap=0,
        )
        for body in (self._both, self._empty):
            layout.setStretchFactor(body, 1)
        layout.addStretch()
        self.setLayout(layout)

    def refresh(self) -> None:
        self._outdated = True
        super().refresh()

    async def load(self) -> None:
        if self._outdated:
            self._outdated = False
            self._actions = await self._conversations.actions()
        actions, text, state = self._actions, self._filter.text(), self._state.currentText()

        def arrange() -> list[Row]:
            return listing.rows_of(actions, {x.id: x.title for x in self._conversations.list()}, text, state)

        self._rows.fill_with(await asyncio.to_thread(arrange))
        self._total.setText(count(len(actions), "change") * bool(actions))
        self._both.setVisible(bool(actions))
        self._empty.setVisible(not actions)
        self._show_current()
        await asyncio.sleep(_BETWEEN_LOADS)

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self._actions, self._outdated = (), True
        self._hold("")

    def resizeEvent(self, event: QResizeEvent) -> None:
        roomy = self.width() >= self._theme.scaled(_ROOM_FOR_TWO)
        direction = Qt.Orientation.Horizontal if roomy else Qt.Orientation.Vertical
        if direction != self._both.orientation():
            self._both.setOrientation(direction)
            self._both.setSizes([1000 * share for share in _SHARES])

    def _refilter(self) -> None:
        super().refresh()

    def _show_current(self) -> None:
        row = self._rows.current
        self._detail.setVisible(row is not None)
        if row is None:
            return
        if isinstance(row, Action):
            self._facts.setText(f"{listing.when(row.at)} · {row.tool} · {listing.allowed_by(row)}")
            self._undo.setText("Undo")
            self._undo.setVisible(listing.can_undo(row))
        else:
            undone = sum(action.undone for action in row.actions)
            self._facts.setText(listing.face_of(row).detail + f", {undone:,} undone" * bool(undone))
            self._undo.setText("Undo the whole run…")
            self._undo.setVisible(bool(row.undoable))
        self._undo.setEnabled(row.conversation not in self._undoing)
        self._title.setText(row.title)
        refill(self._marks, [Pill(*mark) for mark in listing.marks(row)] if isinstance(row, Action) else [])
        if self._detailed != listing.key_of(row) and self.isVisible():
            self._detailed = listing.key_of(row)
            refill(self._outcome, [])
            try:
                refill(self._shown, self._details(row))
            except SaysoError as error:
                refill(self._shown, [Label(str(error), "problem", wrap=True)])

    def _details(self, row: Row) -> list[QWidget]:
        conversation = self._journal_of(row)
        if isinstance(row, RunOfChanges):
            asked = conversation.run_at(row.run).started.text
            return [Label("You asked", "field"), paragraphs(self._theme, asked, "Your message")]
        doubt = [] if row.certain else [Label(_UNKNOWN, "warning", wrap=True)]
        return [*doubt, *record_of(conversation.calls[row.call], self._theme)]

    def _journal_of(self, row: Row) -> Conversation:
        self._hold(row.conversation)
        session = self._conversations.open(row.conversation)
        latest = row if isinstance(row, Action) else row.actions[0]
        if (call := session.conversation.calls.get(latest.call)) is None or call.finished is None:
            with session.claimed():  # which catches up with the process that made the change
                pass
        return session.conversation

    def _hold(self, conversation_id: str) -> None:
        if self._held not in ("", conversation_id, *self._undoing):
            self._release(self._held)
        self._held = conversation_id

    def _on_undo(self) -> None:
        if isinstance(row := self._rows.current, Action):
            self._begin_undo(row, [row])
        elif row and (undoable := row.undoable):
            lines = [shorten(action.title, 80) for action in undoable[:8]]
            lines += [f"…and {len(undoable) - 8:,} more"] * (len(undoable) > 8)
            if lasting := sum(not action.undoable for action in row.actions):
                lines.append(f"\n{count(lasting, 'other change')} cannot be undone, and will stay.")
            question = f"Undo {count(len(undoable), 'change')} of this run?"
            confirm(self, question, "\n".join(lines), "Undo them", lambda: self._begin_undo(row, undoable))

    def _begin_undo(self, row: Row, actions: Sequence[Action]) -> None:
        async def undo() -> None:
            try:
                await self._conversations.open(row.conversation).undo([action.call for action in actions])
                self._tell(row, f"Undid {count(len(actions), 'change')}.", "success")
            except SaysoError as error:
                self._tell(row, str(error), "warning")
            finally:
                self._undoing.discard(row.conversation)
                if row.conversation != self._held:
                    self._release(row.conversation)
                self.refresh()

        self._undoing.add(row.conversation)
        self._undo.setEnabled(False)
        refill(self._outcome, [Label("Undoing…", "small")])
        self._window_jobs.start(undo())  # closing the window waits for it

    def _tell(self, row: Row, text: str, look: str) -> None:
        if self._detailed == listing.key_of(row):
            refill(self._outcome, [Label(text, look, wrap=True)])
        else:
            self.notice.say(f"{row.title}: {text}")
