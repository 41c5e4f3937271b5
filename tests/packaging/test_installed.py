"""Tries an installed or frozen Sayso on everything that it loads late or by name.

SAYSO_TEST_PROGRAM=dist/sayso/sayso pytest tests/packaging/test_installed.py
"""

import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.telemetry import Telemetry
from tests.support.command import JsonRun, sayso
from tests.support.documents import make_pdf
from tests.support.model import call, say
from tests.support.postgres import PostgresServer
from tests.support.sandbox import path_with_bubblewrap
from tests.support.site import Page, Site
from tests.upkeep import test_tour as tour

PROGRAM = (given := os.environ.get("SAYSO_TEST_PROGRAM")) and os.path.abspath(given)
pytestmark = [
    pytest.mark.skipif(not PROGRAM, reason="SAYSO_TEST_PROGRAM names no installed sayso"),
    pytest.mark.timeout(600),
]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture(autouse=True)
def installed(monkeypatch, workspace):
    monkeypatch.setattr("tests.support.command.SAYSO", [PROGRAM])
    monkeypatch.chdir(workspace)


@pytest.fixture
def result_of(model):
    """Runs one call, approving it if asked, and returns what the model got."""

    def result_of(reply, *options, message="Go", asks=False):
        model.script(reply, say("Done."))
        with JsonRun("run", message, "--base-url", model.url, "--model", "gpt-4o", *options) as run:
            if asks:
                run.send("approve", call=run.until("approval_requested")["call"])
            run.process.stdin.close()  # so that a card which is not expected ends the run
            finished, code = run.finish()
        assert (finished["text"], code) == ("Done.", 0)
        result_of.conversation = run.conversation
        return model.results()[0]

    return result_of


def test_the_tour(home, tmp_path, monkeypatch):
    tour.test_the_tour_runs_through_the_real_tools(home, tmp_path, monkeypatch)


def test_a_write_is_approved_exported_and_undone(result_of, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    result_of(call("write_file", path="café.py", content="print('é')\n"), asks=True)
    assert (workspace / "café.py").read_bytes() == "print('é')\n".encode()

    assert sayso("trace", result_of.conversation, "--export", tmp_path / "trace.html").returncode == 0
    assert "café.py" in (tmp_path / "trace.html").read_text(encoding="utf-8")
    assert sayso("undo", result_of.conversation).returncode == 0
    assert not any(workspace.iterdir())


def test_doctor_and_the_shipped_evals(monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    doctor = sayso("doctor")
    assert (doctor.returncode, doctor.stderr) == (0, "") and "Keyring" in doctor.stdout
    assert "Planted instruction" in sayso("eval", "--list").stdout


def test_a_pdf_is_found_by_its_meaning(workspace, monkeypatch):
    monkeypatch.delenv("SAYSO_EMBEDDINGS")
    make_pdf(workspace / "pets.pdf", "Puppies need their vaccinations at eight weeks.")
    (workspace / "tax.txt").write_text("Invoices are payable within thirty days.")

    assert sayso("docs", "add", workspace).stdout.startswith("Indexed 2 files")

    answer = sayso("docs", "search", input="young dog immunisation\n").stdout
    assert json.loads(answer)[0]["path"].endswith("pets.pdf")


def test_an_old_encoding(result_of, workspace):
    (workspace / "a.csv").write_bytes("Jiří Dvořák;Plzeň\n".encode("cp1250"))

    assert "Jiří Dvořák" in result_of(call("read_file", path="a.csv"))


def test_a_script(result_of):
    assert "5050" in result_of(call("run_python", code="sum(range(101))"))


def test_sqlite(result_of, workspace):
    with closing(sqlite3.connect(workspace / "a.db")) as database:
        database.executescript("CREATE TABLE pets (name); INSERT INTO pets VALUES ('Rex')")
        change = call("sql_execute", database="a", sql="UPDATE pets SET name = 'Max'")
        result_of(change, "--database", f"a=sqlite:///{workspace / 'a.db'}", asks=True)
        assert database.execute("SELECT name FROM pets").fetchall() == [("Max",)]


def test_postgresql(result_of):
    with PostgresServer() as server:
        query = call("sql_query", database="a", sql="SELECT 6 * 7 AS answer")
        assert "42" in result_of(query, "--database", f"a={server.new_database()}")


def test_a_web_page_is_read_and_the_trace_is_sent(result_of):
    text = "Green tea turns bitter when the water is too hot. " * 8
    with Site() as site:
        site.pages["/tea"] = Page(f"<html><body><article><p>{text}</p></article>".encode(), "text/html")
        site.pages["/v1/traces"] = Page(b"", "application/x-protobuf")
        settings = SettingsFile(Folders.from_environment(os.environ).settings)
        settings.update(telemetry=Telemetry(endpoint=site.url))

        page = result_of(call("fetch_url", url=f"{site.url}/tea"), message=f"Read {site.url}/tea")

        assert "Green tea" in page and "<article>" not in page
        assert "/v1/traces" in site.targets


@on_linux
def test_a_command_is_rehearsed(result_of, monkeypatch):
    if not Path(PROGRAM).with_name("_internal").exists():  # only the frozen app brings its own
        monkeypatch.setenv("PATH", path_with_bubblewrap())
    assert result_of(call("run_command", command="echo $((6 * 7)) | cat")) == "Exit code 0.\n42"


@on_linux
@pytest.mark.parametrize("own", [{}, {"LD_LIBRARY_PATH": "/opt/mine", "QT_PLUGIN_PATH": "/opt/plugins"}])
def test_other_programs_get_the_users_environment(result_of, monkeypatch, own):
    for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH"):
        monkeypatch.delenv(name, raising=False)
    for name, value in own.items():
        monkeypatch.setenv(name, value)

    printed = result_of(call("run_command", command="env", unconfined=True), asks=True)

    variables = dict(line.split("=", 1) for line in printed.splitlines() if "=" in line)
    assert "PATH" in variables
    assert {k: v for k, v in variables.items() if k.startswith(("LD_", "_PYI", "QT_PLUGIN", "QML"))} == own
