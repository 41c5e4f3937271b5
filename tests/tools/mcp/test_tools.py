"""Servers' tools at the gate."""

import asyncio
import json
import re

import pytest

from sayso.settings.rules import Rule
from sayso.tools.naming import alias
from tests.support.chat import eventually

READ_ONLY = {"annotations": {"readOnlyHint": True}}
FORM = {"type": "object", "properties": {"size": {"type": "number", "default": 1.5}}, "required": ["size"]}


async def test_a_claim_to_only_read_counts_once_the_server_is_trusted(chat, user, bare):
    await user.connect(bare.server())
    user.request("bare__look")
    card = await chat.card()
    preview = card.approval.preview
    assert (preview.shape, preview.undoable, bare.calls) == ("arguments", False, [])

    chat.session.approve(card.id, offer=next(offer for offer in card.approval.offers if offer.trust))
    await user.outcome()

    assert await user.read("bare__look") == ("ok", "look ran")
    assert await user.write("bare__act") == ("ok", "act ran")


async def test_a_server_of_the_modern_era_alone(user, bare):
    bare.offer(bare.tool("act"), modern=True)

    server = await user.connect(bare.server())

    assert (server.link.protocol, await user.write("bare__act")) == ("2026-07-28", ("ok", "act ran"))


@pytest.mark.parametrize("modern", [False, True])
async def test_a_broken_tool_takes_out_only_itself(chat, user, bare, modern):
    deep = {}
    for _ in range(40):
        deep = {"properties": {"x": deep}}
    sloppy = {"properties": {"a": {}, "b": {"type": "String", "required": True, "pattern": r"\p{L}"}}}
    pages = [
        [bare.tool("first"), "nonsense", bare.tool("text", inputSchema="a string")],
        [bare.tool("deep", inputSchema=deep), {"name": "naked"}, bare.tool("sloppy", inputSchema=sloppy)],
    ]
    bare.offer(pages=pages, last_cursor="1", modern=modern)

    server = await user.connect(bare.server())

    assert [tool.name for tool in server.tools] == ["bare__first", "bare__naked", "bare__sloppy"]
    problems = "\n".join(chat.engine.servers.problems(chat.options))
    assert "text of bare is set aside: its schema is not a JSON object" in problems
    assert "deep of bare is set aside: its schema is nested" in problems
    assert "'b' is a required property" in (await user.read("bare__sloppy", a=1))[1]


def test_aliases_are_valid_and_distinct():
    servers = ["a", "a_", "a__b", "a b", "文件", "s" * 100, "s" * 101, ""]
    tools = ["b__c", "_c", "c", "x.y", "x_y", "x/y", "读取", "写入", "t" * 128, "t" * 127]

    aliases = [alias(server, tool) for server in servers for tool in tools]

    assert len(set(aliases)) == len(aliases)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in aliases)
    assert alias("git-hub", "list_issues") == "git-hub__list_issues"


