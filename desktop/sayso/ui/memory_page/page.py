"""Proposed, kept and replaced memories."""

import time
from collections.abc import Callable
from typing import get_args

from msgspec.structs import replace
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from sayso.errors import SaysoError
from sayso.journal.log import new_id
from sayso.journal.values import RunOptions
from sayso.knowledge.memory.memories import Memories
from sayso.knowledge.memory.recall import RELEVANT
from sayso.knowledge.memory.table import Memory, Status, scope_of
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.settings.shelf import Shelf
from sayso.text import count
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, Label, across, box, confirm, down
from sayso.ui.drafts import Drafts
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.memory_page.editor import MemoryEditor, day_of, name_scope
from sayso.ui.page_bar import PageBar
from sayso.ui.page_parts import (
    Empty,
    PageJobs,
    Refresher,
    check_box,
    choose_where_to_save,
    line_edit,
    save_text,
    side_by_side,
    tab_bar,
)
from sayso.ui.theme import Theme

_TABS: tuple[Status, ...] = get_args(Status)
_NOTHING = {
    "proposed": ("No proposals", "What Sayso suggests remembering after a conversation waits here for you."),
    "kept": ("Nothing is remembered yet", "Add a memory, or say “remember that…” in a conversation."),
    "replaced": (
        "Nothing has been replaced",
        "When a newer fact contradicts a memory, the old one moves here.",
    ),
}


def build_memory_page(
    theme: Theme,
    settings: SettingsFile,
    memories: Memories,
    assistants: Shelf[Assistant],
    jobs: Jobs,
    options: Callable[[], RunOptions],
    open_conversation: Callable[[str], object],
) -> MemoryPage:
    def scopes() -> list[str]:
        named = (scope_of("assistant", None, each.item.name) for each in assistants.all())
        return [scope_of("workspace", options().workspace, ""), *named]

    return MemoryPage(theme, settings, memories, jobs, scopes, open_conversation)


