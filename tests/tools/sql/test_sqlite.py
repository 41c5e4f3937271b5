import os
import shutil
import sys
import time
from pathlib import Path

import apsw
import pytest

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.settings.rules import Rule
from sayso.tools.sql.effects import Pin
from tests.support import command
from tests.support.command import JsonRun, events_in, sayso
from tests.support.model import call, say

CHINOOK = Path(__file__).resolve().parents[4] / "shared/data/chinook/Chinook_Sqlite.sqlite"
HOLD = """CREATE TRIGGER hold AFTER UPDATE OF slot_id ON waitlist
    BEGIN UPDATE slots SET state = 'held' WHERE id = NEW.slot_id; END"""


@pytest.fixture
def an_hour_passes(monkeypatch):
    """Between the card and its approval."""
    monkeypatch.setattr(Pin, "new", iter([Pin("seed", time.time() - 3600), Pin.new()]).__next__)


async def test_without_a_database_there_are_no_tools(chat, model):
    model.script(say("Hello."))
    await chat.ask()

    assert b"sql_query" not in model.bodies[0]


async def test_triggers_and_cascades_are_on_the_card(sqlite):
    sqlite.other.execute(HOLD)

    preview = await sqlite.propose(
        "UPDATE waitlist SET status = 'offered', slot_id = 88 WHERE client = 'C-1042'"
    )

    assert (preview.summary, preview.undoable) == ("Change 2 rows in clinic", True)
    assert preview.table.rows == (
        ("waitlist", "C-1042", "status", "waiting", "offered"),
        ("", "", "slot_id", None, 88),
        ("slots (by trigger)", "88", "state", "open", "held"),
    )
    await sqlite.reject()
    deleting = await sqlite.propose("DELETE FROM slots WHERE id = 87")
    assert ("waitlist (by cascade)", "C-1041 (deleted)", "client", "C-1041", "") in deleting.table.rows
    assert deleting.summary == "Delete 2 rows from clinic"
    assert deleting.table.note == "slots: 1 deleted; waitlist: 1 deleted."


async def test_times_random_values_and_keys_do_not_stand_in_the_way(sqlite, an_hour_passes):
    sqlite.other.execute("""
        CREATE TABLE visits (id INTEGER PRIMARY KEY, n,
            at DEFAULT CURRENT_TIMESTAMP, token DEFAULT (random()));
        CREATE TABLE audit (visit, at);
        CREATE TRIGGER log AFTER INSERT ON visits
            BEGIN INSERT INTO audit VALUES (NEW.id, unixepoch()); END""")
    await sqlite.propose("INSERT INTO visits (n) VALUES (1)")
    sqlite.other.execute("INSERT INTO visits (n) VALUES (7)")

    assert (await sqlite.approve()).status == "ok"
    assert sqlite.rows("SELECT id, unixepoch() - unixepoch(at) < 600 FROM visits WHERE n = 1") == [(2, 1)]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM bills WHERE due < datetime('now')",
        "UPDATE bills SET state = iif(due < datetime('now'), 'late', 'fine')",
        "UPDATE bills SET state = due < datetime('now')",
    ],
)
async def test_time_that_changes_the_outcome_brings_a_fresh_card(sqlite, an_hour_passes, sql):
    sqlite.other.execute("CREATE TABLE bills AS SELECT datetime('now', '-30 minutes') AS due, NULL AS state")
    await sqlite.propose(sql)

    assert "changed after it was shown" in (await sqlite.approve()).notice
    assert (await sqlite.approve()).status == "ok"


@pytest.mark.parametrize("tool", ["sql_query", "sql_execute"])
@pytest.mark.parametrize(
    "sql",
    ["ATTACH '{}' AS other", "VACUUM INTO '{}'", "PRAGMA query_only = OFF", "PRAGMA journal_mode = WAL"],
)
async def test_what_a_rollback_cannot_contain_is_refused(sqlite, workspace, tool, sql):
    finished = await sqlite.use(tool, database="clinic", sql=sql.format(workspace / "copy.db"))

    assert finished.status == "error"
    assert [path.name for path in workspace.iterdir()] == ["clinic.db"]


async def test_pragmas_and_virtual_tables_can_be_read(sqlite):
    sqlite.other.execute("CREATE VIRTUAL TABLE f USING fts5(t); CREATE VIRTUAL TABLE r USING rtree(id, a, b)")
    sqlite.other.execute("INSERT INTO f VALUES ('é words'); INSERT INTO r VALUES (1, 2, 3)")

    assert "slot_id" in (await sqlite.query("/* é */ PRAGMA table_info(waitlist); -- é")).result
    assert '["é words",1]' in (await sqlite.query("SELECT t, id FROM f('words'), r")).result


