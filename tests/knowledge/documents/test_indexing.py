import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from sayso.knowledge.documents import documents as documents_module
from sayso.knowledge.documents import work
from sayso.knowledge.documents.ledger import FILE_NAME
from sayso.main import build_engine
from tests.knowledge.documents.support import index, labels, reasons, stored_bytes, texts
from tests.support.chat import Chat, eventually
from tests.support.documents import make_docx, make_locked_pdf, make_pdf, make_xlsx

posix = pytest.mark.skipif(os.name != "posix", reason="it needs links and signals")


def many_files(folder, number=1_500):
    for each in range(number):
        (folder / f"note{each}.txt").write_text(
            f"Receipt number{each}. " + "Paid in full at the desk. " * 100
        )


async def restart(chat):
    await chat.engine.close()
    chat.engine = build_engine(chat.folders, chat.settings, os.environ)


def workers():
    return [x for x in psutil.Process().children() if "sayso.knowledge.documents.worker" in x.cmdline()]


async def test_each_format_is_found_with_its_place_and_the_rest_is_listed(documents, shelf):
    make_pdf(shelf / "rules.pdf", "Welcome.", "Chainsaws need a deposit.")
    make_docx(shelf / "minutes.docx", "The treasurer resigned.")
    make_xlsx(shelf / "stock.xlsx", {"Tools": [["Name", "Shelf"], *([f"tool{n}", n] for n in range(200))]})
    (shelf / "price.csv").write_bytes("Name;Preis\r\nSäge;4\r\n".encode("cp1252"))
    make_locked_pdf(shelf / "locked.pdf")
    (shelf / "broken.docx").write_bytes(b"PK\3\4 nothing")
    (shelf / "slides.ppt").write_bytes(b"\0\1\2\3" * 100)
    (shelf / "photo.jpg").write_bytes(b"\xff\xd8\0")

    await index(documents, shelf)

    assert await labels(documents, "chainsaw") == ["rules.pdf, p. 2"]
    assert await labels(documents, "ladder") == ["loans.md, Loans"]
    assert await labels(documents, "treasurer") == ["minutes.docx"]
    assert await texts(documents, "Säge") == ["Name;Preis\nSäge;4"]
    [rows] = await texts(documents, "tool199")
    assert rows.startswith("1,Name,Shelf\n") and rows.endswith("201,tool199,199")
    kinds = {name: reason.split(":")[0] for name, reason in (await reasons(documents)).items()}
    assert kinds == {"locked.pdf": "encrypted", "broken.docx": "damaged", "slides.ppt": "binary"}
    [status] = await documents.statuses()
    assert (status.name, status.read, status.unreadable) == ("shelf", 6, 3)


@posix
async def test_secrets_own_data_and_what_links_lead_to_stay_out(documents, shelf, home, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "diary.txt").write_text("zebra")
    (shelf / "linked.txt").symlink_to(outside / "diary.txt")
    (shelf / "linked").symlink_to(outside)
    (shelf / "secrets.yaml").write_text("zebra")
    (shelf / ".env").write_text("zebra")
    os.mkfifo(shelf / "pipe.txt")
    (home / "notes.txt").write_text("giraffe")

    await index(documents, shelf)

    assert b"zebra" not in stored_bytes(home)
    assert await reasons(documents) == {"secrets.yaml": "left out: it looks like it holds secrets."}
    added, refusals = await documents.add(
        *map(str, [shelf / ".env", home, shelf / "pipe.txt", shelf / "no", ""])
    )
    assert (added, len(refusals)) == ([], 5)
    await index(documents, tmp_path)
    assert await texts(documents, "giraffe") == []
    assert await labels(documents, "ladder") == ["loans.md, Loans"]  # once, though in two sources


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
async def test_a_name_that_is_not_unicode(documents, shelf):
    (shelf / os.fsdecode(b"caf\xe9.txt")).write_text("Espresso is free.")

    await index(documents, shelf)

    [passage] = await documents.search("espresso")
    assert passage.reference.label == r"caf\xe9.txt"
    assert (await documents.view(passage.reference)).notice == ""


