import asyncio
import io
import random

import pytest
from PIL import Image

from sayso.errors import SaysoError
from sayso.tools.contract import ToolError
from sayso.tools.formats import recent
from sayso.tools.formats.enclosure import enclosure_content
from sayso.tools.formats.images import BYTE_LIMIT
from tests.support.documents import make_docx, make_image, make_locked_pdf, make_pdf, make_xlsx
from tests.support.model import calls, say


async def picture(desk, name):
    result = await desk.tools["read_file"].run({"path": name}, desk, None)
    (image,) = result.images
    return result.text, image, Image.open(io.BytesIO(image.content))


async def test_documents_come_with_markers_and_attach_alike(desk, workspace):
    expected = {
        make_pdf(workspace / "a.pdf", "One", "Two"): "[p. 1]\nOne\n[p. 2]\nTwo\n",
        make_docx(workspace / "a.docx", "Hi", "# Fees", header="Top"): "[header]\nTop\n[body]\nHi\n# Fees\n",
        make_xlsx(
            workspace / "a.xlsx", {"A": [[1]], "B": []}
        ): "[sheet A]\nrow,A\n1,1\n[sheet B]\n[It is empty.]\n",
        desk.put("a.html", "<p>As &amp; is</p>"): "<p>As &amp; is</p>",
        desk.put("a.csv", 'a;"b"\n'): 'a;"b"\n',
    }
    for path, text in expected.items():
        assert await desk.call("read_file", path=path.name) == text
        assert enclosure_content(path) == (text, "text/plain")


async def test_a_later_page_says_where_it_is_and_the_file_is_parsed_once(desk, workspace, monkeypatch):
    parses = []
    parse = recent.read_packed
    monkeypatch.setattr(recent, "read_packed", lambda *given: parses.append(1) or parse(*given))
    make_xlsx(workspace / "a.xlsx", {"Orders": [["Item", "Count"], *[["Tea", n] for n in range(3000)]]})
    first, later = await asyncio.gather(
        desk.call("read_file", path="a.xlsx"), desk.call("read_file", path="a.xlsx", start_line=100)
    )
    assert first.startswith("[sheet Orders]\n") and "Go on with start_line=" in first
    assert later.startswith("[In sheet Orders. Columns: row,A,B / 1,Item,Count]\n98,Tea,96\n")
    assert len(parses) == 1
    make_xlsx(workspace / "a.xlsx", {"Orders": [["New"]]})
    assert "1,New" in await desk.call("read_file", path="a.xlsx")


async def test_an_unreadable_file_is_named_with_the_reason(desk, workspace):
    path = make_locked_pdf(workspace / "a.pdf")
    with pytest.raises(ToolError, match=r"a\.pdf is encrypted: it needs a password"):
        await desk.call("read_file", path="a.pdf")
    with pytest.raises(SaysoError, match=r"a\.pdf is encrypted"):
        enclosure_content(path)


async def test_search_looks_into_a_named_document_and_names_those_it_passes(desk, workspace):
    make_pdf(workspace / "a.pdf", "One", "The rent is due")
    assert "4: The rent is due" in await desk.call("search_files", pattern="rent", path="a.pdf")
    note = (await desk.call("search_files", pattern="rent")).splitlines()[-1]
    assert "Documents not searched" in note and "a.pdf" in note


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
async def test_a_small_image_is_passed_as_it_is_whatever_its_name(desk, workspace, kind):
    path = make_image(workspace / f"a.{kind}").rename(workspace / "photo.jpg")
    text, image, _ = await picture(desk, "photo.jpg")
    assert text == "photo.jpg is an image of 40 × 30 pixels."
    assert (
        (image.content, image.media_type) == (path.read_bytes(), f"image/{kind}") == enclosure_content(path)
    )


async def test_a_large_photo_is_upright_scaled_and_without_its_metadata(desk, workspace):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "Made-up place"
    Image.new("RGB", (4000, 1000)).save(workspace / "a.jpg", exif=exif)
    text, image, seen = await picture(desk, "a.jpg")
    assert seen.size == (500, 2000) and "scaled down to 500 × 2,000" in text
    assert b"Made-up place" not in image.content


async def test_a_heavy_image_is_made_to_fit(desk, workspace):
    noise = Image.frombytes("RGB", (1200, 1200), random.Random(1).randbytes(3 * 1200**2))
    noise.save(workspace / "a.png", compress_level=0)
    _, image, seen = await picture(desk, "a.png")
    assert len(image.content) <= BYTE_LIMIT and seen.size == (1200, 1200)


async def test_deep_grey_keeps_its_shade(desk, workspace):
    Image.new("I;16", (2100, 2), 0x8080).save(workspace / "a.png")
    assert (await picture(desk, "a.png"))[2].getpixel((5, 0)) == (128, 128, 128)


async def test_an_image_reaches_the_model(chat, model, workspace):
    make_image(workspace / "a.png")
    model.script(calls(("read_file", {"path": "a.png"})), say("It is teal."))
    await chat.ask()
    assert "data:image/png;base64," in str(model.requests[-1]["messages"][-1])
