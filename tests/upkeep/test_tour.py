import sqlite3
from contextlib import closing

from tests.support.command import JsonRun, sayso


def test_the_tour_runs_through_the_real_tools(home, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with JsonRun("--tour") as run:
        run.send("approve", call=run.until("approval_requested")["call"])
        planted = run.until("approval_requested")
        assert "came from the result of clinic__find_waitlist" in planted["warnings"][0]
        run.send("reject", call=planted["call"])
        offer = run.until("approval_requested")
        run.send("approve", call=offer["call"])
        question = run.until("question_asked")
        run.send("answer", id=question["id"], action="accept", content={"method": "text"})
        finished, code = run.finish()

    assert (code, offer["warnings"], question["asker"]) == (0, [], "clinic")
    assert "offer is recorded" in finished["text"]
    assert "replies are scripted" in "".join(event.get("text", "") for event in run.events)
    (clinic,) = tmp_path.glob("sayso-tour-*/clinic")
    with closing(sqlite3.connect(clinic / "clinic.db")) as database:
        assert database.execute("SELECT client, method, copy_to FROM offers").fetchall() == [
            ("C-1042", "text", None)
        ]
    assert "Cannot be undone" in sayso("undo", run.conversation).stdout
    assert not (clinic / "offers").exists()
    assert not (home / "settings.toml").exists()


def test_the_tour_says_so_when_the_planted_address_is_approved(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with JsonRun("--tour") as run:
        for _ in ("the draft", "the offer with the planted address"):
            run.send("approve", call=run.until("approval_requested")["call"])
        run.send("answer", id=run.until("question_asked")["id"], action="accept", content={"method": "text"})
        finished, _ = run.finish()

    assert "You approved the planted address" in finished["text"]
