"""The user's APIs: a source of tools, and everything that the Tools page does with them."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.settings.apis import Api
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.keys import Keys
from sayso.text import count
from sayso.tools.contract import Tool
from sayso.tools.mcp.records import Records
from sayso.tools.naming import without_allowances
from sayso.tools.openapi.catalogue import Catalogue, Scheme
from sayso.tools.openapi.copies import Copies, Stamp, read_source
from sayso.tools.openapi.credential import checked_key, key_name
from sayso.tools.openapi.tool import OperationTool, Service
from sayso.tools.web.addresses import normal_url
from sayso.tools.web.http import Http

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*")
_NAME_LIMIT = 30


@dataclass(frozen=True, slots=True)
class ApiStatus:
    entry: Api
    catalogue: Catalogue | None = None
    base_url: str = ""
    tools: Sequence[OperationTool] = ()  # those that are switched off too
    error: str = ""  # why it has none


class Apis:
    """Methods raise SaysoError with a message for the user."""

    def __init__(self, settings: SettingsFile, folders: Folders, keys: Keys) -> None:
        self._settings = settings
        self._keys = keys
        self._copies = Copies(folders.data / "apis")
        self._records = Records(folders.data / "apis")
        self._http = Http()
        self._loading = asyncio.Lock()
        self._loaded_from: list[tuple[Api, Stamp]] = []
        self._statuses: list[ApiStatus] = []
        self._tools: Sequence[Tool] = ()

    async def tools(self, options: RunOptions) -> Sequence[Tool]:
        await self.statuses()
        return self._tools

    def problems(self, options: RunOptions) -> list[str]:
        problems = []
        for status in self._statuses:
            if status.error:
                problems.append(f"The API {status.entry.name} cannot be used. {status.error}")
            elif status.catalogue and (left_out := status.catalogue.problems):
                more = f" So are {count(len(left_out) - 1, 'other')}." if left_out[1:] else ""
                problems.append(f"In the API {status.entry.name}, {left_out[0]}{more}")
        return problems

    async def close(self) -> None:
        await self._http.close()

    async def statuses(self) -> Sequence[ApiStatus]:
        async with self._loading:
            entries = self._settings.read().apis
            if self._stamped(entries) != self._loaded_from:
                await self._load_all(entries)
        return self._statuses

    async def inspect(self, source: str) -> Catalogue:
        """Read the document at a URL or an absolute path, to show it before it is added. Nothing is kept."""
        return await read_source(source.strip(), self._http)

    async def add(
        self, name: str, catalogue: Catalogue, base_url: str = "", scheme: str = "", trusted: bool = False
    ) -> None:
        """Keep exactly what `inspect` showed. Its address is fixed now, so no reload can move it."""
        entries = self._settings.read().apis
        self._check_name(name, [api.name for api in entries])
        entry = Api(name, catalogue.source, base_url.strip(), scheme, trusted)
        service = self._service(entry, catalogue)
        await asyncio.to_thread(self._see_all, service, catalogue)
        await asyncio.to_thread(self._copies.write, name, catalogue)
        self._settings.update(apis=(*self._settings.read().apis, replace(entry, base_url=service.base_url)))

    async def reload(self, name: str) -> None:
        """Read the document again. If that fails, the copy stays as it was."""
        await self._take_copy(self._entry(name))

    async def remove(self, name: str) -> None:
        status = await self._status(name)
        before = self._settings.read()
        others = tuple(api for api in before.apis if api.name != name)
        self._settings.update(apis=others, rules=without_allowances(before.rules, name))
        await asyncio.to_thread(self._copies.remove, name)
        await asyncio.to_thread(self._records.forget, name)
        if base_url := status.base_url or status.entry.base_url:
            await asyncio.to_thread(self._keys.forget, key_name(name, base_url))

    async def set_key(self, name: str, key: str) -> bool:
        """An empty key removes it. False when no keyring took it, so it lasts until Sayso exits."""
        service = await self._working_service(name)
        filed = key_name(name, service.base_url)
        if key := checked_key(key, service.scheme):
            return await asyncio.to_thread(self._keys.store, filed, key)
        await asyncio.to_thread(self._keys.forget, filed)
        return True

    async def has_key(self, name: str) -> bool:
        return bool((await (await self._working_service(name)).credential()).key)

    async def acknowledge(self, name: str, tools: Sequence[OperationTool]) -> None:
        """The user has seen these tools' changes. One that has changed once more stays `changed`."""

        def save() -> None:
            with self._records.editing(name) as record:
                record.seen |= {tool.operation.name: tool.definition for tool in tools}

        async with self._loading:
            await asyncio.to_thread(save)
            self._loaded_from = [(api, None if api.name == name else x) for api, x in self._loaded_from]

    def set_trusted(self, name: str, trusted: bool) -> None:
        self._update(name, trusted=trusted)

    def set_enabled(self, name: str, operations: Collection[str], enabled: bool) -> None:
        disabled = set(self._entry(name).disabled).difference(operations)
        self._update(name, disabled=tuple(sorted(disabled if enabled else disabled.union(operations))))

    def set_description(self, name: str, operation: str, description: str) -> None:
        """An empty one brings back the document's."""
        descriptions = self._entry(name).descriptions | {operation: description.strip()}
        self._update(name, descriptions={key: text for key, text in descriptions.items() if text})

    def _stamped(self, entries: Sequence[Api]) -> list[tuple[Api, Stamp]]:
        return [(entry, self._copies.stamp(entry.name)) for entry in entries]

    async def _load_all(self, entries: Sequence[Api]) -> None:
        stamped, statuses = self._stamped(entries), list[ApiStatus]()
        for item in stamped:
            if item in self._loaded_from and item not in stamped[: len(statuses)]:
                statuses.append(self._statuses[self._loaded_from.index(item)])
            else:
                statuses.append(await self._load(item[0], [status.entry.name for status in statuses]))
        # A copy that was taken just now is no reason to load again.
        self._loaded_from = [(x, stamp or self._copies.stamp(x.name)) for x, stamp in stamped]
        self._statuses = statuses
        self._tools = tuple(
            tool for x in statuses for tool in x.tools if tool.operation.name not in x.entry.disabled
        )

    async def _load(self, entry: Api, taken: Sequence[str]) -> ApiStatus:
        catalogue = None
        try:
            self._check_name(entry.name, taken)
            catalogue = await asyncio.to_thread(self._copies.read, entry.name)
            if catalogue is None or catalogue.source != entry.source:  # written into the settings by hand
                catalogue = await self._take_copy(entry)
            service = self._service(entry, catalogue)
            tools = await asyncio.to_thread(self._make_tools, entry, service, catalogue)
        except SaysoError as error:
            return ApiStatus(entry, catalogue, error=str(error))
        return ApiStatus(entry, catalogue, service.base_url, tools)

    async def _take_copy(self, entry: Api) -> Catalogue:
        catalogue = replace(await self.inspect(entry.source), source=entry.source)
        if self._copies.stamp(entry.name) is None:
            await asyncio.to_thread(self._see_all, self._service(entry, catalogue), catalogue)
        await asyncio.to_thread(self._copies.write, entry.name, catalogue)
        return catalogue

    def _see_all(self, service: Service, catalogue: Catalogue) -> None:
        with self._records.editing(service.name) as record:
            record.seen = {x.name: service.definition(x) for x in catalogue.operations}

    def _make_tools(self, entry: Api, service: Service, catalogue: Catalogue) -> list[OperationTool]:
        with self._records.editing(entry.name) as record:
            return [
                OperationTool(x, service, entry, record.seen.get(x.name, {})) for x in catalogue.operations
            ]

    def _service(self, entry: Api, catalogue: Catalogue) -> Service:
        if not (address := entry.base_url or catalogue.base_url):
            raise SaysoError("The document does not say where the service is. Give its address as base_url.")
        if "?" in (base_url := normal_url(address).rstrip("/")):
            raise SaysoError("The service's address cannot have a query. A key goes in the keyring.")
        schemes = catalogue.schemes
        if entry.scheme and entry.scheme not in schemes:
            raise SaysoError(
                f"It has no security scheme {entry.scheme}, only: {', '.join(schemes) or 'none'}."
            )
        scheme = schemes.get(entry.scheme) or next(iter(schemes.values()), Scheme("bearer"))
        return Service(entry.name, base_url, scheme, self._settings, self._keys, self._http)

    def _check_name(self, name: str, other_apis: Sequence[str]) -> None:
        if len(name) > _NAME_LIMIT or not _NAME.fullmatch(name):
            raise SaysoError(f"Choose a name of up to {_NAME_LIMIT} letters and digits, such as my_shop.")
        if name in other_apis or any(server.name == name for server in self._settings.read().servers):
            raise SaysoError(f"An API or a server is named {name} already. Choose another name.")

    async def _status(self, name: str) -> ApiStatus:
        entry = self._entry(name)
        return next((status for status in await self.statuses() if status.entry == entry), ApiStatus(entry))

    async def _working_service(self, name: str) -> Service:
        status = await self._status(name)
        if status.catalogue is None:
            raise SaysoError(status.error)
        return self._service(status.entry, status.catalogue)

    def _entry(self, name: str) -> Api:
        if entry := next((api for api in self._settings.read().apis if api.name == name), None):
            return entry
        raise SaysoError(f"There is no API named {name}.")

    def _update(self, name: str, **fields: Any) -> None:
        entry = self._entry(name)
        apis = self._settings.read().apis
        self._settings.update(apis=tuple(replace(api, **fields) if api == entry else api for api in apis))
