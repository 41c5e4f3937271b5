"""Whether commands are sandboxed, and where web searches go."""

from collections.abc import Callable
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.settings.file import SettingsFile
from sayso.tools.shell.commands import Commands
from sayso.tools.web.addresses import normal_url
from sayso.ui.controls import STRETCH, Button, Label, Pill, across, box, down, scrolled
from sayso.ui.form_dialog import titled
from sayso.ui.live_pane import LivePane
from sayso.ui.page_parts import line_edit

_SANDBOXED = (
    "Commands are first rehearsed on a copy of the workspace, with no network and no home folder. "
    "You see what one would change before it does, and can undo it."
)
_UNCONFINED = "So a command asks first, runs with your own access to this computer, and cannot be undone."


class CommandsAndWebSection(LivePane):
    def __init__(
        self, settings: SettingsFile, commands: Commands, workspace: Callable[[], str | None]
    ) -> None:
        super().__init__()
        self._settings = settings
        self._commands = commands
        self._workspace = workspace
        self._stored: str | None = None
        self._state = Pill("Checking…")
        self._about = Label(look="muted", wrap=True)
        self._address = line_edit("SearXNG address", placeholder="https://search.example.com")
        self._address.returnPressed.connect(self._save)
        self._where = Label(wrap=True)
        address = box(across(self._address, Button("Save", self._save, name="Save the address")))
        column = box(
            down(
                self.notice,
                down(across(Label("Commands", "heading"), self._state, STRETCH, gap=12), self._about),
                down(
                    Label("Web search", "heading"),
                    titled("Your own SearXNG (optional)", address),
                    self._where,
                ),
                STRETCH,
                gap=28,
            )
        )
        column.setMaximumWidth(640)
        row = across(column, pad=(24, 18, 24, 14))
        row.setStretchFactor(column, 1)
        row.addStretch()
        self.setLayout(down(scrolled(row)))

    async def load(self) -> None:
        if (stored := self._settings.read().web.searxng_url) != self._stored:
            self._stored = stored
            self._address.setText(stored)
            self._where.say(_destination(stored), "small")
        with TemporaryDirectory() as stand_in:  # the answer can depend on the folder's filesystem
            why = await self._commands.why_no_sandbox(self._workspace() or stand_in)
        self._state.say(*(("No sandbox", "warn") if why else ("Sandboxed", "good")))
        self._about.setText(
            f"There is no sandbox here: {why.rstrip('.')}. {_UNCONFINED}" if why else _SANDBOXED
        )

    def _save(self) -> None:
        try:
            address = self._address.text().strip()
            if address:
                normal_url(address)
            self._settings.update(web=replace(self._settings.read().web, searxng_url=address))
        except SaysoError as error:
            self._where.say(f"Not saved. {error}", "problem")
        else:
            self._stored = address
            self._where.say(f"Saved. {_destination(address)}", "success")


def _destination(searxng: str) -> str:
    if searxng:
        return f"Searches go to {searxng}, which must have the json format switched on."
    return "Searches go to public search engines, and each card names them."
