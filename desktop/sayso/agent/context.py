"""The one place where a conversation becomes a request.

History only grows, and each entry is serialised once, so a step costs little and its request
extends the one before it, which keeps the provider's prompt cache warm.
"""

from collections import Counter
from collections.abc import Sequence

from sayso.journal import events as ev
from sayso.journal.requests import Request
from sayso.journal.state import Conversation, Run, Step
from sayso.models.dialect import Dialect
from sayso.models.presets import USER_AFTER_RESULT
from sayso.tools.contract import Tool


class ContextBuilder:
    def __init__(self, conversation: Conversation, dialect: Dialect) -> None:
        self.dialect = dialect
        self._conversation = conversation
        self._items: list[bytes] = []
        self._sizes: Counter[str] = Counter()
        self._last_source = ""
        self._run_index = 0
        self._entry_index = -1  # -1: the run's own message comes next
        self._head_source: tuple[str, Sequence[Tool]] | None = None
        self._head = b""

    def build(self, instructions: str, tools: Sequence[Tool]) -> tuple[Request, dict[str, int]]:
        """The next request, and its bytes by source. Every call so far must have its result."""
        if self._head_source != (instructions, tools):
            self._head_source = (instructions, tools)
            self._head = self.dialect.head(instructions, tools)
            self._sizes["instructions"] = len(self.dialect.head(instructions, ()))
            self._sizes["tools"] = len(self._head) - self._sizes["instructions"]
        runs = self._conversation.runs
        while True:
            run = runs[self._run_index]
            self._add_entries(run)
            if run is runs[-1]:
                return Request(self._head, self._items.copy()), dict(self._sizes)
            self._run_index, self._entry_index = self._run_index + 1, -1

    def _add_entries(self, run: Run) -> None:
        if self._entry_index < 0:
            self._add_user_message(run.started.text)
            self._entry_index = 0
        is_current = run is self._conversation.last_run
        while self._entry_index < len(run.entries):
            entry = run.entries[self._entry_index]
            if isinstance(entry, ev.NoteAdded):
                self._add_user_message(entry.text)
            elif entry.finished:
                self._add_step(entry)
            elif is_current and entry is run.entries[-1]:
                return  # it may yet be retried
            elif not is_current and entry is run.steps[-1] and str(entry.text):
                self._add("conversation", self.dialect.message("assistant", f"{entry.text}\n[cut short]"))
            self._entry_index += 1

    def _add_step(self, step: Step) -> None:
        if step.calls or str(step.text):
            for item in self.dialect.reply(step):
                self._add("conversation", item)
        for call in step.calls:
            assert call.finished is not None
            self._add("results", self.dialect.result(call, call.finished.result or "(no output)"))

    def _add_user_message(self, text: str) -> None:
        if self._last_source == "results" and USER_AFTER_RESULT in self.dialect.refused:
            self._add("conversation", self.dialect.message("assistant", "…"))
        self._add("conversation", self.dialect.message("user", text))

    def _add(self, source: str, item: bytes) -> None:
        self._last_source = source
        self._items.append(item)
        self._sizes[source] += len(item)
