"""fetch_url."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from sayso.journal.values import Json, Preview
from sayso.text import count, shorten
from sayso.tools.contract import CallContext, Plan, Result, Stale, Target, Tool, ToolError, object_schema
from sayso.tools.web.addresses import host_of, looks_public, normal_url, stays_on_site
from sayso.tools.web.http import MAX_REDIRECTS, Http, NotPublic, Request, too_many_redirects
from sayso.tools.web.known import search_listed, user_typed
from sayso.tools.web.pages import readable_text

MAX_BYTES = 10_000_000
FETCH_SECONDS = 30.0

_ACCEPT = {"Accept": "text/html, text/markdown, text/plain, application/json, */*;q=0.5"}


@dataclass(frozen=True, slots=True, eq=False)
class _Redirect:
    """One that is being followed. It is a call of its own, so the rules and the user see it."""

    conversation: str
    start: str
    end: str
    number: int
    public_only: bool


@dataclass(frozen=True, slots=True)
class _Leave:
    """Why a URL needs no card by default."""

    reason: str = ""
    public_only: bool = False


class FetchUrl(Tool):
    name = "fetch_url"
    description = "Read a web page as text."
    schema = object_schema({"url": {"type": "string"}})
    effect = "send"

    def __init__(self, http: Http) -> None:
        self._http = http
        self._redirects: list[_Redirect] = []
        self._not_public: dict[tuple[str, str], str] = {}  # (conversation, URL) → what a lookup showed

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        url = normal_url(arguments["url"])
        return [Target("site", url, free=(await self._leave(url, context)).reason)]

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        url = normal_url(arguments["url"])
        site = urlsplit(url).netloc
        text = f"This address is sent to {site}, without cookies or credentials."
        if redirect := self._redirect_to(url, context):
            text = f"{redirect.start} redirects here. {text}"
        warning = self._not_public.get((context.conversation.id, url))
        if not looks_public(host_of(url)):
            warning = f"{site} is on this computer or a private network."
        preview = Preview(
            f"Fetch a page from {site}",
            text,
            shape="arguments",
            lead=f"GET {url}",
            warnings=(warning,) if warning else (),
            fingerprint=url,
        )
        return Plan(preview)

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        url = normal_url(arguments["url"])
        # After a card, it is the user's word that lets it run.
        public_only = not context.shown(arguments) and (await self._leave(url, context)).public_only
        try:
            response = await self._http.send(
                Request(url, headers=_ACCEPT),
                max_bytes=MAX_BYTES,
                seconds=FETCH_SECONDS,
                public_only=public_only,
            )
        except NotPublic as error:
            self._not_public[context.conversation.id, url] = str(error)
            raise Stale(str(error)) from None
        title = f"Fetched {shorten(url.partition('://')[2].removesuffix('/'), 80)}"
        if response.redirects:
            return await self._follow(url, response.location, public_only, title, context)
        if not response.ok:
            raise ToolError(f"{url} answered {response.status_text}.")
        try:
            async with asyncio.timeout(FETCH_SECONDS):
                text = await asyncio.to_thread(readable_text, response, url)
        except TimeoutError:
            raise ToolError(f"The page is too intricate to read within {FETCH_SECONDS:g} s.") from None
        return Result(text or "[It is empty.]", title, count(len(text), "character"), text)

    async def _follow(
        self, url: str, location: str, public_only: bool, title: str, context: CallContext
    ) -> Result:
        try:
            onward = normal_url(location, url)
        except ToolError as error:
            raise ToolError(f"{url} redirects to an address that is not fetched. {error}") from None
        earlier = self._redirect_to(url, context)
        number = earlier.number + 1 if earlier else 1
        if number > MAX_REDIRECTS:
            raise too_many_redirects()
        redirect = _Redirect(context.conversation.id, url, onward, number, public_only)
        self._redirects.append(redirect)
        try:
            [outcome] = await context.call([(self.name, {"url": onward})])
        finally:
            self._redirects.remove(redirect)
        if outcome.edited:
            note = f"[Redirected to {onward}. The user had {outcome.edited['url']} fetched instead.]"
        else:
            note = f"[Redirected to {onward}]"
        if outcome.status != "ok":
            raise ToolError(f"{note}\n{outcome.text}")
        return Result(f"{note}\n{outcome.text}", title, "redirected", outcome.data)

    async def _leave(self, url: str, context: CallContext) -> _Leave:
        conversation = context.conversation
        if await user_typed(url, conversation):
            return _Leave("the user typed this address")
        redirect = self._redirect_to(url, context)
        if redirect and stays_on_site(redirect.start, url):
            return _Leave("a redirect within the site", redirect.public_only)
        if looks_public(host_of(url)) and search_listed(url, conversation):
            return _Leave("an approved search listed this public address", public_only=True)
        return _Leave()

    def _redirect_to(self, url: str, context: CallContext) -> _Redirect | None:
        here = (context.conversation.id, url)
        found = (x for x in reversed(self._redirects) if context.nested and (x.conversation, x.end) == here)
        return next(found, None)
