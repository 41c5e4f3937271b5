import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sayso.agent.conversations import Conversations
from sayso.agent.equipment import Outfitter
from sayso.evals.evals import Evals
from sayso.knowledge.documents import Documents
from sayso.knowledge.memory.memories import Memories
from sayso.knowledge.search.embedder import Embedder
from sayso.knowledge.skills import Skills
from sayso.models.models import Models
from sayso.settings.assistant import Assistant
from sayso.settings.keys import Keys
from sayso.settings.recipe import Recipe
from sayso.settings.shelf import Shelf
from sayso.tools.mcp.servers import Servers
from sayso.tools.openapi.apis import Apis
from sayso.tools.shell.commands import Commands
from sayso.tools.sql.databases import Databases
from sayso.tools.sql.shelf import Shelf as DatabaseShelf
from sayso.trace.redaction import Redactor
from sayso.trace.telemetry import TelemetryExporter
from sayso.trace.usage import Ledger


class Closable(Protocol):
    async def close(self) -> None: ...


@dataclass(frozen=True)
class Engine:
    """What `main` builds. A front end's entry point takes it apart and passes on only the parts."""

    conversations: Conversations
    keys: Keys
    models: Models
    outfitter: Outfitter
    servers: Servers
    apis: Apis
    databases: Databases
    commands: Commands
    skills: Skills
    embedder: Embedder
    database_shelf: DatabaseShelf
    documents: Documents
    redactor: Redactor
    usage: Ledger
    telemetry: TelemetryExporter
    evals: Evals
    memories: Memories
    assistants: Shelf[Assistant]
    recipes: Shelf[Recipe]
    to_close: Sequence[Closable]

    async def close(self) -> None:
        try:
            await self.conversations.close()
        finally:
            await asyncio.gather(*(part.close() for part in self.to_close))
