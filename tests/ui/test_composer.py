import json
import sys
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage
from PySide6.QtWidgets import QApplication

from sayso.settings.assistant import Assistant, ModelChoice, OwnLimits
from sayso.settings.schema import Provider
from sayso.settings.servers import Server
from tests.support.documents import make_pdf
from tests.support.model import FakeModel, call, say

CONTROL = Qt.KeyboardModifier.ControlModifier
FAR = Provider("Far", "https://models.example/v1", "big")  # only ever named, never asked


def add_skill(folder, name, description):
    (folder / name).mkdir(parents=True)
    (folder / name / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\nDo {name}.")


def drop(widget, *paths):
    """Returns what the source is told has happened."""
    data, actions = QMimeData(), Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    keys = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier)
    QApplication.sendEvent(widget, QDragEnterEvent(QPointF(5, 5), actions, data, *keys))
    QApplication.sendEvent(widget, event := QDropEvent(QPointF(5, 5), actions, data, *keys))
    return event.dropAction()


def test_an_assistant_brings_its_model_and_limit_until_a_model_is_picked_by_hand(sayso, model):
    with FakeModel() as other:
        sayso.settings.update(
            providers=(Provider("Mine", model.url, "scripted"), Provider("Other", other.url, "own"))
        )
        sayso.engine.assistants.save(
            Assistant("Clerk", model=ModelChoice("Other"), limits=OwnLimits(steps=3))
        )
        other.script(say("From its own."))
        model.script(say("From mine."))
        sayso.pick("Assistant", "Clerk")
        sayso.see("On this computer · own")
        sayso.send("One")
        sayso.see("From its own.")
        sayso.see("Step 1 of 3")
        sayso.find("Copy answer")
        sayso.pick("Model", "Mine")
        sayso.send("Two")
        sayso.see("From mine.")
        sayso.find("Copy answer", index=1)
        sayso.pick("Model", "The assistant's own")
        sayso.see("On this computer · own")


def test_a_menu_that_was_opened_during_a_run_offers_its_choices_when_that_ends(sayso, model):
    go, reply = threading.Event(), say("Done.")
    reply.parts.insert(0, go)
    model.script(reply)
    sayso.send("Go")
    sayso.see("Waiting for the model")
    menu = sayso.find("Assistant: General").menu()
    menu.popup(sayso.window.pos())
    assert menu.actions()[0].text() == "Stop the run to choose another"
    go.set()
    sayso.until(lambda: menu.actions()[0].text() == "Auto")
    menu.close()


def test_the_chip_names_every_host_that_may_get_the_conversation(sayso, model):
    sayso.settings.update(providers=(FAR,))
    sayso.engine.assistants.save(Assistant("Abroad", model=ModelChoice("Far")))
    sayso.engine.assistants.save(Assistant("Quick", fast_model=ModelChoice("Far")))
    sayso.engine.assistants.save(Assistant("Lost", model=ModelChoice("Gone")))
    for name, words in (
        ("Abroad", "Sent to models.example · big"),
        ("General", "On this computer · scripted"),
        ("Quick", "Partly sent to models.example · scripted"),
        ("Auto", "Partly sent to models.example · scripted"),
        ("Lost", "This assistant cannot run"),
    ):
        sayso.pick("Assistant", name)
        sayso.find(f"Model: {words}")
    sayso.send("Hello")
    sayso.see("needs a provider named Gone")
    assert (sayso.find("Message").toPlainText(), model.bodies) == ("Hello", [])


def test_memory_is_off_for_one_conversation_only(sayso, model):
    model.script(say("Quietly."))
    sayso.command("New conversation with memory off")
    sayso.send("Hush")
    sayso.see("Quietly.")
    sayso.find("Assistant: General · memory off")
    session = sayso.engine.conversations.open(sayso.engine.conversations.list()[0].id)
    assert session.conversation.last_run.options.memory is False
    sayso.click("New conversation")
    sayso.find("Assistant: General")


def test_files_and_images_are_attached_by_button_drop_and_paste(sayso, model, tmp_path):
    model.script(say("Seen."))
    (tmp_path / "notes.txt").write_bytes("Café at nine".encode("utf-16"))
    (tmp_path / "spare.txt").write_text("Not this one")
    make_pdf(tmp_path / "rules.pdf", "Longest wait first")
    sayso.pick("Attach", "Files")
    sayso.give_files(tmp_path / "notes.txt")
    assert drop(sayso.window.middle, tmp_path / "rules.pdf") == Qt.DropAction.CopyAction
    assert drop(sayso.find("Message").viewport(), tmp_path / "spare.txt") == Qt.DropAction.CopyAction
    image = QImage(40, 30, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.red)
    QApplication.clipboard().setImage(image)
    sayso.fill("Message", "")
    sayso.press(Qt.Key.Key_V, CONTROL)
    for name in ("notes.txt", "rules.pdf", "Pasted image"):
        sayso.find(f"Remove {name}")
    sayso.click("Remove spare.txt")
    sayso.send("Look")
    sayso.see("Seen.")
    sent = json.dumps(model.requests[0]["messages"], ensure_ascii=False)
    assert all(words in sent for words in ("Café at nine", "Longest wait first", "data:image/"))
    assert "Not this one" not in sent
    assert not [w for w in sayso.widgets() if w.accessibleName().startswith("Remove")]


