from hypothesis import given
from hypothesis import strategies as st

from sayso.knowledge.documents.labels import citable, short_name
from sayso.knowledge.documents.passages import SIZE, spans

PIECES = st.lists(
    st.tuples(st.sampled_from(["word ", "end. ", "x", "天", "\n", "\n\n", " "]), st.integers(1, 400))
)


@given(PIECES)
def test_passages_are_short_and_lose_nothing(pieces):
    text = "".join(piece * times for piece, times in pieces)
    passages = [text[start:end] for start, end in spans(text)]

    assert all(0 < len(passage) <= 1_000 for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


@given(st.lists(st.integers(1, SIZE // 6 - 1), max_size=30))
def test_a_line_that_fits_is_never_cut(lengths):
    lines = [" ".join(["Word."] * length) for length in lengths]
    text = "\n".join(lines)

    assert [line for start, end in spans(text) for line in text[start:end].split("\n")] == lines


def test_a_label_has_as_many_folders_as_it_needs():
    files = ["/a/2024/x/rules.pdf", "/a/2025/x/Rules.pdf", "/a/y/rules.pdf", "/a/fees.pdf"]

    names = [short_name(path, files) for path in files]

    assert names == ["2024/x/rules.pdf", "2025/x/Rules.pdf", "y/rules.pdf", "fees.pdf"]
    assert citable("a [draft].md, `x`\nrest") == "a (draft).md, 'x' rest"
