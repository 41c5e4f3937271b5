import pytest

from sayso.journal import events as ev
from sayso.journal.requests import rebuild_request
from tests.support.model import Failure, Stream, say

REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "opaque"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "current_time", "arguments": "{}"}
USAGE = {"input_tokens": 90, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 80}}


def message(text):
    content = [{"type": "output_text", "text": text}]
    return {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "phase": "final_answer",
        "content": content,
    }


def response(*items, end="response.completed", **fields):
    events = []
    for index, item in enumerate(items):
        events.append({"type": "response.output_item.added", "output_index": index, "item": item})
        kind, delta = {
            "reasoning": ("reasoning_summary_text", "Hm."),
            "function_call": ("function_call_arguments", item.get("arguments")),
            "message": ("output_text", item.get("content", [{}])[0].get("text")),
        }[item["type"]]
        events.append({"type": f"response.{kind}.delta", "output_index": index, "delta": delta})
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return Stream([*events, {"type": end, "response": {"usage": USAGE, **fields}}], done=False)


async def test_output_items_are_replayed_whole_and_nothing_is_stored_remotely(chat, model):
    model.script(response(REASONING, CALL), response(message("Noon.")), response(message("Bye.")))

    assert (await chat.ask("Time?", api="responses")).text == "Noon."
    await chat.restart()
    await chat.ask("Thanks")

    last = model.requests[2]
    result = {"type": "function_call_output", "call_id": "call_1", "output": chat.results[0]}
    assert last["input"][2:-1] == [REASONING, CALL, result, message("Noon.")]
    assert (model.paths[0], last["store"], last["tools"][0]["strict"]) == ("/v1/responses", False, False)
    step = chat.conversation.steps[0]
    assert (str(step.thought), step.finished.reply.usage.cached) == ("Hm.", 80)
    assert chat.told(ev.CallDelta)[0].tool == "current_time"
    assert rebuild_request(chat.conversation.steps).body() == model.bodies[2]


async def test_a_conversation_moves_between_the_two_protocols(chat, model):
    model.script(
        response(REASONING, CALL), response(message("Noon.")), say("Chat."), response(message("Back."))
    )

    await chat.ask(api="responses")
    await chat.ask(api="chat")
    await chat.ask(api="responses", model="another")

    assert all("type" in item for item in model.requests[3]["input"])
    assert b"opaque" not in model.bodies[2] + model.bodies[3]
    assert [item.get("role") or item["type"] for item in model.requests[3]["input"]][1:5] == [
        "user",
        "function_call",
        "function_call_output",
        "assistant",
    ]


@pytest.mark.parametrize(
    "reply",
    [
        response(CALL, end="response.failed", error={"code": "server_error", "message": "It broke."}),
        Stream([*response(CALL).parts[:-1], {"type": "error", "message": "It broke."}]),
        Stream(response(CALL).parts[:-1], done=False),
    ],
)
async def test_a_response_that_does_not_complete_runs_nothing(chat, model, monkeypatch, reply):
    monkeypatch.setattr("sayso.agent.steps.RETRY_DELAYS", ())
    model.script(reply)

    failed = await chat.ask(api="responses")

    assert (failed.status, chat.calls) == ("failed", [])
    assert "broke" in failed.text


async def test_an_incomplete_response_is_a_limit(chat, model):
    details = {"reason": "max_output_tokens"}
    model.script(response(message("Half"), end="response.incomplete", incomplete_details=details))

    assert (await chat.ask(api="responses")).status == "limit"


async def test_a_model_that_cannot_reason_is_asked_without(chat, model):
    refusal = {
        "error": {"message": "Unsupported parameter: 'reasoning.summary'", "param": "reasoning.summary"}
    }
    model.script(Failure(400, refusal), response(message("Hi.")))

    assert (await chat.ask(api="responses")).text == "Hi."
    assert "reasoning" not in model.requests[1]
