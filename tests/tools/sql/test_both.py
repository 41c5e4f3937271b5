"""What holds for SQLite and PostgreSQL alike."""

import json

import apsw
import psycopg
import pytest

from sayso.settings.rules import Rule
from sayso.tools.sql import backend, results
from tests.support.chat import eventually

pytestmark = pytest.mark.timeout(600)  # the first use downloads PostgreSQL

OFFER = "UPDATE waitlist SET status = 'offered', slot_id = 88 WHERE client = 'C-1042'"
WAITLIST = "SELECT * FROM waitlist ORDER BY client"
COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


async def test_the_model_sees_the_names_and_the_schema(desk, model):
    finished = await desk.use("sql_schema", database="clinic")

    offered = {x["function"]["name"]: x["function"] for x in json.loads(model.bodies[0])["tools"]}
    assert offered["sql_query"]["parameters"]["properties"]["database"]["enum"] == ["clinic"]
    assert all(word in finished.result for word in ("2 tables", "waitlist", "slot_id", "REFERENCES slots"))
    assert "waitlist" not in (await desk.use("sql_schema", database="clinic", table="SLOTS")).result


async def test_a_query_runs_unasked_with_its_values_bound(desk, chat):
    sql = (
        "SELECT client, slot_id FROM waitlist WHERE status = :status AND client LIKE 'C-%' ORDER BY 1; -- :x"
    )

    finished = await desk.query(sql, parameters={"status": "waiting"})

    assert finished.result == '2 rows:\n["client","slot_id"]\n["C-1042",null]\n["C-1043",null]'
    assert json.loads(chat.session.log.blobs.path(finished.table).read_bytes())["rows"][0] == ["C-1042", None]
    quoted = await desk.query(sql, parameters={"status": "' OR ''='"})
    assert quoted.result == '0 rows:\n["client","slot_id"]'
    assert "no value for :status" in (await desk.query(sql, parameters={"state": 1})).result


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM waitlist",
        "SELECT 1; DELETE FROM waitlist",
        "SELECT 1; COMMIT; DELETE FROM waitlist",
        "WITH x AS (SELECT 1) DELETE FROM waitlist",
        "WITH x AS (DELETE FROM waitlist RETURNING *) SELECT * FROM x",
        "EXPLAIN ANALYZE DELETE FROM waitlist",
        "CREATE TEMP TABLE x (a int)",
        "-- nothing",
    ],
)
async def test_a_query_cannot_write(desk, sql):
    assert (await desk.query(sql)).status == "error"
    assert len(desk.rows(WAITLIST)) == 3


async def test_endless_rows_are_cut_and_the_cut_is_told(desk, chat):
    finished = await desk.query(COUNTING + "SELECT i FROM n")

    assert finished.result.startswith("Cut: only the first 200 of more than 10,000 rows.")
    table = json.loads(chat.session.log.blobs.path(finished.table).read_bytes())
    assert (len(table["rows"]), table["note"]) == (
        results.TABLE_ROWS,
        "The first 10,000 of more than 10,000 rows",
    )


async def test_a_slow_query_ends_at_the_time_limit(desk, monkeypatch):
    monkeypatch.setattr(backend, "QUERY_SECONDS", 0.3)

    assert "time limit of 0.3 s" in (await desk.query(COUNTING + "SELECT count(*) FROM n")).result


async def test_stop_ends_a_preview_and_frees_the_rows(desk, chat):
    def is_locked():
        on_server = isinstance(desk.other, psycopg.Connection)
        try:
            desk.other.execute("SELECT FROM slots FOR UPDATE NOWAIT" if on_server else "BEGIN IMMEDIATE; END")
        except psycopg.errors.LockNotAvailable, apsw.BusyError:
            return True
        return False

    endless = f"({COUNTING} SELECT count(*) FROM n WHERE i > slots.id)"
    sql = f"UPDATE slots SET state = CASE id WHEN 87 THEN 'x' ELSE CAST({endless} AS text) END"
    desk.start("sql_execute", database="clinic", sql=sql)
    await eventually(is_locked)

    chat.session.stop()

    assert (await desk.ending()).status == "cancelled"
    await eventually(lambda: not is_locked(), seconds=10)


async def test_a_write_is_shown_first_and_holds_no_lock_meanwhile(desk):
    before = desk.rows(WAITLIST)

    preview = await desk.propose(OFFER)

    assert (preview.summary, preview.lead, preview.shape) == ("Change 1 row in clinic", OFFER, "table")
    assert preview.text == "waitlist\n  C-1042\n    status: waiting → offered\n    slot_id: NULL → 88"
    assert desk.rows(WAITLIST) == before
    desk.other.execute("UPDATE waitlist SET status = 'gone' WHERE client = 'C-1043'")
    assert (await desk.approve()).result == "Changed 1 row in clinic. waitlist: 1 updated."
    assert desk.rows(WAITLIST)[1:] == [("C-1042", "offered", 88), ("C-1043", "gone", None)]


