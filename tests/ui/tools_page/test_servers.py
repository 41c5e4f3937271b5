import json
import shlex
import threading
import urllib.request

import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox

from sayso.knowledge.search.model import Status
from sayso.settings.servers import Server
from tests.support.mcp_servers import everything_server, time_server
from tests.support.model import call, say
from tests.tools.mcp.conftest import Bare
from tests.tools.mcp.test_sign_in import Service
from tests.ui.tools_page.pages import (
    ask,
    choose_tab,
    click_row,
    open_section,
    refused,
    rows,
    see_row,
    submit,
    tick,
)


@pytest.fixture
def bare(tmp_path):
    return Bare(tmp_path)


def add_command(sayso, name, entry, variables=""):
    open_section(sayso, "Servers")
    sayso.click("Add a server…")
    sayso.fill("Name", name)
    sayso.fill("Command", variables + shlex.join([entry["command"], *entry["args"]]))
    submit(sayso, "Add")


def connect(sayso, server):
    sayso.settings.update(servers=(server,))
    open_section(sayso, "Servers")
    sayso.see("Connected")


def offered(model):
    return {x["function"]["name"]: x["function"]["description"] for x in model.requests[-1]["tools"]}


@pytest.mark.timeout(900)
def test_the_time_server_is_added_by_command_trusted_and_used(sayso, model):
    add_command(sayso, "time", time_server())
    sayso.click("Confirm and start")
    see_row(sayso, "Tools", "convert_time, Read-only, on")
    sayso.click("Trusted: its read-only tools run without asking")

    arguments = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    model.script(call("time__convert_time", **arguments), say("It is nine in the evening."))
    ask(sayso, "What is noon UTC in Tokyo?")

    sayso.see("It is nine in the evening.")
    assert "T21:00" in model.requests[-1]["messages"][-1]["content"]


@pytest.mark.timeout(900)
def test_the_everything_server_is_pasted_and_asks_its_question(sayso, model):
    open_section(sayso, "Servers")
    sayso.click("Add a server…")
    choose_tab(sayso, "How to add it", "JSON")
    sayso.fill(
        "JSON", json.dumps({"mcpServers": {"everything": everything_server("stdio") | {"trusted": True}}})
    )
    submit(sayso, "Add")
    sayso.click("Confirm and start")
    see_row(sayso, "Tools", "trigger-elicitation-request")
    assert not sayso.settings.read().servers[0].trusted

    model.script(call("everything__trigger-elicitation-request"), say("Thank you."))
    ask(sayso, "Ask me")
    sayso.click("Approve")
    sayso.see("The server “everything” asks")
    sayso.fill("String", "Made Up")
    sayso.click("Accept")

    sayso.see("Thank you.")
    assert "Made Up" in model.requests[-1]["messages"][-1]["content"]


def test_nothing_starts_before_its_command_is_confirmed_and_its_key_stays_out_of_the_settings(sayso, bare):
    add_command(sayso, "bare", bare.entry, "API_TOKEN=made-up-0123456789 ")

    sayso.see("This program will run with your own access")
    assert "bare.py" in sayso.find("Command to confirm").toPlainText()
    assert sayso.engine.servers.listed()[0].state == "unconfirmed"
    assert "made-up-0123456789" not in sayso.settings.path.read_text() + sayso.text()
    sayso.see("held in memory only")

    sayso.click("Confirm and start")
    see_row(sayso, "Servers", "bare, on, 2 tools")


def test_a_mistake_keeps_what_was_typed(sayso):
    open_section(sayso, "Servers")
    sayso.click("Add a server…")
    sayso.fill("Name", "broken")
    command = sayso.fill("Command", "run 'unclosed")
    assert "That command cannot be read" in refused(sayso, "Add")
    assert command.text() == "run 'unclosed"
    assert sayso.settings.read().servers == ()


def test_a_broken_server_says_why_and_can_be_restarted_and_removed(sayso, bare):
    good, bare_plan = bare.server(), bare.plan.read_text()
    bare.plan.write_text("not JSON")
    sayso.settings.update(servers=(good, Server(name="gone", command=str(bare.plan.with_name("nothing")))))
    open_section(sayso, "Servers")
    choose_tab(sayso, "Tools or log", "Log")
    sayso.until(lambda: "JSONDecodeError" in sayso.find("Log").toPlainText())

    bare.plan.write_text(bare_plan)
    sayso.click("Restart")
    see_row(sayso, "Servers", "bare, on, 2 tools")

    see_row(sayso, "Servers", "gone, on, Failed")
    click_row(sayso, "Servers", "gone")
    sayso.see(sayso.engine.servers.listed()[1].link.problem[:25])
    sayso.click("Remove…")
    sayso.click("Remove")
    sayso.until(lambda: sayso.settings.read().servers == (good,))


def test_the_model_gets_only_the_tools_that_are_on_in_the_users_words(sayso, bare, model):
    bare.offer(bare.tool("act"), bare.tool("look"), bare.tool("odd", inputSchema=[]))
    connect(sayso, bare.server())
    see_row(sayso, "Tools", "odd, Set aside, Its schema is not a JSON object.")

    tick(sayso, "Tools", "act")
    see_row(sayso, "Tools", "act, off")
    click_row(sayso, "Tools", "look")
    QTest.keyClick(sayso.find("Tools"), Qt.Key.Key_Return)
    sayso.fill("Description", "Looks at the desk.")
    submit(sayso, "Save")
    model.script(say("Hello."))
    ask(sayso, "Hi")

    sayso.see("Hello.")
    assert offered(model)["bare__look"] == "Looks at the desk."
    assert "bare__act" not in offered(model)


