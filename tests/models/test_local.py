"""Downloads come from a stand-in for the hub on loopback. tests/real_model has the real server."""

import asyncio
import hashlib
import os
import sys
from types import SimpleNamespace

import psutil
import pytest

from sayso.errors import SaysoError
from sayso.models.discovery import find_servers, presets_with_keys
from sayso.models.local.server import Server, fitting_context
from sayso.settings.schema import Provider
from tests.support.chat import eventually
from tests.support.hub import Hub

MODEL = "local:maker/tiny/tiny.gguf"
WEIGHTS = b"GGUF" + hashlib.shake_128().digest(3_000_000)


@pytest.fixture
def local(chat, tmp_path, monkeypatch):
    """With a llama-server on PATH that refuses every model."""
    if os.name == "nt":
        pytest.skip("the stand-in is a script")
    program = tmp_path / "llama-server"
    program.write_text(f"#!{sys.executable}\nraise SystemExit('error: unknown architecture')")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return chat.engine.models.local


@pytest.fixture
def hub(monkeypatch, tmp_path):
    (tmp_path / "tiny.gguf").write_bytes(WEIGHTS)
    with Hub(tmp_path / "tiny.gguf") as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub


async def test_the_size_comes_first_and_a_cancelled_download_resumes(local, hub):
    needs = await local.needs(MODEL)
    assert (needs.description, hub.starts) == ("Sayso will download tiny.gguf from Hugging Face (3 MB).", [])
    hub.stall_at = 1_000_000

    fetching = asyncio.create_task(local.fetch(needs, lambda at: at.done >= 1_000_000 and fetching.cancel()))
    await asyncio.wait([fetching])
    hub.stall_at = None
    rest = await local.needs(MODEL)
    await local.fetch(rest, lambda progress: None)

    assert (hub.starts, needs.weights.path.read_bytes()) == ([0, 1_000_000], WEIGHTS)
    assert (await local.needs(MODEL)).description == ""


async def test_a_damaged_download_is_not_used(local, hub):
    needs = await local.needs(MODEL)
    needs.weights.partial.parent.mkdir(parents=True)
    needs.weights.partial.write_bytes(b"GGUF, but of an older upload")

    with pytest.raises(SaysoError, match="not the file that Hugging Face lists"):
        await local.fetch(needs, lambda progress: None)
    assert list(needs.weights.path.parent.iterdir()) == []


async def test_what_is_wrong_is_named(local, hub, tmp_path, monkeypatch):
    for model, words in (
        ("local:maker/tiny/other.gguf", "did not give other.gguf"),
        ("local:../../x.gguf", "neither a GGUF file"),
        (f"local:{__file__}", "not a GGUF model"),
    ):
        with pytest.raises(SaysoError, match=words):
            await local.needs(model)
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=1000))
    with pytest.raises(SaysoError, match="disk space"):
        await local.needs(MODEL)
    with pytest.raises(SaysoError, match="unknown architecture"):
        await local.serve(f"local:{tmp_path / 'tiny.gguf'}")


async def test_a_run_downloads_nothing_by_itself(chat, local, hub):
    failed = await chat.ask(base_url="http://localhost:0/v1", model=MODEL)

    assert (failed.failure, hub.starts) == ("setup", [])


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a script")
async def test_a_server_that_ignores_signals_is_ended(tmp_path):
    program, log = tmp_path / "llama-server", tmp_path / "log"
    program.write_text("#!/bin/sh\ntrap '' TERM INT HUP; echo $$; exec sleep 600")
    program.chmod(0o755)
    starting = asyncio.create_task(Server(str(program), program, log, os.environ).start())
    await eventually(lambda: log.exists() and log.read_text())

    starting.cancel()
    await asyncio.wait([starting])

    assert not psutil.pid_exists(int(log.read_text()))


def test_the_context_fits_the_memory(monkeypatch):
    def context(free):
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free))
        return fitting_context(2_500_000_000)

    assert [context(free) for free in (16e9, 5e9, 4e9)] == [16_384, 8_192, 4_096]
    with pytest.raises(SaysoError, match=r"3\.92 GB of memory"):
        context(3e9)


async def test_a_first_run_finds_servers_and_keys(chat, model, hub):
    model.models = ["chat", "nomic-embed-text"]
    candidates = [Provider("Answers", model.url), Provider("Something else", hub.url)]

    found = await find_servers(chat.engine.models, candidates)

    assert [(each.provider.name, each.models) for each in found] == [("Answers", ["chat"])]
    assert [preset.name for preset in presets_with_keys({"GROQ_API_KEY": "k", "OPENAI_API_KEY": " "})] == [
        "groq"
    ]
