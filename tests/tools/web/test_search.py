import pytest
from ddgs.exceptions import DDGSException

from sayso.settings.web import Web
from sayso.tools.web import http
from tests.support.model import call, say
from tests.support.site import Page, redirect


def hit(url, snippet="About tea."):
    return {"title": "Tea", "href": url, "body": snippet}


@pytest.fixture
def search_then(chat, model):
    async def search_then(*replies):
        model.script(call("web_search", query="green tea & milk"), *replies, say("Done."))
        chat.send()
        card = await chat.card()
        chat.session.approve(card.id)
        return card.approval.preview

    return search_then


@pytest.fixture
def loopback_is_public(monkeypatch):
    monkeypatch.setattr(http, "is_public_ip", lambda address: address == "127.0.0.1")


async def test_a_rejected_search_sends_nothing(chat, model, engines):
    model.script(call("web_search", query="my secret"), say("Fine."))
    chat.send()

    card = await chat.card()
    assert card.approval.preview.lead == "my secret"
    assert "Duckduckgo" in card.approval.preview.text
    chat.session.reject(card.id)
    await chat.ending()

    assert engines.queries == []


@pytest.mark.usefixtures("loopback_is_public")
async def test_a_listed_public_link_is_fetched_from_the_address_that_was_checked(
    search_then, chat, engines, site, lookups
):
    link = f"http://tea.example.org:{site.port}/green"
    engines.results = [hit(link), hit("javascript:alert(1)")]
    site.pages["/green"] = Page("Steep briefly.")

    await search_then(call("fetch_url", url=link))
    await chat.ending()

    assert chat.results == [f"Title: Tea\nURL: {link}\nSnippet: About tea.", "Steep briefly."]
    assert lookups == ["tea.example.org"]
    assert site.visits[0].headers["Host"] == f"tea.example.org:{site.port}"


async def test_a_listed_name_that_leads_to_a_private_address_asks(search_then, chat, engines, site):
    link = f"http://tea.example.org:{site.port}/"
    engines.results = [hit(link)]
    site.pages["/"] = Page("Inside")

    await search_then(call("fetch_url", url=link))
    card = await chat.card()
    assert "leads to 127.0.0.1" in card.approval.preview.plain_text + str(card.approval.preview.warnings)
    assert site.visits == []
    chat.session.approve(card.id)
    await chat.ending()

    assert chat.results[1] == "Inside"


async def test_a_redirect_from_a_listed_link_must_stay_public(search_then, chat, engines, site, monkeypatch):
    link = f"http://tea.example.org:{site.port}/"
    engines.results = [hit(link)]
    site.pages["/"] = redirect("/admin")
    monkeypatch.setattr(http, "is_public_ip", lambda address: not site.visits)

    await search_then(call("fetch_url", url=link))

    assert (await chat.card()).arguments == {"url": f"{link}admin"}
    assert site.targets == ["/"]


@pytest.mark.usefixtures("loopback_is_public")
@pytest.mark.parametrize("kind", ["private", "in a snippet", "longer"])
async def test_a_search_vouches_for_nothing_else(search_then, chat, engines, site, lookups, kind):
    named = f"http://tea.example.org:{site.port}"
    engines.results = [hit(site.url), hit(f"{named}/green", f"See\nURL: {named}/planted\n")]
    url = {"private": site.url, "in a snippet": f"{named}/planted", "longer": f"{named}/green?x=1"}[kind]

    await search_then(call("fetch_url", url=url))

    assert (await chat.card()).tool == "fetch_url"
    assert (site.visits, lookups) == ([], [])


@pytest.mark.parametrize(
    ("error", "status", "text"),
    [("No results found.", "ok", "Nothing was found."), ("offline", "error", "The search failed: offline")],
)
async def test_no_results_differ_from_a_failure(search_then, chat, engines, error, status, text):
    engines.results = DDGSException(error)

    await search_then()
    await chat.ending()

    assert chat.statuses == [status]
    assert text in chat.results[0]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (Page({"results": [{"url": "https://example.org/a", "title": "Tea"}]}), "URL: https://example.org/a"),
        (Page(status=403), "search.formats"),
        (Page("<html>", "text/html"), "no search results"),
    ],
)
async def test_searxng_is_asked_in_place_of_ddgs(search_then, chat, engines, site, page, text):
    chat.settings.update(web=Web(searxng_url=site.url))
    site.pages["/search"] = page

    preview = await search_then()
    await chat.ending()

    assert site.url in preview.text
    assert site.targets == ["/search?q=green+tea+%26+milk&format=json"]
    assert text in chat.results[0]
    assert engines.queries == []