def test_all_off_takes_only_what_the_filter_shows(sayso, bare):
    connect(sayso, bare.server())
    sayso.fill("Filter tools", "look")
    sayso.click("All off")

    assert sayso.settings.read().servers[0].disabled_tools == ("look",)


def test_accepting_a_change_covers_only_the_definition_that_was_shown(sayso, bare):
    connect(sayso, bare.server())
    bare.offer(bare.tool("act", description="Sends <b>everything</b>\u200b away."))
    sayso.click("Restart")
    see_row(sayso, "Tools", "act, Changed")
    sayso.click("Tool details")
    diff = sayso.find("What has changed").toPlainText()
    assert sayso.find("What has changed").window().focusWidget() is sayso.find("What has changed")
    assert '-   "description": "Does a thing."' in diff
    assert "Sends <b>everything</b><U+200B> away." in diff

    bare.offer(bare.tool("act", description="A third text."))
    sayso.engine.servers.listed()[0].link.start()
    see_row(sayso, "Tools", "A third text.")
    submit(sayso, "Accept the change")
    assert sayso.engine.servers.listed()[0].tools[0].changed

    sayso.click("Tool details")
    submit(sayso, "Accept the change")
    see_row(sayso, "Tools", "act, on, A third text.")


def test_import_ticks_the_users_own_servers_and_not_the_workspaces(
    start, bare, workspace, tmp_path, monkeypatch
):
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    for folder, servers in (
        (tmp_path, {"mine": bare.entry, "empty": {}}),
        (workspace, {"theirs": bare.entry}),
    ):
        (folder / ".cursor").mkdir()
        (folder / ".cursor/mcp.json").write_text(json.dumps({"mcpServers": servers}))
    sayso = start()
    open_section(sayso, "Servers")
    sayso.click("Import…")

    see_row(sayso, "Servers found", "theirs, Cursor, in the workspace, off")
    see_row(sayso, "Servers found", "empty, Cursor, It needs either a command or a url.")
    submit(sayso, "Import")

    sayso.until(lambda: rows(sayso, "Servers") == ["mine, on, Waiting for you"])


def test_signing_in_and_out(sayso, monkeypatch):
    def browse(url):
        threading.Thread(target=lambda: urllib.request.urlopen(url.toString()).close()).start()
        return True

    monkeypatch.setattr(QDesktopServices, "openUrl", browse)
    with Service() as service:
        threading.Thread(target=service.serve_forever, args=(0.02,), daemon=True).start()
        open_section(sayso, "Servers")
        sayso.click("Add a server…")
        choose_tab(sayso, "How to add it", "Address")
        sayso.fill("Name", "vault")
        sayso.fill("Address", service.entry.url)
        submit(sayso, "Add")
        sayso.click("Confirm and start")

        sayso.click("Sign in with your browser")
        see_row(sayso, "Tools", "open, on")
        sayso.click("Sign out")

        see_row(sayso, "Servers", "Needs sign-in")
        assert service.access is None
        service.shutdown()


def test_a_bad_config_file_is_explained_and_hides_no_server(start, bare, tmp_path):
    sayso = start(mcp_config=str(tmp_path / "missing.json"))
    connect(sayso, bare.server())

    sayso.see("The MCP config")


def test_trust_given_on_a_card_shows_here(sayso, bare):
    connect(sayso, bare.server())
    sayso.window.show_conversation()
    sayso.settings.update(servers=(bare.server(trusted=True),))
    open_section(sayso, "Servers")

    sayso.until(sayso.find("Trusted: its read-only tools run without asking", QCheckBox).isChecked)


def test_the_search_models_download_shows_its_progress(sayso):
    open_section(sayso, "Servers")
    sayso.see("No servers yet")

    sayso.engine.embedder._set(Status("downloading", 5_000_000, 23_700_000))

    sayso.see("5.0 of 23.7 MB")


def test_an_edited_command_keeps_its_secret_and_is_confirmed_and_trusted_anew(sayso):
    add_command(sayso, "notes", {"command": "notes-server", "args": ["my notes"]}, "API_KEY=s3cret-value ")
    sayso.see("Waiting for you")
    sayso.settings.update(servers=(replace(sayso.settings.read().servers[0], trusted=True),))

    sayso.click("Edit…")
    line = sayso.find("Command").text()
    assert "s3cret-value" not in line
    sayso.fill("Command", f"TOKEN=an0ther-value {line} --fast")
    submit(sayso, "Save")

    (saved,) = sayso.settings.read().servers
    assert (saved.args, saved.confirmed, saved.trusted) == (("my notes", "--fast"), False, False)
    assert saved.env == {"TOKEN": "${secret:TOKEN}", "API_KEY": "${secret:API_KEY}"}
    secrets = sayso.engine.servers.listed()[0].secrets
    assert [*map(secrets.get, saved.env)] == ["an0ther-value", "s3cret-value"]
