import json

from PySide6.QtWidgets import QPlainTextEdit

from sayso.knowledge.memory.memories import new_memory
from sayso.settings.schema import Memory
from sayso.ui.transcript.strip import Strip
from tests.support.model import call, say
from tests.ui.page_support import answer_file_dialog, choose_row, rows, run, turn_to


def keep(sayso, text, **fields):
    run(sayso, sayso.engine.memories.keep(new_memory(text, **fields), replacing=()))


def stored(sayso, status):
    return [memory.text for memory in sayso.engine.memories.table.all() if memory.status == status]


def titles(sayso):
    return [row.split(", ")[0] for row in rows(sayso, "Memories")]


def test_a_lesson_is_proposed_edited_kept_and_then_given_to_the_model(sayso, model):
    model.script(call("write_file", path="a.txt", content="x"), say("Understood."), say("Fine."))
    sayso.settings.update(memory=Memory(extract=False))
    sayso.send("Write the offer")
    sayso.ready_button("Approve")
    session = sayso.engine.conversations.open(sayso.engine.conversations.list()[0].id)
    session.reject(next(iter(session.conversation.calls)), "Offers go in the offers folder")
    sayso.see("Understood.")

    sayso.click("Memory")
    sayso.see("not used until you keep it")
    sayso.click("Open its conversation")
    sayso.see("Understood.")
    sayso.click("Memory")
    sayso.fill("Memory", "Offers are written in the offers folder.")
    sayso.choose("Applies", "Everywhere")
    sayso.click("Keep memory")
    sayso.see("No proposals")

    sayso.click("New conversation")
    sayso.send("In which folder are offers written?")
    sayso.until(lambda: "Offers are written in the offers folder." in str(model.requests[-1]))


def test_a_memory_that_an_answer_was_given_opens_on_the_page(sayso, model):
    for text in ("The bins go out on Monday.", "My editor is Vim.", "Lunch is at noon."):
        keep(sayso, text)
    model.script(say("Vim."))
    sayso.send("What is my editor?")
    sayso.find("Copy answer")
    sayso.widgets(Strip)[0].click()

    sayso.click("Memory: My editor is Vim.")

    sayso.until(lambda: sayso.find("Memory", QPlainTextEdit).toPlainText() == "My editor is Vim.")


def test_keeping_says_what_it_replaces_and_that_can_be_brought_back(sayso):
    keep(sayso, "My editor is Vim.")
    sayso.engine.memories.propose(new_memory("My editor is Helix."))
    sayso.click("Memory")
    assert sayso.find("Replace My editor is Vim.").isChecked()
    sayso.click("Keep memory")
    sayso.until(lambda: stored(sayso, "replaced") == ["My editor is Vim."])

    turn_to(sayso, "Replaced")
    sayso.click("Replace My editor is Helix.")
    sayso.click("Bring back memory")
    sayso.see("Nothing has been replaced")
    assert stored(sayso, "kept") == ["My editor is Vim.", "My editor is Helix."]


def test_a_similar_memory_is_replaced_only_when_it_is_ticked(sayso):
    keep(sayso, "The user prefers reports in portrait layout.")
    keep(sayso, "Parking is behind the clinic.")
    sayso.engine.memories.propose(new_memory("The user prefers reports in landscape layout."))
    sayso.click("Memory")
    name = "Replace The user prefers reports in portrait layout."
    assert not sayso.find(name).isChecked()
    assert "Parking" not in sayso.text()
    sayso.click(name)
    sayso.click("Keep memory")
    sayso.until(lambda: stored(sayso, "replaced") == ["The user prefers reports in portrait layout."])


def test_nothing_is_replaced_before_that_was_shown(sayso):
    keep(sayso, "My editor is Vim.")
    sayso.click("Memory")
    sayso.click("Add a memory")
    add = sayso.ready_button("Add memory")
    sayso.fill("Memory", "My editor is Helix.")
    add.click()
    sayso.see("Not kept yet")
    assert stored(sayso, "kept") == ["My editor is Vim."]
    sayso.click("Add memory")
    sayso.until(lambda: titles(sayso) == ["My editor is Helix."])


def test_dropping_goes_on_to_the_next_proposal(sayso):
    for text in ("Third", "Second", "First"):
        sayso.engine.memories.propose(new_memory(text))
    sayso.until(lambda: "3" in sayso.find("Memory").accessibleDescription())
    sayso.click("Memory")
    choose_row(sayso, "Memories", "Second")
    sayso.click("Drop")
    sayso.until(lambda: titles(sayso) == ["First", "Third"])
    assert sayso.find("Memory", QPlainTextEdit).toPlainText() == "Third"


def test_edits_outlast_switching_other_changes_and_an_error(sayso, workspace):
    keep(sayso, "Ada manages Ben.", links=(("Ada", "manages", "Ben"),))
    keep(sayso, "Tea, no sugar.")
    sayso.click("Memory")
    choose_row(sayso, "Memories", "Ada")
    sayso.see("Ada → manages → Ben")
    sayso.fill("Memory", "x" * 2001)
    sayso.click("Save memory")
    sayso.see("from 1 to 2,000 characters")
    sayso.fill("Memory", "Ada manages the desk.")
    sayso.choose("Applies", "In workspace")
    sayso.click("Pinned: given even when unrelated")

    choose_row(sayso, "Memories", "Tea")
    keep(sayso, "Kept meanwhile.")
    sayso.until(lambda: len(titles(sayso)) == 3)
    choose_row(sayso, "Memories", "Ada manages Ben., Not saved")
    sayso.click("Save memory")
    sayso.until(lambda: "Ada manages the desk." in titles(sayso))
    saved = sayso.engine.memories.table.with_text("Ada manages the desk.")[0]
    assert (saved.scope, saved.pinned, saved.links) == (f"workspace:{workspace}", True, ())


def test_search_export_delete_and_clear(sayso, tmp_path):
    for text in ("Invoices are paid on Fridays.", "The <b>printer</b> is upstairs.", "Tea, no sugar."):
        keep(sayso, text)
    sayso.click("Memory")
    sayso.fill("Search memories", "PRINT")
    sayso.until(lambda: titles(sayso) == ["The <b>printer</b> is upstairs."])
    sayso.fill("Search memories", "invoice friday paying")
    sayso.until(lambda: titles(sayso) == ["Invoices are paid on Fridays."])
    sayso.click("Delete…")
    sayso.click("Delete")
    sayso.see("No kept memory matches")

    sayso.click("Export memories")
    answer_file_dialog(sayso, tmp_path / "out.json")
    sayso.see("Exported to")
    assert len(json.loads((tmp_path / "out.json").read_text())) == 2

    sayso.click("Clear all…")
    sayso.see("Delete 2 memories?")
    sayso.click("Delete all")
    sayso.until(lambda: not stored(sayso, "kept"))


def test_hidden_characters_are_named_and_can_be_removed(sayso):
    sayso.engine.memories.propose(new_memory("Be brief.\U000e0041"))
    sayso.click("Memory")
    sayso.see("hidden characters: <U+E0041>")
    sayso.click("Remove them")
    sayso.click("Keep memory")
    sayso.until(lambda: stored(sayso, "kept") == ["Be brief."])


def test_the_switches_are_saved(sayso):
    sayso.click("Memory")
    sayso.see("Nothing is remembered yet")
    sayso.click("Propose memories after a conversation")
    sayso.click("Use memory")
    memory = sayso.settings.read().memory
    assert (memory.enabled, memory.extract) == (False, False)
