"""One configured server: its state, tools, prompts and resources."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from sayso.errors import SaysoError
from sayso.journal.values import Json
from sayso.settings.keys import Keys
from sayso.settings.servers import Era, Server
from sayso.text import shorten
from sayso.tools.contract import SlashCommand
from sayso.tools.mcp import content
from sayso.tools.mcp.definitions import Definition, compare, read_definitions
from sayso.tools.mcp.entries import check, describe
from sayso.tools.mcp.link import Link, State
from sayso.tools.mcp.records import Records, digest
from sayso.tools.mcp.secrets import Secrets
from sayso.tools.mcp.tool import MAX_DESCRIPTION, RemoteTool
from sayso.tools.naming import alias

if TYPE_CHECKING:
    from sayso.tools.mcp.connection import Connection
    from sayso.tools.mcp.sign_in import OpenUrl


class ManagedServer:
    """Methods that fail raise SaysoError. What is saved in the settings changes through `Setup`."""

    def __init__(
        self,
        server: Server,
        source: str,
        keys: Keys,
        records: Records,
        environment: Mapping[str, str],
        on_change: Callable[[], None],
    ) -> None:
        self.name = server.name
        self.source = source  # the --mcp-config file, or empty for the settings
        self.secrets = Secrets(keys, server.name, source)
        self.token_folder = records.folder / "tokens" / digest(source, server.name)[:24]
        self.link = Link(server, self.secrets, environment, self.token_folder, self._read_lists, on_change)
        self.set_aside: dict[str, str] = {}  # tool → why it cannot be used
        self.prompts: list[SlashCommand] = []
        self.started_at = 0.0
        self._records = records
        self._on_change = on_change
        self._tools: dict[str, RemoteTool] = {}
        self._definitions: list[Definition] = []
        self._changed: dict[str, Json] = {}
        self._eras: dict[str, Era] = {}
        self._applied: tuple[object, ...] = ()

    @property
    def server(self) -> Server:
        return self.link.server

    @property
    def state(self) -> State:
        return self.link.state

    @property
    def command(self) -> str:
        """What to show before it is confirmed."""
        return describe(self.server)

    @property
    def tools(self) -> list[RemoteTool]:
        """Also those that are switched off. They stay while a lost connection is being restored."""
        return list(self._tools.values())

    def tool(self, name: str) -> RemoteTool | None:
        return self._tools.get(name)

    def apply(self, server: Server, problem: str = "") -> None:
        """Follow its entry. Only a change to what is run restarts it."""
        self.link.server = server
        if (applied := (server.launch, server.enabled, server.confirmed, problem)) != self._applied:
            self._applied, self._definitions, self.set_aside, self.prompts = applied, [], {}, []
            self.started_at = time.monotonic()
            try:
                check(server)
            except SaysoError as error:
                problem = problem or str(error)
            if not server.enabled:
                self.link.stop()
            elif problem or not server.confirmed:
                self.link.stop("invalid" if problem else "unconfirmed", problem)
            else:
                self.link.start()
        self._dress_tools()

    async def restart(self, open_url: OpenUrl | None = None) -> None:
        """Returns when the attempt is over. Its outcome is in `state`."""
        if self.link.may_start:
            self.link.start(open_url)
            await self.link.settled()

    async def sign_in(self, open_url: OpenUrl) -> None:
        """`open_url` shows a link in the user's browser. Cancel the task to give up."""
        try:
            await self.restart(open_url)
        except asyncio.CancelledError:
            if self.state == "starting":
                self.link.stop("needs_sign_in", "It needs you to sign in.")
            raise
        if self.state != "ready":
            raise SaysoError(self.link.problem or f"{self.name} is not switched on.")

    async def sign_out(self) -> None:
        await self.link.sign_out()
        await self.restart()

    async def acknowledge(self, tools: Sequence[RemoteTool]) -> None:
        """The user has seen these tools' changes. One that has changed once more stays `changed`."""

        def save() -> dict[str, Json]:
            with self._records.editing(self.name) as record:
                record.seen |= {tool.definition.name: tool.definition.written for tool in tools}
                return record.seen

        seen = await asyncio.to_thread(save)
        self._changed = {
            each.name: seen.get(each.name, {})
            for each in self._definitions
            if each.name in self._changed and digest(seen.get(each.name)) != each.digest
        }
        self._dress_tools()

    async def resources(self) -> list[content.Resource]:
        listed = await self.link.request(lambda connection: connection.resources())
        return [
            content.Resource(
                x["uri"], x.get("title") or x["name"], x.get("description", ""), x.get("mimeType", "")
            )
            for x in listed
        ]

    async def read_resource(self, uri: str) -> list[content.Content]:
        return content.contents_of(await self.link.request(lambda connection: connection.read_resource(uri)))

    async def connection_for(self, tool: str) -> Connection:
        connection = await self.link.connection()
        needed = self._eras.get(tool, connection.era)
        if connection.era != needed and self.link.era != needed and self.server.protocol == "auto":
            self.link.era = needed
            self.link.start()
            return await self.link.connection()
        return connection

    async def note_era(self, tool: str, era: Era) -> bool:
        """False if that cannot help: it has been tried, or the user has chosen the era."""
        if tool in self._eras or self.server.protocol != "auto":
            return False

        def save() -> None:
            with self._records.editing(self.name) as record:
                record.eras[tool] = era

        self._eras[tool] = era
        await asyncio.to_thread(save)
        return True

    async def _read_lists(self, connection: Connection) -> None:
        listed, refused = await connection.tools()

        def examine() -> tuple[list[Definition], dict[str, str], dict[str, Json], dict[str, Era]]:
            definitions, set_aside = read_definitions(self.name, listed, refused)
            with self._records.editing(self.name) as record:
                return definitions, set_aside, compare(record, definitions), record.eras

        self._definitions, self.set_aside, self._changed, self._eras = await asyncio.to_thread(examine)
        try:
            self.prompts = list(map(self._slash_command, await connection.prompts()))
        except Exception as error:  # its tools may work all the same
            self.link.note(f"Sayso could not list the prompts. {connection.explain(error)}")
        finally:
            self._dress_tools()

    def _dress_tools(self) -> None:
        """Tools are kept where they can be, so that calls under way follow a change of trust."""
        server, earlier = self.server, self._tools
        self._tools = {}
        for definition in self._definitions:
            name = definition.name
            description = (server.descriptions.get(name) or definition.description)[:MAX_DESCRIPTION]
            tool = earlier.get(name)
            if tool and (tool.definition.digest, tool.description) == (definition.digest, description):
                del earlier[name]
            else:
                tool = RemoteTool(self, definition, description)
            tool.enabled = name not in server.disabled_tools
            tool.last_seen = self._changed.get(name)
            tool.changed = name in self._changed
            tool.effect = "read" if server.trusted and definition.read_only and not tool.changed else "write"
            self._tools[name] = tool
        for outdated in earlier.values():
            outdated.changed, outdated.effect = True, "write"
        self._on_change()

    def _slash_command(self, prompt: Json) -> SlashCommand:
        about = shorten(prompt.get("description") or prompt.get("title") or "", 300)
        usage = content.prompt_usage(prompt)
        return SlashCommand(alias(self.name, prompt["name"]), about, usage, partial(self._expand, prompt))

    async def _expand(self, prompt: Json, typed: str) -> str:
        arguments = content.prompt_arguments(prompt, typed)
        messages = await self.link.request(
            lambda connection: connection.get_prompt(prompt["name"], arguments)
        )
        return content.prompt_text(messages)
