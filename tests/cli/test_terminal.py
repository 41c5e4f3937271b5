import os
import re
import shlex
import signal
import subprocess
import sys
from functools import partial

import pytest

from sayso.settings.recipe import Recipe
from sayso.settings.shelf import Shelf
from tests.support.command import SAYSO, events_in, sayso
from tests.support.model import call, calls, say

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal or a POSIX shell")


class Console:
    """`sayso` on a real pseudo-terminal."""

    def __init__(self, *arguments, program=SAYSO):
        self._master, slave = os.openpty()
        command = [*program, *map(str, arguments)]
        # A background job ignores Ctrl+C, and its children would too.
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        self.process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, preexec_fn=heed)
        os.close(slave)

    def until(self, text):
        seen = b""
        while text.encode() not in seen:
            seen += os.read(self._master, 1)
        return seen.decode()

    def type(self, line):
        os.write(self._master, f"{line}\n".encode())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self._master)


@posix_only
def test_prompts(model, workspace, flags, monkeypatch):
    monkeypatch.setenv("VISUAL", f"{sys.executable} -c \"import sys; open(sys.argv[1], 'w').write('mine')\"")
    model.script(
        call("write_file", path="a.txt", content="\x1b[2Jtheirs\u202e"),
        call("ask_user", question="Colour?", choices=["red", "blue"]),
        call("delete_file", path="a.txt"),
        say("Finished."),
    )
    with Console("run", "Go", *flags) as console:
        console.type("y")  # typed ahead, so it answers nothing
        assert "+<U+001B>[2Jtheirs<U+202E>" in console.until("Approve?")
        console.type("")
        console.until("Approve?")
        console.type("e")
        assert "+mine" in console.until("Approve?")
        console.type("y")
        assert "2. blue" in console.until("refuse):")
        console.type("2")
        console.until("Approve?")
        console.type("n")
        console.until("note")
        console.type("Keep it")
        console.until("Finished.")

        assert console.process.wait(30) == 0
    assert (workspace / "a.txt").read_text() == "mine"
    assert "blue" in model.results()[1]
    assert "Keep it" in model.results()[2]


def test_piped_text_approves_nothing(model, workspace, flags):
    model.script(call("write_file", path="a.txt", content="x"))

    result = sayso("run", "Go", *flags, input="y\ny\n")

    assert (result.returncode, list(workspace.iterdir())) == (3, [])
    assert "sayso resume" in result.stderr


def test_stdout_is_the_answer_and_the_workspace_is_the_current_folder(model, workspace, flags):
    (workspace / "a.txt").write_text("here")
    model.script(call("read_file", path="a.txt"), say("It says \x1b]0;here", thought="Hm."))

    result = sayso("run", "Go", *flags[2:], cwd=workspace)

    assert (result.returncode, result.stdout, model.results()) == (0, "It says <U+001B>]0;here\n", ["here"])


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["run", "Hi"], 2, "No model is set up"),
        (["run", "Hi", "--base-url", "http://127.0.0.1:1/v1"], 2, "Pass --model"),
        (["run", "Hi", "--max-steps", "0"], 2, "whole number"),
        (["run", "Hi", "--base-url", "localhost:1"], 2, "not a server address"),
        (["run", "Hi", "--workspace", "missing"], 2, "not a folder"),
        (["undo", "abc", "--call", ""], 2, "is empty"),
        (["rnu"], 2, "neither a command nor a folder"),
        (["trace", "../../x"], 1, "There is no conversation"),
    ],
)
def test_bad_usage(arguments, code, words):
    result = sayso(*arguments)

    assert (result.returncode, words in result.stderr, "Traceback" in result.stderr) == (code, True, False)


def test_the_home_folder_needs_confirming(model, workspace, flags, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace))
    monkeypatch.setenv("USERPROFILE", str(workspace))

    result = sayso("run", "Go", *flags)

    assert (result.returncode, model.bodies) == (1, [])
    assert "nearly all of your files" in result.stderr


