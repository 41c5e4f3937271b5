import codecs
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.tools.contract import Stale, ToolError
from sayso.tools.files import write
from sayso.tools.files.document import Document, splices_between
from tests.tools.files.support import linux_only, posix_only


async def test_a_new_file_is_previewed_made_and_undone(desk):
    plan = await desk.plan("write_file", path="a/b/notes.md", content="one\ntwo\n")
    assert (plan.preview.summary, plan.preview.basis) == ("Create a/b/notes.md", {})
    assert plan.preview.text == "--- /dev/null\n+++ b/a/b/notes.md\n@@ -0,0 +1,2 @@\n+one\n+two\n"
    assert os.listdir(desk.workspace) == []
    assert await desk.run("write_file", plan) == "Created a/b/notes.md (2 lines)."
    assert (desk.workspace / "a/b/notes.md").read_bytes() == b"one\ntwo\n"
    desk.undo()
    assert os.listdir(desk.workspace) == []


async def test_two_writes_into_one_new_folder_are_independent(desk):
    first = await desk.plan("write_file", path="new/a.txt", content="a")
    second = await desk.plan("write_file", path="new/b.txt", content="b")
    await desk.run("write_file", first)
    assert (await desk.plan("write_file", path="new/b.txt", content="b")).preview == second.preview
    await desk.run("write_file", second)
    desk.changes = first.changes
    desk.undo()
    assert os.listdir(desk.workspace / "new") == ["b.txt"]


async def test_planning_copies_nothing(desk):
    path = desk.put("a.txt", "secret\nline\n")
    plan = await desk.plan("edit_file", path="a.txt", old="line", new="other")
    await desk.plan("delete_file", path="a.txt")
    assert list(plan.preview.basis) == [str(path)]
    assert not desk.blob_folder.exists()


async def test_a_later_edit_stops_both_the_write_and_the_undo(desk):
    path = desk.put("a.txt", "one")
    plan = await desk.plan("write_file", path="a.txt", content="two")
    path.write_text("own")
    with pytest.raises(Stale):
        await desk.run("write_file", plan)
    fresh = await desk.plan("write_file", path="a.txt", content="two")
    assert fresh.preview.fingerprint != plan.preview.fingerprint
    await desk.run("write_file", fresh)
    path.write_text("tw0")
    with pytest.raises(Stale, match=r"a\.txt has changed"):
        desk.undo()
    assert path.read_text() == "tw0"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("codec", "bom", "word"),
    [
        ("utf-8", codecs.BOM_UTF8, "café"),
        ("utf-16-le", codecs.BOM_UTF16_LE, "café 🙂"),
        ("utf-16-be", codecs.BOM_UTF16_BE, "café"),
        ("utf-16-le", b"", "café"),
        ("utf-32-le", codecs.BOM_UTF32_LE, "café"),
        ("cp1252", b"", "café"),
        ("cp932", b"", "こんにちは"),
    ],
)
async def test_encoding_bom_and_line_ends_are_kept(desk, codec, bom, word, end):
    def saved(text):
        return bom + text.replace("\n", end).encode(codec)

    path = desk.put("a.txt", saved(f"{word}\none\ntwo\n"))
    assert await desk.call("read_file", path="a.txt") == f"{word}\none\ntwo\n"
    await desk.call("edit_file", path="a.txt", old="one\ntwo", new=f"1\n{word}\n2")
    assert path.read_bytes() == saved(f"{word}\n1\n{word}\n2\n")
    await desk.call("write_file", path="a.txt", content=f"{word}!\nend\n")
    assert path.read_bytes() == saved(f"{word}!\nend\n")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\nc\r\nd", "a\nb\nc\n", "A\nb\nC\n", b"A\r\nb\nC\r\nd"),
        (b"a\r\nb\nc\r\n", "b", "b\nnew", b"a\r\nb\nnew\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"10%\r99%\ndone\n", "done", "ok", b"10%\r99%\nok\n"),
        ("été à".encode() + b"\xff one\n", "one", "é", "été à".encode() + b"\xff \xc3\xa9\n"),
        (
            "これは数学です".encode("cp932") + b"\x87\x90 x\n",
            "x",
            "y",
            "これは数学です".encode("cp932") + b"\x87\x90 y\n",
        ),
        (b"", "", "first\n", b"first\n"),
    ],
)
async def test_an_edit_changes_only_the_edited_bytes(desk, before, old, new, after):
    path = desk.put("a.txt", before)
    await desk.call("edit_file", path="a.txt", old=old, new=new)
    assert path.read_bytes() == after


