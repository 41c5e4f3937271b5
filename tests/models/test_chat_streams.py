import json
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.journal import events as ev
from sayso.journal.requests import rebuild_request
from sayso.models.chat import ChatReader
from sayso.settings.schema import Provider
from tests.support.model import Failure, Stream, calls, chunk, ending, say

CAPTURED = Path(__file__).with_name("streams")  # from llama.cpp


def fragment(arguments=None, name=None, **fields):
    return chunk(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def assemble(*chunks):
    reader = ChatReader(lambda delta: None)
    for each in (*chunks, chunk("stop")):
        reader.feed(each)
    return reader.finish()


def calls_in(*chunks):
    return [(call.name, "".join(call.pieces)) for call in assemble(*chunks).calls]


async def test_streams_captured_from_a_real_server(chat, model):
    names = ("single", "parallel", "after_result", "reasoning-forced")
    model.script(*(Stream([(CAPTURED / f"{name}.sse").read_bytes()], done=False) for name in names))

    answer = await chat.ask()
    await chat.ask()

    single, parallel, _, forced = chat.conversation.steps
    assert [(call.tool, call.arguments) for call in single.calls] == [("get_weather", {"city": "Paris"})]
    assert len(parallel.calls) == 2
    assert parallel.finished.reply.usage.cached == 483
    assert "Paris" in answer.text
    assert str(forced.thought).startswith("Two plus")
    assert forced.finished.reply.usage.estimated


A, B = '{"path": "a"}', '{"path": "b"}'


@pytest.mark.parametrize(
    "chunks",
    [
        pytest.param(
            [fragment(id="1", index=0), fragment(A, "read", index=0), fragment(B, "read", id="2", index=1)],
            id="name after id",
        ),
        pytest.param(
            [fragment(A[:4], "read", id="1"), fragment(A[4:]), fragment(B, "read", id="2")], id="no index"
        ),
        pytest.param(
            [
                fragment(A, "read", id="1", index=0),
                fragment(B[:4], "read", id="2", index=0),
                fragment(B[4:], index=0),
            ],
            id="index always 0",
        ),
        pytest.param(
            [fragment(A, "read", id="1", index=0), fragment(B, "read", id="1", index=1)], id="same id"
        ),
        pytest.param(
            [
                fragment(A, "read", id="1", index=0),
                fragment("", "read", id="1", index=0),
                fragment(B, index=0),
            ],
            id="same id and index",
        ),
        pytest.param([fragment(A, "read"), fragment(B, "read")], id="neither id nor index"),
        pytest.param(
            [
                fragment(A[:4], "read", id="1", index=0),
                fragment(B[:4], "read", id="2", index=1),
                fragment(A[4:], index=0),
                fragment(B[4:], index=1),
            ],
            id="interleaved",
        ),
        pytest.param(
            [
                fragment(A[:4], "read", id="1", index=0),
                fragment(B[:4], "read", id="2", index=0),
                fragment(A[4:], id="1", index=0),
                fragment(B[4:], id="2", index=0),
            ],
            id="interleaved by id",
        ),
        pytest.param(
            [
                fragment(piece, "read", id=n, index=int(n))
                for n, x in ("0A", "1B")
                for piece in (*globals()[x], "")
            ],
            id="id and name in every fragment",
        ),
        pytest.param(
            [fragment("", "re", id="1", index=0), fragment(A, "ad", index=0), fragment(B, "read", index=1)],
            id="name in parts",
        ),
        pytest.param(
            [{"choices": []}, {"choices": [{}]}, fragment(A, "read", index=0), fragment(B, "read", index=1)],
            id="empty chunks",
        ),
    ],
)
def test_fragments_become_the_calls_that_were_meant(chunks):
    assert calls_in(*chunks) == [("read", A), ("read", B)]


def test_arguments_sent_as_an_object():
    assert calls_in(fragment({"path": "a"}, "read")) == [("read", '{"path":"a"}')]


@given(st.data())
@pytest.mark.parametrize(
    ("content", "thought", "text"),
    [
        ("<think>a < b</think>\n\nIt is <b>.", "a < b", "It is <b>."),
        ("\n<think>unfinished </th", "unfinished </th", ""),
        ("No opening tag.\n</think>\nAnswer", "No opening tag.\n", "Answer"),
        ("Use <think>x</think> tags", "", "Use <think>x</think> tags"),
        ("It ends with `</think>`.", "", "It ends with `</think>`."),
        ("<thin ice", "", "<thin ice"),
        ("<", "", "<"),
        ("\ud83d\ude00 \ud83d", "", "😀 \ufffd"),
    ],
    ids=range(8),
)
def test_thoughts_in_the_text_are_found_however_it_is_split(content, thought, text, data):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(content)))) | {0, len(content)})

    reply = assemble(*(chunk(content=content[a:b]) for a, b in pairwise(cuts))).reply

    assert (reply.thought, reply.text) == (thought, text)