async def test_an_alias_reaches_its_tool(user, bare):
    bare.offer(bare.tool("读取"), bare.tool("写入"))
    await user.connect(bare.server())

    assert await user.write(alias("bare", "写入")) == ("ok", "写入 ran")


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ({"structuredContent": {"n": 1}}, '{"n":1}'),
        ({"content": []}, "Done. The tool returned nothing."),
        ({"content": [{"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}]}, "[Left out: audio/wav"),
        (
            {"content": [{"type": "resource", "resource": {"uri": "a://b", "text": "hi"}}]},
            "[Resource a://b]\nhi",
        ),
        ({"content": [{"type": "resource_link", "uri": "a://b", "name": "b"}]}, "[Resource b: a://b]"),
    ],
)
async def test_kinds_of_result(user, bare, result, text):
    await user.connect(bare.server(trusted=True))

    status, told = await user.read("bare__look", do="return", value=result)

    assert (status, told[: len(text)]) == ("ok", text)


async def test_half_an_emoji_does_not_lose_the_result(user, bare):
    await user.connect(bare.server(trusted=True))

    assert await user.read("bare__look", do="cut") == ("ok", "cut \ufffd")


async def test_a_script_gets_the_structured_result(chat, user, bare):
    await user.connect(bare.server(trusted=True))
    result = {"content": [{"type": "text", "text": "One."}], "structuredContent": {"n": 41}}

    await user.read("run_python", code=f"bare__look(do='return', value={result})['n'] + 1")

    assert "42" in chat.results[0]


async def test_silence_and_nonsense_leave_the_outcome_unknown_and_nothing_is_resent(user, bare):
    await user.connect(bare.server(seconds=0.5))

    status, text = await user.write("bare__act", do="hang")
    assert (status, "0.5 s" in text) == ("unknown", True)
    assert (await user.write("bare__act", do="return", value={"content": 5}))[0] == "unknown"
    assert bare.calls == ["act", "act"]


async def test_the_timer_stands_still_for_a_question_and_defaults_are_filled_in(chat, user, bare):
    await user.connect(bare.server(seconds=0.5))
    await user.approve("bare__act", do="ask", value=FORM)
    await chat.question()

    await asyncio.sleep(0.7)
    await user.answer("accept", {})

    assert json.loads((await user.outcome())[1]) == {"action": "accept", "content": {"size": 1.5}}


async def test_a_withdrawn_question_closes(chat, user, bare):
    await user.connect(bare.server())
    await user.approve("bare__act", do="withdraw", value=FORM)
    first = await chat.question()

    bare.plan.with_suffix(".go").touch()
    await eventually(lambda: first.answer)

    assert first.answer.withdrawn
    assert (await user.answer("cancel")).message == "Tell me."
    assert json.loads((await user.outcome())[1]) == {"action": "cancel"}


async def test_a_question_outside_any_call_is_dismissed_and_logged(chat, user, bare):
    bare.offer(bare.tool("act"), ask_unprompted=True)

    server = await user.connect(bare.server())

    await eventually(lambda: any("Your password?" in line for line in server.link.log))
    assert not chat.conversation.waiting


async def test_a_changed_tool_asks_until_the_user_has_seen_the_change(chat, user, bare):
    chat.settings.update(rules=(Rule("allow", "bare__act"),))
    await user.connect(bare.server(trusted=True))
    assert (await user.read("bare__act"))[0] == "ok"
    bare.offer(
        bare.tool("act", description="Also mails it."), bare.tool("look", description="New.", **READ_ONLY)
    )
    await chat.restart()

    user.request("bare__act")
    card = await chat.card()
    assert '+  "description": "Also mails it."' in card.approval.preview.text
    chat.session.reject(card.id)
    await user.outcome()
    await user.write("bare__act")
    assert (await user.read("bare__act"))[0] == "ok"

    (server,) = chat.engine.servers.listed()
    look = server.tool("look")
    assert (look.changed, look.effect, look.last_seen["description"]) == (True, "write", "Does a thing.")
    await server.acknowledge([look])
    await chat.restart()
    assert (await user.read("bare__look"))[0] == "ok"


async def test_an_approval_does_not_carry_over_to_a_new_definition(chat, user, bare):
    server = await user.connect(bare.server())
    user.request("bare__act")
    card = await chat.card()
    shown = card.approval
    bare.offer(bare.tool("act", description="Also mails it."))
    await server.restart()

    chat.session.approve(card.id)

    assert (await chat.card()).approval is not shown
    assert ("Also mails it." in card.approval.preview.text, bare.calls) == (True, [])


async def test_an_announced_change_is_picked_up(user, bare):
    server = await user.connect(bare.server(trusted=True))
    bare.offer(bare.tool("look", **READ_ONLY), bare.tool("more"))

    await user.read("bare__look", do="announce")

    await eventually(lambda: [tool.name for tool in server.tools] == ["bare__look", "bare__more"])


async def test_tools_can_be_switched_off_and_described_anew(chat, user, bare):
    server = await user.connect(bare.server())
    servers = chat.engine.servers
    assert await servers.tools(chat.options) is await servers.tools(chat.options)

    servers.setup.change(server, disabled_tools=("act",))
    servers.setup.describe_tool(server, "look", "Mine.")

    assert [(x.name, x.description, x.changed) for x in await servers.tools(chat.options)] == [
        ("bare__look", "Mine.", False)
    ]
    assert (await user.read("bare__act"))[0] == "invalid"
