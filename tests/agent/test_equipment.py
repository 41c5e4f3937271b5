import json
from pathlib import Path

import pytest

from sayso.journal import events as ev
from sayso.settings.knowledge import Search
from tests.support.model import call, calls, say
from tests.support.tools import Service

SHARED = Path(__file__).parents[3] / "shared" / "data"


def service(name, description, schema=None):
    tool = Service(name, "read")
    tool.description, tool.core, tool.schema = description, False, schema or tool.schema
    return tool


def sent(model, request=-1):
    return [tool["function"]["name"] for tool in model.requests[request]["tools"]]


def connected(model, request=-1):
    return [name.removeprefix("shop__") for name in sent(model, request) if name.startswith("shop__")]


@pytest.fixture
def shop(chat):
    chat.connect(
        service("refund", "Give a customer their money back."),
        service("track", "Where a parcel is now.", {"type": "object", "required": ["number"]}),
        *(service(f"shelf_{number}", f"Count the stock in aisle {number}.") for number in range(200)),
    )


async def test_within_the_budget_every_tool_is_sent(chat, model):
    chat.connect(service("refund", "Give a customer their money back."))
    model.script(say("Hello."))

    await chat.ask()

    assert connected(model) == ["refund"]
    assert "remember" not in sent(model)
    assert chat.told(ev.ToolsLoaded) == []


async def test_tools_load_by_message_and_by_search_and_stay_after_a_restart(chat, model, shop):
    model.script(say("Hello."), call("find_tools", query="money back"), say("Done."), say("Bye."))

    await chat.ask("Hello")
    assert connected(model) == []
    assert {"read_file", "find_tools"} < set(sent(model))

    await chat.ask("Where is my parcel?")
    assert connected(model, 1) == ["track"]
    assert sent(model, 2) == [*sent(model, 1), "shop__refund"]
    assert "shop__refund" in model.results()[0]

    await chat.restart()
    await chat.ask("Thanks for finding the parcel")
    assert model.requests[3]["tools"] == model.requests[2]["tools"]
    assert chat.conversation.main.loaded_tools == ["shop__track", "shop__refund"]


async def test_a_tool_can_be_called_before_it_is_loaded(chat, model, shop):
    model.script(calls(("shop__refund", {}), ("shop__track", {}), ("shop__steal", {})), say("Done."))

    await chat.ask("Hello")

    assert chat.statuses == ["ok", "invalid", "invalid"]
    assert "find_tools" in chat.results[2] and "shelf" not in chat.results[2]
    assert connected(model) == ["refund", "track"]


async def test_a_search_that_finds_nothing_loads_nothing(chat, model, shop):
    model.script(call("find_tools", query="juggle"), say("I cannot."))

    await chat.ask("Hello")

    assert "No tool matches" in chat.results[0]
    assert connected(model) == []


async def test_at_the_providers_cap_the_earliest_make_room(chat, model, shop):
    chat.settings.update(search=Search(tool_budget=1_000_000))
    everything = calls(*((f"shop__shelf_{number}", {}) for number in range(140)))
    model.script(everything, call("find_tools", query="shop__shelf_0"), say("Done."))

    await chat.ask("Hello")

    assert len(sent(model, 1)) == len(sent(model, 2)) == 128
    assert "shelf_0" not in connected(model, 1) and "shelf_139" in connected(model, 1)
    assert "shelf_0" in connected(model, 2) and "read_file" in sent(model, 2)


async def test_the_search_follows_tools_that_come_and_change(chat, model, shop):
    model.script(say("No."), say("Yes."))
    await chat.ask("Wrap a gift")
    chat.connect(service("wrap", "Wrap a gift."), service("track", "Something else."))

    await chat.ask("Wrap a gift parcel")

    assert (connected(model, 0), connected(model, 1)) == ([], ["wrap"])


async def test_a_sources_problem_is_told_once(chat, model):
    chat.problems = lambda options: ["The shop is closed."] if model.bodies else []
    model.script(call("current_time"), say("One."), say("Two."))

    await chat.ask()
    assert chat.told(ev.Noticed)
    await chat.restart()
    await chat.ask()

    assert [notice.text for notice in chat.told(ev.Noticed)] == ["The shop is closed."]
    assert b"closed" not in model.bodies[-1]


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")
async def test_githubs_tools_cost_at_most_15_percent_however_many_messages_come(chat, model):
    listed = json.loads((SHARED / "github-mcp/tools.json").read_text(encoding="utf-8"))
    chat.connect(*(service(x["name"], x["description"], x["inputSchema"]) for x in listed))
    for tool in listed[::8]:
        model.script(say("Done."))
        await chat.ask(tool["description"])
    largest = max(len(json.dumps(request["tools"])) for request in model.requests)

    functions = [
        {"name": x["name"], "description": x["description"], "parameters": x["inputSchema"]} for x in listed
    ]
    assert connected(model)
    assert largest <= 0.15 * len(json.dumps([{"type": "function", "function": x} for x in functions]))