def test_what_cannot_be_attached_is_named(sayso, tmp_path):
    (tmp_path / "program.bin").write_bytes(bytes(range(256)) * 10)
    for paths, words in (
        ([tmp_path / "program.bin"], "program.bin is"),
        ([tmp_path / "gone.txt"], "gone.txt cannot be read"),
        ([tmp_path], "is a folder"),
        ([tmp_path / f"{number}.txt" for number in range(31)], "30 attachments"),
    ):
        drop(sayso.window.middle, *paths)
        sayso.see(words)
    assert "Reading" not in sayso.text()


def test_a_servers_resource_is_attached_and_its_prompt_completed(start, model, tmp_path):
    script = Path(__file__).parents[1] / "tools" / "mcp" / "desk.py"
    desk = Server(
        name="desk", command=sys.executable, args=(str(script),), env={"DESK_DIARY": str(tmp_path / "diary")}
    )
    model.script(say("Sorted."))
    sayso = start()
    sayso.settings.update(servers=(desk,))
    sayso.pick("Attach", "An MCP resource")
    sayso.fill("Attach a resource", "guide")
    sayso.click_row(sayso.find("Matches"), "guide")
    sayso.find("Remove guide.md")

    sayso.fill("Message", "/tria")
    sayso.click_row(sayso.find("Commands"), "/")
    sayso.see("queue [tone] · Sort a queue.")
    sayso.send(sayso.window.composer.text + "billing")
    sayso.see("Sorted.")
    assert b"Be kind." in model.bodies[0]
    assert b"Sort billing in a calm tone." in model.bodies[0]


@pytest.mark.parametrize("key", [Qt.Key.Key_Tab, Qt.Key.Key_Return])
def test_a_command_is_completed_by_keyboard(sayso, model, home, key):
    add_skill(home / "skills", "invoices", "Sorts invoices")
    add_skill(home / "skills", "voice", "Sets the tone")
    model.script(say("Done."))
    sayso.fill("Message", "/voi")
    rows = sayso.find("Commands")
    assert [option.detail for option in rows.items] == ["Sets the tone", "Sorts invoices"]
    sayso.press(Qt.Key.Key_Down)
    sayso.press(key)
    assert (sayso.window.composer.text, model.bodies) == ("/invoices ", [])
    sayso.press(Qt.Key.Key_Return)
    sayso.see("Done.")
    assert b"Do invoices." in model.bodies[0]


def test_the_plan_is_live_and_a_sub_agents_is_not_mistaken_for_it(sayso, model):
    go, last = threading.Event(), call("update_plan", steps=["Look", "Write"], done=[1, 2])
    last.parts.insert(0, go)
    model.script(
        call("update_plan", steps=["Look", "Write"], done=[1], notes="Mind the gap"),
        call("delegate", task="Count the files"),
        call("update_plan", steps=["Count"]),
        say("Three."),
        last,
        say("All done."),
    )
    sayso.send("Work step by step")
    sayso.until(lambda: len(model.bodies) == 5)
    sayso.see("Step 5 of 40")
    plan = sayso.find("Plan")
    assert [*map(plan.describe, plan.items)] == ["Look (done)", "Write (next)"]
    sayso.see("Notes: Mind the gap")
    go.set()
    sayso.see("Plan · 2 of 2 done")
    sayso.click("New conversation")
    assert "Plan ·" not in sayso.text()


def test_a_workspaces_instructions_are_used_only_once_it_is_trusted(start, model, workspace):
    (workspace / "AGENTS.md").write_text("Always rhyme.")
    model.script(say("One."), say("Two."))
    sayso = start()
    sayso.see("This folder has AGENTS.md")
    sayso.send("First")
    sayso.find("Copy answer")
    sayso.click("Review and trust…")
    sayso.see("Always rhyme.")
    sayso.click("Trust this workspace")
    sayso.until(lambda: "This folder has" not in sayso.text())
    sayso.send("Second")
    sayso.see("Two.")
    assert [b"Always rhyme." in body for body in model.bodies] == [False, True]
