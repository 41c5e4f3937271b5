"""Against the real reference servers."""

import pytest
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QComboBox, QProgressBar

from sayso.journal import events as ev
from sayso.ui.questions import QuestionDialog
from tests.support.mcp_servers import everything_server, time_server
from tests.support.model import call, say
from tests.ui.transcript_parts import servers

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def sayso(start, tmp_path):
    sayso = start(**servers(tmp_path, everything=everything_server()))
    sayso.timeout = 60
    return sayso


def ask(sayso, model, tool, **arguments):
    model.script(call(f"everything__{tool}", **arguments), say(f"Answer {len(model.bodies)}."))
    sayso.send("Try it")
    sayso.click("Approve")


def outcome(sayso, model):
    sayso.until(lambda: not sayso.widgets(QuestionDialog) and "Stop" not in sayso.text())
    return model.results()[-1]


def test_every_kind_of_field_reaches_the_server_and_so_do_decline_and_cancel(sayso, model):
    ask(sayso, model, "trigger-elicitation-request")
    sayso.see("The server “everything” asks")
    typed = {
        "String": "Made Up",
        "String with email format": "made.up@example.com",
        "String with uri format": "https://example.com",
        "String with date format": "2030-01-31",
        "Integer": "700",
        "Number in range 1-1000": "2.5",
    }
    for name, text in typed.items():
        sayso.fill(name, text)
    for name in ("Boolean", "Piano", "Trout"):
        sayso.find(name).click()
    for name in ("Untitled", "Titled", "Legacy Titled"):
        choice = sayso.find(f"{name} Single Select Enum", QComboBox)
        choice.setCurrentIndex(choice.count() - 1)
    sayso.click("Accept")
    sayso.see("maximum")
    sayso.fill("Integer", "7")
    sayso.click("Accept")
    result = outcome(sayso, model)
    assert all(text in result for name, text in typed.items() if name != "Integer")
    assert all(x in result for x in ('"integer": 7', '"check": true', "Piano", "fish-3", "hero-3", "pet-5"))

    for button, word in (("Decline", "declined"), ("Cancel", "cancelled")):
        ask(sayso, model, "trigger-elicitation-request")
        sayso.click(button)
        assert word in outcome(sayso, model)


def test_a_page_is_shown_whole_and_opened_only_on_accept(sayso, model, monkeypatch):
    opened, url = [], f"{model.url}/sign-in?state={'x' * 3000}"
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda address: opened.append(address.toString()))
    ask(sayso, model, "trigger-url-elicitation", url=url)
    sayso.see("On 127.0.0.1")
    assert sayso.find("Address").toPlainText().replace("\n", "") == url
    sayso.click("Decline")
    assert "decline" in outcome(sayso, model)
    assert opened == []

    ask(sayso, model, "trigger-url-elicitation", url=url)
    sayso.click("Open in browser")
    sayso.see("No browser could be started")
    sayso.click("Accept")
    assert "accept" in outcome(sayso, model)
    assert opened == [url]
    assert not any("sign-in" in path for path in model.paths)


def test_a_question_that_the_server_takes_back_closes(sayso, model):
    ask(sayso, model, "trigger-elicitation-request")
    sayso.find("Accept")
    session = sayso.engine.conversations.open(sayso.engine.conversations.list()[0].id)
    (question,) = session.conversation.open_questions.values()
    asker = {"parent": question.call.seq, "call": question.call.id}
    session.log.append(ev.QuestionAnswered(**asker, question=question.id, action="cancel", withdrawn=True))
    assert "cancelled" in outcome(sayso, model)


def test_a_servers_progress_shows_on_its_row(sayso, model):
    ask(sayso, model, "trigger-long-running-operation", duration=2, steps=4)
    assert 0 < sayso.find("Progress", QProgressBar).value() < 1000
    sayso.see("Answer 0.")
    assert not sayso.widgets(QProgressBar)


def test_the_time_servers_arguments_are_edited_on_its_card(start, model, tmp_path):
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    model.script(call("time__convert_time", time="12:00", **zones), say("Done."))
    sayso = start(**servers(tmp_path, time=time_server()))
    sayso.timeout = 60
    sayso.send("What time is that in Tokyo?")
    sayso.click("Edit…")
    sayso.fill("Time", "01:30")
    sayso.click("Approve edit")
    sayso.see("Done.")
    assert "T10:30" in model.results()[0]
