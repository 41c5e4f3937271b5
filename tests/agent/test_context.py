import itertools
import json
import time

import pytest
from msgspec.structs import replace

from sayso.agent.attachments import Enclosure
from sayso.journal import events as ev
from sayso.journal.requests import rebuild_request
from sayso.models.context_sizes import in_error, in_listing
from sayso.settings.schema import Provider
from tests.support.model import Failure, call, calls, say

REQUEST = "Read every note, and tell me the 3 most urgent. Zürich first."


def tokens(request):
    return len(json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode()) // 4


def text_of(request):
    return "\n".join(message["content"] or "" for message in request["messages"])


class Worker:
    """A model that plays `replies` as steps, writes summaries when asked, and counts tokens honestly."""

    def __init__(self, model, replies, window=None, truncates=False):
        self.steps, self.summaries = [], []
        self._replies, self._window, self._truncates = iter(replies), window, truncates
        model.replies = itertools.repeat(self._reply)

    def _reply(self, request):
        size = tokens(request)
        if self._window and size > self._window and not self._truncates:
            return Failure(400, {"error": {"type": "exceed_context_size_error", "message": "Too long"}})
        if "tools" not in request:
            self.summaries.append(request)
            reply = say(f"Summary {len(self.summaries)}.")
        elif self._window and size > self._window:
            reply = call("delete_file", path="0.txt")  # it has lost the thread
        else:
            self.steps.append(request)
            reply = next(self._replies)
            reply = reply(request) if callable(reply) else reply
        usage = {"prompt_tokens": min(size, self._window or size), "completion_tokens": 9}
        reply.parts[-1] = {"choices": [], "usage": usage}
        return reply


