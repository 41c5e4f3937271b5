"""Calls the file tools as the gate would, on real files."""

import os
import stat
import sys
from pathlib import Path

import jsonschema
import msgspec
import pytest

from sayso.journal.blobs import Blobs
from sayso.journal.values import Change
from sayso.tools.changes import apply_changes, reverse
from sayso.tools.contract import RESULT_LIMIT
from sayso.tools.files import file_tools
from sayso.tools.results import ReadResult

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, modes or pipes")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


class Desk:
    """A CallContext that also makes the calls and remembers their changes."""

    room = RESULT_LIMIT
    nested = False

    def __init__(self, workspace, blob_folder):
        self.workspace = workspace
        self.blob_folder = blob_folder
        self.blobs = Blobs(blob_folder)
        self.guarded = set()
        self.results = {}
        self.changes = ()
        self.tools = {tool.name: tool for tool in [*file_tools(), ReadResult()]}

    def may_scan(self, path):
        return path.name not in self.guarded

    def result_path(self, handle):
        return self.results.get(handle)

    def put(self, name, content=b""):
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    async def targets(self, tool, **arguments):
        return [target.value for target in await self.tools[tool].targets(arguments, self)]

    async def plan(self, tool, **arguments):
        plan = await self.tools[tool].plan(arguments, self)
        msgspec.json.encode(plan.preview)  # the journal must be able to store it
        return plan

    async def run(self, tool, plan, **arguments):
        result = await self.tools[tool].run(arguments, self, plan)
        if plan:
            self.changes += msgspec.json.decode(msgspec.json.encode(plan.changes), type=tuple[Change, ...])
        assert 0 < len(result.text) <= RESULT_LIMIT
        msgspec.json.encode(result)
        return result.text

    async def call(self, tool, **arguments):
        jsonschema.validate(arguments, self.tools[tool].schema)
        await self.targets(tool, **arguments)
        plan = await self.plan(tool, **arguments) if self.tools[tool].effect == "write" else None
        return await self.run(tool, plan, **arguments)

    def undo(self):
        apply_changes(reverse(self.changes), self.blobs)
        self.changes = ()


def snapshot(folder):
    """Everything that undo promises to restore."""
    found = {}
    for path in Path(folder).rglob("*"):
        mode = path.lstat().st_mode
        content = os.readlink(path) if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes()
        found[path.relative_to(folder).as_posix()] = (mode, content)
    return found
