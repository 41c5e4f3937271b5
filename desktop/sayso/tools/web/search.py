"""web_search."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

import msgspec

from sayso.journal.values import Json, Preview
from sayso.settings.file import SettingsFile
from sayso.text import count, shorten, well_formed
from sayso.tools.contract import CallContext, Plan, Result, Tool, ToolError, object_schema
from sayso.tools.web.addresses import normal_url
from sayso.tools.web.http import Http, Request

SEARCH_SECONDS = 30.0

_MOST_RESULTS = 8
_LINK = "URL: "
_LINK_LIMIT = 800  # so that a whole list fits in one result


class _Found(msgspec.Struct):
    url: Any = None
    title: Any = None
    content: Any = None


class _SearxngReply(msgspec.Struct):
    results: list[_Found]


class WebSearch(Tool):
    name = "web_search"
    description = "Search the web."
    schema = object_schema({"query": {"type": "string", "minLength": 1, "maxLength": 500}})
    effect = "send"

    def __init__(self, settings: SettingsFile, http: Http) -> None:
        self._settings = settings
        self._http = http

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        query = arguments["query"]
        if not query.strip():
            raise ToolError("The query is empty.")
        if searxng := self._searxng():
            where = f"your SearXNG at {searxng}, which passes it to its search engines"
        else:
            where = "one or more of " + ", ".join(await asyncio.to_thread(_ddgs_engines))
        summary = f"Search the web for “{shorten(query, 80)}”"
        text = f"This query is sent to {where}."
        return Plan(Preview(summary, text, shape="arguments", lead=query, fingerprint=searxng))

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        assert plan is not None, "a send is always planned first"
        query, searxng = arguments["query"], plan.preview.fingerprint
        hits = _hits(await (self._ask_searxng(searxng, query) if searxng else _ask_ddgs(query)))
        entries = (f"Title: {x['title']}\n{_LINK}{x['url']}\nSnippet: {x['snippet']}" for x in hits)
        title = f"Searched the web for “{shorten(query, 60)}”"
        return Result("\n\n".join(entries) or "Nothing was found.", title, count(len(hits), "result"), hits)

    def _searxng(self) -> str:
        if not (address := self._settings.read().web.searxng_url):
            return ""
        try:
            base = normal_url(address).partition("?")[0]
        except ToolError as error:
            raise ToolError(f"searxng_url in the settings cannot be used. {error}") from None
        return base.rstrip("/").removesuffix("/search") + "/search"

    async def _ask_searxng(self, address: str, query: str) -> Sequence[_Found]:
        request = Request(f"{address}?{urlencode({'q': query, 'format': 'json'})}")
        response = await self._http.send(request, max_bytes=5_000_000, seconds=SEARCH_SECONDS)
        server = f"The SearXNG at {urlsplit(address).netloc}"
        if response.status == 403:
            raise ToolError(f"{server} refuses JSON. Add json to search.formats in its settings.yml.")
        if not response.ok:
            raise ToolError(f"{server} answered {response.status_text}. Check searxng_url in the settings.")
        try:
            return msgspec.json.decode(response.body, type=_SearxngReply).results
        except msgspec.MsgspecError, ValueError, RecursionError:
            raise ToolError(f"{server} sent no search results. Check searxng_url in the settings.") from None


def links_in(result: str) -> list[str]:
    """Every field of a result is one labelled line, so a snippet cannot pass for a link."""
    return [line.removeprefix(_LINK) for line in result.split("\n") if line.startswith(_LINK)]


def _hits(found: Iterable[_Found]) -> list[Json]:
    hits: dict[str, Json] = {}
    for item in found:
        with suppress(ToolError):
            if len(url := normal_url(str(item.url))) <= _LINK_LIMIT:
                title, snippet = _line(item.title, 150), _line(item.content, 400)
                hits.setdefault(url, {"title": title, "url": url, "snippet": snippet})
        if len(hits) == _MOST_RESULTS:
            break
    return list(hits.values())


def _line(value: object, limit: int) -> str:
    return shorten(well_formed(str(value or "")), limit)


def _ddgs_engines() -> list[str]:
    from ddgs.engines import ENGINES

    return sorted(name.capitalize() for name in ENGINES["text"])


async def _ask_ddgs(query: str) -> Sequence[_Found]:
    import ddgs
    from ddgs.exceptions import DDGSException

    try:
        async with asyncio.timeout(SEARCH_SECONDS):
            found = await asyncio.to_thread(lambda: ddgs.DDGS().text(query, max_results=_MOST_RESULTS))
    except TimeoutError:
        raise ToolError(f"The search engines did not answer within {SEARCH_SECONDS:g} s.") from None
    except DDGSException as error:
        if str(error).startswith("No results"):
            return []
        advice = "The user can check the connection, or set a SearXNG address in the settings."
        raise ToolError(f"The search failed: {shorten(str(error), 200)}. {advice}") from None
    return [_Found(item.get("href"), item.get("title"), item.get("body")) for item in found]
