"""One server: its command, its state, its tools and its log."""

import asyncio
from collections.abc import Sequence

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QStackedWidget, QWidget

from sayso.errors import SaysoError
from sayso.tools.mcp.entries import is_web_address
from sayso.tools.mcp.link import State
from sayso.tools.mcp.managed import ManagedServer
from sayso.tools.mcp.secrets import secret_names
from sayso.tools.mcp.setup import Setup
from sayso.ui.controls import STRETCH, Button, CopyButton, Label, Line, Pill, across, box, confirm, down
from sayso.ui.live_pane import LivePane
from sayso.ui.page_parts import check_box, tab_bar
from sayso.ui.settling import Settling
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme
from sayso.ui.tools_page.secrets_dialog import SecretsDialog
from sayso.ui.tools_page.server_dialogs import EditCommandDialog
from sayso.ui.tools_page.tool_list import ToolEntry, ToolList

STATES: dict[State, tuple[str, str]] = {
    "off": ("Off", "plain"),
    "unconfirmed": ("Waiting for you", "warn"),
    "invalid": ("Cannot start", "bad"),
    "starting": ("Starting…", "plain"),
    "ready": ("Connected", "good"),
    "reconnecting": ("Reconnecting…", "warn"),
    "needs_sign_in": ("Needs sign-in", "warn"),
    "failed": ("Failed", "bad"),
}
_ABOUT_PROGRAM = "This program will run with your own access to this computer. Start it only if you trust it."
_ABOUT_ADDRESS = "Sayso will connect to this address, and send it the calls that you allow."


class _ServerTools:
    def __init__(self, server: ManagedServer, setup: Setup) -> None:
        self._server = server
        self._setup = setup
        self._tools = {tool.definition.name: tool for tool in server.tools}

    def entries(self) -> Sequence[ToolEntry]:
        usable = [
            ToolEntry(
                key,
                tool.name,
                tool.definition.description,
                self._server.server.descriptions.get(key, ""),
                tool.schema,
                tool.enabled,
                tool.definition.read_only,
                (tool.last_seen or {}, tool.definition.written) if tool.changed else None,
            )
            for key, tool in self._tools.items()
        ]
        aside = self._server.set_aside.items()
        return usable + [ToolEntry(key, problem=f"{why[:1].upper()}{why[1:]}.") for key, why in aside]

    def switch(self, keys: Sequence[str], on: bool) -> None:
        others = set(self._server.server.disabled_tools).difference(keys)
        self._setup.change(self._server, disabled_tools=tuple(sorted(others if on else others.union(keys))))

    def describe(self, key: str, description: str) -> None:
        self._setup.describe_tool(self._server, key, description)

    async def acknowledge(self, key: str) -> None:
        await self._server.acknowledge([self._tools[key]])


