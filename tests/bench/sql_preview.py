"""Previewing, committing and undoing 100,000 rows, and how long the event loop waits meanwhile."""

import asyncio
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import apsw
import psycopg

from sayso.journal.blobs import Blobs
from sayso.settings.keys import Keys
from sayso.tools.changes import apply_changes, reverse
from sayso.tools.sql.addresses import adopt_database
from sayso.tools.sql.jobs import Jobs
from sayso.tools.sql.link import Link
from sayso.tools.sql.writing import SqlExecute
from tests.bench.figure import Figure
from tests.support.postgres import PostgresServer

ORDERS = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, state TEXT, total REAL, placed TEXT, note TEXT);
INSERT INTO orders WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
SELECT i, 'customer ' || (i % 997), 'open', i * 0.37, '2026-01-31', 'Leave it by the door' FROM n;
"""
STATEMENTS = {
    "1 row": "UPDATE orders SET state = 'sent' WHERE id = 5",
    "100,000 deleted": "DELETE FROM orders",
    "100,000 added": "INSERT INTO orders SELECT -id, customer, state, total, placed, note FROM orders",
    "100,000 updated": "UPDATE orders SET state = 'sent', total = total * 2",
}


async def watched(work):
    """Its result, its seconds, and the longest that the loop was kept waiting."""
    task = asyncio.ensure_future(work)
    began = last = time.perf_counter()
    longest = 0.0
    while not task.done():
        await asyncio.wait([task], timeout=0.01)
        longest, last = max(longest, time.perf_counter() - last - 0.01), time.perf_counter()
    return task.result(), last - began, longest


async def figures(kind, url, blobs):
    keys, changes, stalls = Keys("bench"), [], []
    tool = SqlExecute({"shop": Link(*adopt_database(f"shop={url}", keys), keys)}, Jobs())
    context = SimpleNamespace(blobs=blobs, nested=False, shown=lambda _: None, restate_changes=changes.extend)
    await tool.plan({"database": "shop", "sql": STATEMENTS["1 row"]}, context)  # loads the libraries
    for name, sql in STATEMENTS.items():
        arguments = {"database": "shop", "sql": sql}
        plan, seconds, stall = await watched(tool.plan(arguments, context))
        stalls.append(stall)
        yield Figure(f"{kind}: preview, {name}", seconds, "s", at_most=1)
    yield Figure(f"{kind}: longest wait of the event loop", max(stalls) * 1000, "ms")
    _, seconds, _ = await watched(tool.run(arguments, context, plan))
    yield Figure(f"{kind}: commit, {name}", seconds, "s")
    if changes:
        _, seconds, _ = await watched(asyncio.to_thread(apply_changes, reverse(changes), blobs))
        yield Figure(f"{kind}: undo, {name}", seconds, "s")


async def both(folder, server):
    file, url, blobs = folder / "shop.db", server.new_database(), Blobs(folder / "blobs")
    with closing(apsw.Connection(str(file))) as connection:
        connection.execute(ORDERS)
    with psycopg.connect(url) as connection:
        connection.execute(f"{ORDERS} ANALYZE orders")
    databases = {"SQLite": f"sqlite:///{file}", "PostgreSQL": url}
    return [figure for kind, url in databases.items() async for figure in figures(kind, url, blobs)]


def measure():
    with tempfile.TemporaryDirectory() as folder, PostgresServer() as server:
        return asyncio.run(both(Path(folder), server))
