"""Backing up, restoring, and checking the set-up."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from sayso.errors import SaysoError
from sayso.settings.folders import Folders
from sayso.text import count
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, CopyButton, Label, Pill, across, box, confirm, down, refill
from sayso.ui.page_parts import PageJobs, choose_paths, choose_where_to_save
from sayso.upkeep.backup import back_up, stage_restore
from sayso.upkeep.doctor import Finding

_STATES = {"broken": ("Broken", "bad"), "limited": ("Limited", "warn"), "ok": ("OK", "good")}  # worst first


class Restoring(QWidget):
    """It needs no engine, so it also serves when the database does not open."""

    def __init__(self, folders: Folders, jobs: Jobs, close: Callable[[], object], *others: Button) -> None:
        super().__init__()
        self._folders = folders
        self._jobs = PageJobs(jobs, self)
        self._quit = Button("Quit now", close, "primary")
        self._quit.hide()
        self._buttons = box(across(*others, Button("Restore…", self.restore), STRETCH))
        self.setLayout(down(self._buttons, self._jobs.status, across(self._quit, STRETCH)))

    def restore(self) -> None:
        async def stage(path: str) -> None:
            await self._work("Checking the backup…", stage_restore, path)
            self._jobs.status.say(
                "It takes effect when Sayso next starts. What you do until then is set aside too.",
                "warning",
            )
            self._quit.show()

        def ask(paths: list[str]) -> None:
            detail = (
                "It replaces all your conversations, memories, rules and settings. "
                f"The present ones are kept in a folder inside {self._folders.data}."
            )
            question = f"Restore {Path(paths[0]).name}?"
            confirm(self, question, detail, "Restore", lambda: self._jobs.start(stage(paths[0])))

        choose_paths(self, "Restore a backup", ask, QFileDialog.FileMode.ExistingFile, "Backups (*.zip)")

    async def _work(self, doing: str, work: Callable[[Folders, Path], None], path: str) -> None:
        self._jobs.status.say(doing, "small")
        self._buttons.setEnabled(False)
        try:
            await asyncio.to_thread(work, self._folders, Path(path))
        finally:
            self._buttons.setEnabled(True)


class Backups(Restoring):
    def __init__(
        self, folders: Folders, jobs: Jobs, flush: Callable[[], Awaitable[None]], close: Callable[[], object]
    ) -> None:
        super().__init__(folders, jobs, close, Button("Back up…", self.back_up))
        self._flush = flush

    def back_up(self) -> None:
        async def save(path: str) -> None:
            await self._flush()
            await self._work("Backing up…", back_up, path)
            self._jobs.status.say(
                f"Backed up to {path}. Keep it private: undo copies can hold secrets.", "success"
            )

        name = time.strftime("sayso-backup-%Y-%m-%d.zip")
        choose_where_to_save(self, "Back up Sayso", name, lambda path: self._jobs.start(save(path)))


class Checkup(QWidget):
    """It checks whenever it is shown."""

    def __init__(self, checks: Sequence[Callable[[], Awaitable[list[Finding]]]], chores: Jobs) -> None:
        super().__init__()
        self._checks = checks
        self._chores = chores
        self._task: asyncio.Task[None] | None = None
        self._findings: list[Finding] = []
        self._status = Label(look="muted", wrap=True)
        self._rows = down(gap=12)
        copy = CopyButton(self._as_text, "Copy the findings")
        head = across(self._status, copy, Button("Check again", self._check))
        head.setStretchFactor(self._status, 1)
        self.setLayout(down(head, self._rows, gap=12))

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._check()

    def _check(self) -> None:
        if self._task:
            self._task.cancel()
        self._status.setText("Checking…")
        self._task = self._chores.start(self._examine())

    async def _examine(self) -> None:
        self._findings = []
        for check in self._checks:
            try:
                self._findings += await check()
            except SaysoError as error:
                self._status.setText(f"The rest could not be checked. {error}")
                return
            self._findings.sort(key=lambda finding: [*_STATES].index(finding.state))
            refill(self._rows, map(_row, self._findings))
        broken = sum(finding.state == "broken" for finding in self._findings)
        self._status.setText(f"{count(broken, 'thing')} to fix." if broken else "Nothing is broken.")

    def _as_text(self) -> str:
        return "\n".join(f"{x.subject} ({x.state}): {x.detail} {x.fix}".strip() for x in self._findings)


def _row(finding: Finding) -> QWidget:
    pill = Pill(*_STATES[finding.state])
    pill.setMinimumWidth(pill.fontMetrics().horizontalAdvance("Limited") + 14)
    fix = [Label(finding.fix, wrap=True)] if finding.fix else []
    words = down(
        Label(finding.subject, "title", wrap=True), Label(finding.detail, "small", wrap=True), *fix, gap=2
    )
    row = across(pill, words, gap=12)
    row.setAlignment(pill, Qt.AlignmentFlag.AlignTop)
    return box(row)
