"""Any sequence of approved file, command and SQLite changes, then undo, restores the start exactly."""

import random
import sqlite3
from contextlib import closing

import pytest

from sayso.journal import events as ev
from tests.support.model import calls, say
from tests.support.sandbox import path_with_bubblewrap

NAMES = ["a.txt", "b.txt", "sub/c.txt", "sub/deep/d.txt", "sub", "new/e.txt"]


def some_call(chance, number):
    one, other = chance.sample(NAMES, 2)
    commands = [
        f"echo {number} >> {one}",
        f"rm -r {one}",
        f"cp -r {one} {other}",
        f"chmod 700 {one}",
        f"ln -sf x {one}",
    ]
    statements = [
        f"INSERT INTO pets (name) VALUES ('pet {number}')",
        f"UPDATE pets SET name = name || '{number}' WHERE id % 2 = {number % 2}",
        "DELETE FROM pets WHERE id = (SELECT min(id) FROM pets)",
    ]
    return chance.choice(
        [
            ("write_file", {"path": one, "content": f"text {number}\n"}),
            ("edit_file", {"path": one, "old": "text", "new": f"text {number}"}),
            ("move_file", {"path": one, "to": other}),
            ("delete_file", {"path": one}),
            *[("run_command", {"command": chance.choice(commands)})] * 2,
            *[("sql_execute", {"database": "pets", "sql": chance.choice(statements)})] * 2,
        ]
    )


def state(workspace, database):
    def content(path):
        return str(path.readlink()) if path.is_symlink() else path.is_file() and path.read_bytes()

    with closing(sqlite3.connect(database)) as connection:
        return {x: (x.lstat().st_mode, content(x)) for x in workspace.rglob("*")}, list(connection.iterdump())


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", range(6))
async def test_undo_restores_the_start(chat, model, workspace, tmp_path, monkeypatch, seed):
    monkeypatch.setenv("PATH", path_with_bubblewrap())
    (workspace / "sub/deep").mkdir(parents=True)
    for name in NAMES[:4]:
        (workspace / name).write_bytes(b"\xef\xbb\xbftext\r\n" + name.encode())
    with closing(sqlite3.connect(database := tmp_path / "pets.db")) as connection:
        connection.executescript(
            """CREATE TABLE pets (id INTEGER PRIMARY KEY AUTOINCREMENT, name);
            CREATE TABLE log (what);
            CREATE TRIGGER noted AFTER UPDATE ON pets BEGIN INSERT INTO log VALUES (old.name); END;
            INSERT INTO pets (name) VALUES ('one'), ('two'), ('three');"""
        )
    before, chance = state(workspace, database), random.Random(seed)
    chat.session.subscribe(lambda x: isinstance(x, ev.ApprovalRequested) and chat.session.approve(x.call))

    for run in range(2):
        steps = (calls(*(some_call(chance, run * 100 + n * 10 + k) for k in range(2))) for n in range(4))
        model.script(*steps, say("Done."))
        chat.send(databases={"pets": f"sqlite:///{database}"})
        await chat.session.settled()
    assert len({call.tool for call in chat.calls if call.can_undo}) >= 3
    await chat.restart()
    while any(call.can_undo for call in chat.calls):
        await chat.session.undo()

    assert state(workspace, database) == before
