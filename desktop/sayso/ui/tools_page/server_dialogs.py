"""Adding, importing and editing servers. None starts before its command is confirmed."""

import asyncio
import dataclasses
import os
import shlex
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from sayso.errors import SaysoError
from sayso.tools.mcp.entries import Entry, describe, from_command, from_json, from_url
from sayso.tools.mcp.managed import ManagedServer
from sayso.tools.mcp.secrets import secret_names
from sayso.tools.mcp.setup import Setup
from sayso.ui.controls import Label, box, down
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.forms.editor import TextEditor
from sayso.ui.live_pane import LivePane
from sayso.ui.page_parts import line_edit, tab_bar
from sayso.ui.theme import Theme
from sayso.ui.tools_page.secrets_dialog import secret_edit
from sayso.ui.tools_page.section import ONLY_IN_MEMORY

_AFTERWARDS = "Keys move to the keyring. You see and confirm each server before it first starts."
_VARIABLES = "Put variables first, as in a shell: API_KEY=… npx some-server"
_AFTER_EDITING = "You confirm the new command before it starts. It is not trusted until you say so again."


@dataclasses.dataclass(frozen=True)
class ServerAdder:
    setup: Setup
    on_added: Callable[[ManagedServer, bool], None]  # with whether a keyring took its secrets

    def obstacle(self, entry: Entry) -> str:
        taken = f"The name {self.setup.name_for(entry)} is taken."
        return entry.problem or (taken if self.setup.has(entry) else "")

    async def add(self, entries: Sequence[Entry]) -> None:
        """If one is known to fail, none is added."""
        for entry in entries:
            if obstacle := self.obstacle(entry):
                raise SaysoError(f"{entry.name} cannot be added. {obstacle}")
        for entry in entries:
            unconfirmed = dataclasses.replace(entry, server=replace(entry.server, confirmed=False))
            self.on_added(*await self.setup.add(unconfirmed))


class AddServerDialog(FormDialog):
    def __init__(self, parent: QWidget, theme: Theme, adder: ServerAdder) -> None:
        super().__init__(parent, "Add a server", "Add")
        self._adder = adder
        self._ways = tab_bar("How to add it", "Command", "Address", "JSON")
        self._name = line_edit("Name")
        self._name.setPlaceholderText("time")
        self._command = line_edit("Command")
        self._command.setPlaceholderText("uvx mcp-server-time")
        self._address = line_edit("Address")
        self._address.setPlaceholderText("https://example.com/mcp")
        self._token = secret_edit("Token", "Only if it takes one in place of signing in")
        self._json = TextEditor(theme, "JSON", "")
        self._json.setPlaceholderText('{"mcpServers": {"time": {"command": "uvx", "args": […]}}}')
        self._forms = [
            titled("Command", self._command, _VARIABLES),
            box(down(titled("Address", self._address), titled("Bearer token", self._token), gap=12)),
            titled("JSON", self._json, "A whole config, or one entry. The name is for an entry without one."),
        ]
        self.add(self._ways, titled("Name", self._name), *self._forms, Label(_AFTERWARDS, "small", wrap=True))
        self._ways.currentChanged.connect(self._show_form)
        self._show_form(0)
        self._name.setFocus()

    async def submit(self) -> None:
        name, way, token = self._name.text().strip(), self._ways.currentIndex(), self._token.text().strip()
        if way == 2:
            entries = await asyncio.to_thread(from_json, self._json.value(), name or "server")
            if not entries:
                raise SaysoError("It names no servers.")
        elif not name:
            raise SaysoError("Give it a name. Its tools will start with that.")
        elif way == 1:
            headers = {"Authorization": f"Bearer {token.removeprefix('Bearer ')}"} if token else None
            entries = [from_url(name, self._address.text(), headers)]
        else:
            entries = [from_command(name, self._command.text())]
        await self._adder.add(entries)

    def _show_form(self, way: int) -> None:
        for number, form in enumerate(self._forms):
            form.setVisible(number == way)


