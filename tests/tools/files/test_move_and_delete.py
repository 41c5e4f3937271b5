import errno
import os
import shutil

import pytest

from sayso.tools.changes import disk
from sayso.tools.contract import Stale, ToolError
from sayso.tools.files import delete, planning
from tests.tools.files.support import linux_only, posix_only, snapshot


@pytest.mark.parametrize(
    ("path", "to", "arrives"),
    [
        ("a.txt", "x/y/b.txt", "x/y/b.txt"),
        ("a.txt", "x/", "x/a.txt"),
        ("a.txt", "d", "d/a.txt"),
        ("a.txt", "A.txt", "A.txt"),
        ("d", "e/", "e/d/in.txt"),
        ("d/", "renamed/", "renamed/in.txt"),
        ("d/in.txt", ".", "in.txt"),
    ],
)
async def test_a_move_arrives_and_is_undone(desk, path, to, arrives):
    desk.put("a.txt", "a"), desk.put("d/in.txt", "in"), desk.put("e/other")
    start = snapshot(desk.workspace)
    await desk.call("move_file", path=path, to=to)
    after = snapshot(desk.workspace)
    assert arrives in after and path.rstrip("/") not in after
    desk.undo()
    assert snapshot(desk.workspace) == start


@pytest.mark.parametrize(
    ("path", "to", "message"),
    [
        ("a", "d/b", "never overwrites"),
        ("d", "e", "End `to` with /"),
        ("a", "./a", "changes nothing"),
        ("d", "d/deeper/d", "into itself"),
        ("nothing", "x", "does not exist"),
        (".", "../elsewhere", "workspace itself"),
        ("a", "", "must not be empty"),
    ],
)
async def test_a_move_that_cannot_be_made_says_why(desk, path, to, message):
    desk.put("a"), desk.put("d/b"), desk.put("e/c")
    with pytest.raises(ToolError, match=message):
        await desk.call("move_file", path=path, to=to)


@pytest.mark.parametrize(("path", "to"), [("d/a", "e/a"), ("d", "e")])
async def test_undo_refuses_when_what_was_moved_has_been_edited(desk, path, to):
    desk.put("d/a", "one")
    await desk.call("move_file", path=path, to=to)
    edited = desk.put("e/a", "two")
    with pytest.raises(Stale):
        desk.undo()
    assert edited.read_text() == "two"


async def test_targets_name_everything_inside_a_folder(desk):
    desk.put("d/sub/.env")

    def paths(*names):
        return {str(desk.workspace / name) for name in names}

    assert set(await desk.targets("delete_file", path="d")) == paths("d", "d/sub", "d/sub/.env")
    moved = set(await desk.targets("move_file", path="d/sub", to="e"))
    assert moved == paths("d/sub", "d/sub/.env", "e", "e/.env")


@posix_only
@pytest.mark.parametrize("disk_fills", [False, True])
async def test_a_move_across_devices_is_whole_or_not_at_all(desk, monkeypatch, disk_fills):
    rename = disk.Place.rename_to_new

    def only_within_a_folder(source, destination):
        if os.path.dirname(source.path) != os.path.dirname(destination.path):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(source, destination)

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(disk.Place, "rename_to_new", only_within_a_folder)
    desk.put("d/sub/run.sh", "x").chmod(0o750)
    (desk.workspace / "d/link").symlink_to("sub")
    start, content = snapshot(desk.workspace), snapshot(desk.workspace / "d")
    if disk_fills:
        monkeypatch.setattr(shutil, "copyfileobj", fail)
        with pytest.raises(ToolError, match="No space"):
            await desk.call("move_file", path="d", to="usb/d")
    else:
        await desk.call("move_file", path="d", to="usb/d")
        assert (os.listdir(desk.workspace), snapshot(desk.workspace / "usb/d")) == (["usb"], content)
        desk.undo()
    assert snapshot(desk.workspace) == start


