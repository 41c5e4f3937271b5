"""The MCP servers of the settings and of --mcp-config, as a source of tools and slash commands."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sayso.journal.values import RunOptions
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.keys import Keys
from sayso.settings.servers import Server
from sayso.text import shorten
from sayso.tools.contract import SlashCommand, Tool

# The rest is imported once there is a server, so that a run without any does not pay for it.
if TYPE_CHECKING:
    from sayso.tools.mcp.config_file import ConfigFile
    from sayso.tools.mcp.managed import ManagedServer
    from sayso.tools.mcp.records import Records
    from sayso.tools.mcp.setup import Setup

START_PATIENCE = 30.0  # seconds from a server's start, after which runs go on without it
_RELIST_PATIENCE = 1.0


class Servers:
    def __init__(
        self, settings: SettingsFile, folders: Folders, keys: Keys, environment: Mapping[str, str]
    ) -> None:
        self._settings = settings
        self._folders = folders
        self._keys = keys
        self._environment = environment
        self._listeners: list[Callable[[], None]] = []
        self._applied: tuple[Server, ...] = ()
        self._own: dict[str, ManagedServer] = {}
        self._files: dict[str, ConfigFile] = {}
        self._filed: dict[str, dict[str, ManagedServer]] = {}
        self._judged: set[tuple[str, str | None]] = set()  # files, each with a workspace
        self._loading = asyncio.Lock()
        self._leaving: set[asyncio.Task[None]] = set()
        self._offered: dict[str | None, Sequence[Tool]] = {}
        self._current: set[str | None] = set()  # those of `_offered` that no change has outdated
        self._telling = False
        self._closed = False

    @cached_property
    def setup(self) -> Setup:
        """Adding, importing, changing and removing servers."""
        from sayso.tools.mcp.setup import Setup

        return Setup(self._settings, self._keys, self._environment, self._records, self._files, self.listed)

    def start(self) -> None:
        """Bring the servers in line with the settings, in the background."""
        configured = self._settings.read().servers
        if configured is self._applied or self._closed:
            return
        self._applied, earlier, self._own = configured, self._own, {}
        for server in configured:
            if server.name not in self._own:
                known = server.name in earlier
                self._own[server.name] = earlier.pop(server.name) if known else self._make(server, "")
                self._own[server.name].apply(server)
        for removed in earlier.values():
            self._dismiss(removed)
        self._on_change()

    def listed(self) -> list[ManagedServer]:
        """Those of the settings, then those of each config file that a run has used."""
        self.start()
        return [each for group in (self._own, *self._filed.values()) for each in group.values()]

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """`listener` is called soon after anything changes. Returns the way to unsubscribe."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def serving(self, options: RunOptions) -> list[ManagedServer]:
        """The servers of such a run, started but not waited for. Raises SaysoError for a bad config file."""
        self.start()
        if options.mcp_config and (options.mcp_config, options.workspace) not in self._judged:
            async with self._loading:
                await self._load(options.mcp_config, options.workspace)
        return self._serving(options)

    async def tools(self, options: RunOptions) -> Sequence[Tool]:
        for each in await self.serving(options):
            if not each.link.is_settled and each.state in ("starting", "ready"):
                starting = each.started_at + START_PATIENCE - time.monotonic()
                await each.link.settled(starting if each.state == "starting" else _RELIST_PATIENCE)
        if (config := options.mcp_config) not in self._current:
            self._current.add(config)
            usable = (each for each in self._serving(options) if each.link.may_start)
            tools = tuple(tool for each in usable for tool in each.tools if tool.enabled)
            if tools != self._offered.setdefault(config, tools):
                self._offered[config] = tools
        return self._offered[config]

    async def slash_commands(self, options: RunOptions) -> Sequence[SlashCommand]:
        await self.tools(options)
        return [prompt for each in self._serving(options) for prompt in each.prompts]

    def problems(self, options: RunOptions) -> list[str]:
        """Why a server or tool is missing from what `tools` returned."""
        problems = []
        for each in self._serving(options):
            name = shorten(each.name, 60)
            if reason := _reason(each):
                problems.append(f"The MCP server {name} is not available. {reason}")
            for tool, why in list(each.set_aside.items())[:10]:
                problems.append(f"The tool {shorten(tool, 60)} of {name} is set aside: {why}.")
        if file := self._files.get(options.mcp_config or ""):
            problems += [
                f"{file.path} is not used for {name}: the settings have a server of that name."
                for name in file.names
                if name in self._own
            ]
        return problems

    async def close(self) -> None:
        self._closed = True
        for each in (each for group in (self._own, *self._filed.values()) for each in group.values()):
            self._dismiss(each)
        await asyncio.gather(*self._leaving)

    @cached_property
    def _records(self) -> Records:
        from sayso.tools.mcp.records import Records

        return Records(self._folders.data / "mcp")

    def _make(self, server: Server, source: str) -> ManagedServer:
        from sayso.tools.mcp.managed import ManagedServer

        return ManagedServer(server, source, self._keys, self._records, self._environment, self._on_change)

    def _serving(self, options: RunOptions) -> list[ManagedServer]:
        return list((self._filed.get(options.mcp_config or "", {}) | self._own).values())

    async def _load(self, path: str, workspace: str | None) -> None:
        from sayso.tools.mcp.config_file import ConfigFile

        if path not in self._files:
            self._files[path] = await asyncio.to_thread(ConfigFile, path, workspace, self._records)
        entries = await asyncio.to_thread(self._files[path].entries, workspace)
        filed = self._filed.setdefault(path, {})
        for entry in entries:
            if self._closed or entry.name in self._own:
                continue
            if known := filed.get(entry.name):  # through another workspace; the stricter view holds
                now, new = known.server, entry.server
                trusted, confirmed = now.trusted and new.trusted, now.confirmed and new.confirmed
                known.apply(replace(now, trusted=trusted, confirmed=confirmed), entry.problem)
            else:
                filed[entry.name] = server = self._make(entry.server, path)
                for name, value in entry.secrets.items():
                    server.secrets.hold(name, value)
                server.apply(entry.server, entry.problem)
        self._judged.add((path, workspace))

    def _dismiss(self, server: ManagedServer) -> None:
        server.link.stop()
        leaving = asyncio.create_task(server.link.stopped())
        self._leaving.add(leaving)
        leaving.add_done_callback(self._leaving.discard)

    def _on_change(self) -> None:
        self._current.clear()
        if self._listeners and not self._telling:
            self._telling = True
            asyncio.get_running_loop().call_soon(self._tell)

    def _tell(self) -> None:
        self._telling = False
        for listener in list(self._listeners):
            listener()


def _reason(server: ManagedServer) -> str:
    if server.state == "starting" and not server.tools:
        return "It is still starting."
    if server.state == "unconfirmed" and server.source:
        return (
            f"Its entry in {server.source} has changed, and the model can write there. "
            "Confirm it in a terminal or on the Tools page, or keep the file outside the workspace."
        )
    if server.state == "unconfirmed":
        return "Its command waits for you to confirm it, in a terminal or on the Tools page."
    return server.link.problem
