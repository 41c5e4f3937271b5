"""Picking a resource of an MCP server, to attach it."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from sayso.agent.attachments import Enclosure
from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.tools.mcp.servers import Servers
from sayso.ui.attaching import Attachments
from sayso.ui.bridge import Jobs
from sayso.ui.picker import Option, Picker
from sayso.ui.theme import Theme

if TYPE_CHECKING:
    from sayso.tools.mcp.managed import ManagedServer

_NONE = "No connected server offers resources. Add servers under Tools and rules."


def pick_resource(
    attachments: Attachments, theme: Theme, servers: Servers, options: RunOptions, chores: Jobs
) -> None:
    picker = Picker(attachments, theme, "Attach a resource", "Type part of its name")
    found: list[Option] = []
    problems: list[str] = []

    async def ask(server: ManagedServer) -> None:
        try:
            for each in await server.resources():
                attach = partial(attachments.add, each.name, partial(_read, server, each.uri))
                found.append(Option(each.name, f"{server.name} · {each.description or each.uri}", attach))
        except SaysoError as error:
            problems.append(f"{server.name}: {error}")
        picker.offer(found, "Asking the servers…")

    async def ask_all() -> None:
        serving = await servers.serving(options)
        await asyncio.gather(*(ask(server) for server in serving if server.link.may_start))
        picker.offer(found, "\n".join(problems) or ("" if found else _NONE))

    picker.offer([], "Asking the servers…")
    asking = chores.start(ask_all())
    picker.finished.connect(lambda: asking.cancel())
    picker.open()


async def _read(server: ManagedServer, uri: str) -> list[Enclosure]:
    return [Enclosure(part.name, part.content, part.media_type) for part in await server.read_resource(uri)]