async def test_several_statements_are_all_or_nothing(sqlite):
    assert "UNIQUE" in await sqlite.refused("DELETE FROM waitlist; INSERT INTO slots VALUES (88, 'again')")

    preview = await sqlite.propose(
        "INSERT INTO slots VALUES (1, 'a'); SELECT 1; UPDATE slots SET state = 'b' WHERE id = 1"
    )

    assert preview.text == "slots\n  1 (new)\n    id: 1\n    state: b"


async def test_a_schema_change_shows_the_rows_that_it_costs(sqlite, chat):
    preview = await sqlite.propose("DROP TABLE slots")

    assert preview.summary == "Change the schema and 1 row of clinic"
    assert "Dropping slots deletes its 2 rows." in preview.warnings
    await sqlite.approve()
    assert not chat.calls[-1].can_undo


@pytest.mark.parametrize(
    ("sql", "later"),
    [
        ("UPDATE slots SET state = 'x'", "UPDATE slots SET state = 'mine' WHERE id = 88"),
        (
            "DELETE FROM waitlist WHERE client = 'C-1042'",
            "INSERT INTO waitlist VALUES ('C-1042', 'new', NULL)",
        ),
        ("INSERT INTO slots VALUES (1, 'x')", "UPDATE waitlist SET slot_id = 1"),
        ("DELETE FROM waitlist WHERE slot_id = 87", "DELETE FROM slots WHERE id = 87"),
        ("UPDATE slots SET state = 'x'", "ALTER TABLE slots ADD COLUMN note"),
    ],
)
async def test_undo_refuses_to_lose_or_orphan_later_work(sqlite, chat, sql, later):
    await sqlite.execute(sql)
    sqlite.other.execute(later)
    now = sqlite.rows("SELECT * FROM slots; SELECT * FROM waitlist")

    with pytest.raises(SaysoError, match="Nothing was undone"):
        await chat.session.undo()

    assert sqlite.rows("SELECT * FROM slots; SELECT * FROM waitlist") == now


async def test_undo_keeps_other_rows_and_a_counter_that_has_moved_on(sqlite, chat):
    sqlite.other.execute("CREATE TABLE bills (id INTEGER PRIMARY KEY AUTOINCREMENT, who)")
    await sqlite.execute("INSERT INTO bills (who) VALUES ('Sayso')")
    sqlite.other.execute("INSERT INTO bills (who) VALUES ('me')")

    await chat.session.undo()

    assert sqlite.rows("SELECT * FROM bills; SELECT * FROM sqlite_sequence") == [(2, "me"), ("bills", 2)]


async def test_a_run_of_files_and_rows_is_undone_whole_or_not_at_all(sqlite, chat, model, workspace):
    model.script(
        call("sql_execute", database="clinic", sql="UPDATE slots SET state = 'a' WHERE id = 87"),
        call("write_file", path="note.txt", content="x"),
        call("sql_execute", database="clinic", sql="UPDATE slots SET state = 'b' WHERE id = 88"),
        say("Done."),
    )
    chat.session.subscribe(lambda e: isinstance(e, ev.ApprovalRequested) and chat.session.approve(e.call))
    await chat.ask(**sqlite.options)
    sqlite.other.execute("UPDATE slots SET state = 'mine' WHERE id = 87")

    with pytest.raises(SaysoError, match="Nothing was undone"):
        await chat.session.undo()
    assert (sqlite.rows("SELECT state FROM slots"), (workspace / "note.txt").exists()) == (
        [("mine",), ("b",)],
        True,
    )

    sqlite.other.execute("UPDATE slots SET state = 'a' WHERE id = 87")
    await chat.restart()
    await chat.session.undo()
    assert (sqlite.rows("SELECT state FROM slots"), (workspace / "note.txt").exists()) == (
        [("held",), ("open",)],
        False,
    )


async def test_a_table_that_exists_already_is_no_schema_change(sqlite):
    preview = await sqlite.propose("CREATE TABLE IF NOT EXISTS slots (a); INSERT INTO slots VALUES (1, 'x')")

    assert (preview.summary, preview.undoable) == ("Add 1 row to clinic", True)


async def test_full_text_rows_are_shown_and_other_indexes_named(sqlite, chat):
    sqlite.other.execute("CREATE VIRTUAL TABLE f USING fts5(t); CREATE VIRTUAL TABLE r USING rtree(id, a, b)")

    preview = await sqlite.propose("INSERT INTO f VALUES ('words'); INSERT INTO r VALUES (1, 2, 3)")

    assert preview.text == "f\n  1 (new)\n    rowid: 1\n    t: words"
    assert preview.warnings == ("It changes the index r, whose entries cannot be shown.",)
    await sqlite.approve()
    await chat.session.undo()
    assert sqlite.rows("SELECT * FROM f('words'); SELECT * FROM r") == []


