import re

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QDialog

from sayso.agent.attachments import Enclosure
from sayso.journal import events as ev
from sayso.journal.values import Cut, Reference
from sayso.ui.bridge import Link
from tests.support.model import call, say


def session_of(sayso):
    return sayso.engine.conversations.open(sayso.engine.conversations.list()[0].id)


def test_saysos_own_notes_are_quiet_lines_that_open(sayso, model):
    model.script(say("Hello."))
    sayso.send("Hi")
    sayso.find("Rate good")
    session = session_of(sayso)
    run, memory = session.conversation.last_run.seq, Reference("memory", "fact", "m1", "Likes <b>tea</b>")
    with session.claimed():
        session.log.append(
            ev.Routed(parent=run, route="assistant", assistant="Researcher"),
            ev.NoteAdded(parent=run, text="All of the skill", author="sayso", label="Skill: invoices"),
            ev.Noticed(parent=run, text="A server is down."),
            ev.NoteAdded(parent=run, text="…", author="sayso", label="1 memory", references=(memory,)),
            ev.Compacted(parent=run, cut=Cut(1, 1, "They said hello."), before=9000, after=2000),
        )
    sayso.see("Auto chose to hand this to Researcher")
    sayso.see("A server is down.")
    assert [each.accessibleName() for each in sayso.widgets()].count("Your message") == 1
    for line, inside in {
        "Skill: invoices": "All of the skill",
        "Given 1 memory": "Likes <b>tea</b>",
        "Context shortened from 9,000 to 2,000 tokens": "They said hello.",
    }.items():
        assert inside not in sayso.text()
        sayso.click(line)
        sayso.see(inside)


def test_an_attachment_opens_under_its_message(sayso, model):
    model.script(say("Read."))
    sayso.window.findChild(Link).send("See this", [Enclosure("notes.txt", "What it says")])
    sayso.click("Attachment: notes.txt")
    sayso.see("What it says")


def test_a_citation_opens_its_source_and_an_invented_one_is_marked(sayso, model, workspace):
    (workspace / "wait_list.txt").write_text("Welcome. The longest wait goes first. Goodbye.")
    answer = (
        "The longest wait goes first [wait_list.txt], always [rules.pdf, p. 2]. `[code.pdf]` [x](cited:0)"
    )
    model.script(call("read_file", path="wait_list.txt"), say(answer))
    sayso.send("Who is next?")
    sayso.see("first [wait_list.txt], always [rules.pdf, p. 2] (not among its sources). [code.pdf] x")
    view = sayso.find("Answer")
    cited, _, forged = re.findall(r'href="([^"]+)"', view.toHtml())
    view.anchorClicked.emit(QUrl(forged))
    assert not sayso.widgets(QDialog)
    view.anchorClicked.emit(QUrl(cited))
    sayso.see("Welcome. The longest wait goes first.")


def test_a_rating_is_recorded_once_with_its_note(sayso, model):
    model.script(say("Forty-one."))
    sayso.send("Six sevens?")
    sayso.click("Rate good")
    sayso.fill("Note on the answer", "Off by one")
    sayso.click("Rate bad")
    sayso.click("Rate as bad")
    sayso.see("You rated it bad: Off by one")
    rating = session_of(sayso).conversation.last_run.rating
    assert (rating.good, rating.note) == (False, "Off by one")


def test_regenerate_and_edit_and_resend_each_go_on_in_a_copy(sayso, model):
    model.script(say("First try."), say("Second try."), say("Third try."))
    sayso.send("Name a fish")
    sayso.click("Regenerate")
    sayso.see("Second try.")
    assert "First try." not in sayso.text()

    sayso.click("Edit and resend")
    sayso.fill("Edited message", " ")
    sayso.click("Resend")
    sayso.see("The message is empty.")
    sayso.fill("Edited message", "Name a bird")
    sayso.click("Resend")
    sayso.see("Third try.")
    assert [x["content"] for x in model.requests[2]["messages"][1:]] == ["Name a bird"]
    assert len(sayso.engine.conversations.list()) == 3


def test_an_answer_for_a_schema_is_formatted_with_its_digits_intact(start, model):
    model.script(say('{"total":1.10,"id":12345678901234567890123,"tags":["*a*"]}'))
    sayso = start(schema={"type": "object"})
    sayso.send("Sum it")
    sayso.see('{\n  "total": 1.10,\n  "id": 12345678901234567890123,\n  "tags": [\n    "*a*"\n  ]\n}')
