import threading

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton

from sayso.ui.text_view import DiffView
from sayso.ui.transcript.card import Card
from tests.support.model import call, calls, say
from tests.ui.driver import pause

Key = Qt.Key


def write(path="note.md", content="hello\n"):
    return call("write_file", path=path, content=content)


def test_a_write_streams_in_is_edited_approved_traced_and_undone(sayso, model, workspace):
    rest, reply = threading.Event(), write(content="Dear all,\nthe office is shut on Friday.\n")
    reply.parts.insert(-3, rest)
    model.script(reply, say("Written."))
    sayso.send("Write a note")
    sayso.see("Preparing write_file")
    sayso.see("the office is shut")
    rest.set()
    sayso.see("Can be undone")
    sayso.see("+ Dear all,")
    assert not (workspace / "note.md").exists()

    sayso.click("Edit…")
    sayso.fill("Content", "Shut on Monday.\n")
    sayso.click("Approve edit")
    sayso.see("Written.")
    sayso.see("You edited and approved")
    assert (workspace / "note.md").read_text() == "Shut on Monday.\n"
    assert sayso.traced("Step 2", 1).encode() == model.bodies[1]
    assert sayso.traced("Step 2", 2) == "Written."
    assert "you edited and approved" in sayso.traced("write_file", 0)

    sayso.click("Undo")
    sayso.see("Undone")
    assert not (workspace / "note.md").exists()


def test_typing_while_a_card_appears_approves_nothing(sayso, model, workspace):
    model.script(write())
    sayso.send("Write a note")
    sayso.ready_button("Approve")
    assert sayso.window.focusWidget() is sayso.find("Message")
    for key in (Key.Key_Space, Key.Key_Return, Key.Key_A, Key.Key_Enter):
        sayso.press(key)
    sayso.until(lambda: len([w for w in sayso.widgets() if w.accessibleName() == "Your message"]) == 2)
    assert sayso.widgets(Card)
    assert not (workspace / "note.md").exists()


def test_a_card_ignores_clicks_just_after_it_appears_or_moves(sayso, model, workspace):
    model.script(write())
    sayso.send("Write a note")
    approve = sayso.find("Approve")
    QTest.mouseClick(approve, Qt.MouseButton.LeftButton)
    sayso.ready_button("Approve")

    place = approve.mapToGlobal(approve.pos())
    sayso.window.resize(1000, 700)
    sayso.until(lambda: approve.mapToGlobal(approve.pos()) != place)
    QTest.mousePress(approve, Qt.MouseButton.LeftButton)
    sayso.ready_button("Approve")
    QTest.mouseRelease(approve, Qt.MouseButton.LeftButton)
    pause(0.1)
    assert sayso.widgets(Card)
    assert not (workspace / "note.md").exists()


def test_the_second_write_is_answerable_after_the_first_and_inherits_no_focus(sayso, model, workspace):
    writes = [("write_file", {"path": name, "content": "x"}) for name in ("a.txt", "b.txt")]
    model.script(calls(*writes), say("Done."))
    sayso.send("Write two")
    sayso.until(lambda: len(sayso.widgets(Card)) == 2)
    sayso.press(Key.Key_J, Qt.KeyboardModifier.ControlModifier)
    while sayso.window.focusWidget() is not sayso.ready_button("Approve"):
        sayso.press(Key.Key_Tab)
    sayso.press(Key.Key_Return)
    assert len(sayso.widgets(Card)) == 2
    sayso.ready_button("Approve")
    sayso.press(Key.Key_Space)
    sayso.see("You approved")
    assert sayso.window.focusWidget() is sayso.find("Message")

    sayso.click("Reject with a note…")
    sayso.fill("Note for the assistant", "One is enough")
    sayso.click("Reject")
    sayso.see("Done.")
    sayso.see("You rejected")
    assert [path.name for path in workspace.iterdir()] == ["a.txt"]
    assert "One is enough" in model.results()[1]


def test_a_refusal_by_the_app_is_not_shown_as_the_users(sayso, model, workspace):
    sayso.click("Read-only")
    model.script(write(), say("I could not."))
    sayso.send("Write a note")
    sayso.see("I could not.")
    assert "Denied by read-only" in sayso.text()
    assert "You rejected" not in sayso.text()
    assert sayso.settings.read().read_only
    assert not (workspace / "note.md").exists()


