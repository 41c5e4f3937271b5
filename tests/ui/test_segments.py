from hypothesis import given
from hypothesis import strategies as st

from sayso.ui.markdown.segments import MAX_CHARACTERS, Segmenter, whole_code

PARTS = ["word ", "\n", "\n\n", "```\n", "~~~py\n", "| a | b |\n", "|---|---|\n", "- item\n", "x" * 700, "|"]
texts = st.lists(st.tuples(st.sampled_from(PARTS), st.integers(1, 45)), max_size=12).map(
    lambda runs: "".join(part * times for part, times in runs)
)


@given(texts, st.integers(7, 3000))
def test_segments_are_small_lose_nothing_and_do_not_depend_on_how_the_text_arrived(text, size):
    streaming = Segmenter()
    for end in range(0, len(text), size):
        streaming.split(text[:end])
    segments = streaming.split(text)
    assert segments == Segmenter().split(text)
    assert all(len(segment.text) <= 3 * MAX_CHARACTERS for segment in segments)
    if "~~~" not in text and "```" not in text:
        assert sum(segment.text.count("x") for segment in segments) == text.count("x")


def test_a_fence_in_a_list_is_code_and_a_shorter_fence_inside_it_is_text():
    segments = Segmenter().split("1. Run:\n   ````md\n   ```sh\n   ls\n   ```\n   ````\n2. Done\n")
    assert [segment.kind for segment in segments] == ["prose", "code", "prose"]
    assert whole_code(segments, 1) == "```sh\nls\n```\n"


def test_a_long_table_repeats_its_head():
    head = "| n | square |\n|---|---|\n"
    rows = [f"| {n} | {n * n} |\n" for n in range(200)]
    segments = Segmenter().split(head + "".join(rows))
    assert len(segments) > 1
    assert all(segment.text.startswith(head) for segment in segments)
    assert "".join(segment.text.removeprefix(head) for segment in segments) == "".join(rows)
