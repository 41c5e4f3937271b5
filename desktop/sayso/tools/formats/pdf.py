"""PDF text, and a page's picture with the place of a passage on it."""

import math
import os
import re
import statistics
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from sayso.text import count
from sayso.tools.changes.disk import open_regular
from sayso.tools.formats.document import (
    Check,
    Document,
    Part,
    Unreadable,
    corrupt,
    encrypted,
    require_text_fits,
)

PAGE_LIMIT = 10_000
PIXEL_LIMIT = 16_000_000

# The library must never be in two threads, even for different files. It is taken a page at a time,
# and whatever is opened under it is closed under it, not left to the garbage collector.
_PDFIUM = threading.Lock()
_MARKS = str.maketrans(
    {"\r": "", "\0": "", "\x02": "-\n", "\ufffe": "-\n"}
)  # those two end a line in a hyphen
_DIGITS = re.compile(r"[0-9][0-9−-]*[0-9]")

Rectangle = tuple[int, int, int, int]  # left, top, width, height


@dataclass(frozen=True, slots=True)
class PageView:
    pixels: bytes  # RGB, a byte each, from the top left
    width: int
    height: int
    stride: int  # bytes in a row
    highlights: tuple[Rectangle, ...]  # in pixels; none if the passage is not on the page
    pages: int


def read_pdf(file: BinaryIO, check: Check) -> Document:
    parts, pictures = [], []
    size = 0
    with _opened(file) as (pdf, pages):
        for number in range(1, pages + 1):
            check()
            with _page(pdf, number) as (page, layer):
                text = _with_exponents(layer).translate(_MARKS).strip()
                if text:
                    parts.append(Part(f"p. {number}", text, number))
                # A scanner may stamp a line of real text on its picture.
                if len(text) < 100 and _is_picture(page, has_text=bool(text)):
                    pictures.append(number)
            require_text_fits(size := size + len(text))
    if pictures and not parts:
        raise Unreadable("scanned", "it has no text layer. Run text recognition (OCR) on it first.")
    listed = ", ".join(map(str, pictures[:20])) + (", …" if len(pictures) > 20 else "")
    note = f"Not read: the scans or pictures that fill {count(len(pictures), 'page')} (p. {listed})."
    return Document(tuple(parts), (note,) if pictures else ())


def view_page(path: Path, number: int, passage: str = "", width: int = 1200) -> PageView:
    """Page `number`, from 1, drawn about `width` pixels wide. Raises Unreadable or OSError."""
    with open_regular(os.path.realpath(path)) as file, _opened(file) as (pdf, pages):
        if not 1 <= number <= pages:
            raise Unreadable("damaged", f"it has {count(pages, 'page')}, and no page {number}.")
        with _page(pdf, number) as (page, layer):
            across, down = page.get_size()
            scale = min(width / across, math.sqrt(PIXEL_LIMIT / (across * down)))
            with closing(page.render(scale, rev_byteorder=True)) as bitmap:
                to_pixels = bitmap.get_posconv(page).to_bitmap
                highlights = []
                for left, bottom, right, top in _boxes(layer, passage):
                    (x, y), (x2, y2) = to_pixels(left, top), to_pixels(right, bottom)
                    highlights.append((min(x, x2), min(y, y2), abs(x2 - x), abs(y2 - y)))
                pixels = bytes(bitmap.buffer)
                return PageView(pixels, bitmap.width, bitmap.height, bitmap.stride, tuple(highlights), pages)


@contextmanager
def _opened(file: BinaryIO) -> Iterator[tuple[Any, int]]:
    import pypdfium2
    from pypdfium2 import raw

    pdf = None
    try:
        with _PDFIUM:
            pdf = pypdfium2.PdfDocument(file)
            if pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM:
                pdf.init_forms()
            pages = len(pdf)
        if pages > PAGE_LIMIT:
            raise Unreadable("too large", f"it has {pages:,} pages, and the limit is {PAGE_LIMIT:,}.")
        yield pdf, pages
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise encrypted() from None
        raise corrupt() from None
    finally:
        if pdf is not None:
            with _PDFIUM:
                pdf.close()


@contextmanager
def _page(pdf: Any, number: int) -> Iterator[tuple[Any, Any]]:
    """The page and its text layer."""
    from pypdfium2 import raw

    with _PDFIUM:
        page = pdf[number - 1]
        if raw.FPDFPage_GetAnnotCount(page) and raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == 1:
            # What was typed into a form joins the page's text, in memory, once the page is loaded again.
            page.close()
            page = pdf[number - 1]
        with closing(page), closing(_upright_text(page)) as layer:
            yield page, layer


def _upright_text(page: Any) -> Any:
    """The library orders text as it is displayed, which reverses the lines of a sideways page."""
    from pypdfium2 import raw

    layer = page.get_textpage()
    size = layer.count_chars()
    angles = [raw.FPDFText_GetCharAngle(layer, index) for index in range(0, size, size // 20 + 1)]
    turns = [-round(angle / (math.pi / 2)) * 90 % 360 for angle in angles if angle >= 0]
    shown = page.get_rotation()
    if turns and (upright := statistics.mode(turns)) != shown:
        layer.close()
        page.set_rotation(upright)
        layer = page.get_textpage()
        page.set_rotation(shown)
    return layer


def _with_exponents(layer: Any) -> str:
    """The text, in which a raised 6 after 10 reads 10^6 and not 106."""
    from pypdfium2 import raw

    text: str = layer.get_text_range()
    handle, found, in_step = layer.raw, raw.FS_RECTF(), len(text) == layer.count_chars()

    def box(position: int) -> tuple[float, float]:
        index = position if in_step else raw.FPDFText_GetCharIndexFromTextIndex(handle, position)
        raw.FPDFText_GetLooseCharBox(handle, index, found)
        return found.bottom, found.top - found.bottom

    def marked(number: re.Match[str]) -> str:
        base, height = box(number.start())

        def is_raised(offset: int) -> bool:
            bottom, own_height = box(number.start() + offset)
            return own_height < height * 0.9 and bottom > base + height * 0.2

        digits = number[0]
        if not is_raised(len(digits) - 1):
            return digits
        first = next(filter(is_raised, range(1, len(digits))))
        return f"{digits[:first]}^{digits[first:]}"

    # Past the basic plane, the library's positions are not Python's.
    return _DIGITS.sub(marked, text) if len(text.encode("utf-16-le", "replace")) == 2 * len(text) else text


def _is_picture(page: Any, *, has_text: bool) -> bool:
    from pypdfium2 import raw

    if not has_text:
        return bool(raw.FPDFPage_CountObjects(page))
    across, down = page.get_size()
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=1))
    return any((right - left) * (top - bottom) > across * down * 0.7 for left, bottom, right, top in bounds)


def _boxes(layer: Any, passage: str) -> list[tuple[float, float, float, float]]:
    """Letters and digits alone are compared, since spaces, hyphens and ligatures depend on the layout."""
    from pypdfium2 import raw

    letters = [
        (letter, index)
        for index in range(layer.count_chars())
        for letter in _letters(chr(min(raw.FPDFText_GetUnicode(layer, index), 0x10FFFF)))
    ]
    wanted = _letters(passage)
    start = "".join(letter for letter, _ in letters).find(wanted)
    if not wanted or start < 0:
        return []
    first, last = letters[start][1], letters[start + len(wanted) - 1][1]
    return [layer.get_rect(index) for index in range(layer.count_rects(first, last - first + 1))]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
