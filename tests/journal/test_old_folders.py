"""The data folder of every version opens whole, and a migration takes a copy first."""

import hashlib
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest

from sayso.errors import SaysoError
from sayso.journal import database
from sayso.journal import events as ev
from sayso.journal.requests import rebuild_request
from sayso.journal.store import Store
from sayso.journal.tables import REVISION
from sayso.settings.folders import Folders
from sayso.upkeep.backup import finish_restore, stage_restore
from tests.journal.write_folder import FOLDERS
from tests.support.chat import Chat, eventually
from tests.support.model import say

MIGRATION = """
from alembic import op
revision, down_revision = "9000", "{current}"
def upgrade():
    op.execute("CREATE TABLE later (x)")
    op.execute("{statement}")
"""


def unpack(revision):
    folders = Folders.from_environment(os.environ)
    stage_restore(folders, FOLDERS / f"{revision}.zip")
    finish_restore(folders)
    return json.loads((FOLDERS / f"{revision}.json").read_text())


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def test_this_versions_folder_has_every_type_of_event(home):
    facts = unpack(REVISION)

    with closing(Store(home)) as store:
        found = {type(event) for conversation in facts["events"] for event in store.events(conversation)}
    assert found == set(get_args(ev.StoredEvent))


@pytest.mark.parametrize("revision", sorted(path.stem for path in FOLDERS.glob("*.zip")))
async def test_it_opens_whole_and_its_card_can_be_approved(model, workspace, home, revision):
    facts = unpack(revision)
    chat = Chat(model, workspace)
    conversations = chat.engine.conversations

    opened = [conversations.open(info.id).conversation for info in conversations.list()]
    assert {x.id: x.last_seq for x in opened} == facts["events"]
    for conversation in opened:
        for step in conversation.steps:
            body = rebuild_request(conversation.steps[: step.number]).body()
            assert hashlib.sha256(body).hexdigest()[:16] in facts["requests"]
    blobs = list(home.glob("blobs/*/*"))
    assert blobs
    assert all(hashlib.sha256(blob.read_bytes()).hexdigest() == blob.name for blob in blobs)
    kept = [memory.text for memory in await chat.engine.memories.all() if memory.status == "kept"]
    assert kept == ["The made-up shop closes at six."]
    assert [rule.describe() for rule in chat.settings.read().rules] == ["deny delete_file on old/**"]
    assert len(await conversations.search("delivery")) == 1
    assert {"edit_file", "move_file", "sql_execute"} <= {x.tool for x in await conversations.actions()}

    chat.use(conversations.open(facts["waiting"]))
    (card,) = chat.conversation.open_approvals.values()
    model.script(say("Written."))
    chat.session.resume(chat.options)
    await eventually(lambda: chat.told(ev.ApprovalRequested | ev.StillWaiting))  # in its new workspace
    chat.session.approve(card.id)
    assert (await chat.ending()).text == "Written."
    assert (workspace / "note.txt").read_text() == "Order more tea.\n"
    await chat.engine.close()


@pytest.fixture
def later_version(tmp_path, monkeypatch):
    def become(statement):
        folder = tmp_path / "later" / "migrations"
        shutil.copytree(Path(database.__file__).with_name("migrations"), folder)
        script = MIGRATION.format(current=REVISION, statement=statement)
        (folder / "versions" / "9000_later.py").write_text(script)
        monkeypatch.setattr(database, "__file__", str(folder.with_name("database.py")))
        monkeypatch.setattr(database, "REVISION", "9000")

    return become


def test_a_migration_takes_a_private_copy_which_goes_with_the_first_deletion(home, later_version):
    facts = unpack(REVISION)
    before = dump(home / "sayso.db")
    later_version("UPDATE conversations SET title = 'Migrated'")

    with closing(Store(home)) as store:
        assert {info.title for info in store.conversations()} == {"Migrated"}
        assert dump(copy := home / "sayso.before-9000.db") == before
        assert os.name != "posix" or copy.stat().st_mode & 0o077 == 0

        store.delete(facts["waiting"])
        assert not [x for x in home.rglob("*") if x.is_file() and b"Order more tea" in x.read_bytes()]


def test_a_migration_that_fails_changes_nothing(home, later_version):
    unpack(REVISION)
    before = dump(home / "sayso.db")
    later_version("DROP TABLE missing")

    with pytest.raises(SaysoError, match="missing"):
        Store(home)
    assert dump(home / "sayso.db") == before
