"""The URLs that a conversation has vouched for: those the user typed, and those a search listed."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress

from sayso.journal import events as ev
from sayso.journal.state import Conversation
from sayso.tools.contract import ToolError
from sayso.tools.web.addresses import URL_LIMIT, normal_url
from sayso.tools.web.search import WebSearch, links_in

_URL = re.compile(r"(?<![\w/.@=-])(?:https?://|www\.)[^\s<>\"`“”「」，。、）]+", re.IGNORECASE)
_PUNCTUATION = ".,;:!?)]}'’*_"
_MOST_URLS = 2_000  # in one message; more than that is pasted data


async def user_typed(url: str, conversation: Conversation) -> bool:
    messages = list(_messages(conversation))
    return await asyncio.to_thread(lambda: any(url in _urls_in(text) for text in messages))


def search_listed(url: str, conversation: Conversation) -> bool:
    return any(
        url in links_in(call.finished.result)
        for call in conversation.calls.values()
        if call.tool == WebSearch.name and call.finished and call.finished.status == "ok"
    )


def _messages(conversation: Conversation) -> Iterator[str]:
    for run in reversed(conversation.runs):
        yield run.started.text
        yield from (x.text for x in run.entries if isinstance(x, ev.NoteAdded) and x.author == "user")


def _urls_in(text: str) -> Iterator[str]:
    for _, match in zip(range(_MOST_URLS), _URL.finditer(text), strict=False):
        # "[https://a](https://b)" is two.
        for typed in match[0].split("]("):
            for reading in _readings(typed):
                with suppress(ToolError):
                    yield normal_url(reading)


def _readings(typed: str) -> Iterator[str]:
    """Marks at its end may belong to the URL or to the sentence, and "www." leaves the scheme open."""
    shortest = max(len(typed.rstrip(_PUNCTUATION)), len(typed) - 5)
    for end in range(shortest, min(len(typed), URL_LIMIT) + 1):
        for scheme in ("https://", "http://") if typed[:4].lower() == "www." else ("",):
            yield scheme + typed[:end]
