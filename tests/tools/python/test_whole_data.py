"""A script gets all of a result or an error, where the model would get a page."""

import pytest

from sayso.tools.files import listing
from sayso.tools.reading import findings, matching, paging

LINES = [f"line {number} {'x' * 300}\n" for number in range(1, 2001)]


@pytest.fixture(autouse=True)
def long_file(workspace):
    (workspace / "long.txt").write_bytes("".join(LINES).replace("\n", "\r\n").encode("utf-16"))


async def test_read_file_gives_the_whole_text_or_the_lines_asked_for(script, workspace):
    (workspace / "empty.txt").touch()
    code = """[len(read_file("long.txt")), read_file("empty.txt")] + [
        len(read_file("long.txt", *lines)) for lines in [(2, 3), (5, 1500), (-2,), (1999, 9999)]]"""

    parts = [LINES, "", LINES[1:3], LINES[4:1500], LINES[-2:], LINES[1998:]]
    assert await script(code) == repr([len("".join(part)) or "" for part in parts])


async def test_list_files_gives_every_path(script, workspace):
    (workspace / "in").mkdir()
    for number in range(600):
        (workspace / "in" / f"a long name for invoice {number:03}.txt").touch()

    text = await script('list_files("."), len(paths := list_files("in")), paths[-1], list_files(".", "*.md")')

    assert text == "(['in/', 'long.txt'], 600, 'in/a long name for invoice 599.txt', [])"


async def test_search_files_gives_every_line_whole_and_tells_what_it_skipped(script, workspace):
    (workspace / ".env").write_text("line=secret")

    found, note = (await script('len(found := search_files("line")), found[-1]')).split("\n")

    assert found == repr((2000, {"path": "long.txt", "line": 2000, "text": LINES[-1].strip()}))
    assert "Not looked into" in note
    assert ".env" in note


@pytest.mark.parametrize(
    ("module", "limit", "code"),
    [
        (paging, "WHOLE_LIMIT", "read_file('long.txt')"),
        (listing, "LIST_SECONDS", "list_files('.')"),
        (matching, "SEARCH_SECONDS", "search_files('line')"),
        (findings, "_MOST_MATCHES", "search_files('line')"),
    ],
)
async def test_past_a_limit_it_raises(script, chat, monkeypatch, module, limit, code):
    monkeypatch.setattr(module, limit, -1)

    assert "RuntimeError" in await script(code)
    assert chat.statuses == ["error", "error"]
