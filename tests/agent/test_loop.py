import threading

import pytest

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.requests import rebuild_request
from tests.support.chat import eventually
from tests.support.model import Stream, call, calls, chunk, ending, say


async def test_the_model_reads_a_file_and_answers(chat, model, workspace):
    (workspace / "notes.txt").write_text("the code is 7")
    model.script(calls(("read_file", {"path": "notes.txt"}), thought="Look first."), say("It is 7."))

    finished = await chat.ask("What is the code?")

    assert (finished.status, finished.text) == ("answered", "It is 7.")
    assert model.requests[1]["messages"][1:] == [
        {"role": "user", "content": "What is the code?"},
        {
            "role": "assistant",
            "content": None,
            "reasoning_content": "Look first.",
            "tool_calls": [
                {
                    "id": "call_0",
                    "type": "function",
                    "function": {"name": "read_file", "arguments": '{"path": "notes.txt"}'},
                }
            ],
        },
        {"role": "tool", "tool_call_id": "call_0", "content": "the code is 7"},
    ]
    assert "".join(delta.text for delta in chat.told(ev.ThoughtDelta)) == "Look first."
    assert chat.calls[0].decided.by == "default: reads inside the workspace run"


async def test_each_request_extends_the_last_and_can_be_rebuilt_exactly(chat, model, workspace):
    (workspace / "é.txt").write_text('ü "quoted" \u2028 😀', encoding="utf-8")
    model.script(
        call("read_file", path="é.txt"), say("One."), call("current_time"), say("Two."), say("Three.")
    )
    await chat.ask("First")
    await chat.restart()
    await chat.ask("Second")
    await chat.ask("Third", model="another")
    await chat.restart()

    steps = chat.conversation.steps
    assert [rebuild_request(steps[: n + 1]).body() for n in range(5)] == model.bodies
    assert all(model.bodies[n + 1].startswith(model.bodies[n][:-2]) for n in range(3))
    assert [len(step.started.request.add) for step in steps] == [1, 2, 2, 2, 2]


async def test_a_message_sent_during_a_run_reaches_the_next_step(chat, model):
    hold = threading.Event()
    model.script(Stream([hold, *call("current_time").parts]), say("Done."))
    chat.send("Start")
    await eventually(lambda: model.bodies)

    chat.send("Use metric units")
    hold.set()
    await chat.ending()

    assert [m["role"] for m in model.requests[1]["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "user",
    ]
    assert model.requests[1]["messages"][-1]["content"] == "Use metric units"


async def test_a_message_sent_during_the_answer_gets_an_answer_too(chat, model):
    hold = threading.Event()
    model.script(Stream([hold, *say("First.").parts]), say("Second."))
    chat.send()
    await eventually(lambda: model.bodies)

    chat.send("And another thing")
    hold.set()

    assert (await chat.ending()).text == "Second."


async def test_stop_keeps_the_partial_text_and_runs_no_later_call(chat, model, workspace):
    hold = threading.Event()
    write = call("write_file", path="a.txt", content="x").parts
    model.script(Stream([chunk(content="Let me"), hold, *write]), say("Fine."))
    chat.send()
    await eventually(lambda: chat.told(ev.TextDelta))

    chat.session.stop()
    hold.set()

    assert (await chat.ending()).status == "stopped"
    await chat.restart()
    assert (str(chat.conversation.steps[0].text), chat.calls) == ("Let me", [])
    await chat.ask("Go on")
    assert model.requests[1]["messages"][2]["content"].startswith("Let me")


async def test_stop_before_the_first_request(chat, model):
    chat.send()
    chat.session.stop()

    assert (await chat.ending()).status == "stopped"
    assert model.bodies == []


async def test_a_message_straight_after_stop_starts_a_valid_run(chat, model, workspace):
    model.script(
        calls(("write_file", {"path": "a", "content": "x"}), ("ask_user", {"question": "?"})), say("OK")
    )
    chat.send()
    await chat.card()

    chat.session.stop()
    chat.send("Never mind")

    assert (await chat.ending()).text == "OK"
    assert chat.statuses == ["cancelled", "cancelled"]
    assert not chat.conversation.waiting
    assert list(workspace.iterdir()) == []


async def test_streamed_text_is_saved_while_it_comes(chat, model, monkeypatch):
    monkeypatch.setattr("sayso.agent.steps.SAVE_INTERVAL", 0.01)
    first, second = threading.Event(), threading.Event()
    model.script(Stream([chunk(content="One "), first, chunk(content="two"), second, *ending("stop")]))
    chat.send()
    await eventually(lambda: chat.told(ev.DraftSaved))
    first.set()
    await eventually(lambda: len(chat.told(ev.DraftSaved)) == 2)

    assert [saved.text for saved in chat.told(ev.DraftSaved)] == ["One ", "two"]
    assert str(chat.conversation.steps[0].text) == "One two"


async def test_a_question_waits_through_a_restart(chat, model):
    model.script(call("ask_user", question="Which colour?", choices=["red", "blue"]), say("Green it is."))
    chat.send()
    asked = await chat.question()
    await chat.restart()

    with pytest.raises(SaysoError, match="does not fit"):
        chat.session.answer(asked.id, "accept", {"answer": 3})
    chat.session.answer(asked.id, "accept", {"answer": "green"})

    assert (await chat.ending()).status == "answered"
    assert model.results() == ["The user answered: green"]


async def test_a_declined_question_tells_the_model(chat, model):
    model.script(call("ask_user", question="Your birthday?"), say("Fine."))
    chat.send()
    chat.session.answer((await chat.question()).id, "decline")
    await chat.ending()

    assert model.results() == ["The user declined to answer."]


async def test_without_a_workspace_there_are_no_file_tools(chat, model):
    model.script(call("read_file", path="notes.txt"), say("I cannot."))

    await chat.ask(workspace=None)

    assert "read_file" not in [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    assert chat.statuses == ["invalid"]


async def test_a_reply_that_was_cut_off_is_no_answer_and_goes_on(chat, model):
    model.script(say("The first half", finish="length"), say("and the rest."))

    assert (await chat.ask()).status == "limit"
    chat.session.resume()

    assert (await chat.ending()).text == "and the rest."
    assert model.requests[1]["messages"][-1]["role"] == "user"


async def test_an_empty_reply_is_a_failure_that_can_be_retried(chat, model):
    model.script(say(""), say("Hello."))

    assert (await chat.ask()).status == "failed"
    chat.session.resume()

    assert (await chat.ending()).text == "Hello."
    assert model.bodies[0] == model.bodies[1]


async def test_a_workspace_for_local_models_sends_nothing_to_a_relayed_one(chat, model, workspace):
    chat.settings.update_workspace(str(workspace), local_models_only=True)
    model.script(say("Local."))

    assert (await chat.ask()).status == "answered"
    # The history still holds what was read there, whichever folder is chosen now.
    refused = await chat.ask(model="big:cloud", workspace=None)

    assert (refused.status, len(model.bodies)) == ("failed", 1)
    assert "local models only" in refused.text


async def test_the_default_instructions_and_tools_suit_a_small_model(chat, model):
    model.script(say("Hi."))
    await chat.ask("Hi")

    assert len(model.bodies[0]) / 3.35 < 1500  # bytes for a token of SmolLM2's, with its chat template