@posix_only
def test_ctrl_c_shows_no_further_card(model, flags):
    model.script(calls(*(("write_file", {"path": name, "content": "x"}) for name in "ab")))
    with Console("run", "Go", *flags) as console:
        console.until("Approve?")
        console.process.send_signal(signal.SIGINT)

        assert "Approve?" not in console.until("Stopped.")
        assert console.process.wait(30) == 4


@posix_only
def test_a_prompt_comes_again_below_the_news_of_another_call(model, flags):
    model.script(calls(*(("write_file", {"path": name, "content": "x"}) for name in "ab")))
    with Console("run", "Go", *flags) as console:
        console.until("Approve?")
        console.type("n")
        console.until("note")
        console.type("")
        console.until("rejected this call")

        assert re.search(r"Create [ab]\. Approve\?", console.until("[s]top:"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs setsid")
def test_a_background_job_that_asks_nothing_is_not_suspended(model, flags):
    model.script(say("Finished."))
    job = shlex.join(map(str, [*SAYSO, "run", "Go", *flags]))
    script = f'{job} & wait $!; echo "code $?."; kill -9 $!; echo over'
    with Console(script, program=["setsid", "--ctty", "--wait", "bash", "-mc"]) as console:
        assert "code 0." in console.until("over")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("{} >/dev/full", 1, "No space left"),
        ("{} --json >/dev/full", 1, "No space left"),
        ("{} >&-", 0, "Conversation"),
        ("{} 2>&-", 0, "Finished."),
        ("mkdir gone; cd gone; rmdir ../gone; {}", 2, "has been deleted"),
    ],
)
def test_odd_surroundings(model, workspace, flags, line, code, words):
    model.script(say("Finished."))
    command = line.format(shlex.join([*SAYSO, "run", "Go", *flags[2:]]))

    result = subprocess.run(command, shell=True, cwd=workspace, input="", capture_output=True, text=True)

    said = result.stdout + result.stderr
    assert (result.returncode, words in said, "Traceback" in said) == (code, True, False)


def test_a_saved_script_runs_and_resumes_with_no_model_set_up(home, workspace):
    Shelf(Recipe, "recipe", home).save(Recipe("note", script="write_file('a.txt', 'x')"))
    Shelf(Recipe, "recipe", home).save(Recipe("sum", script="print(2 + 3)"))

    summed = sayso("run", "/sum", cwd=workspace)
    waiting = sayso("run", "/note", "--json", cwd=workspace)
    conversation = events_in(waiting.stdout)[0]["conversation"]

    assert (summed.returncode, summed.stdout.strip()) == (0, "5")
    assert (waiting.returncode, sayso("resume", conversation).returncode) == (3, 3)
    assert sayso("run", "/other", cwd=workspace).returncode == 2


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ('{"properties": {"a": {"$ref": "#/$defs/typo"}}}', "#/$defs/typo leads to nothing"),
        ('{"items": {"$ref": "other.json"}}', "other.json leads to nothing"),
        ('{"items": {"type": "text"}}', "at $.items.type"),
        ("{}" + " " * 1_000_000, "larger than 1 MB"),
    ],
    ids=["pointer", "file", "type", "size"],
)
def test_an_unusable_schema_is_refused_before_any_request(model, workspace, flags, schema, words):
    (workspace / "schema.json").write_text(schema)

    result = sayso("run", "Go", *flags, "--schema", workspace / "schema.json")

    assert (result.returncode, words in result.stderr, model.bodies) == (2, True, [])


@posix_only
def test_a_key_typed_ahead_does_not_confirm_the_home_folder(model, workspace, flags, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace))
    with Console("run", "Go", *flags) as console:
        console.type("y")
        console.until("[n]o:")
        console.process.send_signal(signal.SIGINT)

        assert (console.process.wait(30), model.bodies) == (4, [])