@given(st.lists(st.sampled_from(["a", "é", "\n", "\r\n"])), st.text("abé\n"))
def test_a_rewritten_file_reads_as_what_was_written(pieces, new):
    document = Document("f", "".join(pieces).encode())
    assert Document("f", document.changed(splices_between(document.text, new))).text == new


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("x = 1", "y", r"matches 2 places in a.py \(lines 2, 4\).*replace_all"),
        ("if ready:\n  x = 1", "y", "near line 1 with different spaces"),
        ("if ready:\n\tx = 9", "y", "Part of it is at line 1"),
        ("gone", "else:\n\tx = 1", "may have been made already"),
        ("gone", "y", "Read the file again"),
        ("", "y", "old is empty"),
        ("ready", "ready", "changes nothing"),
        ("ready", "a\0b", "NUL"),
        ("ready", "\ud800", "cannot hold"),
    ],
)
async def test_a_failed_edit_says_what_to_do(desk, old, new, message):
    desk.put("a.py", "if ready:\n\tx = 1\nelse:\n\tx = 1\n")
    with pytest.raises(ToolError, match=message):
        await desk.call("edit_file", path="a.py", old=old, new=new)


async def test_replace_all_and_overlapping_matches(desk):
    path = desk.put("a.txt", "aaa\r\nb aa\n")
    with pytest.raises(ToolError, match="matches 3 places"):
        await desk.call("edit_file", path="a.txt", old="aa", new="x")
    await desk.call("edit_file", path="a.txt", old="aa", new="x\n", replace_all=True)
    assert path.read_bytes() == b"x\r\na\r\nb x\n\n"


async def test_text_that_the_encoding_cannot_hold_is_refused(desk):
    desk.put("a.txt", "café\n".encode("cp1252"))
    with pytest.raises(ToolError, match=r"Windows-1252, which cannot hold '→' \(U\+2192\)"):
        await desk.call("edit_file", path="a.txt", old="café", new="→")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("Budget.XLSX", "a spreadsheet"),
        ("blob", "binary file"),
        ("folder", "is a folder"),
        ("new/", "names a folder"),
        ("big.txt", "limit for editing"),
        ("a\0b", "no file name can hold"),
        ("x" * 5000, "longer than"),
        pytest.param("blob/a.txt", "blob is a file", marks=posix_only),
        pytest.param("x" * 300, "too long", marks=posix_only),
    ],
    ids=lambda value: value[:12].replace("\0", ""),
)
async def test_what_cannot_take_text_is_refused(desk, monkeypatch, path, message):
    monkeypatch.setattr(write, "EDIT_LIMIT", 1000)
    desk.put("blob", bytes(range(256))), desk.put("folder/a"), desk.put("big.txt", "x" * 1001)
    with pytest.raises(ToolError, match=message):
        await desk.call("write_file", path=path, content="text")


@posix_only
async def test_a_new_file_follows_the_umask(desk):
    umask = os.umask(0o027)
    try:
        await desk.call("write_file", path="d/a.txt", content="")
    finally:
        os.umask(umask)
    assert [(desk.workspace / name).stat().st_mode & 0o777 for name in ("d", "d/a.txt")] == [0o750, 0o640]


@posix_only
async def test_read_only_and_hard_linked_files_are_flagged(desk):
    path = desk.put("a.txt", "old")
    os.link(path, desk.workspace / "twin.txt")
    path.chmod(0o444)
    plan = await desk.plan("write_file", path="a.txt", content="new")
    assert ["read-only" in plan.preview.warnings[0], "hard link" in plan.preview.warnings[1]] == [True, True]
    await desk.run("write_file", plan)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o444)
    assert (desk.workspace / "twin.txt").read_text() == "old"


@linux_only
async def test_owner_and_extended_attributes_are_kept(desk):
    path = desk.put("a.txt", "old")
    try:
        os.setxattr(path, "user.tag", b"red")
    except OSError:
        pytest.skip("no extended attributes here")
    if os.getuid() == 0:
        os.chown(path, 1234, 4321)
    before = path.stat()
    await desk.call("write_file", path="a.txt", content="new")
    assert os.getxattr(path, "user.tag") == b"red"
    assert (path.stat().st_uid, path.stat().st_gid) == (before.st_uid, before.st_gid)


@posix_only
async def test_a_write_through_a_link_changes_its_target(desk, tmp_path):
    outside = tmp_path.resolve() / "outside.txt"
    outside.write_text("old")
    (desk.workspace / "link").symlink_to(outside)
    assert await desk.targets("write_file", path="link", content="new") == [str(outside)]
    await desk.call("write_file", path="link", content="new")
    assert outside.read_text() == "new" and (desk.workspace / "link").is_symlink()


async def test_a_failed_edit_names_the_typeset_characters_in_its_way(desk):
    desk.put("a.txt", "Dear Ann,\nit’s 5\xa0km\n")
    with pytest.raises(ToolError, match=r"line 2.*no-break space \(U\+00A0\), right single quotation mark"):
        await desk.call("edit_file", path="a.txt", old="it's 5 km", new="x")