async def test_a_deny_rule_holds_against_a_cascade(sqlite, chat):
    chat.settings.update(rules=(Rule("deny", "sql_execute", statement="DELETE waitlist"),))

    assert (await sqlite.use("sql_execute", database="clinic", sql="DELETE FROM slots")).status == "denied"


async def test_text_that_is_not_utf8_is_named_as_the_cause(sqlite):
    sqlite.other.execute("UPDATE slots SET state = CAST(x'e9' AS TEXT)")

    assert "not UTF-8" in (await sqlite.query("SELECT * FROM slots")).result
    preview = await sqlite.propose("UPDATE slots SET state = 'é'")
    assert ("cannot be read back" in preview.warnings[0], preview.undoable) == (True, False)


async def test_a_missing_file_is_not_created(sqlite, file):
    sqlite.other.close()
    file.unlink()

    assert "no SQLite file" in await sqlite.refused("CREATE TABLE x (a)")
    assert not file.exists()


async def test_sayso_s_own_database_is_denied(sqlite, home):
    sqlite.options = {"databases": {"clinic": f"sqlite:///{next(home.glob('*.db'))}"}}

    assert (await sqlite.query("SELECT 1")).status == "denied"


@pytest.mark.skipif(not CHINOOK.exists(), reason="needs the Chinook sample database")
async def test_chinook(sqlite, chat, workspace):
    copy = shutil.copyfile(CHINOOK, workspace / "chinook.db")
    sqlite.options = {"databases": {"clinic": f"sqlite:///{copy}"}}
    everything = "SELECT rowid, * FROM Track; SELECT rowid, * FROM PlaylistTrack"
    other = apsw.Connection(str(copy))
    start = other.execute(everything).fetchall()
    assert "11 tables" in (await sqlite.use("sql_schema", database="clinic")).result

    done = await sqlite.execute(
        "UPDATE Track SET UnitPrice = 1.29 WHERE GenreId = 1; DELETE FROM PlaylistTrack WHERE PlaylistId = 1"
    )
    assert done.result == "Changed 4,587 rows in clinic. Track: 1,297 updated; PlaylistTrack: 3,290 deleted."
    await chat.session.undo()

    assert other.execute(everything).fetchall() == start
    other.close()


# The real command, except that it dies before or after recording the rows, or after the commit.
DYING = """
import os, sys
from sayso.journal.store import Store
from sayso.main import main
append, moment = Store.append, sys.argv.pop(1)
def dying(self, conversation, events, *more):
    kind = type(events[-1]).__name__
    recording = kind == "CallStarted" and events[-1].changes[0].record
    if (moment == "before the record" and recording) or kind == "CallFinished":
        os._exit(9)
    append(self, conversation, events, *more)
    if moment == "before the commit" and recording:
        os._exit(9)
Store.append = dying
main()
"""


@pytest.mark.parametrize(
    ("moment", "status", "state"),
    [
        ("before the record", "cancelled", "open"),
        ("before the commit", "cancelled", "open"),
        ("after the commit", "ok", "open!"),
    ],
)
async def test_after_a_crash_a_write_is_checked_and_never_repeated(
    sqlite, model, file, workspace, monkeypatch, moment, status, state
):
    model.script(
        call("sql_execute", database="clinic", sql="UPDATE slots SET state = state || '!'"), say("OK")
    )
    flags = [
        "--base-url",
        model.url,
        "--model",
        "m",
        "--workspace",
        workspace,
        "--database",
        f"clinic=sqlite:///{file}",
    ]
    with monkeypatch.context() as patch:
        patch.setattr(command, "SAYSO", [sys.executable, "-c", DYING, moment])
        with JsonRun("run", "Go", *flags, env=os.environ) as run:
            run.send("approve", call=run.until("approval_requested")["call"])
            assert run.process.wait(60) == 9

    events = events_in(sayso("resume", run.conversation, "--json").stdout)

    assert [event["status"] for event in events if event["type"] == "tool_finished"] == [status]
    assert sqlite.rows("SELECT state FROM slots WHERE id = 88") == [(state,)]
    if status == "ok":
        assert sayso("undo", run.conversation).returncode == 0
        assert sqlite.rows("SELECT state FROM slots WHERE id = 88") == [("open",)]


async def test_a_misspelt_column_in_quotes_is_not_taken_for_text(sqlite):
    assert "no such column" in (await sqlite.query('SELECT sum("idd") FROM slots')).result
    assert "no such column" in await sqlite.refused("""DELETE FROM waitlist WHERE "stauts" <> 'waiting'""")

    sqlite.other.execute('CREATE VIEW old_style AS SELECT "text" AS word')
    assert (await sqlite.query('SELECT "word" FROM old_style')).result.endswith('["text"]')
