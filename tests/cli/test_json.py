import json
import os
import signal
import threading

import pytest

from tests.support.command import JsonRun, events_in, sayso
from tests.support.model import Failure, Stream, call, calls, chunk, say


def write(path="a.txt", content="hello\n"):
    return call("write_file", path=path, content=content)


def test_edit_approve_trace_and_undo(model, workspace, flags):
    model.script(write(), say("Done.", thought="Good."))
    with JsonRun("run", "Write it", *flags) as run:
        card = run.until("approval_requested")
        assert (card["tool"], card["arguments"]["path"], card["warnings"]) == ("write_file", "a.txt", [])
        assert card["preview"]["undoable"]
        run.send("approve", call=card["call"], arguments={"path": "a.txt", "content": "edited\n"})

        assert run.finish() == ({"type": "run_finished", "status": "answered", "text": "Done."}, 0)
    kinds = [
        "run_started",
        "approval_requested",
        "tool_finished",
        "thought_delta",
        "text_delta",
        "run_finished",
    ]
    assert [event["type"] for event in run.events] == kinds
    assert [run.events[2]["result"]] == model.results()
    assert (workspace / "a.txt").read_text() == "edited\n"

    assert sayso("trace", run.conversation, "--request", 2).stdout.encode() == model.bodies[1]
    assert "you edited and approved" in sayso("trace", run.conversation).stdout
    traced = json.loads(sayso("trace", run.conversation, "--json").stdout)
    assert traced["steps"][0]["calls"][0]["decisions"][0]["by"] == "user"
    assert sayso("undo", run.conversation, "--call", card["call"]).returncode == 0
    assert list(workspace.iterdir()) == []
    assert sayso("undo", run.conversation).returncode == 1


def test_bad_commands_change_nothing(model, workspace, flags):
    model.script(write(), say("Fine."))
    with JsonRun("run", "Write it", *flags) as run:
        card = run.until("approval_requested")["call"]
        typo = json.dumps({"type": "approve", "call": card, "argumnets": {}}).encode()
        for line in (b"yes", b"\xff", b"[]", b'{"type":"approve","call":"no"}', b"[" * 100_000, typo):
            run.send_line(line)
            assert run.until("error")["message"]
        run.send("reject", call=card, note="No")

        assert run.finish()[1] == 0
    assert list(workspace.iterdir()) == []


def test_the_end_of_stdin_leaves_every_request_pending(model, workspace, flags):
    writes = [("write_file", {"path": name, "content": name}) for name in "ab"]
    model.script(calls(*writes, ("ask_user", {"question": "Why?"}), ("current_time", {})), say("Done."))

    first = sayso("run", "Go", *flags, "--json")

    events = events_in(first.stdout)
    assert (first.returncode, events[-1]["status"]) == (3, "waiting")
    pending = {
        e.get("id") or e["call"]: e["type"] for e in events if e["type"].endswith(("requested", "asked"))
    }
    assert len(pending) == 3
    again = sayso("resume", events[0]["conversation"], "--json")
    assert again.returncode == 3
    assert {event.get("id") or event["call"] for event in events_in(again.stdout)[1:-1]} == set(pending)

    answer = {"type": "answer", "action": "accept", "content": {"answer": "Because"}}
    commands = [
        {**answer, "id": name} if kind == "question_asked" else {"type": "approve", "call": name}
        for name, kind in pending.items()
    ]
    last = sayso("resume", events[0]["conversation"], "--json", input="\r\n".join(map(json.dumps, commands)))
    assert (last.returncode, len(model.bodies)) == (0, 2)
    assert sorted(path.name for path in workspace.iterdir()) == ["a", "b"]
    assert sayso("resume", events[0]["conversation"]).returncode == 0


