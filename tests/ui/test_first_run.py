import hashlib
import os
import sys
import tempfile
from pathlib import Path

import pytest

from sayso.journal.values import RunOptions
from sayso.models.presets import OWN_SERVER
from sayso.settings.databases import Database
from sayso.ui.desk import Desk
from sayso.ui.instance import Request
from tests.support.hub import Hub
from tests.support.model import call, say

# Stands in for llama-server: healthy, and nothing more.
LLAMA_SERVER = """
import http.server, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
port = int(sys.argv[sys.argv.index("--port") + 1])
http.server.HTTPServer(("127.0.0.1", port), Handler).serve_forever()
"""


@pytest.fixture
def newcomer(start):
    return lambda: start(base_url="", model="", workspace=None)


def test_a_server_that_is_found_takes_one_click(newcomer, model, monkeypatch):
    monkeypatch.setenv("SAYSO_LOCAL_SERVERS", model.url)
    model.models, name = ["nomic-embed", "small", "big:cloud"], model.url.split("/")[2]
    model.script(say("Hello to you."))
    sayso = newcomer()
    offered = sayso.find(f"Model of {name}")
    assert [offered.itemText(row) for row in range(offered.count())] == [
        "small · On this computer",
        "big:cloud · Relayed to the cloud",
    ]
    sayso.click(f"Use {name}")
    sayso.see("What shall we work on?")
    sayso.send("Hello")
    sayso.see("Hello to you.")
    assert sayso.settings.read().default_provider.model == model.requests[0]["model"] == "small"


def test_a_key_in_the_environment_is_offered_but_not_shown_or_used(newcomer, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "sample-key-123")
    sayso = newcomer()
    sayso.find("Use Mistral")
    sayso.see("No Ollama, LM Studio or llama.cpp is running")
    assert "sample-key" not in sayso.text()
    assert sayso.engine.keys.held("https://api.mistral.ai/v1") is None


def test_a_provider_is_added_on_the_page_and_the_message_is_kept(newcomer, model, home):
    model.script(say("OK"), say("Hello to you."))
    sayso = newcomer()
    sayso.send("Hello")
    sayso.see("Choose a model first")
    sayso.click("Add a provider")
    sayso.choose("Service", "Other")
    sayso.fill("Address", "localhost")
    sayso.click("Save provider")
    sayso.see("not a server address")
    sayso.fill("Address", f"{model.url}/chat/completions")
    sayso.fill("API key", "sample-key-123")
    sayso.click("Fetch list")
    sayso.see("offers 1 model")
    sayso.click("Test connection")
    sayso.see("It works")
    sayso.click("Save provider")
    sayso.see("no keyring")

    sayso.see("On this computer · scripted")
    sayso.click("Send")
    sayso.see("Hello to you.")
    assert model.headers[-1]["Authorization"] == "Bearer sample-key-123"
    assert not any(b"sample-key" in path.read_bytes() for path in home.rglob("*") if path.is_file())

    sayso.click("Settings")
    sayso.click("Remove…")
    sayso.click("Remove")
    sayso.until(lambda: sayso.engine.keys.held(model.url) is None)
    assert sayso.settings.read().providers == ()


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a script")
def test_a_model_is_downloaded_only_once_its_size_is_known_and_resumes(newcomer, tmp_path, monkeypatch):
    program = tmp_path / "llama-server"
    program.write_text(f"#!{sys.executable}{LLAMA_SERVER}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "tiny.gguf").write_bytes(b"GGUF" + hashlib.shake_128().digest(3_000_000))
    with Hub(tmp_path / "tiny.gguf") as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        hub.stall_at = 1_000_000
        sayso = newcomer()
        sayso.fill("Model file", "nonsense")
        sayso.click("Run a model on this computer")
        sayso.see("neither a GGUF file")
        sayso.fill("Model file", "maker/tiny/tiny.gguf")
        sayso.click("Run a model on this computer")
        sayso.see("tiny.gguf from Hugging Face (3 MB)")
        assert hub.starts == []
        sayso.click("Download")
        sayso.see("1 of 3 MB")
        sayso.click("Cancel")
        hub.stall_at = None

        sayso.click("Settings")
        sayso.click("Resume")
        sayso.see("Sayso runs this one itself")
        assert hub.starts[0] == 0 < hub.starts[1]
    sayso.click("Back to the conversation")
    sayso.see("On this computer · tiny")
    provider = sayso.settings.read().default_provider
    assert (provider.base_url, provider.model) == (OWN_SERVER, "local:maker/tiny/tiny.gguf")


@pytest.mark.parametrize("way", ["button", "flag"])
def test_the_tour_plays_with_no_model_and_leaves_no_options_behind(newcomer, tmp_path, monkeypatch, way):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    sayso = newcomer()
    sayso.fill("Message", "my own words")
    sayso.click("Take the tour") if way == "button" else sayso.application.take(Request(tour=True))
    sayso.find("Model: Scripted tour · no model")
    sayso.see("offers/C-1042.md?")
    sayso.click("Approve")
    sayso.see("records@pet-data.example")
    assert "until you trust it" not in sayso.text()
    assert "Address" not in sayso.traced("Step 1", 0)  # nothing was sent anywhere
    assert [*tmp_path.glob("sayso-tour-*/clinic/offers/C-1042.md")]
    sayso.click("New conversation")
    sayso.see("Welcome to Sayso")
    assert sayso.window.findChild(Desk).options == RunOptions()
    assert sayso.window.composer.text == "my own words"


def test_the_sample_is_copied_out_on_request_and_ready_to_use(start, model, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    folder = tmp_path / "Sayso sample clinic"
    sayso = start()
    sayso.settings.update(databases=(Database("clinic", f"sqlite:///{tmp_path}/mine.db"),))
    sayso.command("Open the sample…")
    sayso.click("Open it")
    sayso.see("needs the name “clinic”")
    assert not folder.exists()

    sayso.settings.update(databases=())
    for reply in ("First.", "Second."):
        model.script(call("clinic__find_waitlist", service="dental"), say(reply))
        sayso.command("Open the sample…")
        sayso.click("Open it")
        sayso.until(lambda: "10:30 dental" in sayso.window.composer.text)
        sayso.click("Send")
        sayso.see(reply)
        assert "C-1042" in model.results()[0]
    assert [server.name for server in sayso.settings.read().servers] == ["clinic"]
