import sqlite3
from contextlib import closing

import pytest

from sayso.errors import SaysoError
from sayso.settings.databases import Database
from sayso.tools.sql.addresses import adopt_database
from tests.knowledge.documents.support import labels, texts
from tests.support.model import call, say
from tests.support.postgres import PostgresServer

QUERY = "SELECT id, tool, fault FROM repairs WHERE open; "


@pytest.fixture
def postgres_url():
    with PostgresServer() as server:
        yield server.new_database()


@pytest.fixture
def execute(chat, tmp_path):
    path = tmp_path.resolve() / "club/club.db"
    path.parent.mkdir()

    def execute(sql):
        with closing(sqlite3.connect(path)) as database, database:
            return database.execute(sql).fetchall()

    execute("CREATE TABLE repairs (id INTEGER PRIMARY KEY, tool, fault, open)")
    execute(
        "INSERT INTO repairs VALUES (7, 'drill', 'smoking motor', 1), (8, 'drill', NULL, 1),"
        "(9, 'saw', 'blunt', 0)"
    )
    chat.settings.update(databases=(Database("club", f"sqlite:///{path}"),))
    return execute


async def test_a_hit_leads_to_the_row_as_it_is_now(documents, execute):
    await documents.add_query("repairs", "club", QUERY)
    await documents.finish()
    [passage] = await documents.search("motor")
    reference = passage.reference
    assert (reference.label, reference.text) == ("repairs, id 7", "id: 7\ntool: drill\nfault: smoking motor")
    assert await labels(documents, "blunt") == []
    assert (await documents.view(reference)).notice == ""

    await documents.cancel()
    execute("UPDATE repairs SET fault = 'motor replaced' WHERE id = 7")
    assert await labels(documents, "drill motor") == ["repairs, id 8"]
    view = await documents.view(reference)
    assert view.table.rows == ((7, "drill", "motor replaced"),)
    assert "has changed" in view.notice

    await documents.rescan()
    await documents.finish()
    assert await texts(documents, "motor") == ["id: 7\ntool: drill\nfault: motor replaced"]
    execute("UPDATE repairs SET open = 0")
    assert await texts(documents, "motor") == []
    assert "no longer gives" in (await documents.view(reference)).notice


@pytest.mark.parametrize(
    ("database", "sql", "key", "message"),
    [
        ("club", "DELETE FROM repairs RETURNING *", "", "syntax"),
        ("club", "SELECT 1); DELETE FROM repairs; SELECT (1", "", "only reads"),
        ("club", QUERY, "tool", "cannot tell the rows apart"),
        ("club", QUERY, "fault", "cannot tell the rows apart"),
        ("club", QUERY, "number", "no column number"),
        ("other", QUERY, "", "no database called other"),
    ],
)
async def test_a_bad_query_is_refused_and_changes_nothing(documents, execute, database, sql, key, message):
    with pytest.raises(SaysoError, match=message):
        await documents.add_query("repairs", database, sql, key)

    assert documents.sources == ()
    assert execute("SELECT count(*) FROM repairs") == [(3,)]


async def test_a_query_with_too_many_rows_is_refused(documents, execute, monkeypatch):
    monkeypatch.setattr("sayso.tools.sql.results.SCRIPT_ROWS", 1)

    with pytest.raises(SaysoError, match="The query gives over"):
        await documents.add_query("repairs", "club", QUERY)


@pytest.mark.timeout(600)  # the first use downloads PostgreSQL
async def test_postgresql_rows_with_a_uuid_for_a_key(chat, documents, postgres_url):
    key = "00000000-0000-0000-0000-000000000007"
    name, url = adopt_database(f"club={postgres_url}", chat.engine.keys)
    chat.settings.update(databases=(Database(name, url),))

    await documents.add_query(
        "repairs", name, f"SELECT '{key}'::uuid AS id, '50% of a motor' AS fault -- all"
    )
    await documents.finish()

    assert await labels(documents, "motor") == [f"repairs, id {key}"]


async def test_a_database_that_cannot_answer_serves_nothing(chat, model, documents, execute):
    await documents.add_query("repairs", "club", QUERY)
    await documents.finish()
    execute("ALTER TABLE repairs RENAME TO jobs")
    model.script(call("search_documents", query="motor"), say("No idea."))

    await chat.ask()

    assert "smoking" not in chat.results[0] and "cannot be reached" in chat.results[0]
    assert "repairs" in (await documents.statuses())[0].problem


async def test_rows_of_a_local_only_file_stay_local(chat, model, documents, execute, tmp_path):
    await documents.add_query("repairs", "club", QUERY)
    await documents.finish()
    chat.settings.update_workspace(str(tmp_path / "club"), local_models_only=True)
    model.script(*[call("search_documents", query="motor"), say("Done.")] * 2)

    await chat.ask(model="big-cloud")
    await chat.ask(model="scripted")

    assert ["smoking" in result for result in chat.results] == [False, True]
