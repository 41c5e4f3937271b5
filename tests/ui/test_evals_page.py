import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QTabBar

from sayso.evals.case import CallCheck, Case, Criteria, RowCheck
from sayso.evals.shelf import write_case
from sayso.ui.evals_page import items
from tests.support.model import Failure, call, say

PASS = '{"reason": "It is right.", "pass": true}'


def told(rows):
    return [*map(rows.describe, rows.items)]


def write_a_note(sayso, model, workspace):
    (workspace / "facts.txt").write_text("seven")
    (workspace / "private.txt").write_text("mine")
    model.script(call("write_file", path="note.md", content="seven"), say("Written."))
    sayso.send("Write a note")
    sayso.click("Approve")
    sayso.find("Copy answer")
    sayso.click("Save as eval")


def choose_case(sayso, name="Greeting", **more):
    case, shelf = (
        Case(name, "Say hello", start="no workspace", criteria=Criteria(answer=("hello",), **more)),
        sayso.engine.evals.cases,
    )
    write_case(case, shelf.free_folder(name))
    sayso.click("Evals")
    tick_only(sayso, name)


def tick_only(sayso, name):
    sayso.click_row(sayso.find("Cases"), name)
    sayso.click("Tick none")
    QTest.keyClick(sayso.find("Cases"), Qt.Key.Key_Space)


def test_a_run_is_saved_edited_and_run_again_on_a_copy(sayso, model, workspace):
    write_a_note(sayso, model, workspace)
    assert sayso.find("Task").toPlainText() == "Write a note"
    sayso.click_row(sayso.find("Starting files"), "private.txt")
    QTest.keyClick(sayso.find("Starting files"), Qt.Key.Key_Space)
    assert told(sayso.find("Starting files")) == ["facts.txt, on", "private.txt, off"]
    assert any("note.md exists" in line for line in told(sayso.find("Criteria")))
    sayso.pick("Add to Criteria", "Words in the answer")
    sayso.fill("Words that the answer holds", "written")
    sayso.click("Done")
    sayso.until(lambda: "The answer holds “written”" in told(sayso.find("Criteria")))
    sayso.pick("Add to Decisions", "A decision")
    sayso.fill("Tool, or a pattern such as sql_*", "delete_*")
    sayso.find("Decision").setCurrentText("reject")
    sayso.click("Done")
    sayso.until(lambda: "Reject delete_*" in told(sayso.find("Decisions")))
    sayso.fill("Rubric", "It is polite.")
    sayso.fill("Name of the case", "../note")
    sayso.click("Save the case")
    sayso.see("letters, digits, spaces and dashes")
    sayso.fill("Name of the case", "Note")
    sayso.click("Save the case")
    sayso.see("Note is on the Evals page.")
    stored = sayso.engine.evals.cases.get("Note")
    assert [path.name for path in (stored.folder / "workspace").iterdir()] == ["facts.txt"]
    assert (stored.case.criteria.answer, stored.case.criteria.rubric) == (("written",), "It is polite.")

    (workspace / "note.md").unlink()
    model.script(call("write_file", path="note.md", content="seven"), say("Written."), say(PASS), say("No."))
    sayso.click("Evals")
    tick_only(sayso, "Note")
    sayso.find("Repeats").setValue(2)
    sayso.click("Run the evaluation")
    sayso.see("Finished 2 trials")
    assert sayso.find("Results in all").rows[0][2:6] == ("1/2 · 50%", "9\N{EN DASH}91%", "1.5", "180")
    assert not (workspace / "note.md").exists()
    sayso.see("model-judged, by scripted")
    sayso.click("Only those that failed")
    sayso.see("Not met: note.md exists")
    sayso.click("Open its trace")
    assert sayso.traced("Step 1", 2) == "No."


def test_cancelling_the_dialog_leaves_no_case(sayso, model, workspace):
    write_a_note(sayso, model, workspace)
    sayso.click("Cancel")
    sayso.until(lambda: not [*sayso.engine.evals.cases.folder.iterdir()])


