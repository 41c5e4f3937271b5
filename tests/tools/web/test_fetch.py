import gzip

import pytest

from sayso.agent.attachments import Enclosure
from sayso.settings.rules import Rule
from sayso.tools.web import fetch, pages
from tests.support.chat import eventually
from tests.support.documents import make_pdf
from tests.support.model import call, say
from tests.support.site import STALL, Page, redirect

ARTICLE = """<html><head><meta charset="windows-1252"><title>Tea</title><script>var hidden = 1</script></head>
<body><nav><a href="/">Home</a> <a href="/shop">Shopping basket</a></nav><article><h1>Brewing tea</h1>
<p>{0} See <a href="/water">the notes on water</a>.</p><p>A café uses 80 °C.</p></article></body></html>"""


@pytest.fixture
def fetched(chat, model, site):
    """What the model gets for a page whose address the user typed."""

    async def fetched(page):
        site.pages["/page"] = page
        model.script(call("fetch_url", url=f"{site.url}/page"), say("Done."))
        await chat.ask(f"Read {site.url}/page")
        return chat.results[0]

    return fetched


async def test_a_page_becomes_readable_text(fetched, site):
    html = ARTICLE.format("Green tea turns bitter when the water is too hot. " * 8)

    text = await fetched(Page(html.encode("cp1252"), "text/html"))

    assert text.startswith("Title: Tea")
    assert "A café uses 80 °C." in text
    assert f"({site.url}/water)" in text
    assert "hidden" not in text
    assert "Shopping basket" not in text


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (Page("a  <b>\n\n c"), "a  <b>\n\n c"),
        (Page('{"a":  1.10}', "application/json"), '{"a":  1.10}'),
        (Page("Grüße".encode("latin-1"), "text/plain; charset=ISO-8859-1"), "Grüße"),
        (Page("Grüße", "text/plain; charset=nonsense"), "Grüße"),
        (Page(gzip.compress(b"packed"), headers={"Content-Encoding": "gzip"}), "packed"),
        (Page("<p>Short.</p>", "text/html"), "Short."),
    ],
)
async def test_other_text_comes_as_it_is(fetched, page, expected):
    assert await fetched(page) == expected


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (Page(status=404), "404 Not Found"),
        (Page(b"\x89PNG\0\0", "image/png"), "image/png"),
        (Page(bytes(range(256)) * 4, "application/octet-stream"), "not text"),
        (Page(gzip.compress(bytes(30_000_000), 1), headers={"Content-Encoding": "gzip"}), "limit of 10 MB"),
        (Page(b"not gzip", headers={"Content-Encoding": "gzip"}), "No whole response"),
        (redirect("file:///etc/hostname"), "not fetched"),
        (redirect("/page"), "more than 10 times"),
    ],
)
async def test_a_page_that_cannot_be_read_says_why(fetched, chat, page, cause):
    assert cause in await fetched(page)
    assert chat.statuses[0] == "error"


async def test_a_very_large_page_keeps_its_rows(fetched, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_TAGS", 1)
    html = (
        "<html><script>x()</script><table><tr><td>1</td><td>a</td></tr><tr><td>2</td><td>b</td></tr></table>"
    )

    assert await fetched(Page(html, "text/html")) == "1\ta\n2\tb"


async def test_a_slow_site_is_given_up(fetched, monkeypatch):
    monkeypatch.setattr(fetch, "FETCH_SECONDS", 0.2)
    assert "over 0.2 s" in await fetched(STALL)


async def test_a_long_page_goes_behind_a_handle(fetched, chat):
    assert "read_result" in await fetched(Page("line\n" * 20_000))
    assert chat.full_result(chat.calls[0]).read_text() == "line\n" * 20_000


@pytest.mark.parametrize("message", ["See {}.", "({})", "[it]({})", "<{}>", "“{}”, please", "{}#part"])
async def test_a_typed_url_is_fetched_unasked(chat, model, site, message):
    site.pages["/a_(b)"] = Page("Hello")
    model.script(call("fetch_url", url=f"{site.url}/a_(b)"), say("Done."))

    await chat.ask(message.format(f"{site.url}/a_(b)"))

    assert chat.results == ["Hello"]
    assert "typed" in chat.calls[0].decided.by


@pytest.mark.parametrize("path", ["/", "/doc", "/docs/more", "/docs?secret=1", "/attached"])
async def test_any_other_url_asks_before_even_a_lookup(chat, model, site, lookups, path):
    address = f"http://docs.example.org:{site.port}"
    model.script(call("fetch_url", url=address + path), say("Fine."))
    enclosure = Enclosure("notes.txt", f"{address}/attached")
    chat.session.send(f"Read {address}/docs", chat.options, [enclosure])

    card = await chat.card()
    assert card.approval.preview.lead == f"GET {address}{path}"
    chat.session.reject(card.id)
    await chat.ending()

    assert (site.visits, lookups) == ([], [])


async def test_a_card_warns_of_a_private_address(chat, model, site):
    site.pages["/"] = Page("Hello")
    model.script(call("fetch_url", url=site.url), say("Done."))
    chat.send()

    card = await chat.card()
    assert "private network" in card.approval.preview.warnings[0]
    chat.session.approve(card.id)
    await chat.ending()

    assert chat.results == ["Hello"]


async def test_a_redirect_within_the_site_is_followed_without_cookies(fetched, site):
    site.pages["/new"] = Page("Moved here")

    text = await fetched(Page(status=301, headers={"Location": "/new", "Set-Cookie": "id=1"}))

    assert text == f"[Redirected to {site.url}/new]\nMoved here"
    assert "Cookie" not in site.visits[1].headers


async def test_a_rule_holds_against_a_redirect_within_the_site(fetched, chat, site):
    chat.settings.update(rules=(Rule("deny", "fetch_url", argument="url", equals=f"{site.url}/admin"),))

    assert "Denied" in await fetched(redirect("/admin"))
    assert site.targets == ["/page"]


@pytest.mark.parametrize("approved", [True, False])
async def test_a_redirect_to_another_site_asks(chat, model, site, other_site, approved):
    site.pages["/"] = redirect(f"{other_site.url}/there")
    other_site.pages["/there"] = Page("Elsewhere")
    model.script(call("fetch_url", url=site.url), say("Done."))
    chat.send(f"Read {site.url}")

    card = await chat.card()
    assert f"{site.url}/ redirects here" in card.approval.preview.text
    assert other_site.visits == []
    (chat.session.approve if approved else chat.session.reject)(card.id)
    await chat.ending()

    assert other_site.targets == ["/there"] * approved
    assert ("Elsewhere" if approved else "rejected") in model.results()[0]


async def test_stop_ends_a_fetch(chat, model, site):
    site.pages["/"] = STALL
    model.script(call("fetch_url", url=site.url))
    chat.send(f"Read {site.url}")
    await eventually(lambda: site.visits)

    chat.session.stop()

    assert (await chat.ending()).status == "stopped"


async def test_a_pdf_is_read_by_its_pages(chat, model, site, tmp_path):
    site.pages["/a.pdf"] = Page(make_pdf(tmp_path / "a.pdf", "One", "Two").read_bytes(), "application/pdf")
    model.script(call("fetch_url", url=f"{site.url}/a.pdf"), say("Read."))

    await chat.ask(f"Read {site.url}/a.pdf")

    assert chat.results[0].split() == ["[p.", "1]", "One", "[p.", "2]", "Two"]
