"""Whatever a model's server sends, the run ends in plain words and the conversation stays usable."""

import copy
import json
import logging
import random
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.journal import events as ev
from sayso.models.think_tags import ThinkTags
from tests.faults.size import sized
from tests.support.model import Stream, calls, chunk, history_problem, say
from tests.support.tools import Service

pytestmark = pytest.mark.timeout(900)

ORDERS = [{"item": "tea ☕", "note": "{a} \\ 𝄞"}, {"item": {"sizes": [1, 2]}}]
TEXT = "Two örders 𝄞 coming."
DEEP = json.loads("[" * 700 + "]" * 700)
ODD = [None, True, 0, -1, 10**400, 1e308, float("nan"), "", "x", "\ud83d", "\0", "{", "length", "<think>"]
ODD += [[], [[]], ["x"], [None], [{}], {}, {"\udc00": "\ud83d"}, {"type": "function_call"}, DEEP]


def chat_events():
    detail = {"type": "reasoning.text", "text": "Hm", "index": 0, "signature": "s"}
    events = calls(*(("shop__order", order) for order in ORDERS), text=TEXT).parts
    events[-1] = {"choices": [], "usage": {"prompt_tokens": 9000, "completion_tokens": 9, "cost": 0.1}}
    blocks = [{"type": "thinking", "thinking": [{"text": "So"}]}]
    opening = [chunk(reasoning_details=[detail], extra_content={"signature": "s"}), chunk(content=blocks)]
    return [*opening, *events]


def responses_events():
    def event(kind, **fields):
        return {"type": f"response.{kind}", **fields}

    items = [
        {"type": "reasoning", "encrypted_content": "e", "summary": []},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": TEXT}]},
    ]
    events = [event("reasoning_summary_text.delta", delta="Hm"), event("output_text.delta", delta=TEXT)]
    events += [event("output_item.done", item=item) for item in items]
    for index, order in enumerate(ORDERS, 2):
        begun = {"type": "function_call", "call_id": f"call_{index}", "name": "shop__order", "arguments": ""}
        items.append(begun | {"arguments": json.dumps(order)})
        events += [
            event("output_item.added", output_index=index, item=begun),
            event("function_call_arguments.delta", output_index=index, delta=json.dumps(order)),
            event("output_item.done", output_index=index, item=items[-1]),
        ]
    return [*events, event("completed", response={"output": items, "usage": {"input_tokens": 9000}})]


EVENTS = {"chat": chat_events, "responses": responses_events}
DONE = {
    "chat": say("Done."),
    "responses": Stream(
        [
            {"type": "response.output_text.delta", "delta": "Done."},
            {"type": "response.completed", "response": {}},
        ]
    ),
}
apis = pytest.mark.parametrize("api", EVENTS)


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        if value[key] is not DEEP:
            yield from places_in(value[key])


def on_the_wire(events, line_end="\n"):
    return "".join(f"data: {json.dumps(x, ensure_ascii=False)}{line_end * 2}" for x in events).encode()


@pytest.fixture
def play(chat, model, api, monkeypatch, caplog):
    """Gives one reply to a user who approves everything. Returns the orders that were placed."""
    monkeypatch.setattr("sayso.agent.steps.RETRY_DELAYS", ())
    chat.connect(shop := Service("order"))

    def approve(event):
        if isinstance(event, ev.ApprovalRequested):
            chat.session.approve(event.call)

    async def play(stream):
        shop.ran.clear()
        model.bodies.clear()
        model.replies = iter([stream, *[DONE[api]] * 4])
        chat.start_another()
        chat.session.subscribe(approve)
        ending = await chat.ask(api=api)
        assert "fault of its own" not in ending.text
        assert not [record.exc_info for record in caplog.records if record.levelno >= logging.ERROR]

        chat.engine.conversations.release(chat.conversation.id)
        chat.use(chat.engine.conversations.open(chat.conversation.id))
        assert chat.conversation.last_run.finished == ending
        assert (await chat.ask("And now?")).text == "Done."
        assert history_problem(model.requests[-1].get("messages", ())) is None
        return shop.ran

    return play