def test_thinking_blocks():
    block = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}

    reply = assemble(chunk(content=[block]), chunk(content=[{"type": "text", "text": "Yes."}])).reply

    assert (reply.thought, reply.text) == ("Hm.", "Yes.")


async def test_repeated_and_missing_ids_each_get_their_own_result(chat, model):
    same = [fragment("", "current_time", id="x", index=n) for n in range(2)]
    reply = Stream([*same, fragment("", "current_time", index=2), *ending("stop")])
    model.script(reply, reply, say("Done."))

    assert (await chat.ask()).status == "answered"
    assert chat.statuses == ["ok"] * 6


async def test_a_stream_that_breaks_off_runs_nothing_and_is_retried(chat, model, monkeypatch):
    monkeypatch.setattr("sayso.agent.steps.RETRY_DELAYS", (0,))
    model.script(Stream(calls(("current_time", {}), text="Lost").parts[:-2], done=False), say("Whole."))

    assert (await chat.ask()).text == "Whole."
    assert chat.calls == []
    assert len(chat.told(ev.StepRetried)) == len(chat.conversation.steps) == 1


async def test_opaque_reasoning_goes_back_only_to_the_model_that_made_it(chat, model):
    signature = {"google": {"thought_signature": "c2ln"}}
    details = [{"type": "reasoning.text", "index": 0, "text": part} for part in ("Hm", "m.")]
    parts = [chunk(reasoning=x["text"], reasoning_details=[x]) for x in details]
    parts += [fragment("{}", "current_time", id="1"), fragment(extra_content=signature), *ending("stop")]
    model.script(Stream(parts), say("Done."), say("Other."))

    await chat.ask()
    await chat.ask(model="another")

    own, other = (request["messages"][2] for request in model.requests[1:])
    assert own["reasoning_details"] == [{"type": "reasoning.text", "index": 0, "text": "Hmm."}]
    assert own["tool_calls"][0]["extra_content"] == signature
    assert "Hmm" not in json.dumps(other)
    assert "c2ln" not in json.dumps(other)


@pytest.mark.parametrize(("preset", "passed_back"), [("deepseek", True), ("groq", False)])
async def test_reasoning_is_passed_back_where_it_is_needed(chat, model, preset, passed_back):
    chat.settings.update(providers=(Provider("Test", model.url, preset=preset),))
    model.script(calls(("current_time", {}), thought="Hm."), say("Done."))

    await chat.ask()

    assert ("reasoning_content" in model.requests[1]["messages"][2]) == passed_back


async def test_a_field_that_an_unknown_server_refuses_is_left_out(chat, model):
    refusal = Failure(400, {"error": {"message": "property 'reasoning_content' is unsupported"}})
    model.script(calls(("current_time", {}), thought="Hm."), refusal, say("Done."))

    assert (await chat.ask()).text == "Done."
    assert b"reasoning_content" not in model.bodies[2]
    await chat.restart()
    assert (len(chat.conversation.steps), rebuild_request(chat.conversation.steps).body()) == (
        2,
        model.bodies[2],
    )


async def test_mistrals_demands(chat, model):
    chat.settings.update(providers=(Provider("Test", model.url, preset="mistral"),))
    model.script(calls(("current_time", {})), say("Done."))

    await chat.ask(max_steps=1)
    await chat.ask("Something else")

    request = model.requests[1]
    assert "stream_options" not in request
    assert [m["role"] for m in request["messages"]][2:] == ["assistant", "tool", "assistant", "user"]
    assert len(request["messages"][3]["tool_call_id"]) == 9


@pytest.mark.parametrize(
    "reply",
    [Stream([chunk(content="Hi.")]), Failure(200, {"choices": [{"message": {"content": "Hi."}}]})],
    ids=["done without a finish reason", "not streamed"],
)
async def test_plain_servers(chat, model, reply):
    model.script(reply)

    assert (await chat.ask()).text == "Hi."
