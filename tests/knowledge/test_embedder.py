import asyncio
import hashlib
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from huggingface_hub import try_to_load_from_cache

from sayso.knowledge.search import embedder as module
from sayso.knowledge.search import model
from sayso.knowledge.search.embedder import Embedder, NoEmbeddings
from sayso.knowledge.search.index import Index
from sayso.knowledge.search.store import Entry
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.knowledge import Search
from tests.support.chat import eventually


def workers():
    alive = (x for x in psutil.Process().children(recursive=True) if is_alive(x))
    return [child for child in alive if "vectors.db" in " ".join(child.cmdline())]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def cached(home):
    with closing(sqlite3.connect(home / "vectors.db")) as database:
        return database.execute("SELECT count(*) FROM vectors").fetchone()[0]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """An empty cache, and a stand-in for the hub that holds back the weights until `release` is set."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def do_HEAD(self):
            server.seen.append(self.headers)
            content = server.files.get(self.path.partition(f"{model.REVISION}/")[2])
            self.send_response(200 if content else 403)
            self.send_header("Content-Length", len(content or b""))
            self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
            self.send_header("X-Repo-Commit", model.REVISION)
            self.end_headers()
            return content or b""

        def do_GET(self):
            content = self.do_HEAD()
            server.release.wait(60)
            self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.seen, server.release = {}, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.delenv("SAYSO_EMBEDDINGS", raising=False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", str(10**9))
        monkeypatch.setenv("HF_TOKEN", "hf_private")
        yield server
        server.release.set()
        server.shutdown()


async def test_keywords_serve_while_the_model_downloads(embeddings, hub, home):
    for name in model.FILE_SIZES:
        path = try_to_load_from_cache(model.REPOSITORY, name, revision=model.REVISION)
        hub.files[name] = Path(path).read_bytes()
    fresh, seen = Embedder(Folders(home, home, ""), SettingsFile(home)), []
    fresh.subscribe(seen.append)
    index = Index(fresh)
    await index.change([Entry("weather", "Get the weather forecast."), Entry("mail", "Send an email.")])

    assert [hit.key for hit in await index.search("forecast", 5)] == ["weather"]
    assert await index.search("Will it rain?", 5) == []

    hub.release.set()
    assert await index.complete()
    assert (await index.search("Will it rain?", 5))[0].key == "weather"
    await fresh.close()
    progress = [status.done / status.total for status in seen if status.state == "downloading"]
    assert progress == sorted(progress)
    assert (progress[0], progress[-1]) == (0, 1)
    assert not any("Authorization" in headers for headers in hub.seen)


async def test_a_failed_download_is_explained_and_not_tried_for_every_search(embedder, hub):
    assert not await embedder.ready(wait_for_download=True)
    assert "could not be downloaded" in embedder.status.reason

    requests = len(hub.seen)
    with pytest.raises(NoEmbeddings):
        await embedder.embed(["anything"])
    assert len(hub.seen) == requests


async def test_switched_off_it_starts_nothing(embedder, hub, home):
    SettingsFile(home).update(search=Search(embeddings=False))

    assert not await embedder.ready()
    assert workers() == hub.seen == []


async def test_it_sleeps_when_idle_and_wakes_with_no_key_and_no_workspace_code(
    embeddings, monkeypatch, home, workspace
):
    first = await embeddings.embed(["kept"], keep=True)
    await embeddings.close()
    monkeypatch.setattr(module, "IDLE_SECONDS", 0.2)
    monkeypatch.setenv("SAYSO_API_KEY", "private")
    monkeypatch.chdir(workspace)
    (workspace / "msgspec.py").write_text("raise SystemExit")
    sleepy = Embedder(Folders(home, home, ""), SettingsFile(home))

    assert (await sleepy.embed(["a query", "kept"]))[len(first) :] == first
    assert "private" not in workers()[0].environ().values()
    await eventually(lambda: sleepy.status.state == "asleep" and not workers())
    assert await sleepy.embed(["kept"]) == first
    await sleepy.close()
    assert cached(home) == 1


async def test_a_cancelled_request_does_not_shift_the_answers(embeddings):
    expected = await embeddings.embed(["second"])
    abandoned = asyncio.ensure_future(embeddings.embed(["first " * 200] * 2))
    await asyncio.sleep(0)
    abandoned.cancel()

    assert await embeddings.embed(["second"]) == expected


async def test_a_model_that_is_slow_to_answer_is_waited_for(embeddings, monkeypatch):
    monkeypatch.setattr("sayso.knowledge.search.index.PATIENCE", 0.01)
    index = Index(embeddings)
    await index.change([Entry("pets", "Puppies need their vaccinations.")])
    await index.complete()
    (worker := workers()[0]).suspend()
    asyncio.get_running_loop().call_later(0.2, worker.resume)

    assert [hit.key for hit in await index.search("young dog immunisation", 5)] == ["pets"]


async def test_a_crash_leaves_keywords(embeddings):
    index = Index(embeddings)
    await index.change([Entry("mail", "Send an email.")])
    workers()[0].kill()

    assert [hit.key for hit in await index.search("email", 5)] == ["mail"]
    assert embeddings.status.state == "unavailable"


@pytest.mark.skipif(sys.platform == "win32", reason="a script stands in for the frozen program")
async def test_a_frozen_app_starts_itself_and_gets_over_a_damaged_cache(embeddings, monkeypatch, tmp_path):
    program = tmp_path / "Sayso"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m sayso "$@"\n')
    program.chmod(0o755)
    (tmp_path / "vectors.db").write_text("not a database " * 100)
    monkeypatch.setattr(sys, "executable", str(program))
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    frozen = Embedder(Folders(tmp_path, tmp_path, ""), SettingsFile(tmp_path))

    assert await frozen.embed(["hello"], keep=True) == await embeddings.embed(["hello"])
    await frozen.close()


async def test_the_process_dies_with_its_parent_even_in_a_download(hub):
    hub.files = dict.fromkeys(model.FILE_SIZES, b"never arrives")
    with subprocess.Popen(
        [sys.executable, "-m", "sayso", "tools", "search"], stdin=subprocess.PIPE
    ) as parent:
        await eventually(lambda: hub.seen, 60)
        [worker] = workers()
        parent.kill()

    await eventually(lambda: not is_alive(worker))