@posix_only
async def test_moving_and_deleting_a_link_leave_its_target(desk):
    kept = desk.put("d/kept", "x")
    (desk.workspace / "link").symlink_to("d")
    assert await desk.targets("delete_file", path="link/") == [str(desk.workspace / "link")]
    await desk.call("move_file", path="link", to="other")
    await desk.call("delete_file", path="other/")
    assert os.listdir(desk.workspace) == ["d"] and kept.exists()
    desk.undo()
    assert os.readlink(desk.workspace / "link") == "d"


async def test_deleting_a_folder_lists_what_goes_and_is_undone(desk):
    desk.put("d/a.txt", "abc"), desk.put("d/sub/b.bin", b"\0\1")
    (desk.workspace / "d/empty").mkdir()
    start = snapshot(desk.workspace)
    plan = await desk.plan("delete_file", path="d")
    assert plan.preview.text == "2 files, 5 B:\nd/\nd/a.txt\nd/empty/\nd/sub/\nd/sub/b.bin"
    await desk.run("delete_file", plan)
    assert os.listdir(desk.workspace) == []
    desk.undo()
    assert snapshot(desk.workspace) == start


async def test_a_file_added_after_the_preview_stops_the_deletion(desk):
    desk.put("d/a")
    plan = await desk.plan("delete_file", path="d")
    desk.put("d/late")
    with pytest.raises(Stale, match="late is new"):
        await desk.run("delete_file", plan)
    assert sorted(os.listdir(desk.workspace / "d")) == ["a", "late"]


async def test_a_deletion_too_large_to_copy_says_so_beforehand(desk, monkeypatch):
    monkeypatch.setattr(delete, "UNDO_LIMIT", 10)
    desk.put("d/a", "x" * 6), desk.put("d/b", "y" * 6)
    plan = await desk.plan("delete_file", path="d")
    assert not plan.preview.undoable and "cannot be undone" in plan.preview.warnings[0]
    await desk.run("delete_file", plan)
    with pytest.raises(ToolError, match="no copy of it was kept"):
        desk.undo()
    assert os.listdir(desk.workspace) == [] and not desk.blob_folder.exists()


@pytest.mark.parametrize("path", [".", "", "..", "d/..", "/"])
async def test_the_workspace_cannot_be_deleted(desk, path):
    desk.put("d/a")
    with pytest.raises(ToolError, match="workspace itself"):
        await desk.targets("delete_file", path=path)


async def test_a_folder_with_too_many_entries_is_refused(desk, monkeypatch):
    monkeypatch.setattr(planning, "ENTRY_LIMIT", 1)
    desk.put("d/a"), desk.put("d/b")
    with pytest.raises(ToolError, match="part by part"):
        await desk.targets("delete_file", path="d")


@linux_only
async def test_a_name_that_is_not_utf8_is_listed_renamed_deleted_and_restored(desk):
    desk.put(os.fsdecode(b"d\xff/caf\xe9.txt"), "x")
    start = snapshot(desk.workspace)
    assert r"d\xff/caf\xe9.txt" in await desk.call("list_files", path=".", depth=2)
    await desk.call("edit_file", path=r"d\xff/caf\xe9.txt", old="x", new="y")
    await desk.call("move_file", path=r"d\xff", to="d")
    await desk.call("delete_file", path="d")
    desk.undo()
    assert snapshot(desk.workspace) == start


async def test_a_read_only_folder_can_be_renamed_but_is_refused_another_parent(desk, monkeypatch):
    desk.put("d/in.txt")
    monkeypatch.setattr(os, "access", lambda path, mode: os.path.basename(path) != "d")  # root may do all

    with pytest.raises(ToolError, match="no permission to change the folder d"):
        await desk.call("move_file", path="d", to="other/d")
    await desk.call("move_file", path="d", to="e")
    assert (desk.workspace / "e/in.txt").exists()
