"""Addresses, saved queries and exports."""

import csv
import io
from decimal import Decimal

import pytest

from sayso.errors import SaysoError
from sayso.journal.values import RunOptions, Table
from sayso.settings.databases import SavedQuery
from sayso.settings.keys import Keys
from sayso.tools.contract import ToolError
from sayso.tools.sql import results
from sayso.tools.sql.addresses import adopt_database
from sayso.tools.sql.backend import Request
from sayso.tools.sql.drafts import suggest
from sayso.tools.sql.results import Rows, csv_text
from sayso.tools.sql.shelf import Shelf
from tests.support.postgres import PASSWORD

pytestmark = pytest.mark.timeout(600)  # the first use downloads PostgreSQL


@pytest.fixture
def shelf(chat):
    return Shelf(chat.settings, chat.engine.keys, chat.folders)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql+psycopg://ann:open%40sesame@db.example/shop?sslmode=require",
        "postgres://ann@db.example/shop?password=open%40sesame&sslmode=require",
    ],
)
def test_a_password_is_held_apart_from_its_address(url):
    keys = Keys("test")

    assert adopt_database(f"shop={url}", keys) == ("shop", "postgresql://ann@db.example/shop?sslmode=require")
    assert keys.mask("open@sesame") == "[key hidden]"


@pytest.mark.parametrize(
    "flag",
    [
        "postgresql://ann:sesame@db.example/shop?sslmode=require",
        "shop=postgresql://ann:open@sesame@db.example/shop",
        "shop=postgresql://ann:sesame/shop",
        "shop=postgresql:/ann:sesame@db.example",
        "shop=mysql://ann:sesame@db.example/shop",
        "shop=sqlite://:sesame@/file.db",
        "shop=sqlite:///missing.db",
        "=sqlite://",
    ],
)
def test_a_bad_flag_is_refused_without_repeating_its_password(flag, workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    with pytest.raises(SaysoError) as refusal:
        adopt_database(flag, Keys("test"))

    assert "sesame" not in str(refusal.value)
    assert list(workspace.iterdir()) == []


async def test_a_relative_path_is_made_absolute(sqlite, workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    sqlite.options = {"databases": dict([adopt_database("clinic=sqlite:///clinic.db", Keys("test"))])}
    monkeypatch.chdir(workspace.parent)

    assert (await sqlite.query("SELECT * FROM slots")).detail == "2 rows"


async def test_a_server_is_tested_added_and_removed(shelf, chat, server):
    url = f"postgresql://owner@127.0.0.1:{server.port}/postgres"
    with pytest.raises(SaysoError, match="password authentication failed"):
        await shelf.test(url, "wrong")
    assert await shelf.test(url, PASSWORD) == "Connected: 0 tables."

    assert not await shelf.add("shop", server.url("postgres"))  # the tests have no keyring

    assert [database.url for database in chat.settings.read().databases] == [url]
    assert await shelf.test(url) == "Connected: 0 tables."
    await shelf.remove("shop")
    assert (chat.settings.read().databases, chat.engine.keys.mask(PASSWORD)) == ((), PASSWORD)


async def test_a_file_must_be_a_database_and_not_sayso_s_own(shelf, workspace, home):
    (workspace / "notes.txt").write_text("Not a database, and long enough to tell." * 9)

    with pytest.raises(SaysoError, match="not a SQLite database"):
        await shelf.test(str(workspace / "notes.txt"))
    with pytest.raises(SaysoError, match="off limits"):
        await shelf.add("own", str(next(home.glob("*.db"))))


async def test_a_query_becomes_a_tool_with_typed_parameters(desk, shelf):
    sql = "SELECT id, 'x' FROM slots WHERE state='open' AND id BETWEEN -5 AND :top ORDER BY 1 LIMIT 10"
    arguments, options = (
        {"database": "clinic", "sql": sql, "parameters": {"top": 99}},
        RunOptions(**desk.options),
    )

    found = await shelf.suggest(arguments, options)
    table = await shelf.save_query("slots", "Slots by state", arguments, found[:3], options)

    assert [(x.parameter.name, x.parameter.type, x.example) for x in found] == [
        ("top", "integer", 99),
        ("state", "string", "open"),
        ("id_from", "integer", -5),
        ("limit", "integer", 10),
    ]
    assert table.rows == ((88, "x"),)
    assert (await desk.use("query_slots", state="held", id_from=0, top=90)).result.endswith('[87,"x"]')
    assert (await desk.use("query_slots", state="held", id_from="0", top=90)).status == "invalid"
    with pytest.raises(SaysoError, match="already"):
        await shelf.save_query("slots", "", arguments, found, options)
    shelf.remove_query("slots")
    assert (await desk.use("query_slots", state="held", id_from=0, top=90)).status == "invalid"


async def test_a_saved_query_cannot_write(desk, shelf, chat):
    arguments = {"database": "clinic", "sql": "DELETE FROM waitlist"}
    with pytest.raises(SaysoError, match="only reads"):
        await shelf.save_query("wipe", "", arguments, [], RunOptions(**desk.options))

    chat.settings.update(saved_queries=(SavedQuery("wipe", **arguments),))

    assert (await desk.use("query_wipe")).status == "error"
    assert len(desk.rows("SELECT * FROM waitlist")) == 3


def test_a_script_gets_every_row_typed_or_an_error(monkeypatch):
    monkeypatch.setattr(results, "SCRIPT_ROWS", 20_000)
    rows = Rows(complete=True, columns=["id", "id", "photo"])
    rows.take([(1, Decimal("0.10"), b"\0\xff")] * 20_000)

    data = rows.result("").data

    assert data == [{"id": 1, "id_2": Decimal("0.10"), "photo": {"$blob": "00ff"}}] * 20_000
    assert Request.of("", data[:1]).bindings[0]["photo"] == b"\0\xff"
    with pytest.raises(ToolError, match="over 20,000 rows"):
        rows.take([(1, 2, 3)])


def test_exported_cells_stay_text():
    table = Table(
        ("=name",), (("=1+1",), (" @SUM(A1)",), ("-2+3",), ('a,"b"\nc',), (-2,), ("-1.50",), (None,))
    )

    cells = [cell for (cell,) in csv.reader(io.StringIO(csv_text(table)))]

    assert cells == ["'=name", "'=1+1", "' @SUM(A1)", "'-2+3", 'a,"b"\nc', "-2", "-1.50", ""]


def test_a_parameter_is_named_in_words():
    found = suggest("""SELECT * FROM t WHERE InvoiceDate > '2022' AND "Unit Price" < 2""", "sqlite", {})

    assert [x.parameter.name for x in found] == ["invoice_date", "unit_price"]
