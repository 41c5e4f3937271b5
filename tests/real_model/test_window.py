"""A real model writes a file through the real window. With `-s`, what the window shows is printed.

Run it under Xvfb with QT_QPA_PLATFORM=xcb and SAYSO_TEST_SHOTS=FOLDER to get screenshots.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.ui.driver import Driver, pause, qt_loop

pytestmark = pytest.mark.timeout(1200)

PROMPT = "Write a file named hello.txt with the content: Hello, world"
UNTIL_THE_CARD = """
import sys
from PySide6.QtWidgets import QApplication
from tests.ui.driver import Driver, pause, qt_loop

app, (url, model, workspace, prompt) = QApplication([]), sys.argv[1:]
with qt_loop(app), Driver(app, base_url=url, model=model, workspace=workspace, timeout=600) as window:
    window.send(prompt)
    window.ready_button("Approve")
    print("waiting", flush=True)
    pause(600)
"""


@pytest.fixture
def open_window(qapp, qtbot, real_model, workspace):
    qapp.setQuitOnLastWindowClosed(False)
    with qt_loop(qapp):
        yield lambda: Driver(
            qapp, base_url=real_model.url, model=real_model.name, workspace=workspace, timeout=600
        )


def shoot(window, name):
    pause(0.5)
    print(f"--- {name}\n{window.text()}")
    if folder := os.environ.get("SAYSO_TEST_SHOTS"):
        window.window.grab().save(str(Path(folder, f"{name}.png")))


def test_a_write_streams_in_is_edited_approved_undone_and_traced(open_window, workspace):
    with open_window() as window:
        window.send(PROMPT)
        window.see("Preparing write_file")
        window.click("Edit…")
        window.fill("Path", "hello.txt")
        window.fill("Content", "Hello from the user\n")
        shoot(window, "editing")
        window.click("Approve edit")
        window.see("Created hello.txt")
        window.see("You edited and approved")
        assert (workspace / "hello.txt").read_text() == "Hello from the user\n"
        window.until(lambda: "Stop" not in window.text() or "Waiting for you" in window.text())

        window.click("Undo")
        window.until(lambda: not (workspace / "hello.txt").exists())
        request = window.traced("Step 2", 1)
        shoot(window, "undone")

    assert PROMPT in request
    assert "Hello from the user" in request


def test_the_card_is_there_and_works_after_a_kill(open_window, real_model, workspace):
    command = [sys.executable, "-c", UNTIL_THE_CARD, real_model.url, real_model.name, workspace, PROMPT]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE) as first:
        try:
            assert first.stdout.readline().strip() == b"waiting"
        finally:
            first.kill()
    assert list(workspace.iterdir()) == []

    with open_window() as window:
        window.open(PROMPT[:20])
        window.ready_button("Approve")
        shoot(window, "reopened")
        window.click("Approve")
        window.see("Created hello.txt")

    assert ["Hello" in path.read_text() for path in workspace.iterdir()] == [True]
