import random
import re

from hypothesis import given
from hypothesis import strategies as st

from sayso.tools.files.diff import DIFF_LIMIT, lines_of, unified_diff


def patched(old, diff):
    source, result, position = lines_of(old), [], 0
    for hunk in re.split(r"^@@ -", diff, flags=re.MULTILINE)[1:]:
        header, body = hunk.split("\n", 1)
        start, length, new_start, new_length = re.match(r"(\d+),?(\d*) \+(\d+),?(\d*)", header).groups()
        lines = [line.removesuffix("\0\n") for line in lines_of(re.sub(r"\n\\ No newline.*", "\0", body))]
        before, after = ([line[1:] for line in lines if line[0] in marks] for marks in (" -", " +"))
        begin = int(start) - bool(before)
        result += source[position:begin]
        assert source[begin : begin + int(length or 1)] == before
        assert (int(new_start) - bool(after), int(new_length or 1)) == (len(result), len(after))
        result += after
        position = begin + len(before)
    return "".join(result + source[position:])


TEXTS = st.lists(st.sampled_from([*(f"{c}\n" for c in "aaabbcdefg"), "\n", "x", "\f"]), max_size=60).map(
    "".join
)


@given(TEXTS, TEXTS)
def test_the_diff_turns_the_old_text_into_the_new(old, new):
    assert patched(old, unified_diff("f", old, new).text) == new


def test_a_few_edits_among_repeated_lines_show_as_just_those():
    old = ["same\n", "other\n"] * 25_000
    new = [*old[:10], "first\n", *old[10:49_000], *old[49_001:]]
    diff = unified_diff("f", "".join(old), "".join(new))
    assert (diff.added, diff.removed) == (1, 1)


def test_unrelated_texts_of_repeated_lines_still_give_a_true_diff():
    chance = random.Random(1)
    old, new = ("".join(chance.choices(["0\n", "1\n"], k=50_000)) for _ in range(2))
    assert patched(old, unified_diff("f", old, new).text) == new


def test_a_huge_removal_does_not_hide_what_is_added():
    diff = unified_diff("f", "old line\n" * 200_000, "surprise\n")
    assert len(diff.text) < DIFF_LIMIT and diff.text.endswith("+surprise\n") and diff.warnings
