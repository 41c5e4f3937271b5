"""The MCP servers."""

from collections.abc import Callable

from PySide6.QtGui import QHideEvent, QShowEvent

from sayso.journal.values import RunOptions
from sayso.knowledge.search.embedder import Embedder
from sayso.knowledge.search.model import Status
from sayso.text import count
from sayso.tools.mcp.managed import ManagedServer
from sayso.tools.mcp.servers import Servers
from sayso.ui.controls import Button, Label, down
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.theme import Theme
from sayso.ui.tools_page.section import ONLY_IN_MEMORY, ListAndDetail, Section
from sayso.ui.tools_page.server_detail import STATES, ServerDetail
from sayso.ui.tools_page.server_dialogs import AddServerDialog, ImportDialog, ServerAdder

_EMPTY = (
    "No servers yet",
    "Add one by its command or address, paste the JSON from its README, "
    "or import those that you use in Claude Desktop, Cursor or VS Code.",
)


def _face(server: ManagedServer) -> Face:
    words, look = STATES[server.state]
    if server.state == "ready":
        changed = sum(tool.changed for tool in server.tools)
        words = count(len(server.tools), "tool") + f", {changed:,} changed" * bool(changed)
        look = "warn" if changed else look
    return Face(server.name, words, on=server.server.enabled, tone="muted" if look == "plain" else look)


def _search_status(status: Status) -> str:
    if status.state == "downloading":
        progress = f"{status.done / 1e6:.1f} of {status.total / 1e6:.1f} MB"
        return f"Downloading the model for tool search: {progress}. Until then, tools are found by keywords."
    return f"Tools are found by keywords only: {status.reason.rstrip('.')}." * (status.state == "unavailable")


class ServersSection(Section):
    def __init__(
        self, theme: Theme, servers: Servers, embedder: Embedder, options: Callable[[], RunOptions]
    ) -> None:
        super().__init__()
        self._theme = theme
        self._servers = servers
        self._embedder = embedder
        self._options = options
        self._subscriptions: list[Callable[[], None]] = []
        self._added: ManagedServer | None = None
        self._rows = EntryList(theme, "Servers", _face, lambda server: server)
        self._rows.picked.connect(self._show_current)
        self._rows.switched.connect(self._switch)
        self._detail = ServerDetail(theme, servers.setup, self)
        self._body = ListAndDetail(self._rows, down(self._detail), _EMPTY)
        self._search = Label(look="small", wrap=True)
        self._search.hide()
        buttons = [Button("Import…", self._import), Button("Add a server…", self._add, "primary")]
        self.arrange("MCP servers give the assistant more tools.", buttons, self._body, self._search)

    async def load(self) -> None:
        with self.jobs.reporting():  # a bad --mcp-config must not hide the others
            await self._servers.serving(self._options())
        listed = self._servers.listed()
        self._rows.fill_with(listed, self._added)
        self._added = None
        self._body.show_rows(bool(listed))
        self._show_current()
        self._search.say(_search_status(self._embedder.status))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._subscriptions += (
            self._servers.subscribe(self.refresh),
            self._embedder.subscribe(lambda status: self._search.say(_search_status(status))),
        )

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        while self._subscriptions:
            self._subscriptions.pop()()

    def _show_current(self) -> None:
        if server := self._rows.current:
            self._detail.show_server(server)

    def _switch(self, on: bool) -> None:
        if server := self._rows.current:
            self.do(lambda: self._servers.setup.change(server, enabled=on))

    def _add(self) -> None:
        self.ask(AddServerDialog(self, self._theme, ServerAdder(self._servers.setup, self._on_added)))

    def _import(self) -> None:
        adder = ServerAdder(self._servers.setup, self._on_added)
        self.ask(ImportDialog(self, self._theme, adder, self._options().workspace))

    def _on_added(self, server: ManagedServer, secrets_saved: bool) -> None:
        self._added = server
        self.refresh()
        if not secrets_saved:
            self.notice.say(ONLY_IN_MEMORY)
