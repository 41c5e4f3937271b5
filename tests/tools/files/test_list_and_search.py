import asyncio
import os
import re
import threading
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.tools.contract import ToolError
from sayso.tools.reading import matching
from sayso.tools.threads import Watch
from tests.tools.files.support import posix_only


def names(listing):
    return [row.split("\t")[0] for row in listing.split("\n") if not row.startswith("[")]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, ["a.md", "node_modules/", "src/"]),
        ({"path": "src", "depth": 2}, ["src/B.MD", "src/deep/", "src/deep/c.py"]),
        ({"glob": "*.md"}, ["a.md", "src/B.MD"]),
        ({"glob": "src/*.{md,py}"}, ["src/B.MD"]),
        ({"glob": "**/*.py"}, ["src/deep/c.py"]),
        ({"glob": "node_modules/**/*.md"}, ["node_modules/d.md"]),
        ({"path": "a.md"}, ["a.md"]),
    ],
)
async def test_listing_by_depth_and_glob(desk, arguments, expected):
    for name in ("a.md", "src/B.MD", "src/deep/c.py", "node_modules/d.md"):
        desk.put(name)
    assert names(await desk.call("list_files", **{"path": ".", **arguments})) == expected


async def test_a_long_listing_pages(desk):
    expected = [desk.put(f"file-{number:04}.txt").name for number in range(900)]
    seen, skip = [], "0"
    while skip:
        listing = await desk.call("list_files", path=".", skip=int(skip))
        seen += names(listing)
        skip = "".join(re.findall(r"skip=(\d+)", listing))
    assert seen == expected


async def test_a_search_counts_per_file_and_in_total(desk):
    desk.put("a.txt", "cat cat\r\ndog\r\nCat\r\n"), desk.put("d/b.txt", "the cat".encode("utf-16"))
    assert await desk.call("search_files", pattern="cat$", ignore_case=True) == (
        "3 matching lines in 2 files (2 files searched).\n\n"
        "a.txt (2)\n1: cat cat\n3: Cat\n\nd/b.txt (1)\n1: the cat"
    )


@pytest.mark.parametrize("pattern", ["hit", "h.t"])
async def test_many_matches_are_all_counted_and_can_be_paged(desk, pattern):
    desk.put("a.log", "hit hit\nmiss\n" * 30_000), desk.put("b.log", "hit\n" * 7)
    found = await desk.call("search_files", pattern=pattern)
    assert (
        found.startswith("30,007 matching lines in 2 files") and "b.log (7)" in found and "skip=100" in found
    )
    assert "a.log (30,000)\n201: hit hit\n" in await desk.call("search_files", pattern=pattern, skip=100)


async def test_guarded_things_are_named_but_not_looked_into(desk):
    desk.put(".env", "token=1"), desk.put("vault/inner.txt", "token=2")
    desk.guarded = {".env", "vault"}
    found = await desk.call("search_files", pattern="token")
    assert found.startswith("No matches") and ".env, vault" in found and "inner" not in found
    assert names(await desk.call("list_files", path=".", depth=5)) == [".env", "vault/"]
    assert "1: token=1" in await desk.call("search_files", pattern="token", path=".env")


