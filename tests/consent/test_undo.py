import sqlite3
from contextlib import closing

import pytest

from sayso.errors import SaysoError
from sayso.journal import events as ev
from tests.support.model import call, say
from tests.support.tools import Service


@pytest.fixture
async def changed(chat, model, workspace):
    """A run that edits, moves and edits one file, deletes another and creates a third."""
    (workspace / "a.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    (workspace / "b.sh").write_text("echo")
    (workspace / "b.sh").chmod(0o750)
    before = snapshot(workspace)
    model.script(
        call("edit_file", path="a.txt", old="one", new="1"),
        call("move_file", path="a.txt", to="kept/a.txt"),
        call("edit_file", path="kept/a.txt", old="two", new="2"),
        call("delete_file", path="b.sh"),
        call("write_file", path="c.txt", content="c"),
        say("Done."),
    )
    chat.session.subscribe(lambda e: isinstance(e, ev.ApprovalRequested) and chat.session.approve(e.call))
    await chat.ask()
    assert chat.statuses == ["ok"] * 5
    return before


def snapshot(folder):
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mode) for path in folder.rglob("*")}


async def test_a_whole_run_is_undone_after_a_restart_and_later_talk(chat, model, workspace, changed):
    model.script(say("You are welcome."))
    await chat.ask("Thanks")
    await chat.restart()

    assert len(await chat.session.undo()) == 5
    assert snapshot(workspace) == changed
    with pytest.raises(SaysoError, match="nothing to undo"):
        await chat.session.undo()


async def test_one_conflict_leaves_everything_as_it_is(chat, workspace, changed):
    (workspace / "kept/a.txt").write_text("my own work")
    now = snapshot(workspace)

    with pytest.raises(SaysoError, match=r"Nothing was undone.*a\.txt"):
        await chat.session.undo()

    assert snapshot(workspace) == now
    assert not any(call.undone for call in chat.calls)


async def test_one_call_is_undone_alone_and_only_once(chat, workspace, changed):
    (workspace / "mine.txt").write_text("mine")

    await chat.session.undo([chat.calls[3].id])

    assert sorted(path.name for path in workspace.iterdir()) == ["b.sh", "c.txt", "kept", "mine.txt"]
    with pytest.raises(SaysoError, match="undone already"):
        await chat.session.undo([chat.calls[3].id])


async def test_an_older_run_is_not_undone_in_place_of_one_that_has_no_undo(chat, model, workspace, changed):
    chat.connect(Service("refund"))
    model.script(call("shop__refund"), say("Refunded."))
    await chat.ask()

    with pytest.raises(SaysoError, match=r"\(shop__refund\) cannot be undone"):
        await chat.session.undo()
    assert (workspace / "c.txt").exists()


async def test_a_statement_that_changed_no_row_does_not_stand_in_the_way(chat, model, tmp_path, changed):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE orders (item)")
    model.script(call("sql_execute", database="shop", sql="DELETE FROM orders"), say("There were none."))
    await chat.ask(databases={"shop": f"sqlite:///{tmp_path}/shop.db"})

    assert len(await chat.session.undo()) == 5
