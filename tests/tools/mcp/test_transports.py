"""A server built on the official SDK, over every transport and in both eras."""

import pytest

from sayso.journal import events as ev
from sayso.tools.mcp.content import Content
from tests.support.chat import eventually

WAYS = [
    ("stdio", "auto", "2025-11-25"),
    ("stdio", "modern", "2026-07-28"),
    ("http", "auto", "2025-11-25"),
    ("http", "modern", "2026-07-28"),
    ("sse", "auto", "2025-11-25"),
]


@pytest.mark.parametrize(("transport", "protocol", "revision"), WAYS)
async def test_a_day_at_the_desk(chat, user, desk, transport, protocol, revision):
    server = await user.connect(desk.over(transport, protocol=protocol, trusted=True))
    assert (server.state, server.link.protocol) == ("ready", revision)

    status, text = await user.read("desk__ticket", number=7)
    assert (status, "printer" in text) == ("ok", True)
    assert await user.read("desk__chart") == ("ok", "1 image")
    assert [image.media_type for image in chat.calls[-1].finished.images] == ["image/png"]
    assert "2,200,000 characters" in (await user.read("desk__archive", megabytes=2))[1]
    assert await user.write("desk__close", number=7) == ("ok", "Closed 7.")
    status, text = await user.write("desk__close", number=-1)
    assert (status, "no such ticket" in text) == ("error", True)
    assert (await user.read("desk__close", number="seven"))[0] == "invalid"

    await user.approve("desk__close_asking_first")
    asked = await user.answer("accept", {"reason": "fixed"})
    assert (asked.asker, asked.message) == ("desk", "Why?")
    assert await user.outcome() == ("ok", "accept reason='fixed' notify=True")

    await user.write("desk__slow", beats=2, pause=0)
    assert ("Beat 1", 0.5) in [(event.message, event.fraction) for event in chat.told(ev.CallProgress)]
    await user.approve("desk__slow", beats=1, pause=60)
    await eventually(lambda: desk.did.count("began") == 3)
    chat.session.stop()
    assert (await user.outcome())[0] == "unknown"
    await eventually(lambda: "cancelled" in desk.did)

    await user.write("desk__grow")
    await eventually(lambda: server.tool("fresh"))
    assert await user.write("desk__fresh") == ("ok", "New.")

    assert [await server.read_resource(resource.uri) for resource in await server.resources()] == [
        [Content("guide.md", "Be kind.", "text/plain")],
        [Content("logo.png", b"\x89PNG logo", "image/png")],
    ]
    (prompt,) = await chat.engine.servers.slash_commands(chat.options)
    assert (prompt.name, prompt.usage) == ("desk__triage", "queue [tone]")
    assert await prompt.expand('"late tickets" tone=firm') == "Sort late tickets in a firm tone."

    assert (await user.write("desk__crash"))[0] == "unknown"
    assert desk.did == ["closed 7", "began", "began", "began", "cancelled", "began"]
    if transport != "stdio":
        status, text = await user.write("desk__close", number=8)
        assert (status, "Nothing was sent" in text) == ("error", True)
        desk.kill()
        desk.over(transport)
    assert await user.write("desk__close", number=8) == ("ok", "Closed 8.")


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_asking_midway_works_by_default_and_begins_once(user, desk, transport):
    await user.connect(desk.over(transport))

    await user.approve("desk__close_asking_midway")
    await user.answer("accept", {"reason": "fixed", "notify": False})

    assert await user.outcome() == ("ok", "accept reason='fixed' notify=False")
    assert desk.did == ["began"]


async def test_a_tool_that_can_ask_only_in_the_modern_era_works_by_default(user, desk):
    await user.connect(desk.over("stdio"))

    await user.approve("desk__close_asking_by_hand")
    await user.answer("accept", {"reason": "fixed"})
    assert (await user.outcome(), desk.did) == (("ok", "accept reason='fixed' notify=True"), ["began"])

    # The connection is modern now, so a tool that asks midway is cut short, and is not run again unasked.
    assert ((await user.write("desk__close_asking_midway"))[0], len(desk.did)) == ("unknown", 2)
    await user.approve("desk__close_asking_midway")
    await user.answer("decline")
    assert await user.outcome() == ("ok", "decline ")


async def test_a_write_that_meets_the_wrong_era_is_not_repeated_unasked(chat, user, desk):
    await user.connect(desk.over("http"))

    status, text = await user.write("desk__close_asking_by_hand")
    assert (status, "from now on" in text, desk.did) == ("unknown", True, [])

    await chat.restart()
    await user.approve("desk__close_asking_by_hand")
    await user.answer("accept", {"reason": "fixed"})
    assert ((await user.outcome())[0], desk.did) == ("ok", ["began"])


async def test_a_forgotten_session_is_replaced_without_a_failure(user, desk):
    await user.connect(desk.over("http"))
    desk.kill()
    desk.over("http")

    assert await user.write("desk__close", number=1) == ("ok", "Closed 1.")
    assert desk.did == ["closed 1"]


async def test_links_and_timers(chat, user, desk):
    server = await user.connect(desk.over("stdio"))

    await user.approve("desk__pay", url="https://desk.test/pay?id=1")
    assert (await user.answer("accept")).url == "https://desk.test/pay?id=1"
    assert await user.outcome() == ("ok", "accept")
    assert await user.write("desk__pay", url="file:///etc/passwd") == ("ok", "cancel")

    await user.approve("desk__export")
    assert (await user.answer("accept")).url == "https://desk.test/"
    assert "sent again" in (await user.answer("accept")).message
    assert (await user.outcome(), desk.did) == (("ok", "Exported."), ["exported"])

    chat.engine.servers.setup.change(server, seconds=1)
    assert await user.write("desk__slow", beats=12, pause=0.1) == ("ok", "Finished.")