async def test_a_rejected_write_leaves_no_trace(desk, chat, home):
    await desk.propose("DELETE FROM waitlist")
    await desk.reject()

    assert len(desk.rows(WAITLIST)) == 3
    assert [
        x for x in home.rglob("*") if x.is_file() and len(x.name) == 64 and b"C-1042" in x.read_bytes()
    ] == []


@pytest.mark.parametrize(
    "meanwhile",
    [
        "UPDATE waitlist SET slot_id = 87 WHERE client = 'C-1042'",
        "INSERT INTO waitlist VALUES ('C-1044', 'waiting', NULL)",
        "UPDATE slots SET state = 'shut' WHERE id = 88",
    ],
)
async def test_a_real_difference_brings_a_fresh_card(desk, meanwhile):
    state = "(SELECT state FROM slots WHERE id = 88)"
    await desk.propose(f"UPDATE waitlist SET status = {state} || current_timestamp WHERE status = 'waiting'")
    desk.other.execute(meanwhile)

    assert "changed after it was shown" in (await desk.approve()).notice
    assert desk.rows(WAITLIST)[1][1] == "waiting"
    assert (await desk.approve()).status == "ok"


async def test_a_change_at_the_last_moment_is_not_committed(desk, chat):
    def interfere(event):
        if type(event).__name__ == "CallStarted":
            desk.other.execute("UPDATE waitlist SET status = 'gone' WHERE client = 'C-1042'")

    await desk.propose(OFFER)
    chat.session.subscribe(interfere)

    assert "gone → offered" in (await desk.approve()).preview.text
    assert desk.rows(WAITLIST)[1] == ("C-1042", "gone", None)


async def test_a_random_choice_is_the_one_that_was_shown(desk):
    desk.other.execute(f"INSERT INTO slots {COUNTING} SELECT i + 100, 'open' FROM n LIMIT 500")
    one = "(SELECT id FROM slots ORDER BY random() LIMIT 1)"
    preview = await desk.propose(f"UPDATE slots SET state = 'won' WHERE id = {one}")

    assert (await desk.approve()).status == "ok"
    assert desk.rows("SELECT id FROM slots WHERE state = 'won'") == [(int(preview.table.rows[0][1]),)]


async def test_an_edit_runs_at_once_only_within_the_rows_shown(desk):
    await desk.propose("UPDATE waitlist SET status = 'a' WHERE status = 'waiting'")
    assert (await desk.approve("UPDATE waitlist SET status = 'b' WHERE client = 'C-1042'")).status == "ok"

    await desk.propose("UPDATE waitlist SET status = 'c' WHERE client = 'C-1042'")
    assert "did not show" in (await desk.approve("UPDATE waitlist SET status = 'c'")).notice
    await desk.reject()

    await desk.propose("INSERT INTO slots VALUES (1, 'x')")
    assert "did not show" in (await desk.approve("INSERT INTO slots VALUES (1, 'x'), (2, 'x')")).notice
    assert (await desk.approve("INSERT INTO slots VALUES (3, 'y')")).status == "ok"
    assert [row[1] for row in desk.rows(WAITLIST)] == ["offered", "b", "waiting"]


async def test_a_long_card_is_capped_and_an_edit_cannot_hide_behind_the_cap(desk):
    desk.other.execute(f"INSERT INTO slots {COUNTING} SELECT i + 100, 'open' FROM n LIMIT 900")

    preview = await desk.propose("UPDATE slots SET state = 'shut' WHERE id BETWEEN 101 AND 600")

    assert preview.table.note == "Showing 200 of 500 rows. slots: 500 updated."
    assert len(preview.table.rows) == 200
    assert "did not show" in (await desk.approve("UPDATE slots SET state = 'shut' WHERE id > 100")).notice


async def test_many_rows_are_bound_and_returned(desk):
    rows = [{"id": number, "state": f"'{number}; --"} for number in range(3)]

    finished = await desk.execute("INSERT INTO slots VALUES (:id, :state) RETURNING id", parameters=rows)

    assert finished.result.endswith('3 rows:\n["id"]\n[0]\n[1]\n[2]')
    assert desk.rows("SELECT state FROM slots WHERE id = 2") == [("'2; --",)]


