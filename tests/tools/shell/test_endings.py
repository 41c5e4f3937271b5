"""However a command ends, none of its processes and none of its scratch space is left."""

import os

import pytest

from sayso.settings.shell import Shell
from tests.support.chat import eventually
from tests.support.command import JsonRun
from tests.support.model import calls
from tests.support.sandbox import run_command

# A child, one that has left the session and lost its parent, and one that ignores a polite request.
TREE = "./nap & (setsid ./nap &); (trap '' TERM; ./nap) & touch scribble; echo started"

both_ways = pytest.mark.parametrize("unconfined", [False, True])


async def start(terminal, chat, command, unconfined):
    terminal.start(command, unconfined=unconfined)
    if unconfined:
        chat.session.approve((await chat.card()).id)


@both_ways
async def test_stop(terminal, chat, workspace, sleepers, unconfined):
    await start(terminal, chat, f"{TREE}; wait", unconfined)
    await eventually(lambda: len(sleepers()) == 3)

    chat.session.stop()

    assert (await chat.ending()).status == "stopped"
    assert chat.statuses == ["unknown" if unconfined else "cancelled"]
    assert (workspace / "scribble").exists() == unconfined
    await eventually(lambda: not sleepers())


@both_ways
async def test_a_timeout(terminal, chat, sleepers, unconfined):
    chat.settings.update(shell=Shell(seconds=0.5, unconfined_seconds=0.5))

    await start(terminal, chat, f"{TREE}; wait", unconfined)
    await chat.ending()

    assert "time limit of 0.5 s" in chat.results[0] and "started" in chat.results[0]
    assert not sleepers()


@both_ways
async def test_its_own_end(terminal, sleepers, unconfined):
    result = await terminal.approved(TREE, unconfined=unconfined)

    assert "left running in the background was ended" in result
    assert not sleepers()


@pytest.mark.parametrize("way", ["in memory", "on disk", "unconfined"])
async def test_the_death_of_sayso(terminal, model, workspace, home, sleepers, way, request):
    if way == "on disk":
        request.getfixturevalue("without_nesting")
    model.script(calls(run_command(f"{TREE}; wait", unconfined=way == "unconfined")))
    with JsonRun("run", "Go.", "--base-url", model.url, "--model", "m", "--workspace", workspace) as run:
        if way == "unconfined":
            run.send("approve", call=run.until("approval_requested")["call"])
        await eventually(lambda: len(sleepers()) == 3, 60)
        assert bool(list(home.glob("scratch/*"))) == (way == "on disk")

        run.kill()

        await eventually(lambda: not sleepers() and not list(home.glob("scratch/*")))


async def test_scratch_space_on_disk_works_and_is_limited_and_removed(terminal, chat, home, without_nesting):
    chat.settings.update(shell=Shell(bubblewrap=without_nesting, disk_megabytes=2))

    assert "created d/a" in await terminal.approved("mkdir d; touch d/a; mkdir -m 0 /tmp/locked")
    assert "disk limit" in await terminal.unasked("for n in 1 2 3; do head -c 1M /dev/zero > $n; done")
    assert os.listdir(home / "scratch") == []


async def test_no_descriptor_keeps_scratch_space_alive(terminal):
    await terminal.approved("touch a")

    assert not [fd for fd in os.listdir("/proc/self/fd") if os.path.exists(f"/proc/self/fd/{fd}/upper")]
