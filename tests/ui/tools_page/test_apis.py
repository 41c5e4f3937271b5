import copy

import pytest

from tests.support.model import call, say
from tests.support.site import Page, Site
from tests.tools.openapi.test_apis import KEY, SHOP
from tests.ui.tools_page.pages import ask, open_section, see_row, submit, tick


@pytest.fixture
def site():
    with Site() as server:
        server.pages["/openapi.json"] = Page(copy.deepcopy(SHOP) | {"info": {"title": "Tea Shop"}})
        server.pages["/v1/orders/7"] = Page({"id": 7})
        yield server


def read_document(sayso, address):
    open_section(sayso, "APIs")
    sayso.click("Add an API…")
    field = sayso.fill("Document", address)
    sayso.click("Read the document")
    return field


def test_an_api_is_inspected_added_and_called_with_its_key(sayso, site, model):
    read_document(sayso, f"{site.url}/openapi.json")
    sayso.see("Tea Shop has 2 operations, 1 of them GET.")
    assert sayso.settings.read().apis == ()
    sayso.fill("Key", KEY)
    sayso.click("Trusted: its GET operations run without asking")
    submit(sayso, "Add")
    sayso.see("with your key")
    tick(sayso, "Tools", "addOrder")

    model.script(call("tea-shop__getOrder", id=7), say("Found it."))
    ask(sayso, "Order 7?")

    sayso.see("Found it.")
    assert site.visits[-1].headers["Authorization"] == f"Bearer {KEY}"
    assert sayso.settings.read().apis[0].disabled == ("addOrder",)
    assert KEY not in sayso.settings.path.read_text()


def test_a_reload_shows_what_changed_and_removal_asks(sayso, site):
    read_document(sayso, f"{site.url}/openapi.json")
    submit(sayso, "Add")
    site.pages["/openapi.json"].body["paths"]["/orders/{id}"]["get"]["summary"] = "Cancels an order."
    sayso.click("Reload")

    see_row(sayso, "Tools", "getOrder, Changed")
    sayso.click("Tool details")
    assert "Cancels an order." in sayso.find("What has changed").toPlainText()
    submit(sayso, "Accept the change")
    see_row(sayso, "Tools", "getOrder, Read-only, on")

    sayso.click("Remove…")
    sayso.click("Remove")
    sayso.see("No APIs yet")


def test_a_missing_document_is_explained(sayso, site):
    field = read_document(sayso, f"{site.url}/elsewhere.json")

    sayso.see("answered 404")
    assert field.text().endswith("/elsewhere.json")
