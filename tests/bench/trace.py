"""The usage view over 10,000 conversations, and the views of one with 10,000 events."""

import asyncio
import os
import random
import tempfile
import time
from pathlib import Path
from unittest import mock

from sayso.journal import tables
from sayso.journal.store import Store
from sayso.settings.schema import Limits
from sayso.trace.compare import compare
from sayso.trace.export import export_trace
from sayso.trace.seen import what_it_saw
from sayso.trace.spans import run_spans
from sayso.trace.usage import Ledger
from tests.bench.figure import Figure
from tests.support.chat import Chat
from tests.support.model import FakeModel, calls, say

CONVERSATIONS, ROWS_EACH, STEPS, CALLS_EACH = 10_000, 20, 200, 16


def measure():
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(_usage(Path(folder))) + asyncio.run(_views(Path(folder).resolve()))


async def _timed(name, work):
    began = time.process_time()
    if asyncio.iscoroutine(outcome := work()):
        await outcome
    return Figure(name, (time.process_time() - began) * 1000, "ms")


async def _usage(folder):
    chance, store = random.Random(1), Store(folder)
    starts = {str(n): time.time() - chance.random() * 365 * 86_400 for n in range(CONVERSATIONS)}
    figures = {"input": 900, "output": 90, "cached": 0, "cost": 0.01, "seconds": 1.0, "failed": False}
    rows = [
        {
            "conversation": name,
            "at": at + n,
            "kind": kind,
            "name": f"{kind} {chance.randrange(kinds)}",
            **figures,
        }
        for name, at in starts.items()
        for n, (kind, kinds) in enumerate([("model", 2), ("tool", 12)] * (ROWS_EACH // 2))
    ]
    with store.transaction() as connection:
        infos = [{"id": name, "title": "", "updated_at": at, "waiting": 0} for name, at in starts.items()]
        connection.execute(tables.conversations.insert(), infos)
        connection.execute(tables.spending.insert(), rows)
    try:
        return [
            await _timed("Usage of 30 days, among 10,000 conversations", lambda: Ledger(store).spending(30)),
            await _timed("Usage of all 10,000 conversations", lambda: Ledger(store).spending(None)),
        ]
    finally:
        store.close()


async def _views(folder):
    (workspace := folder / "workspace").mkdir()
    for number in range(STEPS * CALLS_EACH):
        (workspace / f"{number}.txt").write_text(f"Note {number}. " * 20)
    environment = {"SAYSO_HOME": str(folder / "home"), "SAYSO_EMBEDDINGS": "off"}
    with FakeModel() as model, mock.patch.dict(os.environ, environment):
        for step in range(STEPS):
            model.script(
                calls(*(("read_file", {"path": f"{step * CALLS_EACH + n}.txt"}) for n in range(CALLS_EACH)))
            )
        model.script(say("Done."))
        chat = Chat(model, workspace)
        chat.settings.update(limits=Limits(steps=STEPS + 1))
        chat.send(context_tokens=100_000_000)
        await chat.session.settled()
        long, redactor = chat.conversation, chat.engine.redactor
        assert long.last_seq >= 10_000, long.last_run.finished
        figures = [
            await _timed("Spans of 10,000 events", lambda: [*run_spans(long.last_run)]),
            await _timed("What the last of their steps saw", lambda: what_it_saw(long.steps[-1])),
            await _timed("Compare them", lambda: compare(long, long)),
            await _timed("Export them as HTML", lambda: export_trace(long, folder / "t.html", redactor)),
        ]
        await chat.engine.close()
    return figures
