"""A full disk, and a database that is read-only, damaged, newer or shared."""

import asyncio
import ctypes
import os
import random
import sqlite3
import sys
from contextlib import closing, suppress

import pytest

from sayso.errors import SaysoError
from sayso.journal import events as ev
from tests.faults.lives import Life, in_a_process
from tests.faults.size import sized
from tests.support.chat import Chat
from tests.support.model import FakeModel, call, calls, say

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and mount namespaces")

OLD = "".join(f"line {number}\n" for number in range(9000)) + "END"
NEW = OLD.replace("END", "once\nEND")
_NEW_USER_AND_MOUNTS, _REMOUNT_READ_ONLY = 0x10020000, 33


def small_disk(folder, flags=0):
    """Mount 3 MB on `folder`, for this process alone."""
    libc = ctypes.CDLL(None)
    if not flags:
        user, group = os.getuid(), os.getgid()
        if libc.unshare(_NEW_USER_AND_MOUNTS):
            raise NotImplementedError("this system allows no user namespace")
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    folder.mkdir(exist_ok=True)
    if libc.mount(b"tmpfs", bytes(folder), b"tmpfs", flags, b"size=3m"):
        raise NotImplementedError("this system allows no mount")


def fill(folder, leaving):
    filler = folder / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))
    os.truncate(filler, max(0, filler.stat().st_size - leaving))
    return filler


def approve_everything(chat):
    session = chat.session

    def approve(event):
        if isinstance(event, ev.ApprovalRequested | ev.StillWaiting):
            try:
                session.approve(session.conversation.nodes[event.parent].id)
            except SaysoError:
                session.suspend()

    session.subscribe(approve)


async def edit_on_a_full_disk(full, workspace, leaving):
    """Returns what the user was told."""
    (ledger := workspace / "ledger.txt").write_text(OLD)
    steps = [
        call("edit_file", path="ledger.txt", old="END", new="once\nEND"),
        calls(("run_python", {"code": "print('x' * 60_000)"})),
        say("Done."),
    ]
    with FakeModel() as model:
        model.script(*[lambda request: steps[sum(x["role"] == "assistant" for x in request["messages"])]] * 9)
        chat = Chat(model, workspace)
        approve_everything(chat)
        filler = fill(full, leaving)
        try:
            told = " ".join([(await chat.ask()).text, *filter(None, chat.results)])
        except SaysoError as error:
            told = str(error)
        assert "fault of its own" not in told, told
        assert ledger.read_text() in (OLD, NEW)

        filler.unlink()
        if not chat.conversation.runs:
            chat.send()
        elif chat.conversation.last_run.finished.status != "answered":
            chat.session.resume()
        assert (await chat.ending()).text == "Done."
        await chat.restart()
        assert chat.statuses[0] != "unknown", chat.results[0]
        assert ledger.read_text() == (NEW if chat.statuses[0] == "ok" else OLD)
        if chat.statuses[0] == "ok":
            await chat.session.undo()
        assert (ledger.read_text(), os.listdir(workspace)) == (OLD, ["ledger.txt"])
        await chat.engine.conversations.delete(chat.conversation.id)
        await chat.engine.close()
    return told


def edit_on_full_disks(full, workspace, amounts):
    small_disk(full)
    return [asyncio.run(edit_on_a_full_disk(full, workspace, leaving)) for leaving in amounts]


@pytest.mark.timeout(900)
def test_the_data_folder_fills_up_at_any_moment(home, workspace):
    told = in_a_process(edit_on_full_disks, home, workspace, range(0, 1_000_000, sized(196_608, 16_384)))

    assert told[-1].startswith("Done.")
    assert "Free some space" in told[0]
    assert all(x.startswith("Done.") or "Free some space" in x for x in told), told


def test_the_workspace_fills_up(home, workspace):
    told = in_a_process(edit_on_full_disks, workspace, workspace, [0, 40_000, 400_000])

    assert ["No space left on device" in x for x in told] == [True, True, False]


def start_on_a_read_only_disk(home, workspace):
    small_disk(home)
    with FakeModel() as model:
        asyncio.run(Chat(model, workspace).engine.close())
        small_disk(home, _REMOUNT_READ_ONLY)
        with pytest.raises(SaysoError) as refusal:
            Chat(model, workspace)
    return str(refusal.value)