def reads(workspace, number, size=1000):
    for n in range(number):
        (workspace / f"{n}.txt").write_text(f"note {n}: " + "lorem ipsum " * (size // 12))
    return [call("read_file", path=f"{n}.txt") for n in range(number)]


@pytest.mark.parametrize(("window", "steps", "size"), [(8192, 500, 1000), (4096, 60, 20_000)])
async def test_a_long_run_fits_a_small_window_and_keeps_its_request(
    chat, model, workspace, window, steps, size
):
    worker = Worker(model, [*reads(workspace, steps, size), say("Done.")])

    finished = await chat.ask(REQUEST, context_tokens=window, max_steps=1000)

    assert (finished.status, len(worker.steps)) == ("answered", steps + 1)
    assert max(map(tokens, model.requests)) < window * 0.9
    for n, request in enumerate(worker.steps[1:]):
        assert REQUEST in text_of(request)
        assert request["messages"][-1]["content"].startswith(f"note {n}: " + "lorem ipsum " * 50)
    assert 0 < len(worker.summaries) < steps / 3
    assert f"Summary {len(worker.summaries)}." in text_of(worker.steps[-1])
    assert f"Summary {len(worker.summaries) - 1}." in text_of(worker.summaries[-1])
    assert rebuild_request(chat.conversation.steps).body() == model.bodies[-1]


DENSE = {"figures": "403.118,27.905,661.742\n", "Chinese": "这是一个中文的测试文件，用于检查编码。\n"}


@pytest.mark.parametrize("kind", DENSE)
async def test_dense_text_is_paged_so_that_the_model_sees_each_page(chat, model, workspace, kind):
    (workspace / "a.txt").write_text(DENSE[kind] * 2000, encoding="utf-8")
    worker = Worker(
        model, [*(call("read_file", path="a.txt", start_line=n) for n in range(1, 9)), say("Done.")]
    )

    await chat.ask(context_tokens=8192)

    for request in worker.steps[1:]:
        assert request["messages"][-1]["content"].startswith(DENSE[kind] * 50)
    for request in model.requests:  # where a digit is half a token
        assert tokens(request) + sum(map(str.isdigit, text_of(request))) / 2 < 8192


async def test_a_dense_attachment_is_cut_to_fit(chat, model):
    model.script(say("Done."))

    chat.session.send(
        "Sum it up", replace(chat.options, context_tokens=4096), [Enclosure("a.txt", DENSE["Chinese"] * 2000)]
    )

    assert (await chat.ending()).status == "answered"
    assert DENSE["Chinese"] * 20 in text_of(model.requests[0])


async def test_results_shrink_first_and_their_handles_work(chat, model, workspace):
    def read_again(request):
        return call("read_result", handle=request["messages"][3]["content"].split('"')[-2])

    worker = Worker(model, [*reads(workspace, 9, 3000), read_again, say("Done.")])

    await chat.ask(context_tokens=8192)

    assert (worker.summaries, len(chat.told(ev.Compacted))) == ([], 1)
    assert chat.results[-1] == (workspace / "0.txt").read_text()
    extends = [new.startswith(old[:-2]) for old, new in itertools.pairwise(model.bodies)]
    assert extends.count(False) == 1


async def test_corrections_survive_and_a_finished_task_stays_finished(chat, model, workspace):
    risky = calls(("delete_file", {"path": "0.txt"}), ("ask_user", {"question": "Which unit?"}))
    worker = Worker(model, [say("X is done."), risky, *reads(workspace, 80), say("Y is done."), say("Z.")])
    await chat.ask("Do task X", context_tokens=5000, max_steps=100)
    chat.send("Do task Y")
    card, question = await chat.card(), await chat.question()

    chat.send("Skip the drafts")
    chat.session.reject(card.id, "Never delete notes")
    chat.session.answer(question.id, "accept", {"answer": "metres"})
    await chat.ending()
    await chat.restart()
    await chat.ask("Do task Z")

    during, after = (request["messages"][1]["content"] for request in worker.steps[-2:])
    for words in ("Skip the drafts", "Never delete notes", "metres", "(done; do not do it again) Do task X"):
        assert words in during
        assert words in after
    assert during.endswith("still working on\nDo task Y")
    assert "still working on" not in after
    assert worker.steps[-1]["messages"][-1]["content"] == "Do task Z"


async def test_a_step_with_more_results_than_fit(chat, model, workspace):
    reads(workspace, 60, 2000)
    Worker(model, [calls(*(("read_file", {"path": f"{n}.txt"}) for n in range(60))), say("Done.")])

    assert (await chat.ask(REQUEST, context_tokens=4096)).status == "answered"
    assert max(map(tokens, model.requests)) < 4096
    assert REQUEST in text_of(model.requests[-1])


async def test_a_request_that_cannot_fit_is_never_cut(chat, model):
    failed = await chat.ask("word " * 5000, context_tokens=4096)

    assert (failed.status, failed.failure, model.bodies) == ("failed", "overflow", [])
    assert "larger context" in failed.text


async def test_it_recovers_from_an_overflow(chat, model, workspace):
    Worker(model, [*reads(workspace, 40), say("Done.")], window=5000)

    assert (await chat.ask(max_steps=50)).status == "answered"
    assert len(chat.told(ev.Noticed)) == 1


@pytest.mark.parametrize("size", [1_500, 6_000, 12_000])
async def test_a_server_that_truncates_silently_is_found_out(chat, model, workspace, size):
    Worker(model, [*reads(workspace, 12, size), say("Done.")], window=4096, truncates=True)

    assert (await chat.ask()).status == "answered"
    assert "silently drops" in chat.told(ev.Noticed)[0].text
    assert {call.tool for call in chat.calls} == {"read_file"}


async def test_a_failed_summary_does_not_end_the_run(chat, model, workspace):
    steps = iter([*reads(workspace, 40), say("Done.")])
    model.replies = itertools.repeat(lambda request: next(steps) if "tools" in request else Failure(400))

    assert (await chat.ask(context_tokens=4096, max_steps=50)).status == "answered"
    assert "Read " in chat.conversation.main.cut.summary


async def test_the_window_comes_from_the_settings(chat, model):
    chat.settings.update(providers=(Provider("Test", model.url, context_tokens=9000),))
    model.script(say("Hi."))

    await chat.ask()

    assert chat.conversation.steps[0].started.window == 9000


def test_the_window_as_servers_state_it():
    two = {"data": [{"id": "a", "context_length": 1000}, {"id": "b", "max_model_len": 2000}]}
    assert [in_listing(two, name) for name in "abc"] == [1000, 2000, None]
    assert (
        in_listing({"data": [{"id": "x.gguf", "meta": {"n_ctx": 4096, "n_ctx_train": 8192}}]}, "any") == 4096
    )
    for message in (
        "{'n_prompt_tokens': 9000, 'n_ctx': 8192}",
        "This model's maximum context length is 8,192 tokens. However, you requested 9000",
        "prompt is too long: 9000 tokens > 8192 maximum",
    ):
        assert in_error(message) == 8192


async def test_conversations_expire_only_when_asked(chat, model, monkeypatch):
    model.script(say("Old."))
    await chat.ask()
    conversations, later = chat.engine.conversations, time.time() + 31 * 86_400
    conversations.release(chat.conversation.id)
    monkeypatch.setattr("time.time", lambda: later)

    for days, left in ((0, 1), (32, 1), (30, 0)):
        await conversations.expire(days)
        assert len(conversations.list()) == left


@pytest.mark.parametrize("count", [2000, 4090])
async def test_a_server_that_reports_a_constant_is_not_taken_to_truncate(chat, model, workspace, count):
    for reply in (*reads(workspace, 30), say("Done.")):
        reply.parts[-1] = {"choices": [], "usage": {"prompt_tokens": count}}
        model.script(reply)

    assert ((await chat.ask()).status, chat.told(ev.Noticed)) == ("answered", [])


async def test_the_results_of_one_step_share_the_room(chat, model, workspace):
    reads(workspace, 6, 3000)
    model.script(calls(*(("read_file", {"path": f"{n}.txt"}) for n in range(6))), say("Done."))

    await chat.ask(context_tokens=4096)

    assert model.results() == chat.results
    assert all("lorem ipsum " * 20 in result for result in chat.results)
