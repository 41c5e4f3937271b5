import threading

from sayso.journal.actions import Action
from sayso.settings.rules import Rule
from sayso.ui.changes_page.listing import face_of, rows_of
from tests.support.model import Stream, call, calls, say
from tests.tools.mcp.conftest import Bare
from tests.ui.tools_page.pages import ask, click_row, rows, see_row

DRAFTS = Rule("allow", "write_file", path="drafts/**")


def write_drafts(sayso, model, message, *names):
    sayso.settings.update(rules=(DRAFTS,))
    writes = (("write_file", {"path": f"drafts/{name}", "content": name}) for name in names)
    model.script(calls(*writes), say(f"Finished: {message}"))
    ask(sayso, message)
    sayso.see(f"Finished: {message}")
    sayso.window.show_page("Changes")


def test_an_approved_change_shows_its_card_and_is_undone_after_a_restart(start, model, workspace):
    (notes := workspace / "notes.md").write_text("old line\n")
    sayso = start()
    sayso.window.show_page("Changes")
    sayso.see("Sayso has changed nothing yet")
    model.script(call("edit_file", path="notes.md", old="old", new="new"), say("Edited it."))
    ask(sayso, "Mend my notes")
    sayso.click("Approve")
    sayso.see("Edited it.")
    sayso.close()

    sayso = start()
    sayso.window.show_page("Changes")
    assert "You approved" in see_row(sayso, "Changes", "notes.md")
    click_row(sayso, "Changes", "Edited notes.md")
    sayso.see("+ new line")
    sayso.click("Undo")

    see_row(sayso, "Changes", "notes.md, Undone")
    assert notes.read_text() == "old line\n"
    sayso.click("Open the conversation")
    sayso.see("Edited it.")


def test_a_whole_run_is_undone_whatever_the_filter_shows_and_other_runs_stay(sayso, model, workspace):
    write_drafts(sayso, model, "First", "kept.md")
    write_drafts(sayso, model, "Second", "apple.md", "pear.md")
    see_row(sayso, "Changes", "Allowed by rule: allow write_file on drafts/**")
    sayso.fill("Filter changes", "apple")
    sayso.until(lambda: len(rows(sayso, "Changes")) == 2)
    click_row(sayso, "Changes", "First")
    sayso.click("Undo the whole run…")
    sayso.see("Undo 2 changes of this run?")
    sayso.click("Undo them")

    sayso.see("Undid 2 changes.")
    assert [path.name for path in (workspace / "drafts").iterdir()] == ["kept.md"]


def test_a_conflict_is_explained_and_nothing_is_undone(sayso, model, workspace):
    write_drafts(sayso, model, "Two drafts", "a.md", "b.md")
    (workspace / "drafts/a.md").write_text("my own words")
    sayso.click("Undo the whole run…")
    sayso.click("Undo them")

    sayso.see("Nothing was undone, so that a later change is not lost.")
    assert (workspace / "drafts/a.md").read_text() == "my own words"
    assert (workspace / "drafts/b.md").exists()


def test_it_follows_a_run_that_is_under_way(sayso, model):
    sayso.settings.update(rules=(DRAFTS,))
    first, last = threading.Event(), threading.Event()
    write = call("write_file", path="drafts/late.md", content="x")
    model.script(Stream([first, *write.parts]), Stream([last, *say("Done.").parts]))
    sayso.send("Take your time")
    sayso.window.show_page("Changes")
    sayso.see("Sayso has changed nothing yet")

    first.set()

    see_row(sayso, "Changes", "late.md")
    last.set()


def test_a_write_without_an_answer_has_an_unknown_outcome_and_no_undo(sayso, model, tmp_path):
    sayso.settings.update(servers=(Bare(tmp_path).server(seconds=0.2),))
    model.script(call("bare__act", do="hang"), say("No answer came."))
    sayso.send("Act")
    sayso.click("Approve")
    sayso.see("No answer came.")
    sayso.window.show_page("Changes")
    sayso.choose("Show", "Outcome unknown")
    click_row(sayso, "Changes", "Run act on bare, Outcome unknown")

    sayso.see("cannot tell whether it took effect")
    assert "Undo" not in sayso.text().split("\n")


def test_runs_of_one_conversation_stay_together():
    order = [("a", 9), ("b", 1), ("a", 9), ("a", 1)]
    actions = [
        Action(where, f"c{age}", run, 1e9 - age, "write_file", f"Change {age}", "user", True, True)
        for age, (where, run) in enumerate(order)
    ]

    listed = rows_of(actions, {"a": "Invoices", "b": "Notes"}, "", "All changes")

    titles = ["Invoices", "Change 0", "Change 2", "Invoices", "Change 3", "Notes", "Change 1"]
    assert [face_of(row).title for row in listed] == titles
