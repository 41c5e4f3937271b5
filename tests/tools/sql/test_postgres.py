import pytest

from sayso.settings.rules import Rule
from tests.support.postgres import PASSWORD

pytestmark = pytest.mark.timeout(600)  # the first use downloads PostgreSQL

# A sequence is not rolled back, so it tells whether the function ever ran.
NOISY = """
CREATE SEQUENCE calls;
CREATE FUNCTION noisy(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN nextval(''calls''); END';
CREATE FUNCTION on_change() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM noisy(1); RETURN NEW; END';
"""
CALLED = "SELECT is_called FROM calls"


@pytest.mark.parametrize(
    ("setup", "sql"),
    [
        ("", "SELECT noisy(1)"),
        ("", 'SELECT public . "noisy" /* hidden */ (1)'),
        ("", "SELECT (1).noisy"),
        ("", r'SELECT U&"\006eoisy"(1)'),
        ("", "SELECT pg_advisory_lock(1)"),
        ("", "SELECT query_to_xml('SELECT 1', true, true, '')"),
        ("CREATE VIEW a AS SELECT noisy(1); CREATE VIEW b AS TABLE a", "TABLE b"),
        ("CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = noisy)", "SELECT ### 1"),
        ("CREATE DOMAIN loud AS int CHECK (noisy(VALUE) > 0)", "SELECT 1::loud"),
    ],
)
async def test_a_query_that_might_act_asks_before_it_runs(postgres, setup, sql):
    postgres.other.execute(NOISY + setup)

    preview = await postgres.propose(sql, tool="sql_query")

    assert "may not contain its effects" in preview.warnings[0]


async def test_such_a_query_runs_once_approved_and_never_in_read_only_mode(postgres, chat):
    await postgres.propose("SELECT pg_try_advisory_lock(1)", tool="sql_query")
    assert (await postgres.approve()).result.endswith("[true]")

    chat.settings.update(read_only=True)
    assert (await postgres.query("SELECT pg_try_advisory_lock(1)")).status == "denied"
    assert (await postgres.query("SELECT 1")).status == "ok"


async def test_ordinary_queries_do_not_ask(postgres):
    postgres.other.execute(NOISY + "CREATE VIEW noisy_slots AS SELECT upper(state) AS noisy FROM slots")
    for sql in (
        "SELECT count(*), string_agg(noisy, ','), to_char(now(), 'YYYY'), random() FROM noisy_slots",
        "SELECT rank() OVER (ORDER BY id), coalesce(state, 'system'), round(id / 3.0, 1) FROM slots",
        "-- sizes\nSELECT pg_size_pretty(pg_total_relation_size('slots')) FROM information_schema.tables",
        "EXPLAIN SELECT * FROM generate_series(1, 3)",
        "SHOW server_version",
    ):
        assert (await postgres.query(sql)).status == "ok", sql


@pytest.mark.parametrize(("width", "shown"), [(400, True), (401, False)])
async def test_the_widest_table_that_is_previewed(postgres, width, shown):
    columns = ", ".join(f"c{number} int" for number in range(width))
    postgres.other.execute(f"CREATE TABLE wide ({columns}); INSERT INTO wide (c7) VALUES (1)")

    preview = await postgres.propose("UPDATE wide SET c7 = 2 RETURNING *")

    assert ("c7: 1 → 2" in preview.text) == shown
    assert (await postgres.approve()).status == "ok"
    assert postgres.other.execute("SELECT c7 FROM wide").fetchall() == [(2,)]


async def test_values_keep_their_digits(postgres):
    sql = "SELECT 1.10, 12345678901234567890.5, 'infinity'::date, '1 month'::interval, ARRAY[1], 'NaN'::float"

    assert (await postgres.query(sql)).result.endswith(
        '[1.1,"12345678901234567890.5","infinity","1 mon","[1]","nan"]'
    )


async def test_a_query_cannot_copy_to_a_file(postgres, tmp_path):
    for start in ("", "--\r", "/* /* */ SELECT */"):
        assert (
            "only reads" in (await postgres.query(f"{start}COPY slots TO '{tmp_path}/x' --\nSELECT")).result
        )


