from dataclasses import dataclass

from sayso.agent.conversations import Conversations
from sayso.models.models import Models
from sayso.settings.keys import Keys


@dataclass(frozen=True)
class Engine:
    """What `main` builds. A front end's entry point takes it apart and passes on only the parts."""

    conversations: Conversations
    keys: Keys
    models: Models

    async def close(self) -> None:
        await self.conversations.close()
        await self.models.close()