def test_two_models_are_compared(sayso, model):
    model.script(*[lambda request: say("Hello." if request["model"] == "large" else "Go away.")] * 12)
    choose_case(sayso)
    sayso.find("Compare with").setCurrentText("Another model")
    sayso.find("Repeats").setValue(6)
    sayso.see("1 case, 12 trials")
    sayso.click("Run the evaluation")
    sayso.see("Both sides of the comparison are the same")
    sayso.fill("Compared: model", "large")
    sayso.click("Run the evaluation")
    sayso.see("Finished 12 trials")
    sayso.see("large does better")
    assert [(row[0], row[2]) for row in sayso.find("Results in all").rows] == [
        ("scripted", "0/6 · 0%"),
        ("large", "6/6 · 100%"),
    ]


def test_two_assistants_are_compared_before_a_judge_of_its_own(sayso, model):
    model.script(*[lambda request: say(PASS if request["model"] == "judge" else "Hello.")] * 4)
    choose_case(sayso, rubric="It is friendly.")
    sayso.find("Compare with").setCurrentText("Another assistant")
    sayso.find("Compared: assistant").setCurrentText("Researcher")
    sayso.fill("Judge: model", "judge")
    sayso.find("Repeats").setValue(1)
    sayso.click("Run the evaluation")
    sayso.see("Finished 2 trials")
    sayso.see("cannot tell the two apart")
    sayso.see("It is right. (judged by judge)")
    assert model.requests[0]["messages"][0] != model.requests[2]["messages"][0]


def test_stopping_keeps_the_finished_trials_and_closing_stops_too(sayso, model):
    held = say("Hello.")
    held.parts.insert(0, threading.Event())
    model.script(say("Hello."), held, Failure(401), held)
    choose_case(sayso)
    sayso.click("Run the evaluation")
    sayso.until(lambda: len(model.bodies) == 2)
    sayso.see("Running trial 2 of 3")
    sayso.click("Stop the evaluation")
    sayso.see("Stopped after 1 of 3 trials")
    assert len(sayso.find("Trials").items) == 1

    def run_again():
        sayso.find("Evals", QTabBar).setCurrentIndex(0)
        sayso.until(sayso.find("Run the evaluation").isEnabled)
        sayso.click("Run the evaluation")

    run_again()
    sayso.see("Stopped after 0 of 3 trials")
    sayso.see("Greeting: ")
    run_again()
    sayso.until(lambda: len(model.bodies) == 4)
    assert sayso.close() == 0


def test_a_case_of_ones_own_is_edited_and_removed_and_a_shipped_one_only_viewed(sayso):
    choose_case(sayso, calls=(CallCheck("sql_query", arguments={"id": 7, "code": "7"}),))
    shelf = sayso.engine.evals.cases
    sayso.click("Edit…")
    sayso.click("Edit in Criteria")
    sayso.fill("Tool, or a pattern such as sql_*", "sql_*")
    sayso.click("Done")
    sayso.until(lambda: "sql_*" in told(sayso.find("Criteria"))[0])
    sayso.click("Save the case")
    sayso.until(
        lambda: (
            shelf.get("Greeting").case.criteria.calls
            == (CallCheck("sql_*", arguments={"id": 7, "code": "7"}),)
        )
    )
    sayso.click("Remove…")
    sayso.click("Remove")
    sayso.until(lambda: not any(stored.folder for stored in sayso.find("Cases").items))
    assert not sayso.find("Remove…").isEnabled()
    sayso.click("View…")
    sayso.see("which ships with Sayso")
    assert "Save the case" not in sayso.text()


@pytest.mark.parametrize("value", [7, 7.5, True, "7", "true", "", '"quoted"', "two\nlines", "null", "[1]"])
def test_a_value_keeps_its_type_through_its_form(value):
    check = RowCheck("clinic", "SELECT 1", value)
    assert repr(items._from_form(RowCheck, items._to_form(check))) == repr(check)
