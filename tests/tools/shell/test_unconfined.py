import os
import socket
import sys

import pytest

from sayso.settings.rules import Rule
from sayso.settings.shell import Shell
from tests.support.sandbox import Terminal

on_posix = pytest.mark.skipif(os.name == "nt", reason="the command is written for bash")


@pytest.fixture
def terminal(chat, model, tmp_path):
    chat.settings.update(shell=Shell(bubblewrap=str(tmp_path / "missing")))
    return Terminal(chat, model)


@pytest.mark.parametrize("asked_for", [True, False])
async def test_nothing_runs_before_approval_whatever_the_sandbox_rules(terminal, chat, workspace, asked_for):
    chat.settings.update(rules=(Rule(action="allow", tool="run_command", command="mkdir"),))

    card = await terminal.card("mkdir made", unconfined=asked_for)

    preview = card.approval.preview
    assert "unconfined" in preview.warnings[0] and "cannot be undone" in preview.warnings[0]
    assert ("There is no sandbox" in preview.text) != asked_for
    assert not preview.undoable and os.listdir(workspace) == []
    assert (await terminal.approve(card)).status == "ok"
    assert os.listdir(workspace) == ["made"]


async def test_the_exit_code_and_output_are_an_ordinary_result(terminal, chat):
    assert await terminal.approved("echo 'é ü'; exit 7") == "Exit code 7.\né ü"
    assert chat.statuses == ["ok"]


@on_posix
async def test_it_has_the_network_and_the_environment_but_no_credentials(terminal, monkeypatch):
    for name in ("SAYSO_API_KEY", "OPENAI_API_KEY", "HF_TOKEN", "PGPASSWORD", "MY_COLOUR"):
        monkeypatch.setenv(name, "made-up")
    monkeypatch.setenv("MY_DATABASE", "postgresql://sam:made-up@localhost/shop")
    with socket.create_server(("127.0.0.1", 0)) as server:
        await terminal.approved(f"env | grep made-up > /dev/tcp/127.0.0.1/{server.getsockname()[1]}")

        connection = server.accept()[0]
        with connection:
            assert connection.recv(1000) == b"MY_COLOUR=made-up\n"


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is looked for only on Linux")
async def test_a_bubblewrap_that_fails_is_tried_once_and_named_on_the_card(terminal, chat, tmp_path):
    old = tmp_path / "bwrap"
    old.write_text(f"#!/bin/sh\necho >> {tmp_path}/tries; echo 'bwrap: Unknown option --overlay-src'; exit 1")
    old.chmod(0o755)
    chat.settings.update(shell=Shell(bubblewrap=str(old)))

    card = await terminal.card("true")
    tries = (tmp_path / "tries").read_text()
    await terminal.approve(card)

    assert "older than version 0.11" in card.approval.preview.text
    assert (tmp_path / "tries").read_text() == tries
