"""After kill -9, nothing is lost and nothing runs twice."""

import os
import sys
import threading
from pathlib import Path

import pytest

from sayso.tools.changes.disk import place_of
from tests.support import command
from tests.support.command import JsonRun, events_in, sayso
from tests.support.model import Stream, call, calls, chunk, say

# The real command, except that it dies just before storing the first event of one type.
DIE_BEFORE = """
import os, sys
from sayso.journal.store import Store
from sayso.main import main
append, fatal = Store.append, sys.argv.pop(1)
def dying(self, conversation, events, *rest):
    if any(type(event).__name__ == fatal for event in events):
        os._exit(9)
    append(self, conversation, events, *rest)
Store.append = dying
main()
"""


def test_cards_and_questions_survive(model, workspace, flags):
    model.script(
        calls(("write_file", {"path": "a", "content": "x"}), ("ask_user", {"question": "?"})), say("OK")
    )
    with JsonRun("run", "Go", *flags) as run:
        question, card = run.until_all("question_asked", "approval_requested")
        run.kill()

    with JsonRun("resume", run.conversation) as resumed:
        assert resumed.until_all("question_asked", "approval_requested") == (question, card)
        resumed.send("approve", call=card["call"])
        resumed.send("answer", id=question["id"], action="accept", content={"answer": "yes"})
        assert resumed.finish()[1] == 0

    assert ((workspace / "a").read_text(), len(model.bodies)) == ("x", 2)


def test_a_reply_cut_by_a_crash_is_asked_for_again(model, flags):
    model.script(Stream([chunk(content="Hal"), threading.Event()]), say("Whole."))
    with JsonRun("run", "Go", *flags) as run:
        run.until("text_delta")
        run.kill()

    assert sayso("resume", run.conversation).stdout == "Whole.\n"
    assert model.bodies[0] == model.bodies[1]


@pytest.fixture
def crash(model, workspace, flags, monkeypatch):
    def crash(before):
        (workspace / "count").write_text("I")
        model.script(call("edit_file", path="count", old="I", new="II"), say("Done."))
        with monkeypatch.context() as patch:
            patch.setattr(command, "SAYSO", [sys.executable, "-c", DIE_BEFORE, before])
            with JsonRun("run", "Go", *flags, env=os.environ) as run:
                run.send("approve", call=run.until("approval_requested")["call"])
                assert run.process.wait(30) == 9
        return run.conversation

    return crash


@pytest.mark.parametrize("before", ["CallStarted", "CallFinished", "RunFinished"])
def test_an_approved_write_happens_exactly_once_and_stays_undoable(crash, model, workspace, before):
    conversation = crash(before)

    assert sayso("resume", conversation).returncode == 0
    assert ((workspace / "count").read_text(), len(model.bodies)) == ("II", 2)
    assert sayso("undo", conversation).returncode == 0
    assert (workspace / "count").read_text() == "I"


@pytest.mark.parametrize(("found", "status"), [("I", "cancelled"), ("something else", "unknown")])
def test_a_write_without_a_result_is_checked_and_never_repeated(crash, workspace, found, status):
    conversation = crash("CallFinished")
    (workspace / "count").write_text(found)

    resumed = sayso("resume", conversation, "--json")

    assert (resumed.returncode, events_in(resumed.stdout)[1]["status"]) == (0, status)
    assert (workspace / "count").read_text() == found


def test_a_half_written_file_is_cleared_away(crash, workspace):
    conversation = crash("CallFinished")
    with place_of(str(workspace / "count")) as place, place.temporary() as temporary:
        left = Path(temporary.path)
    left.write_text("half")
    (workspace / ".sayso-not-ours.tmp").write_text("mine")

    sayso("resume", conversation)

    assert sorted(path.name for path in workspace.iterdir()) == [".sayso-not-ours.tmp", "count"]


def test_the_undo_of_a_write_that_a_crash_left_untitled_names_its_file(crash, model):
    conversation = crash("CallFinished")
    sayso("resume", conversation)
    model.script(say("I see."))

    assert '"count"' in sayso("undo", conversation).stdout
    sayso("run", "And now?", "--conversation", conversation)
    assert 'The user undid: edit_file {"path": "count"' in model.requests[-1]["messages"][-2]["content"]
