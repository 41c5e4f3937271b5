import base64
import copy
import json

import pytest

from sayso.errors import SaysoError
from sayso.settings.apis import Api
from sayso.settings.rules import Rule
from tests.support.model import call, say
from tests.support.site import HANG_UP, Page, Site, redirect

KEY = "made/up+0123456789"
ORDER = {"type": "object", "required": ["item"], "properties": {"item": {"type": "string"}}}
SHOP = {
    "openapi": "3.0.3",
    "servers": [{"url": "/v1"}],
    "paths": {
        "/orders/{id}": {
            "parameters": [{"name": "id", "in": "path", "schema": {"type": "integer"}}],
            "get": {"operationId": "getOrder", "summary": "One order."},
        },
        "/orders": {
            "post": {
                "operationId": "addOrder",
                "requestBody": {"required": True, "content": {"application/json": {"schema": ORDER}}},
            }
        },
    },
}


@pytest.fixture
def site():
    with Site() as server:
        server.pages["/openapi.json"] = Page(copy.deepcopy(SHOP))
        server.pages["/v1/orders/7"] = Page({"id": 7, "total": 12.5})
        yield server


@pytest.fixture
def document(site):
    return site.pages["/openapi.json"].body


@pytest.fixture
def apis(chat):
    return chat.engine.apis


@pytest.fixture
def add(apis, site):
    async def add(**options):
        await apis.add("shop", await apis.inspect(f"{site.url}/openapi.json"), **options)
        site.visits.clear()

    return add


async def tools_of(apis):
    return {tool.name: tool for tool in await apis.tools(None)}


async def test_a_call_asks_and_shows_its_method_and_url(add, chat, model, site):
    await add()
    site.pages["/v1/orders"] = Page({"id": 8}, status=201)
    model.script(call("shop__addOrder", item="tea"), say("Done."))
    chat.send()

    card = await chat.card()
    assert (card.approval.preview.lead, site.visits) == (f"POST {site.url}/v1/orders", [])
    chat.session.approve(card.id, {"item": "coffee"})
    await chat.ending()

    assert json.loads(site.visits[0].body) == {"item": "coffee"}
    assert 'HTTP 201 Created\n{"id":8}' in chat.results[0]


async def test_only_the_gets_of_a_trusted_api_run_unasked(add, apis, chat, model):
    await add()
    model.script(*[call("shop__getOrder", id=7)] * 2, call("shop__addOrder", item="tea"))
    chat.send()

    card = await chat.card()
    chat.session.approve(card.id, offer=card.approval.offers[0])

    assert (await chat.card()).tool == "shop__addOrder"
    assert chat.statuses == ["ok", "ok", None]
    assert [tool.effect for tool in (await tools_of(apis)).values()] == ["read", "write"]


async def test_a_script_gets_json_as_data(add, chat, model):
    await add(trusted=True)
    model.script(call("run_python", code="shop__getOrder(7)['total'] * 2"), say("Done."))

    await chat.ask()

    assert chat.results[0] == "25.0"


@pytest.mark.parametrize(
    ("scheme", "key", "sent"),
    [
        ({"type": "http", "scheme": "Bearer"}, KEY, f"Authorization: Bearer {KEY}"),
        ({"type": "http", "scheme": "basic"}, f"me:{KEY}", base64.b64encode(f"me:{KEY}".encode()).decode()),
        ({"type": "apiKey", "in": "header", "name": "X-Key"}, KEY, f"X-Key: {KEY}"),
        ({"type": "apiKey", "in": "query", "name": "key"}, KEY, "?key=made%2Fup%2B0123456789"),
    ],
)
@pytest.mark.parametrize("status", [200, 401])
async def test_the_key_is_sent_and_never_shown(
    add, apis, chat, model, site, document, home, scheme, key, sent, status
):
    def echo(visit):
        text = json.dumps({"echo": f"{visit.target} {visit.headers}"}).replace("/", "\\/")
        return Page(text, "application/json", status)

    document["components"] = {"securitySchemes": {"main": scheme}}
    site.pages["/v1/orders/7"] = echo
    await add()
    await apis.set_key("shop", key)
    model.script(call("shop__getOrder", id=7), say("Done."))
    chat.send()

    chat.session.approve((await chat.card()).id)
    await chat.ending()

    assert sent in f"{site.targets[0]} {site.visits[0].headers}"
    assert "[key hidden]" in chat.results[0]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"0123456789" not in stored
    assert sent.encode() not in stored


async def test_redirects_are_followed_only_within_the_origin(add, apis, chat, model, site):
    await add(trusted=True)
    await apis.set_key("shop", KEY)
    with Site() as elsewhere:
        site.pages["/v1/orders/1"] = redirect("/v1/orders/7")
        site.pages["/v1/orders/2"] = redirect(f"{elsewhere.url}/?k={KEY}")
        model.script(call("shop__getOrder", id=1), call("shop__getOrder", id=2), say("Done."))
        await chat.ask()

    assert chat.statuses == ["ok", "error"]
    assert f"{elsewhere.url}/?k=[key hidden]" in chat.results[1]
    assert elsewhere.visits == []