class EditCommandDialog(FormDialog):
    """Not for an address: the server's secrets and sign-in would follow it to another host."""

    def __init__(self, pane: LivePane, setup: Setup, server: ManagedServer) -> None:
        super().__init__(pane, f"Edit {server.name}", "Save", width=640)
        self._notice, self._setup, self._server = pane.notice, setup, server
        old = server.server
        words = [*(f"{name}={value}" for name, value in old.env.items()), old.command, *old.args]
        self._as_it_was = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
        self._command = line_edit("Command", self._as_it_was)
        self.add(titled("Command", self._command, _VARIABLES), Label(_AFTER_EDITING, "small", wrap=True))

    async def submit(self) -> None:
        server, line = self._server, self._command.text()
        if line == self._as_it_was:
            return
        entry = from_command(server.name, line)
        if clash := next((name for name in entry.secrets if f"${{secret:{name}}}" in line), None):
            raise SaysoError(f"The new secret would replace {clash}. Write ${{secret:NAME}} in its place.")
        before, new = secret_names(server.server.launch), entry.server
        self._setup.change(
            server, command=new.command, args=new.args, env=new.env, confirmed=False, trusted=False
        )
        for name, value in entry.secrets.items():
            if not await self._setup.set_secret(server, name, value):
                self._notice.say(ONLY_IN_MEMORY)
        for name in set(before).difference(secret_names(server.server.launch)):
            await asyncio.to_thread(server.secrets.forget, name)


@dataclasses.dataclass(eq=False)
class _Candidate:
    app: str
    entry: Entry
    obstacle: str
    wanted: bool


def _face(candidate: _Candidate) -> Face:
    name, pills = candidate.entry.name, [(candidate.app, "plain")]
    if candidate.obstacle:
        return Face(name, candidate.obstacle, pills, tone="warn", indented=True)
    return Face(name, describe(candidate.entry.server), pills, candidate.wanted)


class ImportDialog(FormDialog):
    def __init__(self, parent: QWidget, theme: Theme, adder: ServerAdder, workspace: str | None) -> None:
        super().__init__(parent, "Import from other apps", "Import", width=640)
        self._adder = adder
        self._workspace = Path(workspace) if workspace else None
        self._rows = EntryList(theme, "Servers found", _face, lambda candidate: candidate)
        self._rows.setMinimumHeight(260)
        self._rows.when_empty = "Looking…"
        self._rows.switched.connect(self._switch)
        self._unread = Label(look="warning", wrap=True)
        self._unread.hide()
        self.add(Label(_AFTERWARDS, "small", wrap=True), self._unread, self._rows)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not self._rows.items:
            self.attempt(self._look)

    async def submit(self) -> None:
        if not (wanted := [x for x in self._rows.items if x.wanted]):
            raise SaysoError("Tick the servers to import.")
        names = [self._adder.setup.name_for(x.entry) for x in wanted]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise SaysoError(f"Two of them are called {twice}. Untick one.")
        await self._adder.add([x.entry for x in wanted])

    async def _look(self) -> None:
        found = await self._adder.setup.find_in_other_apps(self._workspace)
        candidates, names = [], set[str]()
        for file in found:
            # A workspace's config was written by whoever made the folder, so it is not ticked beforehand.
            foreign = self._workspace is not None and file.path.is_relative_to(self._workspace)
            for entry in file.entries:
                obstacle, name = self._adder.obstacle(entry), self._adder.setup.name_for(entry)
                wanted = not (obstacle or foreign or name in names)
                names.update([name] * wanted)
                candidates.append(
                    _Candidate(file.app + ", in the workspace" * foreign, entry, obstacle, wanted)
                )
        self._unread.say("\n".join(file.problem for file in found if file.problem))
        self._rows.when_empty = "Claude Desktop, Cursor and VS Code have no servers set up on this computer."
        self._rows.fill_with(candidates)

    def _switch(self, on: bool) -> None:
        if candidate := self._rows.current:
            candidate.wanted = on
            self._rows.viewport().update()
