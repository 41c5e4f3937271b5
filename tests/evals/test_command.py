import json
import os
import signal
import threading

import pytest

from tests.support.command import JsonRun, sayso
from tests.support.model import Stream, call, say


def test_a_run_is_saved_compared_and_traced_from_the_command_line(model, workspace):
    options = ("--base-url", model.url, "--model", "good")
    (workspace / "a.txt").write_text("seven")
    model.script(call("read_file", path="a.txt"), say("Seven."))
    started = sayso("run", "Read a.txt", *options, "--json", cwd=workspace).stdout.splitlines()[0]
    assert "Saved in" in sayso("eval", "Reading", "--save", json.loads(started)["conversation"]).stdout

    def reply(request):
        if request["model"] == "judge":
            return say(json.dumps({"pass": '"answer":"Seven."' in request["messages"][1]["content"]}))
        return say("Seven." if request["model"] == "good" else "Eight.")

    model.script(*[reply] * 10)
    compared = sayso(
        "eval", "reading", *options, "--repeat", 2, "--compare-model", "bad", "--judge-model", "judge"
    )
    assert compared.returncode == 1
    assert "good: 2 of 2 passed, 100% (95% interval 34% to 100%)" in compared.stdout
    assert "bad differs by -100 points" in compared.stdout
    assert "model-judged, by judge" in compared.stdout

    alone = sayso("eval", "reading", *options, "--judge-model", "judge", "--json")
    assert alone.returncode == 0
    assert "> Read a.txt" in sayso("trace", json.loads(alone.stdout)["trials"][0]["trace"]).stdout


@pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")
def test_ctrl_c_reports_the_trials_so_far(model):
    def interrupt(request):
        run.process.send_signal(signal.SIGINT)
        return Stream([threading.Event()])

    def heed_sigint():  # a shell's background job inherits it ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    model.script(say("Done."), interrupt)
    with JsonRun("eval", "--base-url", model.url, "--model", "any", preexec_fn=heed_sigint) as run:
        results = json.loads(run.process.stdout.read())
        assert (len(results["trials"]), results["passed"], run.process.wait(30)) == (1, False, 4)
