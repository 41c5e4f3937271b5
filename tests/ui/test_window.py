import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QInputDialog, QLineEdit

from sayso.errors import SaysoError
from sayso.journal.store import ConversationInfo
from sayso.settings.schema import Provider
from sayso.ui.desk import Desk
from sayso.ui.sidebar import by_day
from sayso.ui.transcript.card import Card
from tests.support.model import Stream, call, chunk, ending, say
from tests.ui.driver import pause

CONTROL = Qt.KeyboardModifier.ControlModifier


def test_a_message_sent_before_the_engine_is_ready_waits(start, model):
    model.script(say("Got it."))
    loaded = threading.Event()
    sayso = start(before_loading=loaded.wait, wait=False)
    sayso.send("Early bird")
    sayso.see("will be sent in a moment")
    sayso.fill("Message", "still typing")
    loaded.set()
    sayso.see("Got it.")
    assert model.requests[0]["messages"][-1]["content"] == "Early bird"
    assert sayso.find("Message").toPlainText() == "still typing"


def test_a_failure_to_start_is_shown_and_gives_the_message_back(start):
    failing = threading.Event()

    def fail():
        failing.wait()
        raise SaysoError("The disk is full.")

    sayso = start(before_loading=fail, wait=False)
    sayso.send("Early bird")
    failing.set()
    sayso.see("The disk is full.")
    assert sayso.find("Message").toPlainText() == "Early bird"
    assert "Restore…" not in sayso.text()
    assert sayso.close() == 1


def test_a_damaged_database_is_kept_and_a_backup_restored_in_the_window(start, model, home, tmp_path):
    model.script(say("One."))
    sayso, backup, damage = start(), tmp_path / "backup.zip", b"not a database" * 100
    sayso.send("Before")
    sayso.see("One.")
    sayso.command("Back up and restore")
    sayso.click("Back up…")
    sayso.give_files(backup)
    sayso.see("Backed up to")
    sayso.close()
    (home / "sayso.db").write_bytes(damage)

    sayso = start(wait=False)
    sayso.see("It seems to be damaged.")
    sayso.click("Restore…")
    sayso.give_files(backup)
    sayso.click("Restore")
    sayso.click("Quit now")
    sayso.close()

    again = start()
    again.until(lambda: again.listed() == ["Today", "Before"])
    assert [kept.read_bytes() for kept in home.glob("before-restore-*/sayso.db")] == [damage]


def test_a_broken_settings_file_is_named_and_the_message_kept(sayso, model):
    sayso.settings.path.write_text("theme = ")
    sayso.send("Hello")
    sayso.see("settings.toml cannot be used")
    assert "Hello" in sayso.text()
    assert model.bodies == []


def test_the_chooser_says_where_the_conversation_goes(sayso, model, workspace):
    sayso.settings.update(providers=(Provider("Relay", model.url, "big:cloud"),))
    sayso.pick("Model", "Relay")
    sayso.see("Relayed to the cloud · big:cloud")
    sayso.pick("Workspace", "Local models only")
    sayso.see("workspace/ · local models only")
    sayso.send("Hello")
    sayso.see("Nothing was sent")
    assert model.bodies == []

    sayso.settings.update(providers=(Provider("Far", "https://models.example/v1", "big"),))
    sayso.pick("Model", "Far")
    sayso.see("Sent to models.example · big")


def test_the_home_folder_needs_confirming(start, workspace, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: workspace)
    first = start()
    first.see("nearly all your files")
    first.click("Cancel")
    first.see("No workspace")
    first.close()

    second = start()
    second.click("Use this folder")
    second.see("workspace/")
    assert second.settings.read().workspace(str(workspace)).confirmed


def test_a_run_that_waits_in_the_background_raises_a_badge_and_a_notification(sayso, model):
    notified = []
    sayso.window.findChild(Desk).waits_unseen.connect(notified.append)
    go, write = threading.Event(), call("write_file", path="a.txt", content="x")
    write.parts.insert(0, go)
    model.script(write, Stream([chunk(content="Second answer"), threading.Event(), *ending("stop")]))
    sayso.send("First")
    sayso.until(lambda: model.bodies)
    sayso.fill("Message", "a draft")
    sayso.click("New conversation")
    sayso.send("Second")
    sayso.see("Second answer")
    go.set()
    sayso.until(lambda: sayso.listed() == ["Today", "First, 1 waiting for you", "Second, running"])
    assert notified == ["First"]
    sayso.press(Qt.Key.Key_J, CONTROL)
    sayso.find("Approve")
    assert sayso.find("Message").toPlainText() == "a draft"


