import asyncio
import json
import sys
from contextlib import asynccontextmanager

import pytest

from sayso.journal import events as ev
from tests.support.model import chunk, say

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"
WORDS = b"data: %s\n\n" % json.dumps(chunk(content="Hello.")).encode()
WHOLE = WORDS + b"data: [DONE]\n\n"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("sayso.agent.steps.RETRY_DELAYS", (0, 0))


def framed(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


@asynccontextmanager
async def server_that_hangs_up_after(*parts):
    async def serve(reader, writer):
        await reader.readuntil(b"}]}")
        for part in parts:
            await asyncio.sleep(0.005)  # as a model's tokens come
            writer.write(part)
        writer.write_eof()
        await reader.read()
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


@pytest.mark.parametrize("reply", [HEAD + b"\r\n" + WHOLE, CHUNKED + framed(WHOLE)], ids=["plain", "chunked"])
async def test_a_whole_reply_counts_though_the_server_then_hangs_up(chat, reply):
    async with server_that_hangs_up_after(reply) as address:
        ending = await chat.ask(base_url=address)

    assert (ending.status, ending.text) == ("answered", "Hello.")


@pytest.mark.skipif(sys.platform == "win32", reason="it watches the selector loop's transport")
async def test_a_slow_reply_gathers_in_the_socket_between_batches(chat, monkeypatch):
    kind, paused = asyncio.selector_events._SelectorSocketTransport, []
    pause = kind.pause_reading
    monkeypatch.setattr(kind, "pause_reading", lambda self: (paused.append(self), pause(self)))
    async with server_that_hangs_up_after(CHUNKED, *[framed(WORDS)] * 40, framed(WHOLE)) as address:
        ending = await chat.ask(base_url=address)

    assert (ending.text, bool(paused)) == ("Hello." * 41, True)


async def test_the_end_of_a_slow_reply_is_not_lost_when_the_server_hangs_up(chat, monkeypatch):
    monkeypatch.setattr("sayso.models.connection._REST", 1)  # so that it hangs up between two batches
    async with server_that_hangs_up_after(CHUNKED, *[framed(WORDS)] * 40, framed(WHOLE)) as address:
        ending = await chat.ask(base_url=address)

    assert (ending.text, chat.told(ev.StepRetried)) == ("Hello." * 41, [])


@pytest.mark.parametrize(
    "reply",
    [b"", b"SSH-2.0-Server\r\n\r\n", CHUNKED + framed(WORDS), CHUNKED + b"not a size\r\n"],
    ids=["nothing", "another protocol", "half", "bad framing"],
)
async def test_a_broken_reply_is_a_failure_of_the_connection(chat, reply):
    async with server_that_hangs_up_after(reply) as address:
        ending = await chat.ask(base_url=address)

    assert (ending.status, ending.failure) == ("failed", "connection")


async def test_a_hosted_model_is_reached_through_the_users_proxy(chat, model, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, model.url.removesuffix("/v1"))
    model.script(say("Hello."))

    ending = await chat.ask(base_url="http://models.invalid/v1")

    assert (ending.text, model.paths) == ("Hello.", ["http://models.invalid/v1/chat/completions"])
