"""Text made of each parser's own troublesome pieces."""

import os
from pathlib import Path

import httpx2
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sayso.consent.rules import Matcher
from sayso.settings.rules import Rule
from sayso.tools.contract import Target
from sayso.ui.markdown.segments import MAX_CHARACTERS, Segmenter, whole_code
from tests.faults.size import sized

fuzz = settings(max_examples=sized(60, 2000))
WORKSPACE = Path(os.path.abspath("/made-up/workspace"))
pytestmark = pytest.mark.timeout(900)


def made_of(*pieces, most=10):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


MARKDOWN = ["```", "````", "~~~", "\n", "\r\n", "\r", " ", "    ", "\t", "|", "|-|\n", "| § |\n", "- ", "§"]
markdown = st.lists(
    st.tuples(made_of(*MARKDOWN, "\u2028", "\0", most=4), st.sampled_from([1, 2, 35, 700, 2000])),
    max_size=6,
).map(lambda runs: "".join(piece * times for piece, times in runs)[:20_000])


@fuzz
@given(markdown, st.lists(st.floats(0, 1), max_size=12))
def test_markdown_is_cut_the_same_however_it_arrives(text, moments):
    streaming = Segmenter()
    for moment in sorted(moments):
        streaming.split(text[: int(moment * len(text))])
    segments = streaming.split(text)

    assert segments == Segmenter().split(text)
    assert all(len(segment.text) <= 3 * MAX_CHARACTERS for segment in segments)
    code = [whole_code(segments, i) for i, x in enumerate(segments) if x.kind == "code" and x.opens]
    assert "".join(code) == "".join(x.text for x in segments if x.kind == "code")
    # What follows an opening fence on its line is no content; a table's head may be repeated.
    content = (line for line in text.split("\n") if "```" not in line and "~~~" not in line)
    assert sum(x.text.count("§") for x in segments) >= sum(line.count("§") for line in content)


def covers(action, text, kind, place):
    """As a connected tool's argument, where the text is all that there is to go by."""
    rule = Rule(action, "shop__send", argument="to", **{kind: place})
    return Matcher(rule, WORKSPACE).covers(None, {"to": text})


ODD = ["\0", "\n", " ", "\\", "İ", "%2e", "%2f"]
PATH = ["/", "/", "..", ".", "out", "Out", "a", ".env", ".git", "~", "*", "**", "[", "]", "?", *ODD]
SITE = ["good.test", "evil.test", "www.", ".", "@", ":", "443", "/", "docs", "..", "#", "?", "[", ",", *ODD]
COMMAND = ["git", " ", " ", "status", "push", ";", "&&", "|", "$(", ")", "`", "'", '"', ">", "#", *ODD]


@fuzz
@given(made_of(*PATH, most=5).filter(bool), made_of(*PATH), st.sampled_from(["", f"{WORKSPACE}/"]))
def test_no_glob_breaks_and_a_denial_covers_what_an_allowance_would(glob, path, start):
    try:
        Rule("deny", "read_file", path=glob)
    except ValueError:
        return  # refused when the settings are read

    assert covers("deny", start + path, "path", glob) >= covers("allow", start + path, "path", glob)


@fuzz
@given(made_of(*PATH))
def test_an_allowed_folder_covers_nothing_outside_it_and_no_secret(rest):
    path = f"{WORKSPACE}/out/{rest}"

    if covers("allow", path, "path", "out/**"):
        real = Path(os.path.normpath(path))
        assert real.is_relative_to(WORKSPACE / "out")
        assert real.name != ".env" and ".git" not in real.parts


@fuzz
@given(made_of(*SITE, most=3), made_of(*SITE, most=4), st.sampled_from(["good.test", "good.test/docs"]))
@example("", "..", "good.test/docs")
@example("[@", "", "good.test")
def test_an_allowed_site_is_the_one_that_a_client_would_reach(before, after, site):
    url = f"https://{before}{site}{after}"
    allowed, denied = (
        Matcher(Rule(action, "fetch_url", site=site), None).covers(Target("site", url), {})
        for action in ("allow", "deny")
    )
    try:
        reached = httpx2.URL(url.strip())  # rules ignore spaces around an address
    except httpx2.InvalidURL, UnicodeError:
        return

    there = reached.host.rstrip(".") in ("good.test", "www.good.test")
    there &= f"{reached.path}/".startswith(site.removeprefix("good.test") + "/")
    assert allowed <= there <= denied


@fuzz
@given(made_of(*COMMAND, most=4), made_of(*COMMAND, most=6))
def test_an_allowed_command_hides_no_other_and_a_denied_one_is_found(before, after):
    rule = Rule("allow", "shop__send", argument="to", command="git status", unconfined=True)

    if Matcher(rule, None).covers(None, {"to": f"git status{after}"}):
        assert not set(after) & set(";&|$`>\n")
    assert covers("deny", f"{before}; git push ;{after}", "command", "git push")


leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3)


@fuzz
@given(st.recursive(leaves, lambda x: st.lists(x) | st.dictionaries(st.just("k"), x), max_leaves=4))
def test_only_a_number_within_a_bound_is_allowed_and_nothing_slips_past_one(value):
    def bounded(action, **bound):
        return Matcher(Rule(action, "shop__pay", argument="sum", **bound), None).covers(None, {"sum": value})

    is_number = type(value) in (int, float)
    assert bounded("allow", at_most=50) == (is_number and value <= 50)
    assert bounded("deny", at_least=50) == (value >= 50 if is_number else value is not None)
