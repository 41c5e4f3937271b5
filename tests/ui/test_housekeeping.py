import threading
import time

import pytest

from sayso.agent.branches import BranchPoint
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.store import Store
from sayso.journal.values import RunOptions
from sayso.knowledge.search.model import Status
from sayso.settings.assistant import Assistant, ModelChoice
from sayso.ui import housekeeping
from sayso.ui.desk import Desk
from tests.support.model import Stream, say

FACT = '[{"fact": "The user keeps bees."}]'


def write_old(home, **ages):
    home.mkdir(exist_ok=True)
    store = Store(home)
    for name, days in ages.items():
        Log(store, name).append(ev.RunStarted(text=name, options=RunOptions()))
        store.update(name, updated_at=time.time() - days * 86_400)
    store.close()


def titles(sayso):
    return [item.title for item in sayso.conversations.items if hasattr(item, "title")]


def test_the_fast_model_gives_a_title(sayso, model):
    sayso.engine.assistants.save(Assistant("Quick", fast_model=ModelChoice(name="small")))
    model.script(say("Yes."), say("“Bee keeping”"))
    sayso.pick("Assistant", "Quick")
    sayso.send("May I ask about my bees?")
    sayso.until(lambda: titles(sayso) == ["Bee keeping"])
    assert (sayso.window.heading.text(), model.requests[1]["model"]) == ("Bee keeping", "small")


@pytest.mark.parametrize("moment", ["AFTER_LEAVING", "AFTER_ANSWER"])
def test_memories_are_proposed_on_leaving_or_when_idle(sayso, model, monkeypatch, moment):
    monkeypatch.setattr(housekeeping, moment, 0)
    model.script(say("Noted."), say(FACT))
    sayso.send("I keep bees")
    sayso.find("Copy answer")
    if moment == "AFTER_LEAVING":
        assert len(model.bodies) == 1
        sayso.click("New conversation")
    sayso.until(lambda: sayso.find("Memory").accessibleDescription() == "1 waiting for you")


@pytest.mark.parametrize("then", ["message", "delete", "quit"])
def test_extraction_holds_nothing_up(sayso, model, monkeypatch, then):
    monkeypatch.setattr(housekeeping, "AFTER_LEAVING", 0)
    model.script(say("Noted."), Stream([threading.Event()]), say("Again."), say(FACT))
    sayso.send("I keep bees")
    sayso.find("Copy answer")
    sayso.click("New conversation")
    sayso.until(lambda: len(model.bodies) == 2)
    sayso.open("I keep bees")
    if then == "message":
        sayso.send("And hens")
        sayso.see("Again.")
        sayso.click("New conversation")
        sayso.until(lambda: len(model.bodies) == 4)
        assert b"I keep bees" in model.bodies[3]
    elif then == "delete":
        sayso.command("Delete…")
        sayso.click("Delete")
        sayso.until(lambda: sayso.listed() == [])
    else:
        assert sayso.close() == 0


def test_expiry_warns_first_and_then_runs_at_each_launch(start, home):
    write_old(home, ancient=100, recent=2)
    sayso = start()
    sayso.open("ancient")
    sayso.fill("Message", "a draft")
    sayso.close()

    sayso = start()
    sayso.until(lambda: titles(sayso))
    sayso.settings_tab("General")
    sayso.choose("Delete unused conversations", "After 30")
    sayso.see("That is 1 conversation now. Their undo goes too")
    sayso.click("Cancel")
    assert sayso.find("Delete unused conversations").currentText() == "Never"
    sayso.choose("Delete unused conversations", "After 30")
    sayso.click("Delete them")
    sayso.until(lambda: titles(sayso) == ["recent"] and not [*(home / "drafts").iterdir()])
    sayso.close()

    write_old(home, aged=31)
    sayso = start()
    sayso.until(lambda: titles(sayso) == ["recent"])


def test_a_branch_is_listed_and_shown(sayso, model):
    model.script(say("First try."), say("Second try."))
    sayso.send("Try")
    sayso.find("Copy answer")
    desk = sayso.window.findChild(Desk)
    branch = sayso.engine.conversations.branch(desk.link.id, BranchPoint(1))
    desk.open(branch.conversation.id)
    assert titles(sayso) == ["Branch: Try", "Try"]
    sayso.see("Second try.")


def test_the_search_models_download_is_shown_while_it_lasts(sayso):
    sayso.engine.embedder._set(Status("downloading", 12_000_000, 67_000_000))
    sayso.see("Downloading the search model: 12 of 67 MB")
    sayso.engine.embedder._set(Status("ready"))
    assert "Downloading" not in sayso.text()
