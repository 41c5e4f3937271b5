"""The database tools, offered when there is a database."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.settings.databases import SavedQuery
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.settings.schema import Settings
from sayso.tools.contract import Tool
from sayso.tools.sql.jobs import Jobs

if TYPE_CHECKING:
    from sayso.tools.sql.link import Link

_Setup = tuple[tuple[tuple[str, str], ...], tuple[SavedQuery, ...]]


def urls_of(settings: Settings, options: RunOptions) -> dict[str, str]:
    return {database.name: database.url for database in settings.databases} | options.databases


class Databases:
    def __init__(self, settings: SettingsFile, keys: Keys) -> None:
        self._settings = settings
        self._keys = keys
        self._jobs = Jobs()
        self._offered: dict[_Setup, Sequence[Tool]] = {}

    async def tools(self, options: RunOptions) -> Sequence[Tool]:
        settings = self._settings.read()
        if not (urls := urls_of(settings, options)):
            return ()
        setup = (tuple(sorted(urls.items())), settings.saved_queries)
        if setup not in self._offered:
            self._offered[setup] = self._make(setup)
        return self._offered[setup]

    def link(self, name: str) -> Link:
        """To a database in the settings."""
        from sayso.tools.sql.link import Link

        if url := urls_of(self._settings.read(), RunOptions()).get(name):
            return Link(name, url, self._keys)
        raise SaysoError(f"There is no database called {name} in the settings.")

    async def close(self) -> None:
        await self._jobs.close()

    def _make(self, setup: _Setup) -> Sequence[Tool]:
        from sayso.tools.sql.link import Link
        from sayso.tools.sql.reading import SavedQueryTool, SqlQuery, SqlSchema
        from sayso.tools.sql.writing import SqlExecute

        urls, queries = setup
        links = {name: Link(name, url, self._keys) for name, url in urls}
        saved = (SavedQueryTool(query, links, self._jobs) for query in queries if query.database in links)
        return (*(kind(links, self._jobs) for kind in (SqlSchema, SqlQuery, SqlExecute)), *saved)