async def test_none_and_unknown_are_told_apart(desk):
    nothing = await desk.propose("DELETE FROM waitlist WHERE client = 'nobody'")
    assert (nothing.text, nothing.warnings) == ("No row would change.", ())
    await desk.reject()

    dropping = await desk.propose("DROP TABLE waitlist")
    assert (dropping.summary, dropping.undoable) == ("Change the schema of clinic", False)
    assert "cannot show a schema change" in dropping.warnings[0]
    assert len(desk.rows(WAITLIST)) == 3
    finished = await desk.approve()
    assert "0 rows" not in dropping.text + finished.result
    assert "waitlist" not in (await desk.use("sql_schema", database="clinic")).result


async def test_too_many_rows_are_not_shown_but_can_be_changed(desk, monkeypatch):
    for module in ("sqlite.capture", "postgres.trial"):
        monkeypatch.setattr(f"sayso.tools.sql.{module}.MAX_CHANGED_ROWS", 1)

    preview = await desk.propose("DELETE FROM waitlist")

    assert ("too much to show" in preview.warnings[0], preview.undoable) == (True, False)
    assert len(desk.rows(WAITLIST)) == 3
    assert ((await desk.approve()).status, desk.rows(WAITLIST)) == ("ok", [])


@pytest.mark.parametrize("sql", ["BEGIN; DELETE FROM waitlist; COMMIT", "DELETE FROM waitlist; END"])
async def test_a_statement_cannot_commit_itself(desk, sql):
    assert "one transaction" in await desk.refused(sql)
    assert len(desk.rows(WAITLIST)) == 3


async def test_a_write_that_would_fail_at_the_commit_gets_no_card(desk):
    desk.other.execute("CREATE TABLE notes (slot int REFERENCES slots DEFERRABLE INITIALLY DEFERRED)")

    assert "foreign key" in (await desk.refused("INSERT INTO notes VALUES (5)")).lower()


async def test_a_rule_covers_only_its_verb_and_table(desk, chat):
    chat.settings.update(rules=(Rule("allow", "sql_execute", statement="INSERT slots"),))
    insert = "INSERT INTO slots VALUES (1, 'x')"

    assert (await desk.use("sql_execute", database="clinic", sql=insert)).status == "ok"
    for sql in (f"{insert} ON CONFLICT (id) DO UPDATE SET state = 'y'", "DELETE FROM waitlist"):
        await desk.propose(sql)
        await desk.reject()
    assert desk.rows("SELECT state FROM slots WHERE id = 1") == [("x",)]


async def test_a_script_hands_rows_to_a_write_intact(desk, chat):
    binary = "bytea" if isinstance(desk.other, psycopg.Connection) else "blob"
    for table in ("old", "new"):
        desk.other.execute(f"CREATE TABLE {table}_bills (id int, due date, sum numeric, scan {binary})")
    scan = "'\\x00ff'" if binary == "bytea" else "x'00ff'"
    desk.other.execute(
        f"INSERT INTO old_bills {COUNTING} SELECT i, '2026-01-31', 0.10, {scan} FROM n LIMIT 300"
    )
    code = (
        "rows = sql_query(database='clinic', sql='SELECT * FROM old_bills')\n"
        "sql = 'INSERT INTO new_bills VALUES (:id, :due, :sum, :scan)'\n"
        "sql_execute(database='clinic', sql=sql, parameters=rows)"
    )

    desk.start("run_python", code=code)

    assert (await chat.card()).approval.preview.summary == "Add 300 rows to clinic"
    await desk.approve()
    assert desk.rows("SELECT * FROM new_bills") == desk.rows("SELECT * FROM old_bills")


async def test_numbers_with_a_fraction_are_bound_as_numbers(desk, chat):
    desk.other.execute("CREATE TABLE bills (id int PRIMARY KEY, total numeric(8, 2))")
    desk.other.execute("INSERT INTO bills VALUES (1, 1.25)")
    code = (
        "rows = sql_query('clinic', 'SELECT * FROM bills')\n"
        "sql_execute('clinic', 'UPDATE bills SET total = :total * 2 WHERE id = :id', rows)"
    )
    desk.start("run_python", code=code)
    await chat.card()
    await desk.approve()

    raised = await desk.query("SELECT round(total * :rate, 2) FROM bills", parameters={"rate": 1.1})

    assert raised.result.endswith("[2.75]")


async def test_an_updated_row_is_called_by_its_name(desk):
    desk.other.execute("CREATE TABLE staff (id int PRIMARY KEY, first_name text, last_name text, room text)")
    desk.other.execute("INSERT INTO staff VALUES (7, 'Ann', 'Lee', 'A')")

    preview = await desk.propose("UPDATE staff SET room = 'B'")

    assert preview.table.rows == (("staff", "7 · Ann Lee", "room", "A", "B"),)


async def test_a_sum_of_whole_numbers_is_whole(desk):
    assert (await desk.query("SELECT sum(CAST(id AS bigint)) FROM slots")).result.endswith("[175]")