def test_a_refused_edit_stays_in_the_editor_and_a_previewed_one_shows_as_a_diff(sayso, model, workspace):
    (workspace / "a.txt").write_text("one\ntwo\n")
    model.script(call("edit_file", path="a.txt", old="two", new="2"), say("Done."))
    sayso.send("Edit it")
    sayso.click("Edit…")
    sayso.fill("Old", "three")
    sayso.fill("New", "my words")
    sayso.click("Approve edit")
    sayso.see("Your edit was not used")
    assert sayso.find("New").toPlainText() == "my words"

    sayso.fill("Old", "one")
    sayso.click("Preview edit")
    sayso.see("+ my words")
    assert (workspace / "a.txt").read_text() == "one\ntwo\n"
    sayso.click("Approve")
    sayso.see("Done.")
    assert (workspace / "a.txt").read_text() == "my words\ntwo\n"


def test_an_edit_survives_scrolling_away_and_another_conversation(sayso, model, workspace):
    long = "\n\n".join(f"Paragraph {number}." for number in range(300))
    model.script(calls(("write_file", {"path": "a.txt", "content": "x"}), text=long), say("Done."))
    sayso.send("Write it")
    sayso.click("Edit…")
    sayso.fill("Content", "mine")
    sayso.transcript.verticalScrollBar().setValue(0)
    sayso.see("Paragraph 0.")
    assert not sayso.widgets(Card)
    sayso.click("New conversation")
    sayso.open("Write it")
    sayso.press(Key.Key_J, Qt.KeyboardModifier.ControlModifier)
    sayso.click("Approve edit")
    sayso.see("Done.")
    assert (workspace / "a.txt").read_text() == "mine"


def test_a_changed_file_brings_a_fresh_card_and_a_later_edit_blocks_undo(sayso, model, workspace):
    file = workspace / "note.md"
    file.write_text("first\n")
    model.script(write(), say("Done."))
    sayso.send("Write a note")
    sayso.see("- first")
    file.write_text("second\n")
    sayso.click("Approve")
    sayso.see("- second")
    sayso.see("nothing ran")
    sayso.click("Approve")
    sayso.see("Done.")
    file.write_text("third\n")
    sayso.click("Undo")
    sayso.see("Nothing was undone")
    assert file.read_text() == "third\n"


def test_a_card_spells_out_hidden_characters_and_shows_markup_as_text(sayso, model):
    model.script(write("b&b.txt", "<img src=x>\u202etxt.exe\u200b\n"))
    sayso.send("Write it")
    sayso.see("+ <img src=x><U+202E>txt.exe<U+200B>")
    sayso.see("Create b&b.txt?")


def test_a_diff_of_50000_lines_can_be_approved_while_it_loads_and_read_to_its_end(sayso, model):
    model.script(write(content="".join(f"line {number}\n" for number in range(50_000))))
    sayso.send("Write it")
    diff = sayso.find("Changes", DiffView)
    assert diff.loading
    assert sayso.find("Approve", QAbstractButton).isEnabled()
    sayso.until(lambda: not diff.loading)
    assert diff.document().lastBlock().text() == "+ line 49999"
    assert diff.height() < 400


def test_a_card_waits_through_a_restart(start, model, workspace):
    model.script(write(), say("Done."))
    first = start()
    first.send("Write a note")
    first.find("Approve")
    assert first.close() == 0

    second = start()
    second.until(lambda: second.listed() == ["Today", "Write a note, 1 waiting for you"])
    second.open("Write a note")
    second.click("Approve")
    second.see("Done.")
    assert (workspace / "note.md").read_text() == "hello\n"


def test_the_note_and_its_buttons_come_into_view_on_a_card_taller_than_the_window(sayso, model):
    model.script(call("write_file", path="a.txt", content="line\n" * 40))
    sayso.window.resize(900, 600)
    sayso.send("Write it")
    sayso.ready_button("Reject with a note…")
    sayso.command("The card or question that waits")
    sayso.find("Reject with a note…").setFocus()
    sayso.ready_button("Reject with a note…")
    sayso.press(Qt.Key.Key_Space)

    for control in (sayso.find("Note for the assistant"), sayso.find("Reject")):
        sayso.until(lambda control=control: control.visibleRegion().boundingRect() == control.rect())


def test_zooming_keeps_a_short_message_on_one_line(sayso, model):
    model.script(say("Hello."))
    sayso.send("Is anybody there?")
    message = sayso.find("Your message")
    sayso.find("Copy answer")
    before = message.width()
    for _ in range(4):
        sayso.command("Zoom in")
    try:
        sayso.until(lambda: message.width() > before)
        assert message.document().firstBlock().layout().lineCount() == 1
    finally:
        sayso.command("Normal text size")


def test_zooming_enlarges_the_text_on_a_card_that_is_open(sayso, model):
    model.script(call("write_file", path="a.txt", content="x"))
    sayso.send("Write it")
    diff = sayso.until(lambda: sayso.widgets(DiffView))[0]
    before = diff.font().pixelSize()
    sayso.command("Zoom in")
    larger = diff.font().pixelSize()
    sayso.command("Normal text size")
    assert (larger, diff.font().pixelSize()) == (before + 1, before)
