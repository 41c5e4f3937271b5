"""What the trace's buttons do. Each dialog is imported when it is first wanted."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from sayso.agent.branches import BranchPoint
from sayso.agent.conversations import Conversations
from sayso.journal.state import Call, Conversation, Run, Step
from sayso.journal.values import RunOptions
from sayso.settings.file import SettingsFile
from sayso.ui.bridge import Jobs
from sayso.ui.page_parts import choose_where_to_save
from sayso.ui.theme import Theme
from sayso.ui.trace.pane import TracePane

if TYPE_CHECKING:
    from sayso.trace.redaction import Redactor


class TraceActions(QObject):
    def __init__(
        self,
        pane: TracePane,
        theme: Theme,
        jobs: Jobs,
        settings: SettingsFile,
        conversations: Conversations,
        redactor: Redactor,
        *,
        open_conversation: Callable[[str], object],
        release: Callable[[str], object],
    ) -> None:
        super().__init__(pane)
        self._pane, self._theme, self._jobs, self._settings = pane, theme, jobs, settings
        self._conversations, self._redactor = conversations, redactor
        self._open_conversation, self._release = open_conversation, release
        pane.branch_wanted.connect(self._branch)
        pane.compare_wanted.connect(self._compare)
        pane.export_wanted.connect(self._export)

    def _branch(self, conversation: Conversation, node: Run | Step | Call) -> None:
        from sayso.ui.trace.branch_dialog import BranchDialog

        def branch(point: BranchPoint, options: RunOptions) -> None:
            self._open_conversation(
                self._conversations.branch(conversation.id, point, options).conversation.id
            )

        with self._jobs.reporting():
            BranchDialog(self._pane, self._theme, node, self._settings.read().providers, branch).open()

    def _compare(self, conversation: Conversation) -> None:
        from sayso.ui.trace.comparison import ComparisonWindow

        def find(conversation_id: str) -> Conversation:
            return self._conversations.open(conversation_id).conversation

        if conversation.branched:
            both = conversation.branched.origin, conversation.id
            window = ComparisonWindow(self._pane, self._theme, find, *both)
            window.finished.connect(lambda: [*map(self._release, both)])
            window.show()

    def _export(self, conversation: Conversation, name: str) -> None:
        from sayso.trace.export import export_trace

        async def export(path: Path) -> None:
            await export_trace(conversation, path, self._redactor)
            self._pane.status.say(f"Saved as {path.name}, with secrets masked.")

        choose_where_to_save(
            self._pane, "Export the trace", name, lambda path: self._jobs.start(export(Path(path)))
        )
