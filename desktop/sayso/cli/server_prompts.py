"""Before a run in a terminal: MCP servers that wait for the user's word or sign-in."""

import sys
import textwrap

from sayso.cli.stdin import agrees, is_terminal
from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.text import visible_line
from sayso.tools.mcp.servers import Servers


async def ask_about_servers(servers: Servers, options: RunOptions) -> None:
    if not is_terminal():
        return
    serving = await servers.serving(options)
    for server in serving:
        if server.state == "unconfirmed":
            why = f"has changed in {server.source}" if server.source else "has not been started before"
            _say(visible_line(f"The MCP server {server.name} {why}:"))
            _say(textwrap.indent(server.command, "  "))
            if await agrees("Start it?"):
                await servers.setup.confirm(server)
    if any(server.server.url for server in serving):
        await servers.tools(options)
    for server in serving:
        if server.state == "needs_sign_in" and await agrees(f"Sign in to {visible_line(server.name)}?"):
            try:
                await server.sign_in(_show_link)
            except SaysoError as error:
                _say(visible_line(str(error)))


async def _show_link(url: str) -> None:
    _say(f"Open this link in a browser on this computer. It leads to the sign-in page.\n  {url}")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