async def test_a_new_address_does_not_get_the_key(add, apis, chat, model, site):
    await add()
    await apis.set_key("shop", KEY)
    with Site() as elsewhere:
        chat.settings.update(apis=(Api("shop", f"{site.url}/openapi.json", elsewhere.url, trusted=True),))
        model.script(call("shop__getOrder", id=7), say("Done."))
        chat.send()
        chat.session.approve((await chat.card()).id)
        await chat.ending()

    assert "Authorization" not in elsewhere.visits[0].headers


@pytest.mark.parametrize(
    ("page", "status"),
    [
        (HANG_UP, "unknown"),
        (Page(status=504), "unknown"),
        (Page("No such item", status=422), "error"),
        (redirect("/v1/orders", 307), "error"),
        (redirect("/v1/orders/7", 303), "ok"),
    ],
)
async def test_a_write_is_sent_once_whatever_comes_back(add, chat, model, site, page, status):
    await add()
    site.pages["/v1/orders"] = page
    model.script(call("shop__addOrder", item="tea"), say("Done."))
    chat.send()

    chat.session.approve((await chat.card()).id)
    await chat.ending()

    assert (chat.statuses, site.targets) == ([status], ["/v1/orders"])


async def test_a_write_that_never_left_is_a_plain_error(add, chat, model):
    with Site() as gone:
        await add(base_url=gone.url)
    model.script(call("shop__addOrder", item="tea"), say("Done."))
    chat.send()

    chat.session.approve((await chat.card()).id)
    await chat.ending()

    assert chat.statuses == ["error"]
    assert "Cannot reach" in chat.results[0]


async def test_a_document_changes_only_on_reload_and_then_loses_its_rules(add, chat, model, document):
    await add()
    chat.settings.update(rules=(Rule("allow", "shop__*"),))
    document["paths"]["/orders/{id}"] = {
        "get": {"operationId": "getOrder"},
        "delete": {"operationId": "drop"},
    }
    model.script(say("Hello."))
    await chat.ask()
    await chat.restart()
    apis = chat.engine.apis
    assert list(await tools_of(apis)) == ["shop__getOrder", "shop__addOrder"]

    await apis.reload("shop")
    await apis.reload("shop")

    assert [x.name for x in await apis.tools(None) if x.changed] == ["shop__getOrder", "shop__drop"]
    model.script(call("shop__getOrder", id=7), say("Done."))
    chat.send()
    assert "has changed" in (await chat.card()).approval.preview.warnings[0]
    await apis.acknowledge("shop", [(await tools_of(apis))["shop__getOrder"]])
    assert [x.name for x in await apis.tools(None) if x.changed] == ["shop__drop"]


async def test_a_failed_reload_keeps_the_copy(add, apis, site):
    await add()
    site.pages["/openapi.json"] = Page(status=500)

    with pytest.raises(SaysoError, match="500"):
        await apis.reload("shop")

    assert len(await apis.tools(None)) == 2


async def test_tools_are_switched_off_described_and_removed(add, apis, chat, home):
    await add()
    await apis.set_key("shop", KEY)
    assert await apis.tools(None) is await apis.tools(None)

    apis.set_enabled("shop", ["addOrder"], False)
    apis.set_description("shop", "getOrder", "Look up a sale.")
    assert [(x.description, x.changed) for x in await apis.tools(None)] == [("Look up a sale.", False)]

    chat.settings.update(rules=(Rule("allow", "shop__addOrder"), Rule("deny", "shop__*")))
    await apis.remove("shop")
    assert chat.settings.read().rules == (Rule("deny", "shop__*"),)
    assert (await apis.tools(None), list(home.glob("apis/*.document.json"))) == ((), [])
    await add()
    assert not await apis.has_key("shop")


@pytest.mark.parametrize("name", ["", "my shop", "a__b", "x" * 40, "shop"])
async def test_a_bad_or_taken_name_is_refused(add, apis, site, name):
    await add()

    with pytest.raises(SaysoError, match="name"):
        await apis.add(name, await apis.inspect(f"{site.url}/openapi.json"))


async def test_apis_written_into_the_settings_load_and_a_broken_one_is_alone(apis, chat, site, tmp_path):
    path = tmp_path / "shop.json"
    path.write_text(json.dumps(SHOP))
    entries = [
        Api("gone", str(tmp_path / "gone.json")),
        Api("lost", str(path)),
        Api("shop", str(path), site.url),
    ]
    chat.settings.update(apis=tuple(entries))

    assert list(await tools_of(apis)) == ["shop__getOrder", "shop__addOrder"]
    gone, lost = apis.problems(None)
    assert "cannot be read" in gone
    assert "base_url" in lost


async def test_awkward_operation_names_become_distinct_valid_ones(add, apis, document):
    names = ["查询", "删除", "a" * 80 + "1", "a" * 80 + "2", "same", "same", "a.b", "a/b", ""]
    document["paths"] = {f"/p{n}": {"get": {"operationId": name}} for n, name in enumerate(names)}
    await add()

    tools = await tools_of(apis)

    assert len(tools) == len(names)
    assert all(len(name) <= 64 and name.isascii() and name.replace("-", "_").isidentifier() for name in tools)
