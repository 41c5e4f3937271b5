"""Adding, importing, changing and removing servers. Failures raise SaysoError."""

import asyncio
import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.tools.mcp.config_file import ConfigFile
from sayso.tools.mcp.entries import Entry
from sayso.tools.mcp.managed import ManagedServer
from sayso.tools.mcp.other_apps import Found, find_in_other_apps
from sayso.tools.mcp.records import Records
from sayso.tools.mcp.secrets import STORE_KEY, Secrets, secret_names
from sayso.tools.naming import prefix, without_allowances


class Setup:
    def __init__(
        self,
        settings: SettingsFile,
        keys: Keys,
        environment: Mapping[str, str],
        records: Records,
        files: Mapping[str, ConfigFile],
        listed: Callable[[], list[ManagedServer]],
    ) -> None:
        self._settings = settings
        self._environment = environment
        self._records = records
        self._files = files
        self._keys = keys
        self._listed = listed

    async def find_in_other_apps(self, workspace: Path | None = None) -> list[Found]:
        return await asyncio.to_thread(find_in_other_apps, self._environment, workspace)

    def name_for(self, entry: Entry) -> str:
        """What it is called once added: a name that can stand in a tool's."""
        if prefix(entry.name) == entry.name or not entry.name.isascii():
            return prefix(entry.name)
        return prefix(re.sub(r"[^A-Za-z0-9]+", "-", entry.name).strip("-"))

    def has(self, entry: Entry) -> bool:
        settings = self._settings.read()
        return self.name_for(entry) in [x.name for x in settings.servers] + [x.name for x in settings.apis]

    async def add(self, entry: Entry) -> tuple[ManagedServer, bool]:
        """Also returns whether its secrets are saved. With no keyring they last until Sayso closes."""
        if entry.problem:
            raise SaysoError(f"{entry.name} cannot be added. {entry.problem}")
        server = replace(entry.server, name=self.name_for(entry), trusted=False)
        secrets = Secrets(self._keys, server.name, "")

        def refuse_duplicate() -> None:
            if self.has(entry):
                raise SaysoError(
                    f"The name {server.name} is taken. Choose another, or remove that one first."
                )

        def save_secrets() -> bool:
            return all([secrets.store(name, value) for name, value in entry.secrets.items()])  # noqa: C419

        refuse_duplicate()
        saved = await asyncio.to_thread(save_secrets)
        refuse_duplicate()
        self._settings.update(servers=(*self._settings.read().servers, server))
        return next(each for each in self._listed() if each.name == server.name and not each.source), saved

    async def confirm(self, server: ManagedServer) -> None:
        """The user has seen `server.command`, and agrees to it."""
        if server.source:
            await asyncio.to_thread(self._files[server.source].confirm, server.name)
        self.change(server, confirmed=True)

    def change(self, server: ManagedServer, **fields: Any) -> None:
        """Such as `enabled`, `trusted` or `seconds`. For a config file's server, until Sayso closes."""
        if server.source:
            server.apply(replace(server.server, **fields))
            return
        servers = self._settings.read().servers
        self._settings.update(
            servers=tuple(replace(x, **fields) if x.name == server.name else x for x in servers)
        )
        self._listed()

    def describe_tool(self, server: ManagedServer, tool: str, description: str) -> None:
        """An empty description brings back the server's."""
        descriptions = server.server.descriptions | {tool: description.strip()}
        self.change(server, descriptions={name: text for name, text in descriptions.items() if text})

    async def secrets(self, server: ManagedServer) -> dict[str, bool]:
        """The names of its secrets, and whether each has a value."""
        names = secret_names(server.server.launch)
        return await asyncio.to_thread(lambda: {name: server.secrets.get(name) is not None for name in names})

    async def set_secret(self, server: ManagedServer, name: str, value: str) -> bool:
        """Restarts the server. False when no keyring took the value."""
        saved = await asyncio.to_thread(server.secrets.store, name, value.strip())
        if server.link.may_start:
            server.link.start()
        return saved

    async def remove(self, server: ManagedServer) -> None:
        """Its secrets, tokens and allow rules go too, so that another of that name starts with none."""
        if server.source:
            raise SaysoError(f"{server.name} comes from {server.source}. Remove it there, or switch it off.")
        settings = self._settings.read()
        self._settings.update(
            servers=tuple(other for other in settings.servers if other.name != server.name),
            rules=without_allowances(settings.rules, server.name),
        )
        self._listed()
        await server.link.stopped()
        if server.link.signed_in:
            with suppress(SaysoError):  # its tokens are destroyed below, revoked or not
                await server.link.sign_out()

        def forget() -> None:
            shutil.rmtree(server.token_folder, ignore_errors=True)
            self._records.forget(server.name)
            for name in (*secret_names(server.server.launch), STORE_KEY):
                server.secrets.forget(name)

        await asyncio.to_thread(forget)
