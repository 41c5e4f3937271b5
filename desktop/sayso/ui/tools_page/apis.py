"""Services that an OpenAPI document describes."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QFileDialog

from sayso.errors import SaysoError
from sayso.knowledge.skills.format import usable_name
from sayso.text import count, shorten, visible_line
from sayso.tools.openapi.apis import Apis, ApiStatus
from sayso.tools.openapi.catalogue import Catalogue, Scheme
from sayso.tools.openapi.credential import checked_key
from sayso.ui.controls import STRETCH, Button, Choice, Label, Line, across, box, confirm, down
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.live_pane import LivePane
from sayso.ui.page_parts import check_box, choose_paths, line_edit
from sayso.ui.theme import Theme
from sayso.ui.tools_page.secrets_dialog import SecretsDialog, secret_edit
from sayso.ui.tools_page.section import ONLY_IN_MEMORY, ListAndDetail, Section
from sayso.ui.tools_page.tool_list import ToolEntry, ToolList

_EMPTY = ("No APIs yet", "Add one by the address or file of its OpenAPI 3 document.")
_TRUSTED = "Trusted: its GET operations run without asking"


class _ApiTools:
    def __init__(self, status: ApiStatus, apis: Apis) -> None:
        self._entry = status.entry
        self._apis = apis
        self._tools = {tool.operation.name: tool for tool in status.tools}
        self._problems = status.catalogue.problems if status.catalogue else []

    def entries(self) -> Sequence[ToolEntry]:
        disabled = set(self._entry.disabled)
        usable = [
            ToolEntry(
                key,
                tool.name,
                tool.operation.description,
                self._entry.descriptions.get(key, ""),
                tool.schema,
                key not in disabled,
                tool.claims_read_only,
                (tool.last_seen, tool.definition) if tool.changed else None,
            )
            for key, tool in self._tools.items()
        ]
        return usable + [ToolEntry(why.partition(" is left out")[0], problem=why) for why in self._problems]

    def switch(self, keys: Sequence[str], on: bool) -> None:
        self._apis.set_enabled(self._entry.name, keys, on)

    def describe(self, key: str, description: str) -> None:
        self._apis.set_description(self._entry.name, key, description)

    async def acknowledge(self, key: str) -> None:
        await self._apis.acknowledge(self._entry.name, [self._tools[key]])


def _face(status: ApiStatus) -> Face:
    if status.error:
        return Face(status.entry.name, "Cannot be used", tone="bad")
    changed = sum(tool.changed for tool in status.tools)
    words = count(len(status.tools), "tool") + f", {changed:,} changed" * bool(changed)
    return Face(status.entry.name, words, tone="warn" if changed else "muted")


class ApisSection(Section):
    def __init__(self, theme: Theme, apis: Apis) -> None:
        super().__init__()
        self._apis = apis
        self._added: str | None = None
        self._keyed: set[str] = set()
        self._rows = EntryList(theme, "APIs", _face, lambda status: status.entry.name)
        self._rows.picked.connect(self._show_current)
        self._name = Line(look="title")
        self._forget = Button("Forget key…", self._ask_to_forget, "link")
        links = across(
            Button("Reload", lambda: self.start(self._reload(self._current)), "link"),
            Button("Key…", self._ask_for_key, "link"),
            self._forget,
            Button("Remove…", self._ask_to_remove, "link"),
            gap=0,
        )
        self._facts = Label(look="small", wrap=True)
        self._problem = Label(look="warning", wrap=True)
        self._trusted = check_box(_TRUSTED)
        self._trusted.clicked.connect(lambda on: self.do(lambda: apis.set_trusted(self._current, on)))
        self._tools = ToolList(theme, self)
        head = across(self._name, STRETCH, links)
        detail = down(head, self._facts, self._problem, self._trusted, self._tools)
        self._body = ListAndDetail(self._rows, detail, _EMPTY)
        add = Button("Add an API…", lambda: self.ask(_AddDialog(self, apis, self._on_added)), "primary")
        self.arrange("Each operation of an OpenAPI document becomes a tool.", [add], self._body)

    async def load(self) -> None:
        statuses = await self._apis.statuses()
        self._keyed = {
            x.entry.name for x in statuses if not x.error and await self._apis.has_key(x.entry.name)
        }
        added = self._added if any(x.entry.name == self._added for x in statuses) else None
        self._rows.fill_with(statuses, added)
        self._added = None if added else self._added
        self._body.show_rows(bool(statuses))
        self._show_current()

    @property
    def _current(self) -> str:
        assert self._rows.current is not None, "its controls show only with a row"
        return self._rows.current.entry.name

    def _show_current(self) -> None:
        if status := self._rows.current:
            entry = status.entry
            key = "with your key" if entry.name in self._keyed else "with no key"
            goes = f"Calls go to {status.base_url}, {key}.\n" * bool(status.base_url)
            self._name.setText(entry.name)
            self._facts.setText(f"{goes}Read from {entry.source}")
            self._problem.say(status.error)
            self._forget.setVisible(entry.name in self._keyed)
            self._trusted.setChecked(entry.trusted)
            self._tools.show_tools(_ApiTools(status, self._apis))

    def _on_added(self, name: str) -> None:
        self._added = name

    async def _reload(self, name: str) -> None:
        await self._apis.reload(name)
        changed = sum(t.changed for x in await self._apis.statuses() if x.entry.name == name for t in x.tools)
        self.notice.say(f"{name} is reloaded, with {count(changed, 'new or changed tool')} to review.")

    def _ask_for_key(self) -> None:
        name = self._current
        known = {"Key": name in self._keyed}
        self.ask(
            SecretsDialog(self, f"The key for {name}", known, lambda _, key: self._apis.set_key(name, key))
        )

    def _ask_to_forget(self) -> None:
        name = self._current
        detail = "Its calls then go out without one."
        confirm(
            self,
            f"Forget the key for {name}?",
            detail,
            "Forget",
            lambda: self.start(self._apis.set_key(name, "")),
        )

    def _ask_to_remove(self) -> None:
        name = self._current
        detail = "Its key and your descriptions of its tools are forgotten too."
        confirm(self, f"Remove {name}?", detail, "Remove", lambda: self.start(self._apis.remove(name)))


def _in_words(scheme: Scheme) -> str:
    return {
        "bearer": "A bearer token",
        "basic": "Basic authentication: enter user:password",
        "header": f"The header {scheme.parameter}",
        "query": f"The query parameter {scheme.parameter}",
    }[scheme.kind]


class _AddDialog(FormDialog):
    """It first reads the document and shows what is in it. Only that is then added."""

    def __init__(self, pane: LivePane, apis: Apis, on_added: Callable[[str], None]) -> None:
        super().__init__(pane, "Add an API", "Read the document")
        self._apis = apis
        self._on_added = on_added
        self._notice = pane.notice
        self._catalogue: Catalogue | None = None
        self._source = line_edit("Document", placeholder="https://example.com/openapi.json")
        self._source.textChanged.connect(lambda: self._show(None))
        self._found = Label(wrap=True)
        self._name = line_edit("Name")
        self._address = line_edit("Address of the service")
        self._scheme = Choice("The key is sent as")
        self._key = secret_edit("Key", "Optional. It is kept in the keyring")
        self._trusted = check_box(_TRUSTED)
        self._rest = box(
            down(
                self._found,
                titled("Name", self._name),
                titled("Address of the service", self._address, "Calls and the key go only here."),
                across(titled("Key", self._key), titled("Sent as", self._scheme)),
                self._trusted,
                gap=12,
            )
        )
        self.add(
            titled("Its OpenAPI document", box(across(self._source, Button("Choose a file…", self._browse)))),
            self._rest,
        )
        self._show(None)

    def proceed(self) -> None:
        super().proceed() if self._catalogue else self.attempt(self._read)

    async def submit(self) -> None:
        assert self._catalogue is not None
        name, scheme = self._name.text().strip(), self._scheme.currentData()
        key = checked_key(self._key.text(), self._catalogue.schemes.get(scheme, Scheme("bearer")))
        await self._apis.add(name, self._catalogue, self._address.text(), scheme, self._trusted.isChecked())
        self._on_added(name)
        if key and not await self._apis.set_key(name, key):
            self._notice.say(ONLY_IN_MEMORY)

    def _browse(self) -> None:
        mode = QFileDialog.FileMode.ExistingFile
        choose_paths(self, "Choose the OpenAPI document", lambda paths: self._source.setText(paths[0]), mode)

    async def _read(self) -> None:
        if not (source := self._source.text().strip()):
            raise SaysoError("Enter the document's address, or choose its file.")
        self.status.say("Reading…", "small")
        catalogue = await self._apis.inspect(source)
        self.status.hide()
        if source == self._source.text().strip():
            self._show(catalogue)

    def _show(self, catalogue: Catalogue | None) -> None:
        self._catalogue = catalogue
        self._rest.setVisible(catalogue is not None)
        self.main_button.setText("Add" if catalogue else "Read the document")
        if catalogue is None:
            return
        reads = sum(operation.method == "GET" for operation in catalogue.operations)
        left_out = f" {len(catalogue.problems):,} cannot be used." * bool(catalogue.problems)
        operations = f"{count(len(catalogue.operations), 'operation')}, {reads:,} of them GET"
        self._found.setText(f"{shorten(catalogue.title, 100) or 'It'} has {operations}.{left_out}")
        self._name.setText(self._name.text() or usable_name(catalogue.title)[:30].strip("-_"))
        self._address.setText(catalogue.base_url)
        self._scheme.clear()
        for name, scheme in (catalogue.schemes or {"": Scheme("bearer")}).items():
            self._scheme.addItem(visible_line(_in_words(scheme)), name)
