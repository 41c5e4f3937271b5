import asyncio
import threading

from sayso.settings.schema import Limits
from tests.support.model import Stream, call, chunk, say


def reads(workspace, number):
    for n in range(number):
        (workspace / f"{n}.txt").write_text(f"note {n}")
    return [call("read_file", path=f"{n}.txt") for n in range(number)]


async def test_the_step_limit_pauses_with_a_summary_and_goes_on(chat, model, workspace):
    model.script(call("read_file", path="missing.txt"), *reads(workspace, 2), say("Done."))

    paused = await chat.ask("Read them all", max_steps=2)

    assert (paused.status, len(model.bodies)) == ("limit", 2)
    for part in ("limit of 2 steps", "0.txt", "missing.txt", "Finish: Read them all"):
        assert part in paused.text
    chat.session.resume()
    assert (await chat.ending()).status == "answered"


async def test_an_answer_on_the_last_step_is_an_answer(chat, model):
    model.script(say("Done."))

    assert (await chat.ask(max_steps=1)).status == "answered"


async def test_a_wait_does_not_renew_the_step_limit(chat, model, workspace):
    model.script(call("ask_user", question="?"), *reads(workspace, 3))
    chat.send(max_steps=2)
    question = await chat.question()
    await chat.restart()

    chat.session.answer(question.id, "cancel")

    assert ((await chat.ending()).status, len(model.bodies)) == ("limit", 2)


async def test_the_token_limit(chat, model, workspace):
    chat.settings.update(limits=Limits(tokens=200))
    model.script(*reads(workspace, 5))

    assert "200 tokens" in (await chat.ask()).text
    assert len(model.bodies) == 2


async def test_the_cost_limit(chat, model, workspace):
    chat.settings.update(limits=Limits(dollars=0.5))
    for reply in reads(workspace, 5):
        reply.parts[-1] = {"choices": [], "usage": {"prompt_tokens": 1, "cost": 0.2}}
        model.script(reply)

    assert "$0.50" in (await chat.ask()).text
    assert round(chat.conversation.last_run.cost, 2) == 0.6


async def test_the_time_limit_ends_a_reply_that_hangs(chat, model):
    chat.settings.update(limits=Limits(minutes=0.002))
    model.script(Stream([chunk(content="Hm"), threading.Event()]))

    paused = await chat.ask()

    assert paused.status == "limit"
    assert "minutes" in paused.text


async def test_waiting_for_the_user_is_not_work(chat, model):
    model.script(call("ask_user", question="?"), say("Done."))
    chat.send()
    question = await chat.question()
    await asyncio.sleep(0.3)
    chat.session.answer(question.id, "cancel")
    finished = await chat.ending()

    waited = question.answer.at - question.asked.at
    assert finished.seconds <= finished.at - chat.conversation.last_run.started.at - waited + 0.1


async def test_going_round_in_circles_is_noticed(chat, model, workspace):
    model.script(*reads(workspace, 2) * 10)

    paused = await chat.ask()

    assert (paused.status, len(model.bodies)) == ("limit", 7)
    assert "repeated read_file without progress" in paused.text


async def test_the_same_call_with_new_results_is_progress(chat, model, workspace):
    def grow(request):
        with (workspace / "log.txt").open("a") as log:
            log.write("more\n")
        return call("read_file", path="log.txt")

    model.script(*[grow] * 6, say("Done."))

    assert (await chat.ask()).status == "answered"


async def test_checking_files_a_second_time_is_no_loop(chat, model, workspace):
    model.script(*reads(workspace, 4) * 2, say("Done."))

    assert (await chat.ask()).status == "answered"
