"""One memory: its text, where it applies, and what keeping it would replace."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QHBoxLayout
from shiboken6 import isValid

from sayso.errors import SaysoError
from sayso.knowledge.memory.memories import Memories
from sayso.knowledge.memory.table import Link, Memory, scope_of
from sayso.text import shorten, visible_line
from sayso.ui.bridge import Jobs
from sayso.ui.controls import (
    STRETCH,
    Button,
    Choice,
    Label,
    across,
    box,
    confirm,
    down,
    refill,
    scrolled,
    tooltip,
)
from sayso.ui.drafts import Draft, Prose, with_footer
from sayso.ui.form_dialog import titled
from sayso.ui.page_parts import PageJobs, Refresher, check_box, choose_paths
from sayso.ui.theme import Theme

_STANDING = {
    "proposed": "Proposed on {}. It is not used until you keep it.",
    "kept": "Kept on {}.",
    "replaced": "From {}. A newer memory replaced it, so it is no longer used.",
}
_KEEP = {"proposed": "Keep", "kept": "Save", "replaced": "Bring back"}


def day_of(memory: Memory) -> str:
    day = date.fromtimestamp(memory.at)
    return f"{day.day} {day:%b %Y}"


def name_scope(scope: str) -> str:
    kind, _, name = scope.partition(":")
    names = {"workspace": f"In {Path(name).name or name}/", "assistant": f"With the assistant {name}"}
    return names.get(kind, "Everywhere")


class MemoryEditor(Draft):
    settled = Signal()  # it was kept, deleted or given up
    original: Memory

    def __init__(
        self,
        theme: Theme,
        memories: Memories,
        window_jobs: Jobs,
        memory: Memory,
        scopes: Sequence[str],
        open_conversation: Callable[[str], object],
    ) -> None:
        """A memory without text is a new one."""
        super().__init__()
        self.original = memory
        self._memories = memories
        self._jobs = PageJobs(window_jobs, self)
        self._links = memory.links
        self._replacing: dict[Memory, bool] = {}  # the similar memories, as they are ticked on screen
        self._chosen: dict[Memory, bool] = {}  # the ticks that the user has set or cleared
        self._text = Prose(theme, "Memory", memory.text, "One fact or preference, in a sentence")
        self._scope = Choice("Applies")
        for scope in dict.fromkeys(("", memory.scope, *scopes)):
            self._offer_scope(scope)
        self._scope.setCurrentIndex(self._scope.findData(memory.scope))
        self._pinned = check_box("Pinned: given even when unrelated", memory.pinned)
        self._link_rows = down(gap=0)
        self._link_box = titled("Links", box(self._link_rows))
        self._rival_rows = down(gap=6)
        advice = "Keeping this replaces those that are ticked. They can be brought back."
        self._conflict = titled("Similar memories", box(self._rival_rows), advice)
        self._conflict.hide()
        verb = _KEEP[memory.status] if memory.text else "Add"
        self._keep = Button(verb, lambda: self._jobs.start(self._keep_it()), "primary", name=f"{verb} memory")
        self._discard = Button("Discard edits" if memory.text else "Cancel", self.settled.emit, "quiet")
        delete = Button("Drop" if memory.status == "proposed" else "Delete…", self._ask_to_delete)
        source = Button("Open its conversation", lambda: open_conversation(memory.conversation), "link")

        standing = _STANDING[memory.status].format(day_of(memory)) if memory.text else "A new memory."
        folder = Button("Folder…", self._choose_folder, name="Apply in another folder")
        form = down(
            Label(standing, "small", wrap=True),
            self._text,
            self._conflict,
            titled("Applies", box(across(self._scope, folder))),
            self._pinned,
            self._link_box,
            across(source, STRETCH),
            STRETCH,
            gap=12,
            pad=(18, 16, 18, 16),
        )
        buttons = across(self._keep, delete, STRETCH, self._discard)
        self.setLayout(with_footer(scrolled(form), self._jobs.status, buttons))
        self.setFocusProxy(self._text)
        delete.setVisible(bool(memory.text))
        source.setVisible(bool(memory.conversation))

        self._checker = Refresher(self, self._jobs, self._show_rivals, delay=120)
        self._text.changed.connect(self.changed)
        self._scope.currentIndexChanged.connect(self.changed)
        self._pinned.toggled.connect(self.changed)
        self.changed.connect(self._follow_edits)
        self._follow_edits()

    @property
    def edited(self) -> bool:
        return self._entered() != self.original

    def _entered(self) -> Memory:
        text = self._text.value()
        before, after = self.original.text.casefold(), text.casefold()

        def still_holds(link: Link) -> bool:
            """A name that was edited out must not live on in a link."""
            return all(name in after or name not in before for name in map(str.casefold, link[::2]))

        links = tuple(filter(still_holds, self._links))
        scope, pinned = self._scope.currentData(), self._pinned.isChecked()
        return replace(self.original, text=text, scope=scope, pinned=pinned, links=links)

    def _follow_edits(self) -> None:
        links = self._entered().links
        refill(self._link_rows, (box(self._link_row(link)) for link in links))
        self._link_box.setVisible(bool(links))
        self._keep.setEnabled(self.edited or self.original.status != "kept")
        self._discard.setVisible(self.edited or not self.original.text)
        self._checker.request()

    def _link_row(self, link: Link) -> QHBoxLayout:
        words = " → ".join(link)
        label = Label(words, wrap=True)
        row = across(
            label, Button("Remove", partial(self._unlink, link), "quiet", name=f"Remove link {words}")
        )
        row.setStretchFactor(label, 1)
        return row

    def _unlink(self, link: Link) -> None:
        self._links = tuple(other for other in self._links if other != link)
        self.changed.emit()

    def _offer_scope(self, scope: str) -> None:
        self._scope.addItem(visible_line(name_scope(scope)), scope)
        self._scope.setItemData(
            self._scope.count() - 1, tooltip(scope.partition(":")[2]), Qt.ItemDataRole.ToolTipRole
        )

    def _choose_folder(self) -> None:
        def choose(paths: list[str]) -> None:
            scope = scope_of("workspace", str(Path(paths[0]).resolve()), "")
            if self._scope.findData(scope) < 0:
                self._offer_scope(scope)
            self._scope.setCurrentIndex(self._scope.findData(scope))

        choose_paths(self, "Choose the workspace", choose, QFileDialog.FileMode.Directory)

    async def _rivals(self, memory: Memory) -> dict[Memory, bool]:
        old = self.original
        if not memory.text.strip() or (
            old.status == "kept" and (old.text, old.scope) == (memory.text, memory.scope)
        ):
            return {}
        found = await self._memories.rivals(memory.text.strip(), memory.links, memory.scope)
        return {other: is_sure for other, is_sure in found.items() if other.id != memory.id}

    async def _show_rivals(self) -> None:
        self._show(await self._rivals(self._entered()))

    def _show(self, rivals: dict[Memory, bool]) -> None:
        if isValid(self):  # the user may have moved on meanwhile
            self._replacing = {other: self._chosen.get(other, is_sure) for other, is_sure in rivals.items()}
            refill(self._rival_rows, [box(self._rival_row(other)) for other in rivals])
            self._conflict.setVisible(bool(rivals))

    def _rival_row(self, other: Memory) -> QHBoxLayout:
        tick = check_box("", self._replacing[other])
        tick.setAccessibleName(f"Replace {shorten(other.text, 100)}")
        tick.toggled.connect(partial(self._choose, other))
        label = Label(shorten(other.text, 300), wrap=True)
        row = across(tick, label, gap=0)
        row.setStretchFactor(label, 1)
        return row

    def _choose(self, other: Memory, replacing: bool) -> None:
        self._chosen[other] = self._replacing[other] = replacing

    async def _keep_it(self) -> None:
        memory = self._entered()
        rivals = await self._rivals(memory)
        replaced = [other for other, is_sure in rivals.items() if self._chosen.get(other, is_sure)]
        if not all(map(self._replacing.get, replaced)):
            self._show(rivals)
            raise SaysoError("Not kept yet: see what it replaces, then press again.")
        await self._memories.keep(memory, replaced)
        self._settle()

    def _ask_to_delete(self) -> None:
        async def delete() -> None:
            await self._memories.delete([self.original.id])
            self._settle()

        if self.original.status == "proposed":  # it was never the user's
            self._jobs.start(delete())
        else:
            detail = f"“{shorten(self.original.text, 200)}”\n\nIt cannot be brought back."
            confirm(self, "Delete this memory?", detail, "Delete", lambda: self._jobs.start(delete()))

    def _settle(self) -> None:
        if isValid(self):
            self.settled.emit()