@posix_only
async def test_a_search_says_what_it_skipped(desk, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/x").write_text("word")
    (desk.workspace / "folder-link").symlink_to(tmp_path / "outside")
    (desk.workspace / "file-link").symlink_to(tmp_path / "outside/x")
    os.mkfifo(desk.workspace / "pipe")
    desk.put(".git/config", "word"), desk.put("a.bin", b"\0\0word")
    found = await desk.call("search_files", pattern="word")
    assert found.startswith("No matches")
    assert all(name in found for name in (".git", "a.bin", "file-link, folder-link", "pipe"))
    assert "1: word" in await desk.call("search_files", pattern="word", path=".git")


async def test_a_match_in_a_huge_line_gives_its_column_in_bounded_memory(desk, monkeypatch):
    monkeypatch.setattr(matching, "_PIECE", 100_000)
    desk.put("one.json", "x" * (2**23 - 3) + "needle" + "y" * 2**23 + "\nneedle")
    await desk.call("search_files", pattern="warm up")
    tracemalloc.start()
    found = await desk.call("search_files", pattern="needle")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.startswith("2 matching lines") and found.endswith("\n2: needle") and peak < 5_000_000
    column = int(re.search(r"1: \[column (\d+)\]", found)[1])
    assert (await desk.call("read_file", path="one.json", column=column))[80:86] == "needle"
    for anchored in ("^y", "x$"):
        assert (await desk.call("search_files", pattern=anchored)).startswith("No matches")


PATTERNS = ["a", "ab", "^a", "b$", "^$", r"a\s+b", "[^a]+b", "a*", r"\s", r"(a)\1", r"\bb", r"\Ab", r"a\Z"]
PATTERNS += ["aa|b", "a|", "(?i)A.", r"a(?!\s)", r"(?<=\s)b", ".*b", ".*?", r"b\s*+$"]


@given(st.lists(st.text("ab \n", max_size=12), max_size=6))
def test_matching_is_line_by_line_however_the_text_is_cut(chunks):
    for pattern in PATTERNS:
        matcher = matching.Matcher(pattern, Watch())
        matcher.shown = range(1000)
        lines = enumerate("".join(chunks).splitlines(), 1)
        expected = [(number, line) for number, line in lines if re.search(pattern, line)]
        assert [(hit.line, hit.text) for hit in matcher.hits(chunks)] == expected, pattern
        counter = matching.Matcher(pattern, Watch())
        assert (list(counter.hits(chunks)), counter.total) == ([], len(expected)), pattern


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pattern": "f(x"}, "not a valid regular expression"),
        ({"pattern": ""}, "from 1 to"),
        ({"pattern": "a\nb"}, "one at a time"),
        ({"pattern": "((a{999}){999}){999}"}, "counted repeats"),
        ({"pattern": "a", "glob": "{1..99999999}"}, "glob cannot be used"),
        ({"pattern": "a", "path": "nowhere"}, "does not exist"),
    ],
)
async def test_a_bad_search_says_why(desk, arguments, message):
    with pytest.raises(ToolError, match=message):
        await desk.call("search_files", **arguments)


async def test_accents_saved_apart_from_their_letters_are_found_and_edited(desk):
    path = desk.put("Jose\u0301.txt", "Zu\u0308rich, e\u0301\n")
    assert (await desk.call("search_files", pattern="Z[üu]rich")).startswith("1 matching line")
    await desk.call("edit_file", path="José.txt", old="Zürich", new="Bern")
    assert path.read_bytes() == "Bern, e\u0301\n".encode()


async def test_a_pattern_that_runs_on_over_lines_is_still_answered(desk, monkeypatch):
    monkeypatch.setattr(matching, "MATCH_SECONDS", 0.2)
    desk.put("a.txt", "some words\n" * 20_000 + "x 1\n")
    for pattern in (r"[^,]+\d", r"[^,]* [\d,]{2}|1"):
        assert (await desk.call("search_files", pattern=pattern)).endswith("(1)\n20001: x 1")


async def test_a_literal_search_takes_special_characters_as_they_are(desk):
    desk.put("a.py", "f(x)\nfx\n")
    assert (await desk.call("search_files", pattern="f(x", literal=True)).endswith("(1)\n1: f(x)")


async def test_a_catastrophic_pattern_stops_and_keeps_what_it_found(desk, monkeypatch):
    monkeypatch.setattr(matching, "MATCH_SECONDS", 0.05)
    desk.put("a.txt", "aa\n" + "a" * 80 + "!\n")
    found = await desk.call("search_files", pattern="^(a|aa)+$")
    assert "1: aa" in found and "too slow" in found and "incomplete" in found


async def test_a_cancelled_search_goes_no_further(desk):
    for number in range(5):
        desk.put(f"{number}.txt", "x")
    asked, reached, release = [], threading.Event(), threading.Event()

    def may_scan(path):
        asked.append(path.name)
        reached.set()
        return release.wait(10)

    desk.may_scan = may_scan
    search = asyncio.create_task(desk.call("search_files", pattern="x"))
    await asyncio.to_thread(reached.wait, 10)
    search.cancel()
    await asyncio.wait([search])
    release.set()
    await asyncio.get_running_loop().shutdown_default_executor()
    assert asked == ["0.txt"]
