import itertools
import threading

from sayso.journal.requests import rebuild_request
from sayso.settings.assistant import Assistant
from sayso.settings.rules import Rule
from tests.support.chat import eventually
from tests.support.model import Stream, call, calls, say


def cast(model, **scripts):
    """Each context gets the script that its first message names."""
    replies = {task: iter(script) for task, script in scripts.items()}
    model.replies = itertools.repeat(lambda request: next(replies[request["messages"][1]["content"]]))


async def test_only_the_answers_of_parallel_assistants_return(chat, model):
    second_began = threading.Event()
    both = calls(("delegate", {"task": "one", "assistant": "data analyst"}), ("delegate", {"task": "two"}))
    waiting = Stream([second_began, *call("read_file", path="missing.csv").parts])
    cast(
        model,
        top=[both, say("Both.")],
        one=[waiting, say("1")],
        two=(second_began.set() or say("2") for _ in "x"),
    )

    assert (await chat.ask("top")).text == "Both."

    assert model.results() == ["1", "2"]
    assert b"missing.csv" not in model.bodies[-1]
    steps = chat.conversation.steps
    assert sorted(rebuild_request(steps[: n + 1]).body() for n in range(len(steps))) == sorted(model.bodies)
    assert chat.conversation.last_run.tokens == 5 * 120


async def test_its_card_surfaces_survives_a_restart_and_is_undone_with_the_run(chat, model, workspace):
    write = call("write_file", path="a.txt", content="x")
    cast(model, top=[call("delegate", task="sub"), say("Done.")], sub=[write, say("Written.")])
    chat.send("top")
    card = await chat.card()
    assert card.step.run.caller is chat.calls[0]
    await chat.restart()

    chat.session.approve(card.id)

    assert ((await chat.ending()).text, len(model.bodies)) == ("Done.", 4)
    await chat.session.undo()
    assert list(workspace.iterdir()) == []


async def test_it_never_has_more_rights_than_its_parent(chat, model, workspace):
    chat.engine.assistants.save(Assistant("Boss", tools=("delegate", "write_*", "read_file"), read_only=True))
    attempts = calls(("write_file", {"path": "a", "content": "x"}), ("list_files", {"path": "."}))
    cast(model, top=[call("delegate", task="sub"), say("Done.")], sub=[attempts, say("No.")])

    await chat.ask("top", assistant="Boss")

    assert chat.statuses == ["ok", "denied", "invalid"]


async def test_its_task_is_not_the_users_word(chat, model):
    url = f"{model.url}/page"
    model.script(call("delegate", task=f"Fetch {url}"), call("fetch_url", url=url))
    chat.send()

    assert (await chat.card()).tool == "fetch_url"


async def test_it_spends_its_parents_budget(chat, model, workspace):
    reads = (call("read_file", path=f"{n}.txt") for n in itertools.count())
    cast(model, top=[call("delegate", task="sub")], sub=reads)

    assert ((await chat.ask("top", max_steps=4)).status, len(model.bodies)) == ("limit", 4)
    assert "did not finish" in chat.results[0]


async def test_delegation_has_a_depth_limit(chat, model):
    cast(model, **{a: [call("delegate", task=b), say(a)] for a, b in itertools.pairwise("wxyz")})

    assert (await chat.ask("w")).text == "w"
    assert chat.statuses == ["ok", "ok", "error"]


async def test_it_stops_with_its_parent(chat, model):
    cast(model, top=[call("delegate", task="sub"), say("Fine.")], sub=[call("ask_user", question="?")])
    chat.send("top")
    await eventually(lambda: chat.conversation.waiting)

    chat.session.stop()
    await chat.ending()

    assert (chat.statuses, chat.conversation.waiting) == (["cancelled", "cancelled"], 0)
    assert (await chat.ask("Never mind")).text == "Fine."


async def test_a_later_read_sees_what_it_wrote(chat, model):
    chat.settings.update(rules=(Rule("allow", "write_file"),))
    both = calls(("delegate", {"task": "sub"}), ("read_file", {"path": "a"}))
    cast(model, top=[both, say("Done.")], sub=[call("write_file", path="a", content="x"), say("Written.")])

    await chat.ask("top")

    assert model.results() == ["Written.", "x"]