async def test_a_search_sees_edits_additions_and_deletions(documents, shelf):
    await index(documents, shelf)
    before = (shelf / "loans.md").stat()

    (shelf / "loans.md").write_text("# Loans\n\nA ladder may be borrowed for five days.\n")
    os.utime(shelf / "loans.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    (shelf / "hours.txt").rename(shelf / "times.txt")

    assert "nine" not in "".join(await texts(documents, "ladder"))
    await documents.finish()
    assert "five days" in "".join(await texts(documents, "ladder"))
    assert await labels(documents, "workshop") == ["times.txt"]


@posix
async def test_a_stale_passage_is_not_served_even_while_indexing_is_cancelled(documents, shelf, tmp_path):
    (shelf / "sub").mkdir()
    (shelf / "sub/keys.txt").write_text("The ladder cupboard is blue.")
    await index(documents, shelf)
    await documents.cancel()

    (shelf / "loans.md").write_text("No ladder any more.")
    (shelf / "hours.txt").unlink()
    (shelf / "sub").rename(tmp_path / "moved")
    (shelf / "sub").symlink_to(tmp_path / "moved")

    assert await texts(documents, "ladder workshop") == []
    assert documents.progress.state == "cancelled"
    await documents.rescan()
    await documents.finish()
    assert await texts(documents, "ladder workshop") == ["No ladder any more."]


async def test_a_folder_that_is_away_is_reported_and_need_not_be_read_again(documents, shelf):
    await index(documents, shelf)
    heard = []
    documents.subscribe(heard.append)

    away = shelf.rename(shelf.with_name("away"))
    assert await texts(documents, "ladder") == []
    await documents.finish()
    assert "cannot be opened" in (await documents.statuses())[0].problem
    away.rename(shelf)
    await documents.finish()

    assert await labels(documents, "ladder") == ["loans.md, Loans"]
    assert {progress.state for progress in heard} == {"idle"}


async def test_changes_are_followed_in_the_background(documents, shelf, monkeypatch):
    monkeypatch.setattr(documents_module, "FOLLOW_SECONDS", 0.01)
    await index(documents, shelf)
    heard = []
    documents.subscribe(heard.append)
    documents.start()

    (shelf / "new.txt").write_text("Gloves are free.")
    await eventually(lambda: heard and heard[-1].state == "idle", seconds=60)

    assert heard[0].current == str(shelf / "new.txt")
    assert (await documents.statuses())[0].read == 3


async def test_cancel_ends_the_process_and_a_restart_does_only_the_rest(chat, documents, shelf):
    many_files(shelf)
    await documents.add(str(shelf))
    await eventually(lambda: documents.progress.done > 700, seconds=60)

    await documents.cancel()

    assert not workers()
    [partly] = await documents.statuses()
    await restart(chat)
    documents, heard = chat.engine.documents, []
    documents.subscribe(heard.append)
    await documents.finish()
    assert partly.read > 0
    assert heard[0].total == 1_502 - partly.read
    assert (await documents.statuses())[0].passages == 1_500 * 4 + 2


async def test_a_file_that_brings_the_reader_down_is_listed_and_can_be_tried_again(
    documents, shelf, monkeypatch
):
    attempt = work._attempt

    async def dying_at_hours(changes, path, report):
        fatal = [n for n, x in enumerate(changes) if x.name.endswith("hours.txt") and not x.item.problem]
        return fatal[0] if fatal else await attempt(changes, path, report)

    monkeypatch.setattr(work, "_attempt", dying_at_hours)
    await index(documents, shelf)
    assert "crashed" in (await reasons(documents))["hours.txt"]
    assert await labels(documents, "ladder workshop") == ["loans.md, Loans"]

    monkeypatch.setattr(work, "_attempt", attempt)
    await documents.rescan()
    await documents.finish()
    assert await reasons(documents) == {}


async def test_a_killed_reader_costs_at_most_the_file_that_it_was_at(documents, shelf):
    many_files(shelf)
    await documents.add(str(shelf))
    await eventually(lambda: documents.progress.done > 300, seconds=60)

    workers()[0].kill()
    await documents.finish()

    [status] = await documents.statuses()
    assert (status.read, status.unreadable) == (1_501, 1)


async def test_two_engines_share_one_index(chat, documents, shelf, model, workspace):
    other = Chat(model, workspace).engine
    (workspace / "plan.txt").write_text("Buy a second ladder.")
    try:
        await asyncio.gather(index(documents, shelf), index(other.documents, workspace))

        for each in (documents, other.documents):
            assert sorted(await labels(each, "ladder")) == ["loans.md, Loans", "plan.txt"]
        await other.documents.remove(*(x for x in documents.sources if x.path == str(shelf)))
        assert await labels(documents, "ladder") == ["plan.txt"]
    finally:
        await other.close()


@pytest.mark.parametrize("fate", ["damaged", "deleted", "of another version"])
async def test_the_sources_outlast_their_index(chat, documents, shelf, home, fate):
    await index(documents, shelf)
    await restart(chat)
    path = home / "documents" / FILE_NAME
    if fate == "damaged":
        path.write_bytes(b"nonsense" * 1_000)
    elif fate == "deleted":
        path.unlink()
    else:
        path.rename(path.with_name("index-0.0.db"))

    await chat.engine.documents.finish()

    assert await labels(chat.engine.documents, "ladder") == ["loans.md, Loans"]
    assert [x.name for x in path.parent.glob("*.db")] == [FILE_NAME]


async def test_a_removed_source_leaves_no_word(documents, shelf, workspace, home):
    (workspace / "plan.txt").write_text("Buy more rope.")
    source, _ = await index(documents, shelf, workspace)
    assert b"workshop" in stored_bytes(home)

    await documents.remove(source)

    assert not [word for word in (b"workshop", b"ladder", b"loans") if word in stored_bytes(home)]
    assert await labels(documents, "rope") == ["plan.txt"]


def test_without_sources_nothing_heavy_is_loaded(home):
    script = """
import asyncio, os, sys
from sayso.journal.values import RunOptions
from sayso.main import Folders, SettingsFile, build_engine

async def main():
    folders = Folders.from_environment(os.environ)
    engine = build_engine(folders, SettingsFile(folders.settings), {})
    documents = engine.documents
    documents.start()
    print(await documents.tools(RunOptions()), await documents.recall("a b", *[None] * 5))
    print(await documents.statuses(), await documents.search("ladder"))
    await engine.close()
    print("numpy" in sys.modules)
asyncio.run(main())
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert output.stdout.split() == ["()", "None", "[]", "[]", "False"], output.stderr
    assert not (home / "documents").exists()
