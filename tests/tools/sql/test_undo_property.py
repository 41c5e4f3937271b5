"""Any sequence of approved SQLite changes, then Undo, restores the start exactly."""

import asyncio
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import apsw
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.journal.blobs import Blobs
from sayso.settings.keys import Keys
from sayso.tools.changes import apply_changes, reverse
from sayso.tools.contract import ToolError
from sayso.tools.sql.jobs import Jobs
from sayso.tools.sql.link import Link
from sayso.tools.sql.writing import SqlExecute

SCHEMA = """
CREATE TABLE parent (k INTEGER PRIMARY KEY AUTOINCREMENT, v UNIQUE ON CONFLICT REPLACE);
CREATE TABLE child (k REFERENCES parent ON DELETE CASCADE ON UPDATE SET NULL, v REAL);
CREATE TABLE nullable (k TEXT PRIMARY KEY, v);
CREATE TABLE clustered (v, k TEXT COLLATE NOCASE PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE computed (k, twice AS (k || k), v, kept AS (typeof(v)) STORED);
CREATE TABLE both_at_once (twice AS (k || k), v UNIQUE, k PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE "odd "" name" (k, v, rowid DEFAULT 'mine');
CREATE TABLE descending (k INTEGER PRIMARY KEY DESC, v);
CREATE TABLE audit (id INTEGER PRIMARY KEY AUTOINCREMENT, what,
    at DEFAULT (julianday()), salt DEFAULT (random()));
CREATE VIRTUAL TABLE words USING fts5(k, v);
CREATE VIRTUAL TABLE old_words USING fts4(k, v);
CREATE VIRTUAL TABLE mirror USING fts5(v, content = child);
CREATE TRIGGER added AFTER INSERT ON child BEGIN INSERT INTO mirror (rowid, v) VALUES (NEW.rowid, NEW.v); END;
CREATE TRIGGER log AFTER DELETE ON nullable BEGIN INSERT INTO audit (what) VALUES (OLD.v); END;
CREATE TRIGGER log_too AFTER INSERT ON nullable BEGIN INSERT INTO audit (what) VALUES (NEW.v); END;
"""
TABLES = [
    "parent",
    "child",
    "nullable",
    "clustered",
    "computed",
    "both_at_once",
    "descending",
    "words",
    "old_words",
]
TABLES.append('"odd "" name"')

values = st.sampled_from(["NULL", "1", "2", "3", "1.0", "2.5", "'a'", "'A'", "'1'", "''", "x'4100'", "9e999"])
conditions = st.sampled_from(["1", "k = 1", "k IS NULL", "v > 1", "k = 'a'", "random() > 0"])
statements = st.builds(
    str.format,
    st.sampled_from(
        [
            "INSERT INTO {0} (k, v) VALUES ({1}, {2})",
            "REPLACE INTO {0} (k, v) VALUES ({1}, {2}), ({2}, {1})",
            "INSERT OR IGNORE INTO {0} (k, v) SELECT k, v FROM child",
            "UPDATE {0} SET v = {1} WHERE {3}",
            "UPDATE OR REPLACE {0} SET k = {1} WHERE {3}",
            "UPDATE {0} SET k = k + 10, v = v || 'x' WHERE {3}",
            "DELETE FROM {0} WHERE {3}",
            "DELETE FROM {0}",
            "DELETE FROM sqlite_sequence",
        ]
    ),
    st.sampled_from(TABLES),
    values,
    values,
    conditions,
)


def create(path):
    with closing(apsw.Connection(path)) as connection, connection:
        connection.execute(SCHEMA)
        for table in TABLES:
            connection.execute(f"INSERT INTO {table} (k, v) VALUES (2, 2), (1, 'a'), (3, 1)")
        connection.execute("""
            INSERT INTO nullable VALUES (NULL, 1), (NULL, 1);
            INSERT INTO child VALUES (99, 'an orphan'), (1, 1), (1, 1);
            ALTER TABLE child ADD COLUMN late REAL DEFAULT 5""")


def dump(path):
    """Every stored value with its type and rowid, including counters and the inside of indexes."""
    with closing(apsw.Connection(path)) as connection:
        tables = "SELECT name, wr FROM pragma_table_list WHERE schema = 'main' AND type <> 'virtual'"
        found = {}
        for name, without_rowid in connection.execute(tables).fetchall():
            columns = "*" if without_rowid else "_rowid_, *"
            rows = connection.execute(f'SELECT {columns} FROM "{name.replace(chr(34), chr(34) * 2)}"')
            found[name] = repr(rows.fetchall())
        return found


async def approve_all(path, blobs, calls):
    tool = SqlExecute({"db": Link("db", f"sqlite:///{path}", Keys("test"))}, Jobs())
    changes = []
    context = SimpleNamespace(blobs=blobs, nested=False, shown=lambda _: None, restate_changes=changes.extend)
    for sql in calls:
        arguments, before = {"database": "db", "sql": "; ".join(sql)}, dump(path)
        plan = None
        with suppress(ToolError):  # it breaks a constraint
            plan = await tool.plan(arguments, context)
        assert dump(path) == before
        if plan:
            assert plan.preview.undoable, plan.preview.warnings
            await tool.run(arguments, context, plan)
    return changes


@settings(max_examples=80)
@given(st.lists(st.lists(statements, min_size=1, max_size=3), min_size=1, max_size=5))
def test_undo_restores_the_start_exactly(calls):
    with tempfile.TemporaryDirectory() as folder:
        path, blobs = str(Path(folder, "test.db").resolve()), Blobs(Path(folder, "blobs"))
        create(path)
        start = dump(path)

        changes = asyncio.run(approve_all(path, blobs, calls))
        end = dump(path)
        apply_changes(reverse(changes), blobs)

        assert dump(path) == start
        apply_changes(changes, blobs)  # as when a later part of an undo is refused
        assert dump(path) == end
