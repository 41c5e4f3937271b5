import os
import subprocess
import sys

import pytest

from tests.support.command import SAYSO, sayso
from tests.support.model import call, say


class Console:
    """`sayso` on a real pseudo-terminal."""

    def __init__(self, *arguments):
        self._master, slave = os.openpty()
        command = [*SAYSO, *map(str, arguments)]
        self.process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave)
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


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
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