@pytest.mark.parametrize(
    ("setup", "sql"),
    [
        ("", "UPDATE slots SET state = noisy(1)"),
        ("", "DELETE FROM waitlist; SELECT noisy(1)"),
        ("", "DO 'BEGIN PERFORM noisy(1); END'"),
        ("", "WITH x AS (DELETE FROM waitlist) UPDATE slots SET state = noisy(1)"),
        ("CREATE TABLE t (a int CHECK (noisy(a) > 0))", "INSERT INTO t VALUES (1)"),
        (
            "CREATE TABLE t (a int, b int DEFAULT nextval('calls') + noisy(random()::int))",
            "INSERT INTO t VALUES (1)",
        ),
        (
            "CREATE TRIGGER t BEFORE UPDATE ON slots FOR EACH ROW EXECUTE FUNCTION on_change()",
            "UPDATE slots SET state = 'x'",
        ),
        (
            "CREATE TRIGGER t AFTER DELETE ON waitlist FOR EACH ROW EXECUTE FUNCTION on_change()",
            "DELETE FROM slots",
        ),
    ],
)
async def test_a_write_that_a_rollback_may_not_contain_asks_before_it_runs_at_all(postgres, setup, sql):
    postgres.other.execute(NOISY + setup)

    preview = await postgres.propose(sql)

    assert preview.summary == "Run a statement in clinic without a preview"
    assert "unknown" in preview.warnings[0]
    assert postgres.rows(CALLED) == [(False,)]
    assert (await postgres.approve()).status == "ok"
    assert postgres.rows(CALLED) == [(True,)]


async def test_no_rule_lets_a_write_without_a_preview_through(postgres, chat):
    postgres.other.execute(NOISY)
    chat.settings.update(rules=(Rule("allow", "sql_execute", statement="UPDATE slots"),))

    await postgres.propose("UPDATE slots SET state = noisy(1)")

    assert postgres.rows(CALLED) == [(False,)]


async def test_times_and_generated_keys_do_not_stand_in_the_way(postgres):
    postgres.other.execute("""CREATE TABLE visits (
        id serial PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY, code uuid DEFAULT gen_random_uuid(),
        made timestamptz DEFAULT now(), seen timestamptz, token uuid, epoch numeric, luck float)""")
    preview = await postgres.propose(
        "INSERT INTO visits (id, seen, token, epoch, luck) VALUES "
        "(DEFAULT, current_timestamp(3), gen_random_uuid(), extract(epoch FROM now()), random()) RETURNING id"
    )
    postgres.other.execute("INSERT INTO visits DEFAULT VALUES")

    assert (preview.table.rows[0], preview.undoable) == (
        ("visits", "new row", "id", "", "(automatic)"),
        False,
    )
    finished = await postgres.approve()
    ((key, same_time),) = postgres.rows("SELECT id, seen = made::timestamptz(3) FROM visits WHERE luck >= 0")
    assert finished.result.endswith(f"[{key}]") and same_time


@pytest.mark.parametrize(
    ("sql", "text"),
    [
        ("UPDATE slots SET id = 5 WHERE id = 88; -- moved", "slots\n  88\n    id: 88 → 5"),
        ('UPDATE "Loose" SET a = a + 1 RETURNING *', '"Loose"\n  row\n    a: 1 → 2'),
        (
            "UPDATE public.slots AS s SET state = (w.status IS DISTINCT FROM 'x')::text FROM waitlist w "
            "WHERE w.slot_id = s.id OR false",
            "slots\n  87\n    state: held → true",
        ),
        (
            "INSERT INTO slots VALUES (88, 'x'), (9, 'y') "
            "ON CONFLICT (id) DO UPDATE SET state = excluded.state",
            "slots\n  88\n    state: open → x\n  9 (new)\n    id: 9\n    state: y",
        ),
        ("UPDATE parts SET a = 2", "parts\n  row\n    a: 1 → 2"),
    ],
)
async def test_rows_are_paired_whatever_the_statement(postgres, sql, text):
    postgres.other.execute("""
        CREATE TABLE "Loose" AS SELECT 1 AS a;
        CREATE TABLE parts (a int) PARTITION BY LIST (a);
        CREATE TABLE one PARTITION OF parts FOR VALUES IN (1);
        CREATE TABLE two PARTITION OF parts FOR VALUES IN (2);
        INSERT INTO parts VALUES (1)""")

    assert (await postgres.propose(sql)).text == text
    assert (await postgres.approve()).status == "ok"


async def test_rows_that_have_only_moved_on_disk_need_no_second_card(postgres):
    await postgres.propose("UPDATE waitlist SET status = 'x'")
    postgres.other.execute("UPDATE waitlist SET status = status WHERE client = 'C-1041'")

    assert (await postgres.approve()).status == "ok"


async def test_a_cascade_is_said_to_be_unseen(postgres):
    preview = await postgres.propose("DELETE FROM slots WHERE id = 87")

    assert preview.summary == "Change at least 1 row in clinic"
    assert "rows in waitlist, which are not shown" in preview.warnings[0]


async def test_the_password_is_nowhere_on_disk_and_is_asked_for_after_a_restart(postgres, chat, home, model):
    await postgres.execute("DELETE FROM waitlist")
    await chat.restart()

    assert "Give the password again" in (await postgres.query("SELECT 1")).result
    written = [path.read_bytes() for path in home.rglob("*") if path.is_file()] + model.bodies
    assert not any(PASSWORD[:7].encode() in content for content in written)
