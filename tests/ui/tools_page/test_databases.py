import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sayso.journal.values import RunOptions
from sayso.settings.databases import Database
from sayso.ui.tools_page.save_query import SaveQueryDialog
from tests.support.model import call, say
from tests.ui.tools_page.pages import ask, click_row, open_section, refused, see_row, submit

CHINOOK = Path(__file__).parents[4] / "shared/data/chinook/Chinook_Sqlite.sqlite"


@pytest.fixture
def shop(tmp_path):
    path = tmp_path / "shop 100%.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "CREATE TABLE teas(name, price); INSERT INTO teas VALUES ('Sencha', 4), ('Assam', 9)"
        )
    return path


def enter(sayso, name, where):
    open_section(sayso, "Databases")
    sayso.click("Add a database…")
    sayso.fill("File or URL", str(where))
    sayso.fill("Name", name)


def save_as_tool(sayso, database, sql):
    arguments = {"database": database, "sql": sql}
    SaveQueryDialog(sayso.window, sayso.theme, sayso.engine.database_shelf, arguments, RunOptions()).open()
    sayso.see("A ticked value becomes a parameter")


@pytest.mark.skipif(not CHINOOK.exists(), reason="needs the Chinook database")
def test_chinook_is_added_and_a_query_becomes_a_tool(sayso, model, tmp_path):
    enter(sayso, "chinook", shutil.copyfile(CHINOOK, tmp_path / "chinook.sqlite"))
    submit(sayso, "Add")
    sayso.see("Connected: 11 tables.")

    save_as_tool(sayso, "chinook", "SELECT count(*) FROM Customer WHERE Country = 'Brazil' LIMIT 5")
    sayso.fill("Name", "customers in")
    sayso.fill("Description", "How many customers a country has.")
    sayso.click("Make limit a parameter")
    submit(sayso, "Save as tool")
    model.script(call("query_customers_in", country="USA"), say("Thirteen."))
    ask(sayso, "And in the USA?")

    sayso.see("Thirteen.")
    assert "13" in model.requests[-1]["messages"][-1]["content"]
    open_section(sayso, "Databases")
    click_row(sayso, "Databases and saved queries", "query_customers_in")
    sayso.see("Country = :country LIMIT 5")


def test_a_name_in_use_does_not_replace_its_database(sayso, shop):
    sayso.settings.update(databases=(old := Database("shop", "sqlite:////elsewhere.db"),))
    enter(sayso, "shop", shop)
    sayso.click("Test connection")
    sayso.see("Connected: 1 table.")
    assert "There is a database called shop already" in refused(sayso, "Add")
    assert sayso.settings.read().databases == (old,)


def test_a_password_reaches_neither_the_settings_nor_the_page(sayso, tmp_path):
    enter(sayso, "books", f"postgresql://reader@/books?host={tmp_path}")  # a folder with no server's socket
    sayso.fill("Password", "made-up-password")
    submit(sayso, "Add")

    see_row(sayso, "Databases and saved queries", "books, PostgreSQL")
    sayso.see("held in memory only")
    assert "made-up-password" not in sayso.settings.path.read_text() + sayso.text()


def test_a_parameters_type_must_fit_and_removal_leaves_the_file(sayso, shop):
    enter(sayso, "shop", shop)
    submit(sayso, "Add")
    sayso.see(str(shop))
    save_as_tool(sayso, "shop", "SELECT * FROM teas WHERE name = 'Assam' AND price > 3")
    sayso.fill("Name", "teas")
    sayso.fill("Description", "Teas above a price.")
    sayso.choose("Type of name", "Whole number")
    assert "does not fit “Whole number”" in refused(sayso, "Save as tool")
    sayso.choose("Type of name", "Text")
    sayso.choose("Type of price", "Number")
    submit(sayso, "Save as tool")
    assert [x.type for x in sayso.settings.read().saved_queries[0].parameters] == ["string", "number"]

    sayso.window.show_conversation()
    open_section(sayso, "Databases")
    see_row(sayso, "Databases and saved queries", "query_teas")
    sayso.click("Remove…")
    sayso.see("and 1 saved query.")
    sayso.click("Remove")

    sayso.see("No databases yet")
    assert shop.exists()
