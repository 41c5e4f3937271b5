"""The window's CPU with the largest batch and table: python -m tests.bench.window_review"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.bench.figure import Figure
from tests.bench.window import environment
from tests.support.model import FakeModel, call, say

ROWS = 3_000


def batch(window, model, folder):
    from tests.bench.window_scenes import Stalls
    from tests.ui.driver import pause

    for number in range(ROWS):
        (folder / f"scan{number}.txt").touch()
    model.script(call("run_python", code="for p in list_files('.'): move_file(p, 'x' + p)"), say("Done."))
    window.send("Rename them")
    conversations = window.engine.conversations
    session = conversations.open(window.until(conversations.list)[0].id)
    stalls = Stalls()
    while session.conversation.waiting < ROWS:
        pause(0.25)
    pause(1)
    yield f"A batch of {ROWS:,}: longest stall as it arrives", max(stalls.turns)
    field = window.find("Filter rows")
    yield "  filter it", max(cpu_of(window, field.setText, text) for text in ("1", "12", ""))
    stalls.turns.clear()
    window.click(f"Approve {ROWS:,}")
    while session.running:
        pause(0.25)
    yield "  longest stall from approval to the answer", max(stalls.turns)


def table(window, model):
    from PySide6.QtCore import Qt

    from sayso.ui.transcript.tables import ChangeTable

    changes = ", ".join(f"c{n} = printf('%.400c', 'w')" for n in range(10))
    query = call("sql_query", database="wide", sql="SELECT * FROM t")
    model.script(
        query, call("sql_execute", database="wide", sql=f"UPDATE t SET {changes} WHERE rowid <= 200")
    )
    window.click("New conversation")
    window.send("Change them")
    view = window.find("Changes", ChangeTable)
    yield (
        "A card's table of 2,000 long cells: build it",
        cpu_of(window, ChangeTable, window.theme, view.table),
    )
    bar = view.verticalScrollBar()
    yield "  jump in it", max(cpu_of(window, bar.setValue, bar.maximum() * n // 5) for n in range(1, 6))
    window.transcript.verticalScrollBar().setValue(0)
    window.click("Queried wide")
    yield (
        "A result of 10,000 rows: sort it",
        cpu_of(
            window,
            window.find("Result table").horizontalHeader().setSortIndicator,
            0,
            Qt.SortOrder.DescendingOrder,
        ),
    )


def cpu_of(window, action, *arguments):
    began = time.thread_time()
    action(*arguments)
    window.window.repaint()
    return time.thread_time() - began


def play():
    from PySide6.QtWidgets import QApplication

    from tests.ui.driver import Driver, qt_loop

    app = QApplication([])
    app.setQuitOnLastWindowClosed(False)
    with qt_loop(app), FakeModel() as model, tempfile.TemporaryDirectory() as scratch:
        folder, database = Path(scratch, "workspace"), Path(scratch, "wide.db")
        folder.mkdir()
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute(f"CREATE TABLE t ({', '.join(f'c{n}' for n in range(10))})")
            rows = ([f"value {n * 7919 % 10_007}"] * 10 for n in range(10_000))
            connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * 10)})", rows)
        options = {"workspace": folder, "databases": {"wide": f"sqlite:///{database}"}}
        with Driver(app, base_url=model.url, model="scripted", timeout=120, **options) as window:
            return [*batch(window, model, folder), *table(window, model)]


def measure():
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "tests.bench.window_review", "play"]
        root = Path(__file__).parents[2]
        done = subprocess.run(command, env=environment(home), cwd=root, stdout=subprocess.PIPE, check=True)
    return [Figure(name, 1000 * seconds, "ms") for name, seconds in json.loads(done.stdout)]


if __name__ == "__main__":
    print(json.dumps(play()) if sys.argv[1:] else "\n".join(figure.row() for figure in measure()))