def test_conversations_are_searched_renamed_and_deleted(sayso, model):
    for question, answer in (("Fruit", "Apples."), ("Trees", "Oaks.")):
        model.script(say(answer))
        sayso.click("New conversation")
        sayso.send(question)
        sayso.find("Copy answer")
    sayso.fill("Search conversations", "apples")
    sayso.until(lambda: sayso.listed() == ["Today", "Fruit"])
    sayso.open("Fruit")
    sayso.see("Apples.")
    sayso.fill("Search conversations", "")

    sayso.conversations.setFocus()
    sayso.press(Qt.Key.Key_F2)
    sayso.widgets(QInputDialog)[0].findChild(QLineEdit).setText("Orchard")
    sayso.click("Rename")
    sayso.until(lambda: sayso.listed() == ["Today", "Trees", "Orchard"])

    sayso.window.activateWindow()
    sayso.until(sayso.conversations.hasFocus)
    sayso.press(Qt.Key.Key_Delete)
    sayso.see("Its undo goes too")
    sayso.click("Delete")
    sayso.until(lambda: sayso.listed() == ["Today", "Trees"])
    assert "Apples." not in sayso.text()


def test_conversations_are_grouped_by_day():
    noon = time.mktime((2030, 3, 10, 12, 0, 0, 0, 0, -1))
    listing = [ConversationInfo(str(hours), "", noon - hours * 3600, 0) for hours in (0, 11, 13, 80)]
    shown = [getattr(item, "id", None) or item.day for item in by_day(listing)]
    assert shown == [10, "0", "11", 9, "13", 7, "80"]


@pytest.mark.parametrize("page", ["conversation", "Models", "General", "OpenTelemetry"])
def test_tab_reaches_every_control_and_each_has_a_name(sayso, model, page):
    model.script(call("current_time"), call("write_file", path="a.txt", content="x"))
    sayso.window.resize(1300, 900)
    sayso.send("Write it")
    sayso.click("Edit…")
    sayso.find("Details")
    if page != "conversation":
        sayso.settings_tab(page)
        sayso.press(Qt.Key.Key_Tab)
    reached = []
    while (focused := sayso.window.focusWidget()) not in reached:
        reached.append(focused)
        sayso.press(Qt.Key.Key_Tab)
    controls = [w for w in sayso.widgets() if w.focusPolicy() & Qt.FocusPolicy.TabFocus and w.isEnabled()]
    assert {w.focusProxy() or w for w in controls} == set(reached)
    nameless = [w for w in reached if not QAccessible.queryAccessibleInterface(w).text(QAccessible.Text.Name)]
    assert nameless == []


def test_everything_fits_900_by_600(sayso, model):
    model.script(call("write_file", path="long-name-" * 20 + ".txt", content="x" * 500))
    sayso.window.resize(900, 600)
    sayso.send("A long title " * 10)
    for _ in ("without the trace", "with it"):
        for name in ("Reject with a note…", "Stop", "Read-only", "Show the trace"):
            control = sayso.ready_button(name)
            assert control.visibleRegion().boundingRect() == control.rect()
            assert control.width() >= control.sizeHint().width()
        assert sayso.window.composer.width() == sayso.widgets(Card)[0].width()
        sayso.click("Show the trace")
        pause(0.05)
    assert sayso.window.size().toTuple() == (900, 600)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_the_real_program_opens_and_ends_cleanly(home):
    program = subprocess.Popen([sys.executable, "-m", "sayso"], stderr=subprocess.PIPE, text=True)
    while not (home / "sayso.db").exists():
        assert program.poll() is None
        time.sleep(0.02)
    program.send_signal(signal.SIGTERM)
    errors = program.communicate(timeout=30)[1]
    assert (program.returncode, "Traceback" in errors) == (0, False)
