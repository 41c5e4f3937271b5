import json
import os
import subprocess
import sys
from pathlib import Path

import keyring
import pytest
from keyring.backend import KeyringBackend

from sayso.settings.servers import Server
from tests.support.chat import eventually
from tests.support.model import call, say

HERE = Path(__file__).parent


class Desk:
    """The server in desk.py."""

    def __init__(self, folder):
        self._diary = folder / "diary"
        self._diary.touch()
        self._process = None
        self._port = 0

    @property
    def did(self):
        return self._diary.read_text().splitlines()

    def over(self, transport, **fields):
        env, script = {"DESK_DIARY": str(self._diary)}, str(HERE / "desk.py")
        if transport == "stdio":
            return Server(name="desk", command=sys.executable, args=(script,), env=env, **fields)
        command = [sys.executable, script, transport, str(self._port)]
        self._process = subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE)
        self._port = int(self._process.stdout.readline())
        path = "sse" if transport == "sse" else "mcp"
        return Server(name="desk", url=f"http://127.0.0.1:{self._port}/{path}", **fields)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


class Bare:
    """The server in bare.py."""

    def __init__(self, folder):
        self.plan = folder / "plan.json"
        self.entry = {"command": sys.executable, "args": ["-IS", str(HERE / "bare.py"), str(self.plan)]}
        self.offer(self.tool("act"), self.tool("look", annotations={"readOnlyHint": True}))

    @staticmethod
    def tool(name, **fields):
        return {"name": name, "description": "Does a thing.", "inputSchema": {"type": "object"}} | fields

    def offer(self, *tools, **plan):
        self.plan.write_text(json.dumps({"pages": [tools]} | plan))

    def server(self, name="bare", **fields):
        return Server(name=name, command=self.entry["command"], args=tuple(self.entry["args"]), **fields)

    @property
    def calls(self):
        path = self.plan.with_suffix(".calls")
        return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


class User:
    """Somebody who uses servers through the real engine."""

    def __init__(self, chat, model):
        self._chat = chat
        self._model = model

    async def connect(self, *servers):
        self._chat.settings.update(servers=servers)
        await self._chat.engine.servers.tools(self._chat.options)
        return self._chat.engine.servers.listed()[0]

    def request(self, tool, /, **arguments):
        self._model.replies = iter([call(tool, **arguments), say("Done.")])
        self._chat.send()

    async def approve(self, tool, /, **arguments):
        self.request(tool, **arguments)
        self._chat.session.approve((await self._chat.card()).id)

    async def outcome(self):
        await self._chat.ending()
        return self._chat.statuses[-1], self._chat.results[-1]

    async def read(self, tool, /, **arguments):
        """A call that needs no approval."""
        self.request(tool, **arguments)
        await eventually(lambda: self._chat.conversation.waiting or not self._chat.session.running)
        assert not self._chat.conversation.waiting
        return await self.outcome()

    async def write(self, tool, /, **arguments):
        await self.approve(tool, **arguments)
        return await self.outcome()

    async def answer(self, action, content=None):
        question = await self._chat.question()
        self._chat.session.answer(question.id, action, content)
        return question.asked


class MemoryKeyring(KeyringBackend):
    priority = 1
    viable = False  # so that keyring never picks it by itself

    def __init__(self):
        self.passwords = {}

    def get_password(self, service, name):
        return self.passwords.get(name)

    def set_password(self, service, name, password):
        self.passwords[name] = password

    def delete_password(self, service, name):
        self.passwords.pop(name, None)


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    desk.kill()


@pytest.fixture
def bare(tmp_path):
    return Bare(tmp_path)


@pytest.fixture
def user(chat, model):
    return User(chat, model)


@pytest.fixture
def vault():
    """What is in the keyring."""
    earlier, backend = keyring.get_keyring(), MemoryKeyring()
    keyring.set_keyring(backend)
    yield backend.passwords
    keyring.set_keyring(earlier)
