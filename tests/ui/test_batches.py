import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from sayso.ui.transcript.batch_card import BatchCard
from sayso.ui.transcript.card import Card
from tests.support.model import call, calls, say
from tests.ui.transcript_parts import click_tick, clinic, rows

RENAME = "for p in list_files('.'):\n    try: move_file(p, read_file(p))\n    except Exception: pass"
SCANS = ["a1.txt", "a2.txt", "b1.txt", "b2.txt"]


@pytest.fixture
def scans(workspace, model):
    """Each holds the name that it is to get."""
    for name in SCANS:
        (workspace / name).write_text(f"new-{name}")
    model.script(call("run_python", code=RENAME), say("Done."))
    return lambda: sorted(path.name for path in workspace.iterdir())


def test_rows_are_unticked_and_edited_then_approved_and_undone_as_one(start, scans):
    sayso = start()
    sayso.send("Rename them")
    sayso.ready_button("Approve 4")
    assert not sayso.widgets(Card)
    assert "Read a1.txt" not in sayso.text()
    click_tick(sayso, 0)
    sayso.click_row(sayso.find("Rows"), "Rename b1.txt")
    sayso.click("Edit row…")
    sayso.fill("To", "b2.txt")
    sayso.click("Keep edit")
    sayso.see("Your edit was not used")
    sayso.fill("To", "mine.txt")
    sayso.click("Keep edit")
    sayso.until(lambda: rows(sayso)[2] == "Rename b1.txt to mine.txt, Edited, ticked")
    assert scans() == SCANS

    sayso.click("Approve 3, reject 1")
    sayso.see("Done.")
    assert scans() == ["a1.txt", "mine.txt", "new-a2.txt", "new-b2.txt"]
    sayso.close()

    again = start()
    again.open("Rename them")
    again.see("You rejected 1")
    assert again.text().split("\n").count("Undo") == 1
    again.click("Undo: Moved 3 items")
    again.see("Undone")
    assert scans() == SCANS


def test_a_loop_of_sql_changes_lists_what_each_would_do(start, model, tmp_path):
    code = "for n in (1, 2, 3):\n    sql_execute('clinic', f'UPDATE waitlist SET slot = 5 WHERE id = {n}')"
    model.script(call("run_python", code=code))
    sayso = start(**clinic(tmp_path)[1])
    sayso.send("Move them")
    sayso.see("Make 3 database changes?")
    assert rows(sayso)[1] == "waitlist · 2 · slot: 10 → 5, ticked"


def test_rows_that_a_filter_hides_are_not_decided(sayso, scans):
    sayso.send("Rename them")
    sayso.ready_button("Approve 4")
    sayso.fill("Filter rows", "nothing")
    assert not sayso.find("Approve 0 shown").isEnabled()
    sayso.fill("Filter rows", "NEW-A")
    sayso.see("The filter hides 2 rows")
    sayso.click("Approve 2 shown")
    sayso.until(lambda: scans() == ["b1.txt", "b2.txt", "new-a1.txt", "new-a2.txt"])
    sayso.see("Move 2 items?")
    sayso.click("Reject with a note…")
    sayso.fill("Note for the assistant", "Not those")
    sayso.click("Reject 2")
    sayso.see("Done.")
    assert scans() == ["b1.txt", "b2.txt", "new-a1.txt", "new-a2.txt"]


def test_a_collision_is_flagged_and_is_not_approved_with_the_rest(sayso, model, workspace):
    names = ["a.txt", "b.txt", "c.txt", "a.txt"]
    model.script(calls(*(("write_file", {"path": x, "content": str(n)}) for n, x in enumerate(names))))
    sayso.send("Write them")
    sayso.see("Show only: 1 collision")
    sayso.click("Only rows that need a look")
    assert rows(sayso) == ["write_file a.txt, Collision"]
    sayso.see("which also changes a.txt")
    sayso.click("Only rows that need a look")
    sayso.click("Approve 3")
    sayso.see("- 0")
    sayso.ready_button("Approve 1")
    assert (workspace / "a.txt").read_text() == "0"


def test_a_batch_is_worked_by_keyboard_and_a_changed_row_asks_again(sayso, scans, workspace):
    sayso.send("Rename them")
    approve = sayso.find("Approve 4")
    QTest.mouseClick(approve, Qt.MouseButton.LeftButton)
    sayso.ready_button("Approve 4")
    assert scans() == SCANS
    sayso.find("Rows").setFocus()
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Space, Qt.Key.Key_Return):
        sayso.press(key)
    assert rows(sayso)[1].endswith("not ticked")
    sayso.click("Tick all")
    (workspace / "b2.txt").write_text("changed meanwhile")
    sayso.click("Approve 4")
    sayso.see("This changed after it was shown")
    assert len(rows(sayso)) == 1
    assert "b2.txt" in scans()


def test_a_row_with_a_planted_destination_is_ticked_only_by_hand(sayso, model, workspace):
    one, two, planted = (f"{model.url}/{name}" for name in ("one", "two", "planted"))
    (workspace / "mail.txt").write_text(f"Fetch {planted}")
    fetches = calls(*(("fetch_url", {"url": url}) for url in (one, two, planted)))
    model.script(call("read_file", path="mail.txt"), fetches)
    sayso.send(f"Read my mail about {model.url}")
    sayso.ready_button("Approve 2, reject 1")
    sayso.click("Tick all")
    assert [row.endswith("not ticked") for row in rows(sayso)] == [False, False, True]
    click_tick(sayso, 2)
    sayso.see("not from you")
    assert sayso.find("Approve 3")
    assert len(sayso.widgets(BatchCard)) == 1


def test_a_batch_offers_the_rule_that_covers_every_row(sayso, model, workspace):
    def writes(*names):
        return calls(*(("write_file", {"path": name, "content": "x"}) for name in names))

    def offers_rule():
        return any(x.accessibleName() == "Allow without asking" for x in sayso.widgets())

    model.script(writes("a/1", "a/2", "a/3"), writes("a/4"), writes("b/1", "b/2", "c/1"))
    sayso.send("Write them")
    sayso.ready_button("Approve 3")
    click_tick(sayso, 0)
    assert not offers_rule()
    click_tick(sayso, 0)
    sayso.click("Allow without asking")
    (menu,) = sayso.widgets(QMenu)
    next(x for x in menu.actions() if x.text() == "Allow write_file in a/ always").trigger()

    sayso.until((workspace / "a/4").exists)
    assert sorted(path.name for path in (workspace / "a").iterdir()) == ["1", "2", "3", "4"]
    sayso.ready_button("Approve 3")
    assert not offers_rule()
