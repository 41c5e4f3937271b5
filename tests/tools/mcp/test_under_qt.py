"""The window's event loop is qasync's, and the SDK is first imported while it runs."""

import json
import subprocess
import sys

import msgspec

SCRIPT = """
import asyncio, json, os, sys, threading
from PySide6.QtCore import QCoreApplication
from sayso.journal.values import RunOptions
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.keys import Keys
from sayso.tools.contract import Answer
from sayso.tools.mcp.servers import Servers
from sayso.ui.event_loop import EventLoop

on_the_loop = set()

def note_import(event, details):
    if event == "import" and threading.current_thread() is threading.main_thread():
        on_the_loop.add(details[0].partition(".")[0])

class User:
    async def ask(self, *question, **details):
        return Answer("accept", {"reason": "fixed"})

async def main():
    folders = Folders.from_environment(os.environ)
    settings = SettingsFile(folders.settings)
    settings.update(servers=json.loads(sys.argv[1]))
    servers = Servers(settings, folders, Keys("test"), os.environ)
    sys.addaudithook(note_import)
    asking = [tool for tool in await servers.tools(RunOptions()) if tool.name.endswith("midway")]
    texts = [(await tool.run({}, User(), None)).text for tool in asking]
    await servers.close()
    print(json.dumps([texts, sorted(on_the_loop & {"mcp", "mcp_types", "pydantic", "httpx2", "httpcore2"})]))

application = QCoreApplication([])
with asyncio.Runner(loop_factory=EventLoop) as runner:
    runner.run(main())
"""


def test_servers_work_and_the_sdk_loads_off_the_loop(desk):
    servers = [desk.over("stdio"), msgspec.structs.replace(desk.over("http"), name="remote")]

    command = [sys.executable, "-c", SCRIPT, msgspec.json.encode(servers).decode()]
    result = subprocess.run(command, capture_output=True, text=True, timeout=100)

    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout) == [["accept reason='fixed' notify=True"] * 2, []]