def test_a_read_only_data_folder_is_named(home, workspace):
    told = in_a_process(start_on_a_read_only_disk, home, workspace)

    assert str(home) in told
    assert "Read-only" in told


@pytest.fixture
async def stored(chat, model):
    """The id of a finished conversation, with no process on the database."""
    model.script(*[call("current_time"), call("list_files", path=".")] * 2, say("Done. " * 3000))
    await chat.ask()
    await chat.engine.close()
    return chat.conversation.id


def change(home, statement):
    with closing(sqlite3.connect(home / "sayso.db")) as database, database:
        database.execute(statement)


def trace(conversation):
    with Life("trace", conversation) as life:
        life.finish()
        return life.process.exitcode, life.printed


@pytest.mark.timeout(900)
def test_damage_anywhere_is_named_with_the_way_back_and_the_file_is_kept(stored, home):
    whole = (path := home / "sayso.db").read_bytes()
    damaged = [b"not a database" * 100, whole[: len(whole) // 2]]
    for seed in range(sized(4, 100)):
        chance = random.Random(seed)
        start, size = chance.randrange(len(whole)), chance.choice([1, 40, 4096])
        damaged.append(whole[:start] + chance.randbytes(size) + whole[start + size :])
    refused = 0

    for content in damaged:
        path.write_bytes(content)
        code, printed = trace(stored)

        assert "Traceback" not in printed, printed
        assert code == 0 or "sayso restore" in printed or "no conversation" in printed, printed
        assert path.read_bytes() == content
        refused += code
    assert refused >= 2


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM events WHERE seq = 2",
        "DELETE FROM events WHERE seq = 6",
        "UPDATE events SET body = 7 WHERE seq = 2",
        """UPDATE events SET body = CAST('{"type": "FromTheFuture"}' AS BLOB) WHERE seq = 2""",
    ],
)
async def test_a_damaged_conversation_is_refused_and_can_be_deleted(stored, model, workspace, home, damage):
    change(home, damage)
    engine = Chat(model, workspace).engine

    with pytest.raises(SaysoError, match=r"is damaged.*sayso restore"):
        engine.conversations.open(stored)
    await engine.conversations.delete(stored)

    assert engine.conversations.list() == []
    await engine.close()


def test_data_from_a_newer_version_is_left_as_it_is(stored, home):
    change(home, "UPDATE alembic_version SET version_num = '9999'")
    before = (home / "sayso.db").read_bytes()

    code, printed = trace(stored)

    assert (code, "Upgrade Sayso" in printed, (home / "sayso.db").read_bytes()) == (1, True, before)


@pytest.mark.timeout(900)
async def test_processes_that_race_to_approve_one_card_write_once(chat, model, workspace):
    for _ in range(sized(1, 10)):
        (workspace / "count").write_text("I.")
        model.script(call("edit_file", path="count", old=".", new="I."), say("Done."))
        chat.start_another()
        chat.send()
        card = await chat.card()
        await chat.session.close()

        racers = [Life("resume", chat.conversation.id, "--json") for _ in range(3)]
        for racer in racers:
            racer.send("approve", call=card.id)
        for racer in racers:
            with racer:
                racer.finish()
                assert racer.process.exitcode == 0 or "Another Sayso process" in racer.printed, racer.printed

        with pytest.raises(SaysoError, match="not waiting"):
            chat.session.approve(card.id)
        assert ((workspace / "count").read_text(), chat.statuses) == ("II.", ["ok"])


async def test_a_conversation_that_another_process_deleted_says_so(chat, model, workspace):
    model.script(call("write_file", path="a", content="x"))
    chat.send()
    card = await chat.card()
    other = Chat(model, workspace).engine
    with pytest.raises(SaysoError, match="Another Sayso process"):
        await other.conversations.delete(chat.conversation.id)
    await chat.session.close()
    await other.conversations.delete(chat.conversation.id)
    await other.close()

    with pytest.raises(SaysoError, match="has been deleted"):
        chat.session.approve(card.id)
    assert os.listdir(workspace) == []