class ServerDetail(QWidget):
    def __init__(self, theme: Theme, setup: Setup, pane: LivePane) -> None:
        super().__init__()
        self._setup = setup
        self._pane = pane
        self._server: ManagedServer
        self._shown: tuple[ManagedServer, str] | None = None
        self._logged: tuple[ManagedServer, int] | None = None
        self._sign_ins: dict[ManagedServer, asyncio.Task[None]] = {}

        self._name = Line(look="title")
        self._state = Pill()
        self._restart = Button("Restart", lambda: pane.start(self._server.restart()), "link")
        self._edit = Button("Edit…", lambda: pane.ask(EditCommandDialog(pane, setup, self._server)), "link")
        self._secrets = Button("Secrets…", self._ask_for_secrets, "link")
        self._sign_out = Button("Sign out", lambda: pane.start(self._server.sign_out()), "link")
        self._remove = Button("Remove…", self._ask_to_remove, "link")
        links = across(self._restart, self._edit, self._secrets, self._sign_out, self._remove, gap=0)
        self._command = Line(look="small")
        command = across(self._command, CopyButton(lambda: self._server.command, "Copy the command"))
        command.setStretchFactor(self._command, 1)
        self._source = Label(look="small", wrap=True)
        self._problem = Label(look="warning", wrap=True)
        self._sign_in = Button("Sign in with your browser", self._begin_sign_in, "primary")
        self._give_up = Button("Cancel the sign-in", lambda: self._sign_ins[self._server].cancel())
        self._trusted = check_box("Trusted: its read-only tools run without asking")
        self._trusted.clicked.connect(lambda on: pane.do(lambda: setup.change(self._server, trusted=on)))

        self._tools = ToolList(theme, pane)
        self._log = TextView(theme, "Log", max_lines=None)
        self._log.setPlaceholderText("It has written nothing to stderr.")
        self._log.loaded.connect(lambda: self._log.moveCursor(self._log.textCursor().MoveOperation.End))
        views = QStackedWidget()
        views.addWidget(self._tools)
        views.addWidget(self._log)
        self._tabs = tab_bar("Tools or log", "Tools", "Log")
        self._tabs.currentChanged.connect(views.setCurrentIndex)
        self._tabs.currentChanged.connect(self._show_log)
        buttons = across(self._sign_in, self._give_up, STRETCH)
        self._usual = box(
            down(command, self._source, self._problem, buttons, self._trusted, self._tabs, views, gap=6)
        )

        self._about = Label(look="warning", wrap=True)
        self._whole_command = TextView(theme, "Command to confirm")
        self._question = box(down(self._about, self._whole_command, start := across(), STRETCH, gap=10))
        self._settling = Settling(self._question)
        start.addWidget(self._settling.button("Confirm and start", self._confirm, "primary"))
        start.addStretch()
        self.setLayout(down(across(self._name, self._state, STRETCH, links), self._usual, self._question))

    def show_server(self, server: ManagedServer) -> None:
        self._server, state, link = server, server.state, server.link
        if self._shown != (server, server.command):
            self._shown = server, server.command
            self._command.setText(server.command.replace("\n", " "))
            self._whole_command.show_text(server.command)
            self._settling.restart()
        signing_in = server in self._sign_ins
        self._name.setText(server.name)
        self._state.say(*STATES[state])
        self._source.say(server.source and f"From {server.source}. Changes here last until Sayso closes.")
        self._problem.say("Finish signing in in your browser." if signing_in else link.problem)
        self._about.setText(_ABOUT_ADDRESS if server.server.url else _ABOUT_PROGRAM)
        self._trusted.setChecked(server.server.trusted)
        for widget, shown in (
            (self._restart, link.may_start and not signing_in),
            (self._secrets, bool(secret_names(server.server.launch))),
            (self._sign_in, state == "needs_sign_in" and not signing_in),
            (self._give_up, signing_in),
            (self._sign_out, link.signed_in),
            (self._edit, not (server.source or server.server.url)),
            (self._remove, not server.source),
            (self._usual, state != "unconfirmed"),
            (self._question, state == "unconfirmed"),
        ):
            widget.setVisible(shown)
        waiting = "" if state == "ready" else "Its tools appear here once it is connected."
        self._tools.show_tools(_ServerTools(server, self._setup), waiting)
        self._show_log()

    def _show_log(self) -> None:
        server, bar = self._server, self._log.verticalScrollBar()
        same_server = self._logged is not None and self._logged[0] is server
        reading = self._log.textCursor().hasSelection() or bar.value() < bar.maximum()
        now = server, server.link.lines_logged
        if (
            self._log.isVisible()
            and now != self._logged
            and not (same_server and (reading or self._log.loading))
        ):
            self._logged = now
            self._log.show_text("\n".join(server.link.log))

    def _confirm(self) -> None:
        if self._shown == (self._server, self._server.command):  # else it has changed within this frame
            self._pane.start(self._setup.confirm(self._server))

    def _begin_sign_in(self) -> None:
        server = self._server

        async def sign_in() -> None:
            try:
                await server.sign_in(_open_in_browser)
            finally:
                del self._sign_ins[server]

        self._sign_ins[server] = self._pane.start(sign_in())
        self.show_server(server)

    def _ask_for_secrets(self) -> None:
        server = self._server

        async def ask() -> None:
            known = await self._setup.secrets(server)
            title = f"The secrets of {server.name}"
            self._pane.ask(
                SecretsDialog(
                    self._pane, title, known, lambda x, value: self._setup.set_secret(server, x, value)
                )
            )

        self._pane.start(ask())

    def _ask_to_remove(self) -> None:
        server = self._server
        detail = "Its secrets, its sign-in and the rules that allow its tools are forgotten too."
        confirm(
            self,
            f"Remove {server.name}?",
            detail,
            "Remove",
            lambda: self._pane.start(self._setup.remove(server)),
        )


async def _open_in_browser(url: str) -> None:
    if not is_web_address(url):
        raise SaysoError("Its sign-in page is not a web address.")
    if not QDesktopServices.openUrl(QUrl(url)):
        raise SaysoError(f"No browser could be opened for {url}")
