"""The tools of one server or API: on or off, their descriptions, and what has changed in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from PySide6.QtWidgets import QWidget

from sayso.journal.values import Json
from sayso.text import count, shorten
from sayso.tools.mcp.definitions import difference
from sayso.ui.controls import Button, Label, Line, across, box, down
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.forms.editor import TextEditor
from sayso.ui.live_pane import LivePane
from sayso.ui.page_parts import line_edit
from sayso.ui.text_view import DiffView, TextView
from sayso.ui.theme import Theme


@dataclass(frozen=True, slots=True)
class ToolEntry:
    key: str  # its provider's name for it
    name: str = ""  # the model's and the rules'
    original: str = ""
    rewritten: str = ""
    schema: Json | None = None
    enabled: bool = False
    read_only: bool = False
    change: tuple[Json, Json] | None = None  # the definition last seen, and the present one
    problem: str = ""  # why it is set aside


class Provider(Protocol):
    """Its commands raise SaysoError."""

    def entries(self) -> Sequence[ToolEntry]: ...

    def switch(self, keys: Sequence[str], on: bool) -> None: ...

    def describe(self, key: str, description: str) -> None: ...

    async def acknowledge(self, key: str) -> None:
        """Of the definition that `entries` gave, even if there is a newer one by now."""


def _face(tool: ToolEntry) -> Face:
    if tool.problem:
        return Face(tool.key, tool.problem, [("Set aside", "bad")], tone="bad", indented=True)
    marks = (
        (tool.change, ("Changed", "warn")),
        (tool.rewritten, ("Rewritten", "plain")),
        (tool.read_only, ("Read-only", "good")),
    )
    pills = [pill for applies, pill in marks if applies]
    return Face(tool.key, tool.rewritten or tool.original, pills, tool.enabled)


class ToolList(QWidget):
    def __init__(self, theme: Theme, pane: LivePane) -> None:
        super().__init__()
        self._theme = theme
        self._pane = pane
        self._provider: Provider
        self._why_none = ""
        self._tools: Sequence[ToolEntry] = ()
        self._filter = line_edit("Filter tools")
        self._filter.setPlaceholderText("Filter tools")
        self._filter.textChanged.connect(self._list)
        self._rows = EntryList(theme, "Tools", _face, lambda tool: tool.key)
        self._rows.setAccessibleDescription("Space switches a tool on or off, Enter shows its details")
        self._rows.opened.connect(self._open)
        self._rows.switched.connect(lambda on: self._switch([self._rows.current], on))
        self._tally = Line(look="small")
        self._details = Button("Details…", self._open, name="Tool details")
        all_on = Button("All on", lambda: self._switch(self._rows.items, True), "link")
        all_off = Button("All off", lambda: self._switch(self._rows.items, False), "link")
        foot = across(self._tally, all_on, all_off, gap=2)
        foot.setStretchFactor(self._tally, 1)
        self._around = box(across(self._filter, self._details)), box(foot)
        self.setLayout(down(self._around[0], self._rows, self._around[1], gap=6))

    def show_tools(self, provider: Provider, why_none: str = "") -> None:
        self._provider, self._why_none = provider, why_none or "It offers no tools."
        self._tools = sorted(provider.entries(), key=lambda tool: (not tool.change, bool(tool.problem)))
        changed, aside = (sum(bool(getattr(x, name)) for x in self._tools) for name in ("change", "problem"))
        on = f"{sum(tool.enabled for tool in self._tools):,} of {count(len(self._tools) - aside, 'tool')} on"
        self._tally.setText(
            on + f" · {changed:,} changed" * bool(changed) + f" · {aside:,} set aside" * bool(aside)
        )
        for part in self._around:
            part.setVisible(bool(self._tools))
        self._list()

    def _list(self) -> None:
        found = self._tools
        for word in self._filter.text().casefold().split():
            found = [x for x in found if word in f"{x.key} {x.rewritten or x.original}".casefold()]
        self._rows.when_empty = "No tool holds these words." if self._tools else self._why_none
        self._rows.fill_with(found)
        self._details.setEnabled(bool(found))

    def _switch(self, tools: Sequence[ToolEntry | None], on: bool) -> None:
        self._pane.do(lambda: self._provider.switch([x.key for x in tools if x and not x.problem], on))

    def _open(self) -> None:
        if (tool := self._rows.current) and tool.problem:
            self._pane.notice.say(f"{shorten(tool.key, 80)} is set aside. {tool.problem}")
        elif tool:
            self._pane.ask(_ToolDialog(self, self._theme, tool, self._provider))


class _ToolDialog(FormDialog):
    def __init__(self, parent: QWidget, theme: Theme, tool: ToolEntry, provider: Provider) -> None:
        super().__init__(parent, tool.name, "Accept the change" if tool.change else "Save", width=640)
        self._tool = tool
        self._provider = provider
        if tool.change:
            self.main_button.setDefault(False)  # the Enter that opened this must not accept it too
            diff = DiffView(theme, "What has changed")
            diff.show_text(difference(*tool.change))
            warning = (
                "This tool is new or has changed since you last saw it. "
                "Until you accept that, no allow rule or trust covers it."
            )
            self.add(Label(warning, "warning", wrap=True), titled("Before (-) and now (+)", diff))
        self._description = TextEditor(theme, "Description", tool.rewritten)
        self._description.setFont(theme.font)
        self._description.setPlaceholderText("Leave empty to use the one above")
        self.add(
            titled("Its own description", _reading(theme, "Its own description", tool.original)),
            titled("Your description, which the model gets instead", self._description),
            titled("Arguments", _reading(theme, "Arguments", _arguments_of(tool.schema or {}))),
        )

    async def submit(self) -> None:
        if (description := self._description.value()) != self._tool.rewritten:
            self._provider.describe(self._tool.key, description)
        if self._tool.change:
            await self._provider.acknowledge(self._tool.key)


def _reading(theme: Theme, name: str, text: str) -> TextView:
    view = TextView(theme, name, max_lines=7)
    view.setFont(theme.small)
    view.show_text(text)
    return view


def _arguments_of(schema: Json) -> str:
    lines = []
    for name, part in schema.get("properties", {}).items():
        about = part if isinstance(part, dict) else {}
        kind = about.get("type", "any")
        marks = [kind if isinstance(kind, str) else " or ".join(kind)]
        marks += ["optional"] * (name not in schema.get("required", ()))
        lines.append(f"{name} ({', '.join(marks)})  {about.get('description', '')}".rstrip())
    return "\n".join(lines) or "None"
