import os
import random
import re

import pytest

from sayso.tools.contract import RESULT_LIMIT, Stale, ToolError
from sayso.tools.reading import decoding
from tests.tools.files.support import posix_only

NUMBERED = "".join(f"line {number}\n" for number in range(1, 5001))


@pytest.mark.parametrize(
    "text", ["no end", "a\n\n  b\t\n", "café" * (RESULT_LIMIT // 4)], ids=["a", "b", "full"]
)
async def test_a_small_file_is_its_exact_text(desk, text):
    desk.put("a.txt", text)
    assert await desk.call("read_file", path="a.txt") == text


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp1252", "é"),
        ("cp1252", "café\n"),
        ("cp1252", "£100\n"),
        ("cp1252", "Größe: 5 m²\n"),
        ("cp1252", "temp = 20°C\n"),
        ("cp1252", "Perché è così\n"),
        ("cp1252", "It’s a “test” – really, 5 €.\n"),
        ("cp1252", "name;city\nJosé;São Paulo\nRenée;Zürich\n"),
        ("cp1252", "1,Smith\n" * 500 + "2,Muñoz\n"),
        ("cp932", "テスト\n"),
        ("cp932", "東京\n"),
        ("cp932", "名前,住所\n山田太郎,東京都\n"),
        ("cp932", "x = 1\n" * 500 + "# 合計を計算する\n"),
        ("euc_jp", "日本語のテキストです。これはテストです。\n"),
        ("gb18030", "这是一个中文的测试文件，用于检查编码。\n"),
        ("cp950", "這是一個中文的測試檔案，用於檢查編碼。\n"),
        ("cp949", "안녕하세요. 한국어 테스트 파일입니다.\n"),
        ("cp1251", "Привет, мир\n"),
        ("cp1250", "Dzień dobry, proszę o przesłanie faktury za usługę do końca miesiąca.\n"),
        ("cp932", "ヤマダ,タロウ\nサトウ,サクラコ\n"),
        ("cp1250", "Jméno;Město\nJiří Dvořák;Plzeň\nPavla Černá;České Budějovice\n"),
        ("cp1250", "Kérjük, küldje el a számlát a hónap végéig, különben késő lesz.\n"),
        ("cp1254", "Faturayı ay sonuna kadar gönderiniz lütfen. Teşekkür ederiz.\n"),
        ("cp1255", "שם,עיר\nדוד,ירושלים\n"),
        ("cp1252", "day,high\n1,31°C\n2,28°C\n3,35°C\n"),
        ("utf-16", "a"),
        ("utf-16-be", "hello world\n"),
    ],
    ids=lambda value: ascii(value[-10:]),
)
async def test_short_files_in_other_encodings_read_right(desk, codec, text):
    desk.put("a.txt", text.encode(codec))
    assert await desk.call("read_file", path="a.txt") == text


async def test_the_first_accent_may_come_late_in_a_large_file(desk):
    desk.put("a.csv", ("1,Smith\r\n" * 100_000 + "2,Muñoz\r\n").encode("cp1252"))
    assert (await desk.call("read_file", path="a.csv", start_line=-1)).startswith("2,Muñoz\n[Lines 100,001-")


@pytest.mark.parametrize(("codec", "lines"), [("utf-8", 0), ("cp932", 3)])
async def test_a_character_cut_by_a_chunk_does_not_mislead(desk, codec, lines):
    start = ("日本語のテキストです。\n" * lines).encode(codec).ljust(decoding.CHUNK - 2, b"x")
    desk.put("a.txt", start + "\n東京\n".encode(codec))
    assert (await desk.call("read_file", path="a.txt", start_line=-1)).startswith("東京\n")


async def test_a_damaged_byte_does_not_garble_utf8(desk):
    desk.put("a.log", "déjà vu ".encode() + b"\xc3")
    assert await desk.call("read_file", path="a.log") == "déjà vu \ufffd"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"start_line": 2, "end_line": 3}, "line 2\nline 3\n[Lines 2-3 of 5,000. Go on with start_line=4.]"),
        ({"start_line": 0, "end_line": 1}, "line 1\n[Lines 1-1 of 5,000. Go on with start_line=2.]"),
        ({"start_line": -1}, "line 5000\n[Lines 5,000-5,000 of 5,000. That is the end.]"),
        ({"start_line": 5000, "end_line": 9999}, "line 5000\n[Lines 5,000-5,000 of 5,000. That is the end.]"),
    ],
)
async def test_line_ranges(desk, arguments, expected):
    desk.put("a.txt", NUMBERED)
    assert await desk.call("read_file", path="a.txt", **arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start_line": 5001}, "has 5,000 lines"),
        ({"start_line": 10**30}, "has 5,000 lines"),
        ({"start_line": 5, "end_line": 2}, "before start_line"),
        ({"column": 50}, "line 1 has 6 characters"),
    ],
)
async def test_a_range_outside_the_file_says_what_there_is(desk, arguments, message):
    desk.put("a.txt", NUMBERED)
    with pytest.raises(ToolError, match=message):
        await desk.call("read_file", path="a.txt", **arguments)


