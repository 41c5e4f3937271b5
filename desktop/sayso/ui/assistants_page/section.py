"""A shelf of named things beside the editor of one: the same for assistants and for recipes."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace
from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QLineEdit, QStackedWidget, QWidget

from sayso.errors import SaysoError
from sayso.journal.log import new_id
from sayso.settings.assistant import Assistant
from sayso.settings.recipe import Recipe
from sayso.settings.shelf import Shelf, slug
from sayso.ui.assistants_page.fields import Field
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, Label, across, box, confirm, down
from sayso.ui.drafts import Draft, Drafts, Prose, with_footer
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.page_parts import (
    Empty,
    PageJobs,
    Refresher,
    choose_paths,
    choose_where_to_save,
    menu_button,
    save_text,
    side_by_side,
)
from sayso.ui.theme import Theme


class Form[Thing: (Assistant, Recipe)](Field[Thing]):
    def checked(self) -> Thing:
        """Its value, if that is fit to be saved."""
        raise NotImplementedError

    def follow_controls(self) -> None:
        for line in self.findChildren(QLineEdit):
            line.textChanged.connect(self.changed)
        for choice in self.findChildren(QComboBox):
            choice.currentIndexChanged.connect(self.changed)
        for check in self.findChildren(QCheckBox):
            check.toggled.connect(self.changed)
        for part in self.findChildren(QWidget):
            if isinstance(part, Field | Prose):
                part.changed.connect(self.changed)


@dataclass(frozen=True)
class _Row[Thing: (Assistant, Recipe)]:
    key: str
    item: Thing
    standing: Literal["built in", "changed", "own", "new"]  # changed: the user's, over a built-in one


class _Editor[Thing: (Assistant, Recipe)](Draft):
    def __init__(self, row: _Row[Thing], form: Form[Thing], jobs: PageJobs) -> None:
        super().__init__()
        self.original = row
        self.row: _Row[Thing] = row
        self.form: Form[Thing] = form
        self.jobs = jobs
        jobs.setParent(self)
        self.save = Button("Save", look="primary")
        self.discard = Button("Discard" if row.standing == "new" else "Discard edits", look="quiet")
        more, self.more = menu_button("More")
        buttons = across(self.save, self.discard, STRETCH, more)
        self.setLayout(with_footer(form, jobs.status, buttons))
        self.setFocusProxy(form)
        form.changed.connect(self.changed)
        self.changed.connect(self._follow_edits)
        self._follow_edits()

    @property
    def edited(self) -> bool:
        try:
            return self.row.standing == "new" or self.form.value() != self.row.item
        except SaysoError:
            return True

    def _follow_edits(self) -> None:
        edited = self.edited
        self.save.setEnabled(edited)
        self.discard.setVisible(edited)
        if edited and self.jobs.status.property("look") == "success":
            self.jobs.status.hide()


def require_free[Thing: (Assistant, Recipe)](shelf: Shelf[Thing], name: str) -> None:
    """Saving under a built-in name would take that one's place unnoticed."""
    if shelf.find(name):
        raise SaysoError(f"There is already one named {name}. Choose another name.")


