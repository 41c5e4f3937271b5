"""remember and search_conversations."""

import asyncio
from collections.abc import Sequence
from datetime import date

from sayso.errors import SaysoError
from sayso.journal.store import Store
from sayso.journal.values import Json, Preview, RunOptions
from sayso.knowledge.memory.memories import MAX_CHARACTERS, Memories, new_memory
from sayso.knowledge.memory.recall import scopes_for
from sayso.knowledge.memory.table import Memory, describe_scope, scope_of
from sayso.settings.file import SettingsFile
from sayso.text import count, shorten
from sayso.tools.contract import CallContext, Plan, Result, Tool, ToolError, object_schema

_LINK = {"type": "array", "items": {"type": "string"}, "minItems": 3, "maxItems": 3}


class MemoryTools:
    """A `ToolSource`, empty in a conversation that has memory off."""

    def __init__(self, memories: Memories, store: Store, settings: SettingsFile) -> None:
        self._settings = settings
        self._tools = (Remember(memories, settings), SearchConversations(store))

    async def tools(self, options: RunOptions) -> Sequence[Tool]:
        return self._tools if options.memory and self._settings.read().memory.enabled else ()


class Remember(Tool):
    name = "remember"
    description = "Propose a lasting fact or preference of the user's for long-term memory."
    schema = object_schema(
        {"fact": {"type": "string", "minLength": 1, "maxLength": MAX_CHARACTERS}},
        {
            "scope": {"type": "string", "enum": ["everywhere", "workspace", "assistant"]},
            "links": {"type": "array", "items": _LINK, "description": "[entity, relation, entity]"},
            "replaces": {
                "type": "string",
                "description": 'The id of a memory that it contradicts, or "none"',
            },
        },
    )
    cue = r"\b(remember|memori[sz]e|keep in mind|from now on|in future|forget)\b"
    effect = "write"
    core = False

    def __init__(self, memories: Memories, settings: SettingsFile) -> None:
        self._memories = memories
        self._settings = settings

    def insists(self, arguments: Json, context: CallContext) -> bool:
        return True

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        memory, replaced = await self._work_out(arguments, context)
        lines = [memory.text, "", f"Applies {describe_scope(memory.scope)}."]
        lines += (f"Links: {' → '.join(link)}" for link in memory.links)
        lines += (f"Replaces: {old.text}" for old in replaced)
        lines.append("You can edit or delete it later on the Memory page.")
        basis = {old.id: old.text for old in replaced}
        return Plan(Preview("Remember this", "\n".join(lines), fingerprint=repr(sorted(basis)), basis=basis))

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        memory, replaced = await self._work_out(arguments, context)
        await self._memories.keep(memory, replaced)
        instead = "".join(f" It replaces memory {old.id}." for old in replaced)
        return Result(f"Saved as memory {memory.id}.{instead}", f"Remembered “{shorten(memory.text, 80)}”")

    async def _work_out(self, arguments: Json, context: CallContext) -> tuple[Memory, list[Memory]]:
        options, memories = context.options, self._memories
        # What was said under "local models only" must not come back in a conversation with another model.
        confined = self._settings.read().is_local_only(options.workspace)
        kind = "workspace" if confined else arguments.get("scope", "")
        try:
            memory = new_memory(
                arguments["fact"],
                scope_of(kind, options.workspace, context.assistant.name),
                conversation=context.conversation.id,
                seq=context.conversation.runs[-1].seq,
                links=tuple(map(tuple, arguments.get("links", ()))),
            )
        except SaysoError as error:
            raise ToolError(str(error)) from None
        named = arguments.get("replaces", "").removeprefix("memory ").strip()
        if named == "none":
            return memory, []
        old = memories.table.some([named]).get(named)
        if old and old.status == "kept" and old.scope in scopes_for(options, context.assistant):
            return memory, [old]
        return memory, await memories.contradicted_by(memory.text, memory.links, memory.scope)


class SearchConversations(Tool):
    name = "search_conversations"
    description = "Find what was said in past conversations about this workspace, by keywords."
    schema = object_schema({"query": {"type": "string", "minLength": 1, "maxLength": 500}})
    cue = (
        r"\b(conversations?|chats?|last (time|week)|yesterday|we (discussed|talked|decided)|I (told|said))\b"
    )
    effect = "read"
    core = False

    def __init__(self, store: Store) -> None:
        self._store = store

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        from sayso.knowledge.search.words import words

        wanted = list(dict.fromkeys(words(arguments["query"])))[:12] or arguments["query"].split()[:12]
        workspace, own = context.options.workspace, context.conversation.id
        found = await asyncio.to_thread(self._store.search_messages, wanted, workspace, own)
        each = context.room // max(len(found), 4) - 100
        lines = [
            f"“{info.title}”, {date.fromtimestamp(info.updated_at)}: {_around(text, wanted, min(each, 600))}"
            for info, text in found
        ]
        title = f"Searched past conversations for {shorten(arguments['query'], 60)}"
        return Result(
            "\n".join(lines) or "No past conversation has these words.",
            title,
            count(len(found), "match", "matches"),
        )


def _around(text: str, wanted: Sequence[str], size: int) -> str:
    folded = text.casefold()
    first = min((at for word in wanted if (at := folded.find(word.casefold())) >= 0), default=0)
    start = max(first - size // 3, 0)
    return ("…" if start else "") + shorten(text[start:], max(size, 40))
