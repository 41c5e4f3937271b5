from contextlib import closing

import apsw
import psycopg
import pytest

from sayso.tools.sql.addresses import adopt_database
from tests.support.chat import eventually
from tests.support.model import call, say
from tests.support.postgres import PostgresServer

# Made-up data.
CLINIC = """
CREATE TABLE slots (id INTEGER PRIMARY KEY, state TEXT);
CREATE TABLE waitlist (client TEXT PRIMARY KEY, status TEXT,
    slot_id INTEGER REFERENCES slots ON DELETE CASCADE);
INSERT INTO slots VALUES (87, 'held'), (88, 'open');
INSERT INTO waitlist VALUES ('C-1041', 'offered', 87),
    ('C-1042', 'waiting', NULL), ('C-1043', 'waiting', NULL);
"""


class Desk:
    """A conversation with one database, named clinic, and another program's connection to it."""

    def __init__(self, chat, model, url, other):
        self.chat, self.model, self.other = chat, model, other
        self.options = {"databases": dict([adopt_database(f"clinic={url}", chat.engine.keys)])}
        other.execute(CLINIC)

    def rows(self, sql):
        return self.other.execute(sql).fetchall()

    def start(self, tool, **arguments):
        self.model.script(call(tool, **arguments), say("Done."))
        self.chat.send(**self.options)

    async def ending(self):
        await self.chat.ending()
        return self.chat.calls[-1].finished

    async def use(self, tool, **arguments):
        """How a call ends that needs no card."""
        self.start(tool, **arguments)
        return await self.ending()

    async def query(self, sql, **more):
        return await self.use("sql_query", database="clinic", sql=sql, **more)

    async def refused(self, sql, **more):
        finished = await self.use("sql_execute", database="clinic", sql=sql, **more)
        assert finished.status == "error"
        return finished.result

    async def propose(self, sql, tool="sql_execute", **more):
        self.start(tool, database="clinic", sql=sql, **more)
        return (await self.chat.card()).approval.preview

    async def approve(self, sql=None):
        """The result, or the fresh card if one comes instead."""
        waiting = self.chat.calls[-1]
        shown = waiting.approval
        self.chat.session.approve(waiting.id, sql and {"database": "clinic", "sql": sql})
        await eventually(lambda: waiting.finished or waiting.approval is not shown)
        return await self.ending() if waiting.finished else waiting.approval

    async def reject(self):
        self.chat.session.reject(self.chat.calls[-1].id)
        await self.ending()

    async def execute(self, sql, **more):
        await self.propose(sql, **more)
        finished = await self.approve()
        assert getattr(finished, "status", None) == "ok", finished
        return finished


@pytest.fixture
def file(workspace):
    return workspace / "clinic.db"


@pytest.fixture
def sqlite(chat, model, file):
    with closing(apsw.Connection(str(file))) as other:
        yield Desk(chat, model, f"sqlite:///{file}", other)


@pytest.fixture(scope="session")
def server():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres(chat, model, server):
    url = server.new_database()
    with psycopg.connect(url, autocommit=True) as other:
        yield Desk(chat, model, url, other)


@pytest.fixture(params=["sqlite", "postgres"])
def desk(request, chat):
    return request.getfixturevalue(request.param)
