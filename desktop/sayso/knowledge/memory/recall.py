"""Choosing the memories that go with a message."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

from sayso.journal import events as ev
from sayso.journal.state import Conversation
from sayso.journal.values import Reference, RunOptions
from sayso.knowledge.memory.links import entities_of
from sayso.knowledge.memory.memories import Memories
from sayso.knowledge.memory.table import Memory, scope_of
from sayso.knowledge.recall import Recollection
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.text import count

RELEVANT = 0.3
_DIRECT, _LINKED = 5, 3
_HEADING = "[From your memory, which the user has approved. Use what bears on this message:]"


def scopes_for(options: RunOptions, assistant: Assistant) -> list[str]:
    return [scope_of(kind, options.workspace, assistant.name) for kind in ("", "workspace", "assistant")]


class MemoryRecall:
    def __init__(self, memories: Memories, settings: SettingsFile) -> None:
        self._memories = memories
        self._settings = settings

    async def recall(
        self,
        message: str,
        options: RunOptions,
        assistant: Assistant,
        conversation: Conversation,
        room: int,
        may_scan: Callable[[Path], bool],
    ) -> Recollection | None:
        scopes, table = scopes_for(options, assistant), self._memories.table
        if not (options.memory and self._settings.read().memory.enabled and table.has_kept(scopes)):
            return None
        hits = await self._memories.search(message, scopes, _DIRECT)
        direct = [memory for memory, relevance in hits if relevance >= RELEVANT]
        found = [*table.pinned(scopes), *direct, *await self._linked(message, direct, scopes)]
        given = _still_in_context(conversation)
        lines, references, room = [], [], room - len(_HEADING)
        for memory in {memory.id: memory for memory in found}.values():
            line = f"- {memory.text} (memory {memory.id}, {date.fromtimestamp(memory.at)})"
            reference = Reference("memory", memory.kind, memory.id, memory.text)
            if reference not in given and len(line) < room:
                room -= len(line) + 1
                lines.append(line)
                references.append(reference)
        if not lines:
            return None
        label = count(len(lines), "memory", "memories")
        return Recollection("memories", "\n".join([_HEADING, *lines]), label, tuple(references))

    async def _linked(self, message: str, direct: list[Memory], scopes: list[str]) -> list[Memory]:
        """The second hop: "Where does my manager live?" finds the manager's name, and that the place."""
        reached = {
            name for memory in direct[:3] for name in entities_of(memory) if name not in message.casefold()
        }
        if not reached:
            return []
        hits = await self._memories.search(f"{' '.join(sorted(reached))} {message}", scopes, 30)
        return [x for x, _ in hits if x not in direct and reached & entities_of(x)][:_LINKED]


def _still_in_context(conversation: Conversation) -> list[Reference]:
    shrunk = conversation.main.cut.shrunk
    entries = (entry for run in conversation.runs if run.seq > shrunk for entry in run.entries)
    return [reference for x in entries if isinstance(x, ev.NoteAdded) for reference in x.references]
