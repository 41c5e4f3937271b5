import os
import socket
import zipfile

import pytest

from sayso.errors import SaysoError
from sayso.evals.case import Case
from sayso.evals.shelf import write_case
from sayso.knowledge.memory.memories import new_memory
from sayso.main import build_engine
from sayso.settings.assistant import Assistant, ModelChoice
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.recipe import Recipe
from sayso.settings.schema import Provider
from sayso.upkeep.backup import back_up, finish_restore, stage_restore
from tests.support.command import sayso
from tests.support.model import call, say


async def test_a_backup_taken_while_running_brings_everything_back(chat, model, workspace, tmp_path):
    (workspace / "a.txt").write_text("before")
    model.script(call("write_file", path="a.txt", content="after"), say("Done."))
    chat.send()
    chat.session.approve((await chat.card()).id)
    await chat.ending()
    chat.settings.update(theme="dark")
    chat.engine.assistants.save(Assistant("Mine"))
    await chat.engine.memories.keep(new_memory("The door is green"))
    back_up(chat.folders, backup := tmp_path / "backup.zip")
    assert os.name == "nt" or backup.stat().st_mode & 0o077 == 0
    await chat.engine.conversations.delete(chat.conversation.id)
    await chat.engine.memories.clear()
    chat.engine.assistants.remove("Mine")
    chat.settings.update(theme="light")

    stage_restore(chat.folders, backup)
    with pytest.raises(SaysoError, match="Close every other Sayso"):
        finish_restore(chat.folders)
    await chat.restart()

    await chat.session.undo()
    assert ((workspace / "a.txt").read_text(), chat.settings.read().theme) == ("before", "dark")
    assert chat.engine.assistants.get("Mine")
    assert len(await chat.engine.memories.search("door")) == 1
    assert "light" in next(chat.folders.data.glob("before-restore-*/settings.toml")).read_text()


async def test_settings_and_data_in_two_folders_are_both_brought_back(tmp_path):
    old, new = (Folders(tmp_path / x / "config", tmp_path / x / "data", "sayso") for x in ("old", "new"))
    engine = build_engine(old, SettingsFile(old.settings), {})
    engine.assistants.save(Assistant("Mine"))
    engine.recipes.save(Recipe("hello", prompt="Hello"))
    (engine.evals.cases.folder / "sort" / "workspace" / "inbox").mkdir(parents=True)
    write_case(Case("Sort", "Sort the inbox"), engine.evals.cases.folder / "sort")
    await engine.close()

    back_up(old, backup := tmp_path / "backup.zip")
    stage_restore(new, backup)
    engine = build_engine(new, SettingsFile(new.settings), {})
    await engine.close()

    assert (engine.assistants.get("Mine").name, engine.recipes.get("hello").prompt) == ("Mine", "Hello")
    assert engine.evals.cases.get("Sort").case.task == "Sort the inbox"
    assert (engine.evals.cases.folder / "sort" / "workspace" / "inbox").is_dir()


async def test_what_is_no_good_backup_changes_nothing(chat, tmp_path):
    back_up(chat.folders, good := tmp_path / "good.zip")
    (cut := tmp_path / "cut.zip").write_bytes(good.read_bytes()[:-200])
    with zipfile.ZipFile(newer := tmp_path / "newer.zip", "w") as archive:
        archive.writestr("sayso-backup", "9999")

    for bad, words in (
        (cut, "not a backup"),
        (tmp_path, "not a backup"),
        (newer, "newer Sayso"),
        (tmp_path / "none", "cannot be restored"),
    ):
        with pytest.raises(SaysoError, match=words):
            stage_restore(chat.folders, bad)
    assert finish_restore(chat.folders) is None
    with pytest.raises(SaysoError, match="there already"):
        back_up(chat.folders, cut)
    with pytest.raises(SaysoError, match="There is no folder"):
        back_up(chat.folders, tmp_path / "none" / "backup.zip")


def test_the_doctor_names_a_damaged_database_and_restore_mends_it(home, tmp_path):
    assert sayso("memory", "add", "Kept").returncode == sayso("backup", tmp_path / "b.zip").returncode == 0
    (home / "sayso.db").write_bytes(b"damaged" * 1000)

    ill = sayso("doctor")

    assert (ill.returncode, "sayso restore BACKUP" in ill.stdout) == (1, True)
    assert sayso("restore", tmp_path / "b.zip").returncode == 0
    assert "Kept" in sayso("memory").stdout
    assert next(home.glob("before-restore-*/sayso.db")).read_bytes().startswith(b"damaged")


async def test_the_doctor_checks_each_part(chat, model):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        chat.settings.update(providers=(Provider("Up", model.url, "scripted"), Provider("Down", dead, "m")))
        with chat.settings.path.open("a") as file:
            file.write('\n[[databases]]\nname = "shop"\nurl = "sqlite:////no/such.db"\n')
        chat.engine.assistants.save(Assistant("Lost", fast_model=ModelChoice("Gone")))
        (chat.engine.evals.cases.folder / "torn").mkdir(parents=True)
        (chat.engine.evals.cases.folder / "torn" / "case.toml").write_text("task =")
        report = sayso("doctor").stdout

    for line in (
        "ok       Provider Up",
        "BROKEN   Provider Down",
        "limited  Keyring",
        "BROKEN   Database shop",
        "BROKEN   Assistant Lost: The assistant needs a provider named Gone",
        "BROKEN   Eval cases",
    ):
        assert line in report
    assert "Sandbox" in report
    assert report.count("Fix: ") == report.count("BROKEN") + report.count("limited")
