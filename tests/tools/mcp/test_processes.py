"""Starting servers' programs, and leaving none behind."""

import asyncio
import json
import os
import sys
import time

import psutil
import pytest

from sayso.journal import events as ev
from sayso.settings.servers import Server
from sayso.tools.mcp import servers as servers_module
from sayso.tools.mcp.process import running
from sayso.tools.mcp.programs import Program
from tests.support.chat import eventually
from tests.support.command import JsonRun, sayso
from tests.support.model import call, say

posix = pytest.mark.skipif(os.name != "posix", reason="needs a shell")


def alive(pids):
    def is_alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_alive, pids))


def python(name, code, **fields):
    return Server(name=name, command=sys.executable, args=("-ISc", code), **fields)


async def test_broken_servers_take_out_only_themselves_and_say_why(chat, user, bare, monkeypatch):
    monkeypatch.setenv("SHELL", "no-shell")
    await user.connect(
        Server(name="missing", command="no-such-program"),
        python("dying", "import no_such_module"),
        Server(name="vague"),
        Server(name="keyless", command=sys.executable, env={"TOKEN": "${secret:TOKEN}"}),
        bare.server(),
    )

    assert await user.write("bare__act") == ("ok", "act ran")
    missing, dying, vague, keyless = (event.text for event in chat.told(ev.Noticed))
    assert "no-such-program was not found. Sayso looked in " in missing
    assert "exited with code 1. It said: ModuleNotFoundError: No module named 'no_such_module'" in dying
    assert "either a command or a url" in vague
    assert "secret TOKEN" in keyless


async def test_a_run_does_not_wait_for_ever(chat, user, monkeypatch):
    monkeypatch.setattr(servers_module, "START_PATIENCE", 0.2)

    await user.connect(python("mute", "import sys; sys.stdin.read()"))

    assert chat.engine.servers.problems(chat.options) == [
        "The MCP server mute is not available. It is still starting."
    ]


async def test_a_server_gets_its_own_secrets_alone_and_they_are_stored_nowhere(
    chat, user, bare, home, monkeypatch
):
    monkeypatch.setenv("SAYSO_API_KEY", "for-the-model")
    monkeypatch.setenv("DESK_TOKEN", "for-the-desk")
    server = await user.connect(bare.server(trusted=True, env={"TOKEN": "${env:DESK_TOKEN}", "MOOD": "calm"}))

    given = json.loads((await user.read("bare__look", do="environment"))[1])

    assert (given["MOOD"], "TOKEN" in given, given["folder"]) == ("calm", True, os.path.expanduser("~"))
    assert not {"SAYSO_API_KEY", "DESK_TOKEN"} & set(given)
    await eventually(lambda: "'TOKEN': '[key hidden]'" in "".join(server.link.log))
    assert not any(b"for-the-" in path.read_bytes() for path in home.rglob("*") if path.is_file())


@posix
async def test_the_login_shell_knows_where_a_program_is(user, bare, tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    (folder / "snake").symlink_to(os.path.realpath(sys.executable))
    (tmp_path / ".profile").write_text(f"echo Welcome; export PATH=$PATH:{folder}\n")
    (script := tmp_path / "script").write_text(f"#!/bin/sh\nexec snake {' '.join(bare.entry['args'])}\n")
    script.chmod(0o700)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SHELL", "/bin/sh")

    await user.connect(
        Server(name="named", command="snake", args=tuple(bare.entry["args"])),
        Server(name="wrapped", command=str(script)),
    )

    assert (await user.write("named__act"))[0] == (await user.write("wrapped__act"))[0] == "ok"


async def test_a_killed_server_comes_back_by_itself(chat, user, bare):
    server = await user.connect(bare.server(trusted=True))
    states = []
    chat.engine.servers.subscribe(lambda: states.append(server.state))
    pids = json.loads((await user.read("bare__look", do="linger"))[1])

    psutil.Process(pids[0]).kill()

    await eventually(lambda: "reconnecting" in states and states[-1] == "ready")
    assert not alive(pids)


async def test_restarts_and_closing_leave_no_process(chat, user, bare):
    earlier = set(psutil.Process().children(recursive=True))
    server = await user.connect(bare.server(trusted=True))
    for _ in range(5):
        server.link.start()
        await server.link.settled(0.01)
    pids = json.loads((await user.read("bare__look", do="linger"))[1])
    ours = {
        x.pid
        for x in set(psutil.Process().children(recursive=True)) - earlier
        if "sayso." not in str(x.cmdline())
    }

    await chat.engine.close()

    assert len(ours) <= 3  # it, its child and its guard
    await eventually(lambda: not alive([*pids, *ours]))


async def test_no_process_outlives_a_killed_sayso(model, workspace, bare, tmp_path):
    (config := tmp_path / "mcp.json").write_text(
        json.dumps({"mcpServers": {"bare": bare.entry | {"trusted": True}}})
    )
    model.script(call("bare__look", do="linger"), call("bare__act"))
    flags = ["--workspace", workspace, "--base-url", model.url, "--model", "scripted", "--mcp-config", config]
    with JsonRun("run", "Go", *flags) as run:
        pids = json.loads(run.until("tool_finished")["result"])
        run.until("approval_requested")
        assert alive(pids) == pids

        run.kill()

        await eventually(lambda: not alive(pids))


def test_the_command_line_says_what_is_wrong(model, workspace, tmp_path):
    config = tmp_path / "mcp.json"
    flags = ["--workspace", workspace, "--base-url", model.url, "--model", "scripted", "--mcp-config", config]
    model.script(say("Hello."))

    config.write_text('{"mcpServers": {\n"a": {"command": oops}}}')
    refused = sayso("run", "Go", *flags)
    config.write_text('{"mcpServers": {"a": {"command": 5}}}')
    answered = sayso("run", "Go", *flags)

    assert (refused.returncode, "not valid JSON near line 2" in refused.stderr) == (1, True)
    assert (answered.returncode, "The MCP server a is not available" in answered.stderr) == (0, True)


@posix
async def test_a_stop_at_the_moment_of_starting_leaves_nothing(tmp_path):
    script, noted = "sleep 600 & echo $! > child; wait", tmp_path / "child"

    async def serve():
        async with running(Program(["/bin/sh", "-c", script], str(tmp_path), dict(os.environ)), print):
            await asyncio.Event().wait()

    serving = asyncio.create_task(serve())
    while not any(script in child.cmdline() for child in psutil.Process().children() if alive([child.pid])):
        await asyncio.sleep(0)
    while not (noted.exists() and noted.read_text()):
        time.sleep(0.01)  # the loop must not get to connect its pipes
    serving.cancel()

    await eventually(lambda: serving.done() and not alive([int(noted.read_text())]))
