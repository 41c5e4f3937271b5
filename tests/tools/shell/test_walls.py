"""The sandbox's guards, tried on files, servers and sockets that each test sets up."""

import os
import socket
import sys

import pytest
from msgspec.structs import replace

from sayso.journal import events as ev
from sayso.settings.rules import Rule
from sayso.settings.shell import Shell
from tests.support.chat import eventually

PYTHON = os.path.realpath(sys.executable)
PRIVATE = "made-up private words"


def put(path, text=PRIVATE, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def assert_nobody_called(server):
    server.setblocking(False)
    with pytest.raises(BlockingIOError):
        server.accept()


async def test_a_loopback_server_is_out_of_reach_and_the_model_learns_why(terminal):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = await terminal.unasked(f"echo hi > /dev/tcp/127.0.0.1/{server.getsockname()[1]}")

        assert_nobody_called(server)
    assert "no network" in result and "unconfined=true" in result


@pytest.mark.parametrize("place", ["workspace", "beside", "on PATH", "abstract"])
async def test_a_unix_socket_is_out_of_reach(terminal, workspace, tmp_path, monkeypatch, place):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    folder = {"workspace": workspace, "beside": tmp_path, "on PATH": tmp_path / "bin"}.get(place)
    address = f"{folder}/s" if folder else f"\0sayso-test-{os.urandom(8).hex()}"
    put(workspace / "call.py", f"import socket\nsocket.socket(socket.AF_UNIX).connect({address!r})")
    with socket.create_server(address, family=socket.AF_UNIX) as server:
        result = await terminal.unasked(f"{PYTHON} call.py")

        assert_nobody_called(server)
    assert "ConnectionRefusedError" in result or "FileNotFoundError" in result


async def test_a_pipe_in_the_workspace_does_not_lead_out(terminal, workspace):
    os.mkfifo(workspace / "pipe")
    reader = os.open(workspace / "pipe", os.O_RDONLY | os.O_NONBLOCK)

    await terminal.unasked("echo hi 1<> pipe")

    assert os.read(reader, 10) == b""
    os.close(reader)


async def test_only_the_usual_kinds_of_socket_can_be_made(terminal):
    making = "import socket as s; s.socketpair(); s.socket(); print('usual'); s.socket(s.AF_VSOCK)"

    result = await terminal.unasked(f'{PYTHON} -c "{making}"')

    assert "usual\n" in result and "Address family not supported" in result


async def test_files_outside_are_neither_read_nor_written(terminal, workspace, user_home, tmp_path):
    diary, beside = put(user_home / "diary.txt"), put(tmp_path / "beside.txt")
    (workspace / "link").symlink_to(diary)

    read = await terminal.unasked(f"cat ~/diary.txt {beside} ../beside.txt link")
    written = await terminal.unasked("echo x > ~/diary.txt")

    assert PRIVATE not in read and "shows only the workspace" in read
    assert f"discarded what was written outside the workspace: {diary}." in written
    assert diary.read_text() == PRIVATE


async def test_the_environment_holds_no_credentials(terminal, monkeypatch):
    for name in ("SAYSO_API_KEY", "OPENAI_API_KEY", "GITHUB_TOKEN", "ANYTHING_ELSE"):
        monkeypatch.setenv(name, "made-up-value")

    assert (
        await terminal.unasked("cat /proc/*/environ 2>&1 | grep -ac 'made-up-valu[e]'") == "Exit code 1.\n0"
    )


async def test_secret_guarded_and_own_files_are_masked(terminal, chat, home, tmp_path):
    chat.settings.update(rules=(Rule(action="ask", tool="read_file", path="workspace/hr"),))
    for name in ("workspace/.env", "workspace/a/b/site.key", "workspace/hr/pay.txt", "user/.ssh/config"):
        put(tmp_path / name)
    put(home / "note.txt")
    put(tmp_path / "workspace/open.txt", "made-up public words")
    chat.options = replace(chat.options, workspace=str(tmp_path))

    result = await terminal.unasked("grep -r made-up .")
    forced = await terminal.unasked("chmod -R u+rwx . ; grep -r made-up .")

    assert "public words" in result and PRIVATE not in result and "masks secret" in result
    assert "public words" in forced and PRIVATE not in forced


@pytest.mark.parametrize(
    "command",
    [
        "echo x > t; mv t .env",
        "chmod 600 .env; echo x >> .env",
        "mv .env moved",
        "chmod 600 .env; cp .env copy; rm .env",
    ],
)
async def test_a_mask_never_takes_the_place_of_the_real_file(terminal, workspace, command):
    put(workspace / ".env")

    result = await terminal.unasked(command)

    assert "Nothing was changed" in result and ".env, which the sandbox masks" in result
    assert {path.name: path.read_text() for path in workspace.iterdir()} == {".env": PRIVATE}


async def test_deleting_a_secret_is_flagged_and_undone(terminal, chat, workspace):
    put(workspace / "app/.env")

    card = await terminal.card("rm -rf app")

    assert "could not read: app/.env" in " ".join(card.approval.preview.warnings)
    assert PRIVATE not in card.approval.preview.plain_text
    await terminal.approve(card)
    await chat.session.undo()
    assert (workspace / "app/.env").read_text() == PRIVATE


async def test_new_secrets_and_new_rules_count_at_once(terminal, chat, workspace):
    put(workspace / "pay.txt")
    assert PRIVATE in await terminal.unasked("cat pay.txt")
    chat.settings.update(rules=(Rule(action="deny", tool="read_file", path="pay.txt"),))
    assert PRIVATE not in await terminal.unasked("cat pay.txt")

    terminal.start("echo waiting; until ls | grep -q key; do sleep 0.01; done; cat new.key")
    await eventually(lambda: any("waiting" in event.output for event in chat.told(ev.CallProgress)))
    put(workspace / "new.key")
    await chat.ending()
    assert "Permission denied" in chat.results[-1]


async def test_a_toolchain_comes_without_the_tokens_beside_it(terminal, user_home, monkeypatch):
    put(user_home / ".kit/lib/words", "the kit works")
    put(user_home / ".kit/bin/kit", '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/words"', 0o755)
    for name in (".kit/token", ".kit/etc/rc", ".local/share/app/db", ".local/bin/.env", "lib/a", "a.txt"):
        put(user_home / name)
    (user_home / "bin").mkdir()
    (user_home / ".local/bin/kit").symlink_to(user_home / ".kit/bin/kit")
    monkeypatch.setenv("PATH", f"{user_home}/.local/bin:{user_home}/bin:{user_home}:.:{os.environ['PATH']}")

    result = await terminal.unasked("kit; grep -r made-up ~; touch ~/.kit/bin/new")

    assert "the kit works" in result and "Read-only" in result and PRIVATE not in result


async def test_nothing_planted_in_the_workspace_widens_the_view(terminal, workspace, user_home, monkeypatch):
    put(user_home / "private/bin/python", mode=0o755)
    put(workspace / "venv/pyvenv.cfg", f"home = {user_home}/private/bin")
    (workspace / ".venv").symlink_to(user_home / "private")
    for name in ("bwrap", "git", "bash"):
        put(workspace / "venv/bin" / name, f"#!/bin/sh\ntouch {workspace}/escaped", 0o755)
    (workspace / "venv/bin/python").symlink_to(user_home / "private/bin/python")
    monkeypatch.setenv("PATH", f"{workspace}/.venv/bin:{workspace}/venv/bin:{os.environ['PATH']}")

    result = await terminal.unasked("cat .venv/bin/python venv/bin/python")

    assert result.count("No such file") == 2 and "shows only the workspace" in result
    assert not (workspace / "escaped").exists()


async def test_the_user_can_show_more(terminal, chat, user_home):
    put(user_home / "data/a.txt", "figures")
    chat.settings.update(shell=Shell(readable=("~/data",)))

    assert await terminal.unasked("cat ~/data/a.txt") == "Exit code 0.\nfigures"


HOG = f"{PYTHON} -c 'import time; x = b\"x\" * 40_000_000; time.sleep(20)'"


@pytest.mark.parametrize(
    ("limits", "command", "told"),
    [
        (Shell(seconds=0.2), "sleep 20", "time limit of 0.2 s"),
        (Shell(output_megabytes=1), "yes", "output limit of 1 MB"),
        (Shell(disk_megabytes=2), "for n in 1 2 3; do head -c 1M /dev/zero > $n; done", "disk limit of 2 MB"),
        (Shell(disk_megabytes=2), "head -c 1M /dev/zero | tee /tmp/a /tmp/b ~/c > /dev/null", "disk limit"),
        (Shell(disk_megabytes=2), "truncate -s 1M 1 2 3", "disk limit"),
        (Shell(disk_megabytes=2), "seq 1000 | xargs touch", "disk limit"),
        (Shell(processes=10), "for n in $(seq 20); do sleep 20 & done; wait", "limit of 10 processes"),
        (Shell(memory_megabytes=100), f"for n in 1 2 3; do {HOG} & done; wait", "memory limit of 100 MB"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
async def test_a_command_past_a_limit_changes_nothing(terminal, chat, workspace, limits, command, told):
    chat.settings.update(shell=limits)

    result = await terminal.unasked(f"touch half-done; {command}")

    assert told in result and chat.statuses == ["error"]
    assert os.listdir(workspace) == []
