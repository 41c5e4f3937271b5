import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from sayso.ui.instance import Instance, Request
from tests.support.model import Stream, chunk, ending, say

CONTROL = Qt.KeyboardModifier.ControlModifier


def test_the_palette_finds_commands_pages_and_conversations(sayso, model):
    model.script(say("Oaks."))
    sayso.send("Trees of the north")
    sayso.find("Copy answer")
    for typed, seen in (("new conv", "What shall we"), ("settings", "Providers"), ("north trees", "Oaks.")):
        sayso.window.activateWindow()
        sayso.until(sayso.window.isActiveWindow)
        sayso.press(Qt.Key.Key_P, CONTROL)
        sayso.fill("Command palette", typed).returnPressed.emit()
        sayso.see(seen)


def test_no_two_commands_share_a_key(sayso):
    keys = [key.toString() for command in sayso.window.menus.commands for key in command.shortcuts()]
    assert len(keys) == len(set(keys))


def test_the_edit_menu_acts_on_the_focused_control(sayso):
    sayso.until(sayso.window.isActiveWindow)
    sayso.fill("Message", "Some words")
    entries = {action.text(): action for action in sayso.window.menus.actions()[1].menu().actions()}
    entries["Select all"].trigger()
    entries["Cut"].trigger()
    assert (sayso.window.composer.text, QApplication.clipboard().text()) == ("", "Some words")


def test_zoom_and_layout_are_remembered(start, model, theme):
    model.script(say("Hello."))
    sayso = start()
    sayso.send("Hi")
    answer = sayso.find("Answer")
    sayso.find("Copy answer")
    small = (answer.heightForWidth(500), sayso.conversations.rowHeight(0))
    sayso.click("Show the trace")
    sayso.command("Zoom in")
    sayso.command("Zoom in")
    try:
        assert answer.heightForWidth(500) > small[0]
        assert sayso.conversations.rowHeight(0) > small[1]
        sayso.close()
        theme.zoom_to(0)
        again = start()
        assert (theme.zoom, again.find("Show the trace").isChecked()) == (2, False)
    finally:
        theme.zoom_to(0)


def test_drafts_outlast_a_restart_but_not_their_conversation(start, model, home, tmp_path):
    model.script(say("Oaks."))
    (tmp_path / "list.txt").write_text("acorns")
    sayso = start()
    sayso.send("Trees")
    sayso.find("Copy answer")
    sayso.fill("Message", "and elms?")
    sayso.command("Attach files…")
    sayso.give_files(tmp_path / "list.txt")
    sayso.find("Remove list.txt")
    sayso.click("New conversation")
    sayso.fill("Message", "something new")
    sayso.close()

    again = start()
    assert again.window.composer.text == "something new"
    again.open("Trees")
    again.find("Remove list.txt")
    assert again.window.composer.text == "and elms?"
    again.command("Delete…")
    again.click("Delete")
    again.until(lambda: again.listed() == [])
    again.close()
    stored = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert not any(b"elms" in content or b"acorns" in content for content in stored)


def test_damaged_layout_and_draft_files_are_ignored(start, home):
    (home / "drafts").mkdir(parents=True)
    (home / "drafts" / "new").write_bytes(b"\xc1 nonsense")
    (home / "window.ini").write_text("[General]\nzoom=large\ngeometry=@ByteArray(x)\nsidebar=1,2")
    sayso = start()
    sayso.see("What shall we work on?")
    assert (sayso.window.composer.text, sayso.theme.zoom) == ("", 0)


def test_quitting_during_a_run_asks_and_the_run_can_be_continued(start, model):
    model.script(Stream([chunk(content="Half"), threading.Event(), *ending("stop")]), say("Whole."))
    sayso = start()
    sayso.send("Go")
    sayso.see("Half")
    sayso.command("Quit")
    sayso.click("Cancel")
    assert sayso.window.isVisible()
    sayso.command("Quit")
    sayso.click("Stop and quit")
    assert not sayso.window.isVisible()
    assert sayso.close() == 0

    again = start()
    again.open("Go")
    again.click("Continue")
    again.see("Whole.")


def test_a_second_launch_hands_over_its_folder_and_ends(sayso, home, tmp_path):
    (tmp_path / "orchard").mkdir()
    first = Instance(home)
    assert not first.hand_over(Request())
    first.requested.connect(sayso.application.take)
    first.listen()
    try:
        if os.name == "posix":
            socket = Path((home / "window.address").read_text())
            assert stat.S_IMODE(socket.stat().st_mode) & 0o077 == 0
        with subprocess.Popen([sys.executable, "-m", "sayso", tmp_path / "orchard"]) as second:
            try:
                sayso.until(lambda: second.poll() is not None)
            finally:
                second.kill()
        assert second.returncode == 0
        sayso.find("Workspace: orchard/")
    finally:
        first.close()
    assert not (home / "window.lock").exists()