@pytest.mark.parametrize("tool", ["read_file", "read_result"])
async def test_following_the_closing_lines_gives_the_whole_text(desk, monkeypatch, tool):
    monkeypatch.setattr(decoding, "CHUNK", 1001)
    chance = random.Random(2)
    text = "".join("é" * chance.choice([0, 1, 70, 3000, 11_799, 11_800, 30_000]) + "\n" for _ in range(40))
    desk.put("a.txt", text.replace("\n", "\r\n"))
    desk.results["h"] = desk.put("stored", text)
    which = {"path": "a.txt"} if tool == "read_file" else {"handle": "h"}
    seen, onward = "", {"start_line": 1}
    while onward:
        body, closing = (await desk.call(tool, **which, **onward)).rsplit("\n", 1)
        onward = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", closing)}
        seen += body + ("" if "column" in onward else "\n")
    assert seen == text


async def test_a_stored_result_is_searched(desk):
    desk.results["h"] = desk.put("stored", NUMBERED + "\0")
    assert await desk.call("read_result", handle="h", pattern="^line 42$") == "1 matching line.\n42: line 42"
    with pytest.raises(ToolError, match="No result has the handle 'other'"):
        await desk.call("read_result", handle="other")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "damaged: the image"),
        ("a.pdf", b"%PDF-1.4\n1 0 obj", "damaged: it is cut short"),
        ("zeros", bytes(100), "NUL bytes"),
        ("numbers", b"\1\0\2\0\3\0", "binary file"),
        ("noise", random.Random(1).randbytes(300).replace(b"\0", b""), "binary file"),
    ],
    ids=["png", "pdf", "zeros", "numbers", "noise"],
)
async def test_a_binary_file_is_named_as_such(desk, name, content, message):
    desk.put(name, content)
    with pytest.raises(ToolError, match=message):
        await desk.call("read_file", path=name)


async def test_an_empty_file_says_so(desk):
    desk.put("a.txt")
    assert await desk.call("read_file", path="a.txt") == "[It is empty.]"


@posix_only
@pytest.mark.parametrize("path", ["pipe", "loop", "loop/a"])
async def test_pipes_and_loops_are_refused_without_blocking(desk, path):
    os.mkfifo(desk.workspace / "pipe")
    (desk.workspace / "loop").symlink_to("loop")
    for tool, more in [
        ("read_file", {}),
        ("search_files", {"pattern": "x"}),
        ("write_file", {"content": "x"}),
    ]:
        with pytest.raises(ToolError, match=r"pipe, socket or device|loop of links|symbolic links"):
            await desk.call(tool, path=path, **more)


@posix_only
async def test_a_loop_cannot_hide_a_link_from_the_gate(desk, tmp_path):
    (tmp_path / "outside").mkdir()
    (desk.workspace / "loop").symlink_to("loop")
    (desk.workspace / "out").symlink_to(tmp_path / "outside")
    try:
        targets = await desk.targets("read_file", path="loop/../out/a")
    except ToolError as error:
        assert "loop of links" in str(error)
    else:
        assert targets == [str(tmp_path.resolve() / "outside/a")]


@posix_only
async def test_an_approved_read_holds_only_for_the_place_that_was_shown(desk):
    desk.put("a", "a"), desk.put("b", "b")
    link = desk.workspace / "link"
    link.symlink_to("a")
    plan = await desk.plan("read_file", path="link")
    assert plan.preview.summary == "Read a"
    link.unlink(), link.symlink_to("b")
    with pytest.raises(Stale):
        await desk.run("read_file", plan, path="link")


async def test_only_a_bare_tilde_is_the_home_folder(desk, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert await desk.targets("read_file", path="~/a") == [str(tmp_path.resolve() / "a")]
    assert await desk.targets("read_file", path="~root") == [str(desk.workspace / "~root")]