class Section[Thing: (Assistant, Recipe)](QWidget):
    renamed = Signal(str, str)

    def __init__(
        self,
        theme: Theme,
        shelf: Shelf[Thing],
        noun: str,
        window_jobs: Jobs,
        make_form: Callable[[Thing, Jobs], Form[Thing]],
        present: Callable[[Thing], tuple[str, str]],
    ) -> None:
        super().__init__()
        self._shelf: Shelf[Thing] = shelf
        self._noun = noun
        self._make_form: Callable[[Thing, Jobs], Form[Thing]] = make_form
        self._present: Callable[[Thing], tuple[str, str]] = present
        self._window_jobs, self._jobs = window_jobs, PageJobs(window_jobs, self)
        self._stored: list[_Row[Thing]] = []
        self._list: EntryList[_Row[Thing]] = EntryList(
            theme, f"{noun.title()}s", self._entry, lambda row: row.key
        )
        self._list.setMinimumWidth(170)
        self._drafts: Drafts[_Editor[Thing]] = Drafts()
        self.empty = Empty()
        self._panes = side_by_side(box(down(self._list, pad=(10, 8, 8, 8))), self._drafts, (3, 7))
        self._body = QStackedWidget()
        self._body.addWidget(self.empty)
        self._body.addWidget(self._panes)
        self._problems = Label(look="warning", wrap=True)
        folder = QUrl.fromLocalFile(shelf.folder)
        trouble = across(
            self._problems, Button("Open the folder", lambda: QDesktopServices.openUrl(folder), "link")
        )
        trouble.setStretchFactor(self._problems, 1)
        trouble.setContentsMargins(12, 8, 12, 8)
        self._trouble = box(trouble, "bar")
        self._trouble.hide()
        self._jobs.status.setContentsMargins(20, 8, 12, 8)
        layout = down(self._jobs.status, self._trouble, self._body, gap=0)
        layout.setStretchFactor(self._body, 1)
        self.setLayout(layout)
        Refresher(self, self._jobs, self._load)
        self._list.picked.connect(self._show_editor)

    def begin(self, item: Thing, note: str = "") -> None:
        """Open an editor on one that is not saved yet, under a name that is free."""
        taken = {slug(row.item.name) for row in self._list.items}
        numbered = (
            f"{item.name[:55].rstrip()}{'-' if isinstance(item, Recipe) else ' '}{n}" for n in count(2)
        )
        name = next(x for x in numbered if slug(x) not in taken) if slug(item.name) in taken else item.name
        editor = self._open(_Row(new_id(), replace(item, name=name), "new"))
        self._jobs.status.hide()
        self._show_list(editor.row.key)
        editor.jobs.status.say(note, "warning")
        editor.setFocus()

    def ask_to_import(self) -> None:
        async def read(path: Path) -> None:
            item, left_out = await asyncio.to_thread(self._shelf.import_file, path)
            note = f"Read it through before you save it. It comes from {path.name}."
            if left_out:
                note += f" Permissions are never imported, so these were left out: {', '.join(left_out)}."
            self.begin(item, note)

        choose_paths(
            self,
            f"Import {self._noun}",
            lambda paths: self._jobs.start(read(Path(paths[0]))),
            QFileDialog.FileMode.ExistingFile,
            "TOML files (*.toml);;All files (*)",
        )

    async def _load(self, wanted: str | None = None) -> None:
        self._stored, problems = await asyncio.to_thread(self._read)
        more = f"\n…and {len(problems) - 3} more." if len(problems) > 3 else ""
        self._problems.setText("\n".join(problems[:3]) + more)
        self._trouble.setVisible(bool(problems))
        self._show_list(wanted)

    def _read(self) -> tuple[list[_Row[Thing]], list[str]]:
        shipped, rows = files("sayso_resources") / self._shelf.folder.name, []
        for each in self._shelf.all():
            key = slug(each.item.name)
            changed = (shipped / f"{key}.toml").is_file()
            rows.append(_Row(key, each.item, ("changed" if changed else "own") if each.path else "built in"))
        return rows, self._shelf.problems()

    def _show_list(self, wanted: str | None = None) -> None:
        stored = {row.key for row in self._stored}
        rows = [x.row for key, x in self._drafts.editors.items() if key not in stored and x.edited]
        rows.extend(self._stored)
        self._list.fill_with(rows, wanted)
        self._body.setCurrentWidget(self._panes if self._list.items else self.empty)
        self._show_editor()

    def _entry(self, row: _Row[Thing]) -> Face:
        title, detail = self._present(row.item)
        if self._drafts.is_edited(row.key):
            return Face(title, detail, [("Not saved", "warn")])
        return Face(title, detail, [(row.standing.capitalize(), "plain")] * (row.standing != "own"))

    def _show_editor(self) -> None:
        if row := self._list.current:
            self._jobs.attempt(lambda: self._open(row))

    def _open(self, row: _Row[Thing]) -> _Editor[Thing]:
        return self._drafts.open(row.key, row, lambda: self._editor_for(row))

    def _editor_for(self, row: _Row[Thing]) -> _Editor[Thing]:
        jobs = PageJobs(self._window_jobs, self)
        editor = _Editor(row, self._make_form(row.item, jobs), jobs)
        editor.changed.connect(self._list.viewport().update)
        editor.save.clicked.connect(lambda: jobs.start(self._save(row, editor.form)))
        editor.discard.clicked.connect(lambda: self._discard(row))
        editor.more.addAction("Duplicate", lambda: jobs.attempt(lambda: self.begin(editor.form.checked())))
        editor.more.addAction("Export…", lambda: jobs.attempt(lambda: self._export(editor.form.checked())))
        if row.standing in ("own", "changed"):
            verb = "Remove" if row.standing == "own" else "Reset"
            editor.more.addAction(f"{verb}…", lambda: self._ask_to_remove(row, verb))
        return editor

    async def _save(self, row: _Row[Thing], form: Form[Thing]) -> None:
        item, old_name = form.checked(), "" if row.standing == "new" else row.item.name
        key = slug(item.name)
        if key == slug(old_name):
            self._shelf.find(old_name)  # refuses if its file is broken, which saving would overwrite
        else:
            require_free(self._shelf, item.name)
        self._shelf.save(item, old_name)
        if old_name != item.name and (row.standing == "own" or key == row.key):
            self.renamed.emit(old_name, item.name)
        await self._settle(row, key)
        if editor := self._drafts.editors.get(key):
            editor.jobs.status.say("Saved.", "success")

    async def _settle(self, row: _Row[Thing], wanted: str) -> None:
        self._drafts.forget(row.key)
        await self._load(wanted)
        self._list.setFocus()

    def _discard(self, row: _Row[Thing]) -> None:
        def discard() -> None:
            self._drafts.forget(row.key)
            self._show_list()

        confirm(
            self, f"Discard the edits to {row.item.name}?", "They have not been saved.", "Discard", discard
        )

    def _export(self, item: Thing) -> None:
        async def export(path: str) -> None:
            import tomlkit

            await save_text(path, tomlkit.dumps(msgspec.json.decode(msgspec.json.encode(item))))
            if editor := self._list.current and self._drafts.editors.get(self._list.current.key):
                editor.jobs.status.say(f"Exported to {path}.", "success")

        name = f"{slug(item.name)}.toml"
        choose_where_to_save(self, f"Export {item.name}", name, lambda path: self._jobs.start(export(path)))

    def _ask_to_remove(self, row: _Row[Thing], verb: str) -> None:
        async def remove() -> None:
            try:
                self._shelf.remove(row.item.name)
            except OSError as error:
                raise SaysoError(f"{row.item.name} was not removed: {error.strerror}.") from error
            await self._settle(row, row.key)

        detail = (
            "Its file is deleted." if verb == "Remove" else "Your changes go, and the built-in one returns."
        )
        confirm(self, f"{verb} {row.item.name}?", detail, verb, lambda: self._jobs.start(remove()))
