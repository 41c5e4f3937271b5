"""Servers that hang, die or flood, and a keyring that is locked."""

import sys
import threading

import keyring
import pytest
from keyring.backend import KeyringBackend

from sayso.errors import SaysoError
from sayso.settings.schema import Provider
from sayso.settings.servers import Server
from tests.support.chat import eventually
from tests.support.model import Failure, Stream, call, chunk, say

# It behaves until its one tool is called, and then does what its argument says.
SERVER = """
import json, os, sys, time
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        info = {"name": "wild", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        send(id=request["id"], result=hello)
    elif request["method"] == "tools/list":
        send(id=request["id"], result={"tools": [{"name": "act", "inputSchema": {"type": "object"}}]})
    elif request["method"] == "tools/call":
        exec(sys.argv[1])
    elif "id" in request:
        send(id=request["id"], error={"code": -32601, "message": "No such method"})
"""
LOG = "send(method='notifications/message', params={'level': 'info', 'data': 'x' * 100})"
MISCHIEF = {
    "hangs": "time.sleep(100)",
    "dies": "os._exit(1)",
    "dies mid-message": "print('{\"jsonrpc\": ', end='', flush=True); os._exit(1)",
    "sends an endless line": "while True: sys.stdout.write('x' * 2**20)",
    "floods with noise": "while True: print('noise\\n' * 1000)",
    "floods with messages": f"while True: {LOG}",
    "floods its log": "while True: print('noise\\n' * 1000, file=sys.stderr)",
}


@pytest.mark.timeout(60)
@pytest.mark.parametrize("mischief", MISCHIEF)
async def test_an_mcp_server_costs_its_call_and_no_more(chat, model, mischief):
    arguments = ("-ISc", SERVER, MISCHIEF[mischief])
    chat.settings.update(servers=(Server(name="wild", command=sys.executable, args=arguments, seconds=0.7),))
    model.script(call("wild__act"), say("Going on."))
    chat.send()

    chat.session.approve((await chat.card()).id)

    assert ((await chat.ending()).text, chat.statuses) == ("Going on.", ["unknown"])


@pytest.mark.parametrize("begun", [[], [chunk(content="Hal")]])
async def test_a_model_that_hangs_meets_stop_and_the_time_limit(chat, model, begun):
    model.script(*[Stream([*begun, threading.Event()])] * 2, say("Whole."))
    chat.send()
    await eventually(lambda: model.bodies)
    chat.session.stop()
    assert (await chat.ending()).status == "stopped"

    limits = chat.settings.read().limits
    chat.settings.update(limits=type(limits)(minutes=0.01))
    chat.session.resume()
    assert (await chat.ending()).status == "limit"

    chat.settings.update(limits=limits)
    model.replies = iter([say("Whole.")])
    chat.session.resume()
    assert (await chat.ending()).text == "Whole."


class LockableKeyring(KeyringBackend):
    priority = 1
    viable = False  # so that keyring never picks it by itself
    locked = True

    def get_password(self, service, name):
        if self.locked:
            raise keyring.errors.KeyringLocked("Failed to unlock the collection!")
        return "sk-made-up-key"

    def set_password(self, service, name, password):
        raise keyring.errors.KeyringLocked("Failed to unlock the collection!")

    def delete_password(self, service, name):
        raise keyring.errors.KeyringLocked("Failed to unlock the collection!")


async def test_a_key_that_a_locked_keyring_keeps_is_named(chat, monkeypatch):
    monkeypatch.setattr("keyring.core._keyring_backend", LockableKeyring())

    with pytest.raises(SaysoError, match=r"still in it\. Delete https://models\.example/v1 of "):
        chat.engine.keys.forget("https://models.example/v1")


async def test_a_locked_keyring_is_named_and_retry_works_once_it_is_open(chat, model, home, monkeypatch):
    monkeypatch.setattr("keyring.core._keyring_backend", ring := LockableKeyring())
    chat.settings.update(providers=(Provider("Test", model.url),))
    model.script(Failure(401), say("Hello."))

    assert "keyring" in (await chat.ask()).text
    assert chat.engine.keys.store("another", "sk-typed-meanwhile") is False
    ring.locked = False
    chat.session.resume()

    assert (await chat.ending()).text == "Hello."
    assert model.headers[-1]["Authorization"] == "Bearer sk-made-up-key"
    assert not [x for x in home.rglob("*") if x.is_file() and b"sk-" in x.read_bytes()]
