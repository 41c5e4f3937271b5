"""A real model writes a file through the real command line. With `-s`, the run's events are shown."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest

pytestmark = pytest.mark.timeout(900)

SAYSO = [sys.executable, "-m", "sayso"]
PROMPT = "Write a file named hello.txt with the content: Hello, world"
EDITED = {"path": "greeting.txt", "content": "Hello from the user\n"}


class Run:
    """One `sayso ... --json` process."""

    def __init__(self, process):
        self.process = process
        self.conversation = self.wait_for("run_started")["conversation"]

    def wait_for(self, *kinds):
        for line in self.process.stdout:
            print(line, end="")
            event = json.loads(line)
            if event["type"] in kinds:
                return event
            assert event["type"] not in ("run_finished", "error", "question_asked"), f"waited for {kinds}"
        pytest.fail(f"sayso exited with {self.process.wait()} before {kinds}")

    def send(self, kind, **fields):
        print(json.dumps({"type": kind, **fields}), file=self.process.stdin, flush=True)

    def finish(self):
        """A small model may ask to write again, which a user would refuse."""
        while (event := self.wait_for("run_finished", "approval_requested"))["type"] != "run_finished":
            self.send("reject", call=event["call"], note="The file is written. Just say so.")
        assert (event["status"], self.process.wait()) == ("answered", 0)


@contextmanager
def running(workspace, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*SAYSO, *arguments, "--json"], cwd=workspace, **pipes) as process:
        try:
            yield Run(process)
        finally:
            process.kill()


def sayso(*arguments):
    return subprocess.check_output([*SAYSO, *arguments], stdin=subprocess.DEVNULL)


def wait_for_the_write(run, workspace):
    approval = run.wait_for("approval_requested")
    assert approval["tool"] == "write_file"
    assert "Hello" in approval["preview"]["text"]
    assert list(workspace.iterdir()) == []
    return approval


def edit_approve_and_undo(run, approval, workspace):
    run.send("approve", call=approval["call"], arguments=EDITED)
    finished = run.wait_for("tool_finished")
    assert (finished["call"], finished["status"]) == (approval["call"], "ok")
    run.finish()
    assert {path.name: path.read_text() for path in workspace.iterdir()} == {
        EDITED["path"]: EDITED["content"]
    }

    sayso("undo", run.conversation)
    assert list(workspace.iterdir()) == []

    steps = json.loads(sayso("trace", run.conversation, "--json"))["steps"]
    [(step, call)] = [(s, c) for s in steps for c in s["calls"] if c["call"] == approval["call"]]
    assert (call["arguments"], call["undone"]) == (EDITED, True)
    assert not step["usage"]["estimated"]
    asking, telling = (
        json.loads(sayso("trace", run.conversation, "--request", str(number)))
        for number in (step["step"], step["step"] + 1)
    )
    assert {"role": "user", "content": PROMPT} in asking["messages"]
    assert "write_file" in [tool["function"]["name"] for tool in asking["tools"]]
    assert telling["messages"][: len(asking["messages"])] == asking["messages"]
    assert finished["result"] in [
        message["content"] for message in telling["messages"] if message["role"] == "tool"
    ]
    assert EDITED["path"] in finished["result"]


def test_a_write_is_edited_approved_undone_and_traced(real_model, workspace):
    with running(workspace, "run", PROMPT, *real_model.options, "--max-steps", "5") as run:
        edit_approve_and_undo(run, wait_for_the_write(run, workspace), workspace)


def test_a_waiting_approval_survives_being_killed(real_model, workspace):
    with running(workspace, "run", PROMPT, *real_model.options, "--max-steps", "5") as run:
        approval = wait_for_the_write(run, workspace)
        run.process.kill()

    with running(workspace, "resume", run.conversation) as resumed:
        assert wait_for_the_write(resumed, workspace) == approval
        edit_approve_and_undo(resumed, approval, workspace)
