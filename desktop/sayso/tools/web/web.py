"""The source of the web tools."""

from sayso.settings.file import SettingsFile
from sayso.tools.toolbox import FixedTools
from sayso.tools.web.fetch import FetchUrl
from sayso.tools.web.http import Http
from sayso.tools.web.search import WebSearch


class Web(FixedTools):
    def __init__(self, settings: SettingsFile) -> None:
        self._http = Http()
        super().__init__(FetchUrl(self._http), WebSearch(settings, self._http))

    async def close(self) -> None:
        await self._http.close()
