import asyncio
import errno
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.journal.blobs import digest_of
from sayso.journal.values import FileChange, FileState
from sayso.tools.changes import apply_changes, changes_made, disk, reverse
from sayso.tools.contract import OutcomeUnknown, Stale, ToolError
from tests.tools.files.support import Desk, posix_only, snapshot

pytestmark = posix_only

FOLDER = FileState("folder", mode=0o755)


def current(path):
    return FileState("file", digest_of(path.read_bytes()), path.stat().st_mode & 0o7777)


def write(desk, name, data, mode=0o644):
    path = desk.workspace / name
    before = current(path) if path.is_file() else None
    return FileChange(str(path), before, FileState("file", desk.blobs.put(data), mode))


def on_rename(monkeypatch, method, name, action):
    real = getattr(disk.Place, method)

    def rename(source, destination):
        if destination.name == name:
            action()
        real(source, destination)

    monkeypatch.setattr(disk.Place, method, rename)


def disk_full():
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_stale_path_is_found_before_anything_is_touched(desk):
    first, second = desk.put("first", "1"), desk.put("second", "2")
    changes = [write(desk, "first", b"one"), write(desk, "second", b"two")]
    second.write_text("mine")
    inode = first.stat().st_ino
    with pytest.raises(Stale, match="second has changed"):
        apply_changes(changes, desk.blobs)
    assert (first.read_text(), first.stat().st_ino, second.read_text()) == ("1", inode, "mine")


def test_a_full_disk_midway_puts_everything_back(desk, monkeypatch):
    desk.put("first", "1").chmod(0o600)
    start = snapshot(desk.workspace)
    on_rename(monkeypatch, "rename_to_new", "last", disk_full)
    changes = [write(desk, "first", b"one"), write(desk, "new", b"n"), write(desk, "last", b"x")]
    with pytest.raises(ToolError, match="last: No space left"):
        apply_changes(changes, desk.blobs)
    assert snapshot(desk.workspace) == start


def test_among_many_files_each_copy_is_on_disk_before_its_file_is_replaced(desk, monkeypatch):
    paths = [desk.put(str(number), f"old {number}") for number in range(120)]
    start = snapshot(desk.workspace)
    changes = [write(desk, path.name, f"new {path.name}".encode()) for path in paths]
    synced, fsync, rename_over = set(), os.fsync, disk.Place.rename_over

    def note_sync(file):
        fsync(file)
        synced.add(os.fstat(file if isinstance(file, int) else file.fileno()).st_ino)

    def rename(new, old):
        copy = desk.blobs.path(digest_of(Path(old.path).read_bytes()))
        assert {new.info().st_ino, copy.stat().st_ino} <= synced
        rename_over(new, old)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", note_sync)
        patch.setattr(disk.Place, "rename_over", rename)
        apply_changes(changes, desk.blobs)

    assert [path.read_text() for path in paths] == [f"new {number}" for number in range(120)]
    apply_changes(reverse(changes), desk.blobs)
    assert snapshot(desk.workspace) == start


def test_a_damaged_copy_among_many_is_named_and_leaves_nothing_behind(desk):
    changes = [write(desk, f"file {number}", b"%d" % number) for number in range(120)]
    desk.blobs.path(changes[70].after.content).write_text("damaged")
    with pytest.raises(ToolError, match="file 70 is damaged"):
        apply_changes(changes, desk.blobs)
    assert os.listdir(desk.workspace) == []


def test_a_file_that_appears_at_the_last_instant_is_not_overwritten(desk, monkeypatch):
    on_rename(monkeypatch, "rename_to_new", "last", lambda: desk.put("last", "mine"))
    with pytest.raises(Stale, match="last exists now"):
        apply_changes([write(desk, "new", b"n"), write(desk, "last", b"x")], desk.blobs)
    assert {path.name: path.read_text() for path in desk.workspace.iterdir()} == {"last": "mine"}


def test_a_save_during_the_copying_is_not_overwritten(desk, monkeypatch):
    path = desk.put("notes", "old")
    change = write(desk, "notes", b"new")
    monkeypatch.setattr(disk.Place, "set_mode", lambda *_: path.write_text("saved meanwhile"))
    with pytest.raises(Stale):
        apply_changes([change], desk.blobs)
    assert (os.listdir(desk.workspace), path.read_text()) == (["notes"], "saved meanwhile")


def test_the_outcome_is_unknown_when_putting_back_fails(desk, monkeypatch):
    def edit_then_fail():
        desk.put("new", "mine")
        disk_full()

    on_rename(monkeypatch, "rename_to_new", "last", edit_then_fail)
    with pytest.raises(OutcomeUnknown, match=r"Not put back as before: .*new"):
        apply_changes([write(desk, "new", b"n"), write(desk, "last", b"x")], desk.blobs)
    assert (desk.workspace / "new").read_text() == "mine"


@pytest.mark.parametrize("swapped", ["docs", "docs/a.txt"])
def test_a_link_that_appeared_since_is_not_followed(desk, tmp_path, swapped):
    desk.put("docs/a.txt", "same")
    change = write(desk, "docs/a.txt", b"new")
    (desk.workspace / swapped).rename(tmp_path / "outside")
    (desk.workspace / swapped).symlink_to(tmp_path / "outside")
    with pytest.raises(Stale):
        apply_changes([change], desk.blobs)
    assert (desk.workspace / "docs/a.txt").read_text() == "same"


