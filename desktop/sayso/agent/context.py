"""The one place where a conversation becomes a request.

History only grows, and each entry is serialised once, so a step costs little and its request
extends the one before it, which keeps the provider's prompt cache warm.
"""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence

from sayso.consent.guardrails import Guardrails
from sayso.consent.outcomes import short_handle
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.requests import Request
from sayso.journal.state import Run, Step
from sayso.journal.values import Attachment
from sayso.models.dialect import IMAGES, Dialect
from sayso.models.presets import USER_AFTER_RESULT
from sayso.text import count
from sayso.tools.contract import RESULT_LIMIT, Tool


class ContextBuilder:
    def __init__(self, log: Log, dialect: Dialect, guardrails: Guardrails) -> None:
        self.dialect = dialect
        self.has_images = False
        self._conversation = log.conversation
        self._blobs = log.blobs
        self._guardrails = guardrails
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
            self._add_message(run.started)
            self._entry_index = 0
        is_current = run is self._conversation.last_run
        while self._entry_index < len(run.entries):
            entry = run.entries[self._entry_index]
            if isinstance(entry, ev.NoteAdded):
                self._add_message(entry)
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
        # Few servers take an image inside a tool's result, so it follows as a message.
        if images := [image for call in step.calls if call.finished for image in call.finished.images]:
            self._add_from_user("[Images that the tools returned]", images)

    def _add_message(self, message: ev.RunStarted | ev.NoteAdded) -> None:
        if message.seq not in self._conversation.withheld:
            mask = self._guardrails.mask
            # A key that the user types is meant to be used; one in a skill or an attachment is not.
            typed = isinstance(message, ev.RunStarted) or message.author == "user"
            texts = [
                mask(message.text, typed),
                *(mask(self._quote(x)) for x in message.attachments if x.is_text),
            ]
            self._add_from_user("\n\n".join(texts), [x for x in message.attachments if not x.is_text])

    def _quote(self, attachment: Attachment) -> str:
        with self._blobs.path(attachment.digest).open(encoding="utf-8", newline="") as file:
            text = file.read(RESULT_LIMIT + 1)
        if len(text) > RESULT_LIMIT:
            handle = short_handle(attachment.digest)
            text += f'\n[Cut. Page or search the rest with read_result, handle "{handle}".]'
        return f"[Attached, as data: {attachment.name}]\n{text}\n[End of {attachment.name}]"

    def _add_from_user(self, text: str, images: Sequence[Attachment]) -> None:
        if self._last_source == "results" and USER_AFTER_RESULT in self.dialect.refused:
            self._add("conversation", self.dialect.message("assistant", "…"))
        if images and IMAGES not in self.dialect.refused:
            self.has_images = True
            self._add("conversation", self.dialect.pictured(text, [*map(self._data_url, images)]))
        else:
            unseen = f"\n[{count(len(images), 'image')} left out: this model cannot see]" if images else ""
            self._add("conversation", self.dialect.message("user", text + unseen))

    def _data_url(self, image: Attachment) -> str:
        content = b64encode(self._blobs.path(image.digest).read_bytes()).decode()
        return f"data:{image.media_type};base64,{content}"

    def _add(self, source: str, item: bytes) -> None:
        self._last_source = source
        self._items.append(item)
        self._sizes[source] += len(item)
