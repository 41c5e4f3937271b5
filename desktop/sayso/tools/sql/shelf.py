"""The user's databases and saved queries, for the pages that manage them."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sayso.errors import SaysoError
from sayso.journal.values import Json, RunOptions, Table
from sayso.settings.databases import QUERY_NAME, Database, SavedQuery
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.keys import Keys
from sayso.text import count
from sayso.tools.sql.addresses import Address, check_file, check_name, file_address, parse_address
from sayso.tools.sql.backend import Request
from sayso.tools.sql.databases import urls_of
from sayso.tools.sql.jobs import Job, Jobs
from sayso.tools.sql.link import Link
from sayso.tools.sql.results import Rows

if TYPE_CHECKING:
    from sayso.tools.sql.drafts import Suggestion


class Shelf:
    """Every failure is a SaysoError, written for the user. `where` is a URL or a SQLite file's path."""

    def __init__(self, settings: SettingsFile, keys: Keys, folders: Folders) -> None:
        self._settings = settings
        self._keys = keys
        self._folders = folders
        self._jobs = Jobs()

    async def test(self, where: str, password: str = "") -> str:
        """Connect, saving nothing, and say what is there. Without a password, a stored one is used."""

        def look(job: Job) -> str:
            address = self._address(where, password)
            keys = Keys(self._folders.keyring_service) if address.secrets else self._keys
            for option, secret in address.secrets.items():
                keys.hold(address.key_name(option), secret)
            return f"Connected: {count(len(Link('it', address.url, keys).backend().schema(job)), 'table')}."

        return await self._jobs.run(look)

    async def add(self, name: str, where: str, password: str = "") -> bool:
        """Add or replace it. False when no keyring took the password, which then lasts until Sayso closes."""
        check_name(name)
        address = await asyncio.to_thread(self._address, where, password)
        secrets = address.secrets.items()
        kept = [
            await asyncio.to_thread(self._keys.store, address.key_name(x), secret) for x, secret in secrets
        ]
        before = self._settings.read().databases
        self._settings.update(databases=(*(x for x in before if x.name != name), Database(name, address.url)))
        await self._forget_unused(before)
        return all(kept)

    async def remove(self, name: str) -> None:
        """Its saved queries, allow rules and password go with it. The database itself is not touched."""
        before = self._settings.read()
        self._settings.update(
            databases=tuple(x for x in before.databases if x.name != name),
            saved_queries=tuple(x for x in before.saved_queries if x.database != name),
            rules=tuple(
                x for x in before.rules if (x.action, x.argument, x.equals) != ("allow", "database", name)
            ),
        )
        await self._forget_unused(before.databases)

    async def suggest(self, arguments: Json, options: RunOptions) -> list[Suggestion]:
        """Parameters for the query in the arguments of a sql_query call."""
        link = self._link(arguments["database"], options)

        def read(job: Job) -> list[Suggestion]:
            from sayso.tools.sql.drafts import suggest

            return suggest(arguments["sql"], link.dialect, arguments.get("parameters") or {})

        return await self._jobs.run(read)

    async def save_query(
        self,
        name: str,
        description: str,
        arguments: Json,
        chosen: Sequence[Suggestion],
        options: RunOptions,
    ) -> Table:
        """Try the query with the chosen suggestions' examples, save it, and return what it found.

        A suggestion's `parameter` may have been given another name, type or description.
        """
        from sayso.tools.sql.drafts import with_placeholders

        names = [suggestion.parameter.name for suggestion in chosen]
        for word in (name, *names):
            if not re.match(QUERY_NAME, word):
                raise SaysoError(f'"{word}" must start with a letter and have up to 50 letters, digits or _.')
        if len(set(names)) < len(names):
            raise SaysoError("Two parameters have the same name.")
        link = self._link(arguments["database"], options)
        sql = with_placeholders(arguments["sql"], chosen)
        request = Request.of(sql, {x.parameter.name: x.example for x in chosen})

        def try_out(job: Job) -> Table:
            self._address(link.url, "")
            backend, rows = link.backend(), Rows()
            if concern := backend.concern(sql, job):
                raise SaysoError(f"Only a query that can run without asking can be saved. {concern}")
            backend.query(request, rows, job, approved=False)
            return rows.result("").table or Table((), ())

        table = await self._jobs.run(try_out)
        queries = self._settings.read().saved_queries
        if any(query.name == name for query in queries):
            raise SaysoError(f"There is a saved query named {name} already. Choose another name.")
        saved = SavedQuery(name, link.name, sql, description.strip(), tuple(x.parameter for x in chosen))
        self._settings.update(saved_queries=(*queries, saved))
        return table

    def remove_query(self, name: str) -> None:
        self._settings.update(
            saved_queries=tuple(x for x in self._settings.read().saved_queries if x.name != name)
        )

    def _link(self, name: str, options: RunOptions) -> Link:
        urls = urls_of(self._settings.read(), options)
        if name not in urls:
            raise SaysoError(f"There is no database named {name}. Add it under Tools and rules.")
        return Link(name, urls[name], self._keys)

    def _address(self, where: str, password: str) -> Address:
        # Text with an @ that is no file is a mistyped URL, whose password no message may repeat.
        is_url = "://" in where or ("@" in where and not Path(where).expanduser().is_file())
        address = parse_address(where) if is_url else file_address(where.strip())
        check_file(address)
        if address.path and Path(address.path).is_relative_to(self._folders.data):
            raise SaysoError("Sayso's own data is off limits.")
        if password and not address.path:
            address.secrets["password"] = password
        return address

    async def _forget_unused(self, before: Sequence[Database]) -> None:
        for url in {x.url for x in before} - {x.url for x in self._settings.read().databases}:
            if not url.startswith("sqlite"):
                for key in Address(url).key_names.values():
                    await asyncio.to_thread(self._keys.forget, key)