@pytest.mark.parametrize("harm", ["missing", "damaged"])
async def test_undo_refuses_without_a_sound_copy(desk, harm):
    path = desk.put("a.txt", "old")
    await desk.call("write_file", path="a.txt", content="new")
    copy = desk.blobs.path(digest_of(b"old"))
    copy.unlink() if harm == "missing" else copy.write_text("rot")
    with pytest.raises(ToolError, match=harm):
        desk.undo()
    assert path.read_text() == "new"


def mixed_changes(desk):
    """As a shell command might make them."""
    root = desk.workspace
    was_file, script, inner = (
        desk.put("was-file", "f"),
        desk.put("run.sh", "s"),
        desk.put("was-folder/x", "x"),
    )
    (root / "was-folder").chmod(0o755)
    (root / "link").symlink_to("run.sh")
    return (
        FileChange(str(was_file), current(was_file), FOLDER),
        write(desk, "was-file/child", b"c"),
        FileChange(str(inner), current(inner), None),
        FileChange(str(root / "was-folder"), FOLDER, FileState("link", "was-file")),
        FileChange(str(script), current(script), FileState("file", current(script).content, 0o755)),
        FileChange(str(root / "link"), FileState("link", "run.sh"), FileState("link", "nowhere")),
        FileChange(str(root / "sealed"), None, FOLDER),
        write(desk, "sealed/y", b"y", 0o400),
        FileChange(str(root / "sealed"), FOLDER, FileState("folder", mode=0o555)),
    )


def test_kinds_links_and_modes_change_and_come_back(desk):
    changes = mixed_changes(desk)
    start = snapshot(desk.workspace)
    apply_changes(changes, desk.blobs)
    assert (desk.workspace / "was-folder/child").read_text() == "c"
    assert os.readlink(desk.workspace / "link") == "nowhere"
    modes = [(desk.workspace / name).stat().st_mode & 0o777 for name in ("run.sh", "sealed", "sealed/y")]
    assert modes == [0o755, 0o555, 0o400]
    apply_changes(reverse(changes), desk.blobs)
    assert snapshot(desk.workspace) == start


def test_after_a_crash_at_any_point_the_changes_made_are_known(desk):
    changes = mixed_changes(desk)
    for number, change in enumerate(changes):
        assert changes_made(changes) == changes[:number]
        apply_changes([change], desk.blobs)
    assert changes_made(changes) == changes
    desk.put("run.sh", "edited")
    assert changes_made(changes) is None


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write_file", {"path": "p/q/new.txt", "content": "n"}),
        ("move_file", {"path": "d", "to": "p/q/d"}),
        ("delete_file", {"path": "d"}),
    ],
)
async def test_a_crash_in_a_tool_is_told_apart_at_every_change(desk, tool, arguments):
    desk.put("d/e/a", "a"), desk.put("d/b", "b"), desk.blobs.put(b"n")
    changes = (await desk.plan(tool, **arguments)).changes
    for number, change in enumerate(changes):
        assert changes_made(changes) == changes[:number]
        apply_changes([change], desk.blobs)
    assert changes_made(changes) == changes


async def test_a_whole_run_on_one_file_is_undone_and_known_to_be(desk):
    desk.put("a.txt", "one\r\ntwo\r\n").chmod(0o640)
    start = snapshot(desk.workspace)
    await desk.call("edit_file", path="a.txt", old="one", new="1")
    await desk.call("edit_file", path="a.txt", old="two", new="2")
    await desk.call("move_file", path="a.txt", to="old/b.txt")
    await desk.call("delete_file", path="old/b.txt")
    reversal = reverse(desk.changes)
    desk.undo()
    assert snapshot(desk.workspace) == start
    assert changes_made(reversal) == reversal


async def test_a_conflict_in_an_undo_is_not_mistaken_for_a_finished_one(desk):
    desk.put("a.txt", "one")
    await desk.call("write_file", path="new/b.txt", content="b")
    await desk.call("edit_file", path="a.txt", old="one", new="1")
    desk.put("new/b.txt", "mine")
    assert changes_made(reverse(desk.changes)) is None


NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/b", "n/m/a", "link", "link/a"])
CALLS = st.one_of(
    st.tuples(st.just("write_file"), st.fixed_dictionaries({"path": NAMES, "content": st.text("ab\né")})),
    st.tuples(
        st.just("edit_file"), st.fixed_dictionaries({"path": NAMES, "old": st.just("1"), "new": NAMES})
    ),
    st.tuples(st.just("move_file"), st.fixed_dictionaries({"path": NAMES, "to": NAMES})),
    st.tuples(st.just("delete_file"), st.fixed_dictionaries({"path": NAMES})),
)


@given(st.lists(CALLS, min_size=4, max_size=14))
def test_any_run_then_undo_restores_the_start_exactly(calls):
    async def story(folder):
        desk = Desk(folder / "workspace", folder / "blobs")
        desk.put("a", b"\xef\xbb\xbf1\r\n2\n").chmod(0o751)
        desk.put("d/a", "1 caf\xe9".encode("cp1252")).chmod(0o600)
        desk.put("d/e/b", b"\0\1\2").parent.chmod(0o710)
        (desk.workspace / "link").symlink_to("d")
        start = snapshot(desk.workspace)
        for tool, arguments in calls:
            before = snapshot(desk.workspace)
            with suppress(ToolError):
                await desk.call(tool, **arguments)
                continue
            assert snapshot(desk.workspace) == before
        changes, end = desk.changes, snapshot(desk.workspace)
        desk.undo()
        assert snapshot(desk.workspace) == start
        apply_changes(changes, desk.blobs)
        assert snapshot(desk.workspace) == end

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(story(Path(folder).resolve()))
