from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.tools.formats import Unreadable, read_document
from sayso.tools.formats.pdf import PAGE_LIMIT, view_page
from tests.support.documents import make_locked_pdf, make_pdf


def test_each_page_is_a_part_with_its_number(tmp_path):
    document = read_document(make_pdf(tmp_path / "a.pdf", "Café rules\nNo dogs", "", "Rent (due)"))
    assert [(part.label, part.page, part.text) for part in document] == [
        ("p. 1", 1, "Café rules\nNo dogs"),
        ("p. 3", 3, "Rent (due)"),
    ]
    assert document.notes == ()


def test_scanned_pages_among_others_are_named(tmp_path):
    document = read_document(make_pdf(tmp_path / "a.pdf", "Cover", None, None))
    assert document.notes == ("Not read: the scans or pictures that fill 2 pages (p. 2, 3).",)


def test_what_was_typed_into_a_form_is_read(tmp_path):
    assert (
        "Mira Example" in read_document(make_pdf(tmp_path / "a.pdf", "Name:", field="Mira Example"))[0].text
    )


def test_a_pdf_is_told_by_its_content(tmp_path):
    assert read_document(make_pdf(tmp_path / "download", "Hello"))[0].label == "p. 1"
    path = make_pdf(tmp_path / "a.PDF", "Hello")
    path.write_bytes(b"\r\n" + path.read_bytes())
    assert read_document(path)[0].text == "Hello"


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda path: make_pdf(path, None), "scanned"),
        (make_locked_pdf, "encrypted"),
        (lambda path: path.write_bytes(make_pdf(path, "Hello").read_bytes()[:200]), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(bytes(500)), "damaged"),
        (lambda path: make_pdf(path, *[""] * (PAGE_LIMIT + 1)), "too large"),
    ],
)
def test_an_unreadable_pdf_says_why(tmp_path, make, problem):
    make(tmp_path / "a.pdf")
    with pytest.raises(Unreadable, match=f"^{problem}: "):
        read_document(tmp_path / "a.pdf")


@pytest.mark.parametrize("rotate", [0, 90, 180])
def test_highlights_cover_the_ink_of_the_passage(tmp_path, rotate):
    path = make_pdf(tmp_path / "a.pdf", "Other", "Rent is due on the first work-\ning day", rotate=rotate)
    view = view_page(path, 2, "rent is due on the first  working day", width=400)
    ink = [
        (x, y)
        for y in range(view.height)
        for x in range(view.width)
        if view.pixels[y * view.stride + x * 3] < 128
    ]
    assert ink and len(view.highlights) == 2 and view.pages == 2
    assert all(
        any(
            left - 2 <= x <= left + wide + 2 and top - 2 <= y <= top + high + 2
            for left, top, wide, high in view.highlights
        )
        for x, y in ink
    )
    assert sum(wide * high for _, _, wide, high in view.highlights) < view.width * view.height / 50
    assert view_page(path, 1, "rent is due").highlights == ()


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", [b"1 0 0 1", b"0 1 -1 0", b"0 -1 1 0"])
def test_lines_keep_their_order_however_the_page_is_turned(tmp_path, rotate, turn):
    path = make_pdf(tmp_path / "a.pdf", "First line\nSecond line\nThird line", rotate=rotate)
    in_pieces = path.read_bytes().replace(b" line)", b" ) Tj (line)")
    path.write_bytes(in_pieces.replace(b"72 720 Td", turn + b" 300 400 Tm"))
    assert read_document(path)[0].text == "First line\nSecond line\nThird line"


def test_threads_may_read_and_draw_at_once(tmp_path):
    path = make_pdf(tmp_path / "a.pdf", *[f"Page {number}" for number in range(20)])

    def work(number):
        return read_document(path)[number].text, len(view_page(path, number + 1, "Page", 100).highlights)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(20))) == [(f"Page {number}", 1) for number in range(20)]


def test_a_raised_digit_is_not_part_of_the_number(tmp_path):
    path = make_pdf(tmp_path / "a.pdf", "In 2026: 10" + "@" * 23)
    path.write_bytes(path.read_bytes().replace(b"@" * 23, b") Tj /F1 8 Tf 5 Ts (-12"))

    assert read_document(path)[0].text == "In 2026: 10^-12"
