"""Shows and edits one case: its task, starting files, decisions and criteria."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from sayso.errors import SaysoError
from sayso.evals.case import Answer, CallCheck, Criteria, Decision, FileCheck, RowCheck
from sayso.evals.scratch import WORKSPACE
from sayso.evals.shelf import CaseShelf, Stored, checked
from sayso.settings.shelf import slug
from sayso.text import count, well_formed
from sayso.ui.controls import STRETCH, Button, Label, across, down
from sayso.ui.drafts import Prose
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.evals_page.items import Item, ItemList, Phrase
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.opening import show_in_folder
from sayso.ui.page_parts import line_edit
from sayso.ui.text_view import paragraphs
from sayso.ui.theme import Theme

_STARTS = {
    "sample": "A fresh copy of the sample workspace.",
    "no workspace": "None: the case has no workspace.",
}
_DECISIONS = "What is said in your place. Any other card is approved, and any other question declined."


class _StartingFiles(QWidget):
    def __init__(self, theme: Theme, stored: Stored) -> None:
        super().__init__()
        case = stored.case
        self._root = root = stored.folder / WORKSPACE if stored.folder and case.start == "files" else None
        self._databases = {stored.folder / place for place in case.databases.values() if stored.folder}
        self._left_out: set[Path] = set()
        self._list = EntryList(theme, "Starting files", self._face, str)
        self._list.switched.connect(self._switch)
        self._list.hide()
        self._about = Label(_STARTS.get(case.start, "…"), "small", wrap=True)
        head = across(Label("Starting files", "title"), STRETCH)
        if root:
            head.addWidget(Button("Show the copy, to edit or add", lambda: self._show_copy(root), "link"))
        layout = down(head, self._about, self._list, gap=4)
        for title, names in (
            ("Databases", [*case.databases]),
            ("Attached", [x.name for x in case.attachments]),
        ):
            if names:
                layout.addWidget(Label(f"{title}: {', '.join(names)}", "small", wrap=True))
        self.setLayout(layout)

    async def load(self) -> None:
        def walk(root: Path) -> list[Path]:
            return sorted(Path(folder, name) for folder, _, names in os.walk(root) for name in names)

        if self._root:
            files = await asyncio.to_thread(walk, self._root)
            self._list.fill_with(files)
            self._list.show_rows(min(len(files), 3))
            advice = " Saving deletes the copy of any that you untick." * bool(files)
            self._about.setText(f"{count(len(files), 'file')}, copied from before the run.{advice}")

    async def leave_out_unticked(self) -> None:
        def delete(paths: list[Path]) -> None:
            for path in paths:
                path.unlink(missing_ok=True)

        try:
            await asyncio.to_thread(delete, [*self._left_out])
        except OSError as error:
            raise SaysoError(f"A starting file was not removed: {error}.") from error

    def _show_copy(self, root: Path) -> None:
        try:
            show_in_folder(str(self._list.current or root))
        except SaysoError as error:
            self._about.say(str(error), "problem")

    def _face(self, path: Path) -> Face:
        name = well_formed(path.relative_to(self._root or "").as_posix())
        return Face(
            name, pills=[("Database", "plain")] * (path in self._databases), on=path not in self._left_out
        )

    def _switch(self, on: bool) -> None:
        if (path := self._list.current) and path not in self._databases:
            (self._left_out.discard if on else self._left_out.add)(path)
            self._list.viewport().update()


class CaseDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        theme: Theme,
        shelf: CaseShelf,
        stored: Stored,
        title: str,
        notes: Sequence[str] = (),
    ) -> None:
        super().__init__(parent, title, "Save the case", width=680)
        self.case = case = stored.case
        self._shelf = shelf
        own, criteria = stored.folder is not None, case.criteria
        self._name = line_edit("Name of the case", case.name)
        self._task_text = Prose(theme, "Task", case.task)
        self._rubric = Prose(theme, "Rubric", criteria.rubric)
        self._files = _StartingFiles(theme, stored)
        said: list[Item] = [*case.decisions, *case.answers]
        self._decisions = ItemList(theme, "Decisions", _DECISIONS, [Decision, Answer] if own else [], said)
        checks: list[Item] = [*criteria.calls, *criteria.files, *criteria.rows, *map(Phrase, criteria.answer)]
        kinds: list[type[Item]] = [CallCheck, FileCheck, RowCheck, Phrase] if own else []
        hint = "A trial passes if it ends with an answer and meets them all."
        self._criteria = ItemList(theme, "Criteria", hint, kinds, checks)
        if notes:
            self.add(Label("\n".join(f"{note}." for note in notes), "warning", wrap=True))
        if own:
            self.add(titled("Name", self._name), titled("Task", self._task_text))
        else:
            self.add(titled("Task", paragraphs(theme, case.task, "Task")))
            self.main_button.hide()
            self.main_button.setEnabled(False)
            self.cancel_button.setText("Close")
        self.add(self._files, self._decisions, self._criteria)
        if own or criteria.rubric:
            rubric = self._rubric if own else paragraphs(theme, criteria.rubric, "Rubric")
            self.add(titled("Rubric, for a model to judge by", rubric))
        loading = asyncio.create_task(
            self._files.load()
        )  # not by `attempt`, which would ignore an early Save
        self.finished.connect(lambda: loading.cancel())

    async def submit(self) -> None:
        if not self._task_text.value().strip():
            raise SaysoError("The task is empty.")
        wanted = self._criteria.of_kind
        phrases = tuple(phrase.text for phrase in wanted(Phrase))
        case = replace(
            self.case,
            name=well_formed(self._name.text().strip()),
            task=well_formed(self._task_text.value()),
            decisions=self._decisions.of_kind(Decision),
            answers=self._decisions.of_kind(Answer),
            criteria=Criteria(
                wanted(CallCheck),
                wanted(FileCheck),
                wanted(RowCheck),
                phrases,
                well_formed(self._rubric.value().strip()),
            ),
        )
        if slug(checked(case).name) != slug(self.case.name):
            self._shelf.free_folder(case.name)  # a refusal comes before any file is deleted
        await self._files.leave_out_unticked()
        self._shelf.update(self.case.name, case)
        self.case = case