class MemoryPage(QWidget):
    def __init__(
        self,
        theme: Theme,
        settings: SettingsFile,
        memories: Memories,
        window_jobs: Jobs,
        scopes: Callable[[], list[str]],
        open_conversation: Callable[[str], object],
    ) -> None:
        super().__init__()
        self._theme, self._settings, self._memories = theme, settings, memories
        self._scopes, self._open_conversation = scopes, open_conversation
        self._window_jobs, self._jobs = window_jobs, PageJobs(window_jobs, self)
        self._stored: dict[Status, list[Memory]] = {status: [] for status in _TABS}
        self._used_scopes: list[str] = []
        self._new: list[Memory] = []
        self._related: tuple[str, list[str]] = ("", [])  # a query, and the ids that are near it in meaning
        self._just_opened = True
        self._seen_proposals: set[str] = set()

        self._tabs = tab_bar("Which memories", *(status.title() for status in _TABS))
        self._tabs.setCurrentIndex(_TABS.index("kept"))
        self._search = line_edit("Search memories", placeholder="Search")
        self._search.setClearButtonEnabled(True)
        self._search.setMaximumWidth(300)
        self._list = EntryList[Memory](theme, "Memories", self._present, lambda memory: memory.id)
        self._drafts = Drafts[MemoryEditor]()
        self._drafts.setMinimumWidth(320)
        self._panes = side_by_side(box(down(self._list, pad=(10, 8, 8, 8))), self._drafts, (1, 1))
        self._empty = Empty()
        self._body = QStackedWidget()
        self._body.addWidget(self._empty)
        self._body.addWidget(self._panes)
        self._enabled = check_box("Use memory")
        self._extract = check_box("Propose memories after a conversation")
        self._export = Button("Export…", self._ask_where_to_export, "link", name="Export memories")
        self._clear = Button("Clear all…", self._ask_to_clear, "link")
        add = Button("Add a memory", self._add)

        finder = across(self._tabs, STRETCH, self._search, pad=(20, 8, 12, 8))
        finder.setStretchFactor(self._search, 9)
        switches = across(self._enabled, self._extract, STRETCH, gap=20)
        layout = down(
            PageBar(Label("Memory", "title"), STRETCH, self._export, self._clear, add),
            box(finder, "bar"),
            self._body,
            box(down(self._jobs.status, switches, pad=(20, 10, 12, 10)), "inspector"),
            gap=0,
        )
        layout.setStretchFactor(self._body, 1)
        self.setLayout(layout)

        self._loader = Refresher(self, self._jobs, self._load)
        self._searcher = Refresher(self, self._jobs, self._find_related, delay=200)
        memories.subscribe(self._loader.request)
        self._tabs.currentChanged.connect(lambda: self._show_list(from_the_top=True))
        self._search.textChanged.connect(lambda: self._show_list(from_the_top=True))
        self._search.textChanged.connect(self._searcher.request)
        self._list.picked.connect(self._show_editor)
        self._enabled.clicked.connect(self._save_switches)
        self._extract.clicked.connect(self._save_switches)

    def reveal(self, memory_id: str) -> None:
        async def find() -> None:
            self._just_opened = False
            await self._load()
            self._search.clear()
            for index, status in enumerate(_TABS):
                if any(memory.id == memory_id for memory in self._stored[status]):
                    self._tabs.setCurrentIndex(index)
                    return self._show_list(memory_id)
            raise SaysoError("That memory has been deleted.")

        self._jobs.start(find())

    def hideEvent(self, event: QHideEvent) -> None:
        self._just_opened = True
        self._jobs.status.hide()

    async def _load(self) -> None:
        everything = await self._memories.all()
        self._stored = {status: [x for x in everything if x.status == status] for status in _TABS}
        self._used_scopes = sorted({memory.scope for memory in everything})
        self._export.setVisible(bool(everything))
        self._clear.setVisible(bool(everything))
        proposed = {memory.id for memory in self._stored["proposed"]}
        if self._just_opened and proposed - self._seen_proposals:
            self._tabs.setCurrentIndex(_TABS.index("proposed"))
        self._just_opened, self._seen_proposals = False, proposed
        self._show_list()
        self._show_switches()

    async def _find_related(self) -> None:
        if query := self._search.text().strip():
            hits = await self._memories.search(query, limit=30)
            self._related = (query, [memory.id for memory, relevance in hits if relevance >= RELEVANT])
            self._show_list()

    def _matching(self, status: Status) -> list[Memory]:
        """Those that hold every word, and then those that are near in meaning."""
        query, found = self._search.text().strip(), self._stored[status]
        for word in query.casefold().split():
            found = [memory for memory in found if word in memory.text.casefold()]
        if query and query == self._related[0]:
            listed, stored = {x.id for x in found}, {x.id: x for x in self._stored[status]}
            found = found + [stored[x] for x in self._related[1] if x in stored and x not in listed]
        return self._new + found if status == "kept" else found

    def _show_list(self, wanted: str | None = None, *, from_the_top: bool = False) -> None:
        matching = {status: self._matching(status) for status in _TABS}
        for index, (status, found) in enumerate(matching.items()):
            self._tabs.setTabText(index, status.title() + (f" ({len(found):,})" if found else ""))
        status = _TABS[self._tabs.currentIndex()]
        shown = matching[status]
        if shown and wanted is None:
            current = self._list.current
            if from_the_top or current is None:
                wanted = shown[0].id
            elif all(memory.id != current.id for memory in shown):  # go on to the next one
                wanted = shown[min(self._list.currentIndex().row(), len(shown) - 1)].id
        self._list.fill_with(shown, wanted)
        if self._search.text().strip():
            self._empty.say(f"No {status} memory matches", "Try other words, or another tab.")
        else:
            self._empty.say(*_NOTHING[status])
        self._body.setCurrentWidget(self._panes if shown else self._empty)
        self._show_editor()

    def _present(self, memory: Memory) -> Face:
        detail = " · ".join(
            [name_scope(memory.scope), day_of(memory), *["Lesson"] * (memory.kind == "lesson")]
        )
        if self._drafts.is_edited(memory.id):
            return Face(memory.text or "New memory", detail, [("Not saved", "warn")])
        return Face(memory.text or "New memory", detail, [("Pinned", "plain")] * memory.pinned)

    def _show_editor(self) -> None:
        if memory := self._list.current:
            self._drafts.open(memory.id, memory, lambda: self._editor_for(memory))

    def _editor_for(self, memory: Memory) -> MemoryEditor:
        scopes = sorted({*self._scopes(), *self._used_scopes}, key=name_scope)
        editor = MemoryEditor(
            self._theme, self._memories, self._window_jobs, memory, scopes, self._open_conversation
        )
        editor.changed.connect(self._list.viewport().update)
        editor.settled.connect(lambda: self._jobs.start(self._close_editor(memory.id)))
        return editor

    async def _close_editor(self, memory_id: str) -> None:
        self._new = [memory for memory in self._new if memory.id != memory_id]
        await self._load()
        self._drafts.forget(memory_id)
        self._show_editor()
        self._list.setFocus()

    def _add(self) -> None:
        self._just_opened = False
        self._new.insert(0, Memory(new_id(), "", "", "kept", time.time()))
        self._search.clear()
        self._tabs.setCurrentIndex(_TABS.index("kept"))
        self._show_list(self._new[0].id)
        self._drafts.editors[self._new[0].id].setFocus()

    def _show_switches(self) -> None:
        memory = self._settings.read().memory
        self._enabled.setChecked(memory.enabled)
        self._extract.setChecked(memory.extract)
        self._extract.setEnabled(memory.enabled)

    def _save_switches(self) -> None:
        chosen = {"enabled": self._enabled.isChecked(), "extract": self._extract.isChecked()}
        self._jobs.attempt(
            lambda: self._settings.update(memory=replace(self._settings.read().memory, **chosen))
        )
        self._jobs.attempt(self._show_switches)

    def _ask_where_to_export(self) -> None:
        async def export(path: str) -> None:
            await save_text(path, await self._memories.export())
            self._jobs.status.say(f"Exported to {path}.", "success")

        choose_where_to_save(
            self, "Export memories", "memories.json", lambda path: self._jobs.start(export(path))
        )

    def _ask_to_clear(self) -> None:
        ids = [memory.id for memories in self._stored.values() for memory in memories]

        async def clear() -> None:
            await self._memories.delete(ids)
            for memory_id in self._drafts.editors.keys() & ids:
                self._drafts.forget(memory_id)

        detail = (
            "Proposed and replaced ones go too, and none can be brought back. Export them to keep a copy."
        )
        question = f"Delete {count(len(ids), 'memory', 'memories')}?"
        confirm(self, question, detail, "Delete all", lambda: self._jobs.start(clear()))
