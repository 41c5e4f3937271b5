"""sayso memory."""

from argparse import Namespace
from collections.abc import Iterable

from msgspec.structs import replace

from sayso.cli.options import UsageError, resolve_workspace
from sayso.knowledge.memory.memories import Memories, new_memory
from sayso.knowledge.memory.table import Memory, describe_scope, scope_of
from sayso.text import visible_line


async def manage_memory(flags: Namespace, memories: Memories) -> int:
    match flags.action or "list":
        case "list":
            _print(await memories.all())
        case "search":
            _print(memory for memory, _ in await memories.search(flags.text))
        case "export":
            print(await memories.export())
        case "add":
            workspace = resolve_workspace(flags.workspace) if flags.workspace else None
            await _keep(memories, new_memory(flags.text, scope_of("workspace", workspace, "")))
        case "keep":
            await _keep(memories, memories.get(flags.id))
        case "edit":
            await _keep(memories, replace(memories.get(flags.id), text=flags.text, links=()))
        case "delete":
            await memories.delete([memories.get(flags.id).id])
        case "clear":
            if not flags.yes:
                raise UsageError("This deletes every memory. Add --yes if you mean it.")
            await memories.clear()
    return 0


async def _keep(memories: Memories, memory: Memory) -> None:
    replaced = await memories.keep(memory)
    _print(memories.get(each.id) for each in (memory, *replaced))


def _print(listed: Iterable[Memory]) -> None:
    for memory in listed:
        print(visible_line(f"{memory.id}  {memory.status:8}  {memory.text} ({describe_scope(memory.scope)})"))
