"""Installing skills, and reading what a workspace offers."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from sayso.knowledge.skills.install import AlreadyInstalled
from sayso.knowledge.skills.library import Skills, WorkspaceOffer
from sayso.ui.controls import STRETCH, Button, Choice, Label, across, down
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.page_parts import check_box, choose_paths, line_edit
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme

_Mode = QFileDialog.FileMode


class InstallDialog(FormDialog):
    def __init__(
        self, parent: QWidget, skills: Skills, on_installed: Callable[[Sequence[str]], None]
    ) -> None:
        super().__init__(parent, "Install skills", "Install")
        self._skills = skills
        self._on_installed = on_installed
        self._source = line_edit("Source", placeholder="https://example.com/team/skills.git")
        self._revision = line_edit("Revision", placeholder="Empty: the latest")
        self._subfolder = line_edit("Subfolder", placeholder="Empty: every skill in it")
        self._overwrite = check_box("Replace those that are installed already")
        self._overwrite.hide()
        self._source.textChanged.connect(lambda: self._overwrite.setChecked(False))
        folder = Button("Choose a folder…", lambda: self._browse(_Mode.Directory, ""), "link")
        archive = Button(
            "Choose a zip file…",
            lambda: self._browse(_Mode.ExistingFile, "Zip files (*.zip *.skill)"),
            "link",
        )
        pinned = "A skill from git stays at the installed commit. Scripts get no permission of their own."
        self.add(
            down(
                titled("A folder, a zip file or a git address", self._source),
                across(folder, archive, STRETCH),
                gap=4,
            ),
            across(titled("Git commit, tag or branch", self._revision), titled("Subfolder", self._subfolder)),
            Label(pinned, "small", wrap=True),
            self._overwrite,
        )

    async def submit(self) -> None:
        self.status.say("Installing…", "small")
        entered = self._source.text(), self._revision.text(), self._subfolder.text().strip()
        try:
            self._on_installed(await self._skills.install(*entered, self._overwrite.isChecked()))
        except AlreadyInstalled:
            self._overwrite.show()
            raise

    def _browse(self, mode: _Mode, kinds: str) -> None:
        choose_paths(self, "Choose the skill", lambda paths: self._source.setText(paths[0]), mode, kinds)


class OfferDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        theme: Theme,
        workspace: str,
        offer: WorkspaceOffer,
        trust: Callable[[], Awaitable[None]] | None,
    ) -> None:
        """Without `trust` it is only for reading."""
        title = f"Instructions in {Path(workspace).name or workspace}"
        super().__init__(parent, title, "Trust this workspace" if trust else "Close", width=720)
        self._trust = trust
        self.main_button.setDefault(trust is None)
        self.cancel_button.setVisible(trust is not None)
        texts = {"AGENTS.md": offer.guide} if offer.guide else {}
        for number, skill in enumerate(offer.skills, 1):
            texts[f"Skill {number} of {len(offer.skills)}: {skill.name}"] = (
                f"{skill.description}\n\n{skill.body}"
            )
        which = Choice("File")
        which.addItems([*texts])
        view = TextView(theme, "Its text", max_lines=None)
        view.setMinimumHeight(280)
        view.show_text(texts[which.currentText()])
        which.currentTextChanged.connect(lambda name: view.show_text(texts[name]))
        about = (
            "In a trusted workspace these reach the model as instructions, also when they change later. "
            "They cannot grant permission for anything."
        )
        self.add(Label(about, "muted", wrap=True), which, view)

    async def submit(self) -> None:
        if self._trust:
            await self._trust()
