import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from sayso.errors import SaysoError
from sayso.journal import tables
from sayso.journal.database import open_database
from sayso.journal.requests import Request
from sayso.journal.store import Store
from tests.support.model import call, say


def test_the_migrations_build_exactly_the_declared_tables(tmp_path):
    database = open_database(tmp_path / "sayso.db")
    with database.connect() as connection:
        context = MigrationContext.configure(connection)

        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
    database.dispose()


def test_data_from_a_newer_version_is_refused(tmp_path):
    Store(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "sayso.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(SaysoError, match="newer Sayso"):
        Store(tmp_path)


def test_a_damaged_database_is_named_and_kept(tmp_path):
    (tmp_path / "sayso.db").write_bytes(b"not a database" * 100)

    with pytest.raises(SaysoError, match=r"sayso\.db"):
        Store(tmp_path)
    assert (tmp_path / "sayso.db").read_bytes() == b"not a database" * 100


async def test_no_write_starts_unless_its_intent_is_stored(chat, model, workspace, home):
    model.script(call("write_file", path="a.txt", content="x"), say("Done."))
    chat.send()
    card = await chat.card()
    chat.session.approve(card.id)
    with closing(sqlite3.connect(home / "sayso.db")) as connection:
        connection.execute(
            "CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'full'); END"
        )

        failed = await chat.ending()
        assert (failed.status, list(workspace.iterdir())) == ("failed", [])
        assert "cannot use its database" in failed.text
        connection.execute("DROP TRIGGER full")

    chat.session.resume()
    assert (await chat.ending()).status == "answered"
    assert (workspace / "a.txt").read_text() == "x"


items = st.lists(st.sampled_from([b"1", b"2", b"3"]), max_size=6)


@given(items, items)
def test_a_request_is_its_predecessor_plus_the_changes(old, new):
    changes = Request(b"head", new).changes_since(Request(b"head", old))

    assert changes.head is None
    assert old[: changes.keep] + [item.encode() for item in changes.add] == new
