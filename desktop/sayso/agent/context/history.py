"""A conversation's entries as request items.

Between compactions history only grows, and each entry is serialised once. So a step costs little,
and its request extends the one before it, which keeps the provider's prompt cache warm.
"""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence

from sayso.agent.context.entries import Entry, entries_after, is_kept_whole, source_of
from sayso.agent.context.recap import recap
from sayso.consent.guardrails import Guardrails
from sayso.consent.outcomes import short_handle
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Call, Step, Thread
from sayso.journal.values import Attachment, Cut
from sayso.models.dialect import IMAGES, Dialect
from sayso.models.presets import USER_AFTER_RESULT
from sayso.text import count, shorten
from sayso.tools.reading.weight import fitting, weight

_IMAGE_SIZE = 4_000  # an image costs about as much as this many bytes of text
_WORTH_SHRINKING = 300


class History:
    def __init__(
        self, log: Log, thread: Thread, dialect: Dialect, guardrails: Guardrails, cut: Cut, room: int
    ) -> None:
        self.cut = cut
        self.items: list[bytes] = []
        self.sizes: Counter[str] = Counter()
        self.size = 0
        self.ends: list[tuple[Entry, int]] = []  # each entry, with `size` once it was added
        self.has_images = False
        self._thread = thread
        self._withheld = log.conversation.withheld
        self._blobs = log.blobs
        self._dialect = dialect
        self._guardrails = guardrails
        self._room = room
        self._reached = cut.summarised
        self._last_source = ""
        self._open_message: str | None = None
        if cut.summarised:
            self._add_from_user("summary", recap(thread, self._withheld, cut, guardrails.mask), ())
        self.catch_up()

    def catch_up(self) -> None:
        """Add the new entries. Every call so far must have its result."""
        current = self._thread.runs[-1]
        for entry in entries_after(self._thread, self._reached, self._withheld):
            if not isinstance(entry, Step):
                self._add_message(entry)
            elif entry.finished:
                self._add_step(entry)
            elif entry.run is current and entry is current.entries[-1]:
                return  # it may yet be retried
            elif entry.run is not current and entry is entry.run.steps[-1] and str(entry.text):
                self._add("conversation", self._dialect.message("assistant", f"{entry.text}\n[cut short]"))
            self._reached = entry.seq
            self.ends.append((entry, self.size))

    def _add_step(self, step: Step) -> None:
        shrunk = step.seq <= self.cut.shrunk
        if step.calls or str(step.text):
            for item in self._dialect.reply(step, brief=shrunk and self._thread.plan not in step.calls):
                self._add("conversation", item)
        for call in step.calls:
            self._add(source_of(call), self._dialect.result(call, _result_of(call, shrunk)))
        # Few servers take an image inside a tool's result, so it follows as a message.
        images = [image for call in step.calls if call.finished for image in call.finished.images]
        if images and not shrunk:
            self._add_from_user("results", "[Images that the tools returned]", images)

    def _add_message(self, message: ev.RunStarted | ev.NoteAdded) -> None:
        source, mask = source_of(message), self._guardrails.mask
        # What came with the current request stays for as long as the request does.
        shrunk = message.seq <= self.cut.shrunk and message.seq < self._thread.runs[-1].seq
        if shrunk and source in ("memories", "passages"):
            self._open_message = None
            return
        # A key that the user types is meant to be used; one in a skill or an attachment is not.
        typed = isinstance(message, ev.RunStarted) or message.author == "user"
        attached = [x for x in message.attachments if x.is_text]
        room = 0 if shrunk else self._room // max(1, len(attached))
        texts = [mask(message.text, typed), *(mask(self._quote(x, room)) for x in attached)]
        images = [] if shrunk else [x for x in message.attachments if not x.is_text]
        text = "\n\n".join(texts)
        # What Sayso adds to a message joins it, since some chat templates refuse two user turns in a row.
        if not typed and self._open_message is not None and not isinstance(self.ends[-1][0], Step):
            self._open_message += f"\n\n{text}"
            item, before = self._dialect.message("user", self._open_message), self.items.pop()
            self._add(source, item, weight(item) - weight(before))
            self._last_source = "conversation"
        else:
            self._add_from_user(source, text, images)
            self._open_message = None if images else text

    def _quote(self, attachment: Attachment, room: int) -> str:
        with self._blobs.path(attachment.digest).open(encoding="utf-8", newline="") as file:
            text = file.read(room + 1)
        if len(text) > (room := fitting(text, room)):
            handle = short_handle(attachment.digest)
            text = f'{text[:room]}\n[Cut. Page or search the rest with read_result, handle "{handle}".]'
        return f"[Attached, as data: {attachment.name}]\n{text}\n[End of {attachment.name}]"

    def _add_from_user(self, source: str, text: str, images: Sequence[Attachment]) -> None:
        dialect = self._dialect
        if self._last_source in ("results", "skills") and USER_AFTER_RESULT in dialect.refused:
            self._add("conversation", dialect.message("assistant", "…"))
        if images and IMAGES not in dialect.refused:
            self.has_images = True
            item = dialect.pictured(text, [*map(self._data_url, images)])
            self._add(source, item, weight(text.encode()) + _IMAGE_SIZE * len(images))
        else:
            unseen = f"\n[{count(len(images), 'image')} left out: this model cannot see]" if images else ""
            self._add(source, dialect.message("user", text + unseen))
        self._last_source = "conversation"

    def _data_url(self, image: Attachment) -> str:
        content = b64encode(self._blobs.path(image.digest).read_bytes()).decode()
        return f"data:{image.media_type};base64,{content}"

    def _add(self, source: str, item: bytes, size: int = 0) -> None:
        self._last_source = source
        self.items.append(item)
        size = size or weight(item) + 1
        self.sizes[source] += size
        self.size += size


def _result_of(call: Call, shrunk: bool) -> str:
    assert call.finished is not None
    text = call.finished.result
    if not shrunk or len(text) < _WORTH_SHRINKING or is_kept_whole(call):
        return text or "(no output)"
    return f'{shorten(text, 80)} [Put away. All of it: read_result, handle "{call.id}".]'