def test_an_approval_piped_in_ahead_never_covers_a_fresh_preview(model, workspace, flags):
    model.script(write())
    started, card, _ = events_in(sayso("run", "Go", *flags, "--json").stdout)
    (workspace / "a.txt").write_text("mine")

    resumed = sayso(
        "resume",
        started["conversation"],
        "--json",
        input=json.dumps({"type": "approve", "call": card["call"]}),
    )

    assert resumed.returncode == 3
    assert "-mine" in events_in(resumed.stdout)[-2]["preview"]["text"]
    assert (workspace / "a.txt").read_text() == "mine"


def test_a_new_message_cancels_what_was_pending(model, workspace, flags):
    model.script(write(), say("Fine."))
    conversation = events_in(sayso("run", "Go", *flags, "--json").stdout)[0]["conversation"]

    second = sayso("run", "Forget it", "--conversation", conversation, "--json")

    events = events_in(second.stdout)
    assert (second.returncode, events[0]["type"], events[1]["status"]) == (0, "run_started", "cancelled")
    assert list(workspace.iterdir()) == []


def test_stop_and_a_second_process(model, flags):
    model.script(Stream([chunk(content="Hm"), threading.Event()]))
    with JsonRun("run", "Go", *flags) as run:
        run.until("text_delta")
        second = sayso("resume", run.conversation)
        assert (second.returncode, "Another Sayso process" in second.stderr) == (1, True)

        run.send("stop")

        assert run.finish() == ({"type": "run_finished", "status": "stopped", "text": ""}, 4)


def test_resume_keeps_the_options_unless_flags_override_them(model, flags, monkeypatch):
    monkeypatch.setenv("SAYSO_API_KEY", "from-the-environment")
    model.script(call("current_time"), Failure(401), say("Done."))

    limited = sayso("run", "Go", *flags, "--max-steps", 1, "--json")
    conversation = events_in(limited.stdout)[0]["conversation"]
    codes = [
        sayso("resume", conversation).returncode,
        sayso("resume", conversation, "--model", "b").returncode,
    ]

    assert [limited.returncode, *codes] == [4, 1, 0]
    assert [request["model"] for request in model.requests] == ["scripted", "scripted", "b"]
    assert {headers["Authorization"] for headers in model.headers} == {"Bearer from-the-environment"}


def test_a_refused_approval_takes_up_no_offer(model, home, flags):
    model.script(write())
    too_deep = json.loads('{"a":' * 100 + "0" + "}" * 100)
    with JsonRun("run", "Go", *flags) as run:
        run.send("approve", call=run.until("approval_requested")["call"], offer=1, arguments=too_deep)

        assert "nested" in run.until("error")["message"]
    assert not (home / "settings.toml").exists()


def test_a_message_after_stop_starts_no_second_run(model, flags):
    model.script(write(), say("A second run."))
    conversation = events_in(sayso("run", "Go", *flags, "--json").stdout)[0]["conversation"]

    resumed = sayso(
        "resume", conversation, "--json", input='{"type":"stop"}\n{"type":"message","text":"Hi"}\n'
    )

    assert (resumed.returncode, len(model.bodies)) == (4, 1)
    assert "error" in [event["type"] for event in events_in(resumed.stdout)]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGHUP")
def test_a_closed_terminal_leaves_the_card_pending(model, flags):
    model.script(write())
    with JsonRun("run", "Go", *flags, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as run:
        run.until("approval_requested")
        run.process.send_signal(signal.SIGHUP)

        assert run.finish() == ({"type": "run_finished", "status": "waiting", "text": ""}, 3)


def test_the_trace_says_why_a_run_failed_even_after_it_went_on(model, flags):
    model.script(Failure(401, "Bad key"), say("Done."))
    conversation = events_in(sayso("run", "Go", *flags, "--json").stdout)[0]["conversation"]
    sayso("resume", conversation)

    _, failure, step, *_ = sayso("trace", conversation).stdout.splitlines()
    assert (failure[:2], "Bad key" in failure, step[:6]) == ("! ", True, "Step 1")
