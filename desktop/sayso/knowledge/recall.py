"""What is looked up for a message before the model sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from sayso.journal.state import Conversation
from sayso.journal.values import Reference, RunOptions
from sayso.settings.assistant import Assistant


@dataclass(frozen=True)
class Recollection:
    source: Literal["memories", "passages"]
    text: str  # for the model
    label: str  # for the transcript: "3 passages"
    references: tuple[Reference, ...]


class Recaller(Protocol):
    async def recall(
        self,
        message: str,
        options: RunOptions,
        assistant: Assistant,
        conversation: Conversation,
        room: int,
        may_scan: Callable[[Path], bool],
    ) -> Recollection | None:
        """At most `room` characters, or None when nothing is relevant. It must be quick then."""
