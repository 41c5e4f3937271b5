"""Request bodies, stored as changes to their predecessor so that the disk grows linearly.

A body is a head, then its items with a comma before each, then `]}`. The head is the JSON up to
and including the first message (the instructions), so it holds the model's name and the tools.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sayso.journal.state import Step
from sayso.journal.values import RequestChanges


@dataclass(frozen=True, slots=True)
class Request:
    head: bytes = b""
    items: Sequence[bytes] = ()

    def body(self) -> bytes:
        parts = [self.head, *self.items]
        parts[-1] += b"]}"
        return b",".join(parts)

    def changes_since(self, previous: Request) -> RequestChanges:
        keep = len(previous.items)
        if self.items[:keep] != previous.items:
            pairs = zip(self.items, previous.items, strict=False)
            keep = next((i for i, (new, old) in enumerate(pairs) if new != old), min(keep, len(self.items)))
        return RequestChanges(
            head=None if self.head == previous.head else self.head.decode(),
            keep=keep,
            add=tuple(item.decode() for item in self.items[keep:]),
        )


def rebuild_request(steps: Sequence[Step]) -> Request:
    """The request of the last of `steps`, which are a conversation's steps from the first on."""
    head = ""
    items: list[str] = []
    for step in (step for step in steps if step.run.thread is steps[-1].run.thread):
        changes = step.started.request
        head = changes.head or head
        items[changes.keep :] = changes.add
    return Request(head.encode(), [item.encode() for item in items])