@apis
async def test_any_value_in_any_place(play, api):
    places = len(list(places_in(EVENTS[api]())))
    cases = [(place, odd) for place in range(places) for odd in ODD]
    for place, odd in random.Random(1).sample(cases, sized(20, 500)):
        events = json.loads(json.dumps(EVENTS[api]()))
        holder, key = list(places_in(events))[place]
        holder[key] = odd
        try:
            await play(Stream(events))
        except AssertionError as error:
            raise AssertionError(f"with {key!r} (place {place}) as {str(odd)[:30]!r}") from error


@apis
@pytest.mark.parametrize("odd", ["\ud83d", {"\udc00": 1}, 10**400, DEEP, True], ids=range(5))
async def test_values_that_cannot_be_stored(play, api, odd):
    events = EVENTS[api]()
    for holder, key in list(places_in(events)):
        if key in ("signature", "encrypted_content", "cost", "prompt_tokens", "input_tokens"):
            holder[key] = odd

    assert await play(Stream(events)) == ORDERS


@apis
async def test_events_lost_repeated_or_out_of_order(play, api):
    for seed in range(sized(5, 100)):
        chance, events = random.Random(seed), EVENTS[api]()
        for _ in range(chance.randint(1, 4)):
            moved = events.pop(chance.randrange(len(events)))
            for _ in range(chance.choice([0, 1, 2])):
                events.insert(chance.randrange(len(events)), copy.deepcopy(moved))
        await play(Stream(events))


@apis
async def test_how_the_bytes_are_split_makes_no_difference(play, chat, api):
    for seed in range(sized(3, 40)):
        chance = random.Random(seed)
        data = on_the_wire(EVENTS[api](), chance.choice(["\n", "\r\n"]))
        cuts = [0, *sorted(chance.sample(range(1, len(data)), chance.choice([3, 50, 900]))), len(data)]

        assert await play(Stream([data[a:b] for a, b in pairwise(cuts)])) == ORDERS
        assert chat.conversation.steps[0].finished.reply.text == TEXT


@apis
async def test_a_reply_that_breaks_off_runs_nothing(play, api):
    data = on_the_wire(EVENTS[api]()[: -2 if api == "chat" else -1])
    for end in random.Random(1).sample(range(1, len(data)), sized(5, 60)):
        assert await play(Stream([data[:end]], done=False)) == []


@apis
async def test_a_call_that_the_output_limit_cut_never_runs(play, api):
    events = EVENTS[api]()[: -2 if api == "chat" else -1]
    for end in range(1, len(events)):
        sent = events[:end]
        if api == "chat":
            sent.append(chunk("length"))
        else:
            with suppress(KeyError):
                sent.append({"type": "response.output_item.done", "item": sent[-1]["item"]})
            cut = {"incomplete_details": {"reason": "max_output_tokens"}}
            sent.append({"type": "response.incomplete", "response": cut})

        assert all(order in ORDERS for order in await play(Stream(sent)))


def split_by_tags(pieces):
    text, thought = [], []

    def text_was_thought():
        thought.extend(text)
        text.clear()

    tags = ThinkTags(text.append, thought.append, text_was_thought)
    for piece in pieces:
        tags.feed(piece)
    tags.finish()
    return "".join(text), "".join(thought)


@settings(max_examples=sized(100, 5000))
@given(st.lists(st.sampled_from(["<think>", "</think>", "<", "</th", "<th", "ink>", "\n", " ", "`", "a"])))
def test_think_tags_are_found_however_they_arrive(parts):
    whole = "".join(parts)

    assert split_by_tags(parts) == split_by_tags(whole) == split_by_tags([whole])
    assert "".join(split_by_tags(parts)).count("a") == whole.count("a")
