"""The skills, and whether the workspace's own are trusted."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from sayso.errors import SaysoError
from sayso.knowledge.skills.format import read_skill
from sayso.knowledge.skills.library import Listed, Skills, WorkspaceOffer
from sayso.knowledge.skills.shelf import read_shelf
from sayso.settings.file import SettingsFile
from sayso.text import count
from sayso.ui.controls import STRETCH, Button, Label, Line, across, box, confirm, down
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme
from sayso.ui.tools_page.section import ListAndDetail, Section
from sayso.ui.tools_page.skill_dialogs import InstallDialog, OfferDialog

_EMPTY = ("No skills yet", "Install one from a folder, a zip file or a git repository.")
_PLACES = {"installed": "Installed", "user": "From your own folder", "workspace": "From the workspace"}


def _face(skill: Listed) -> Face:
    if skill.problem:
        return Face(
            skill.name, "Not used" if skill.description else "Does not load", on=skill.enabled, tone="bad"
        )
    return Face(skill.name, _PLACES[skill.place], on=skill.enabled)


def _contents(offer: WorkspaceOffer) -> str:
    return " and ".join(
        [count(len(offer.skills), "skill")] * bool(offer.skills) + ["AGENTS.md"] * bool(offer.guide)
    )


class SkillsSection(Section):
    def __init__(
        self, theme: Theme, settings: SettingsFile, skills: Skills, workspace: Callable[[], str | None]
    ) -> None:
        super().__init__()
        self._theme = theme
        self._settings = settings
        self._skills = skills
        self._workspace = workspace
        self._installed: Sequence[str] = ()
        self._body_shown: str | None = None
        self._described = ""  # the workspace that the strip is about

        self._about_workspace = Label(wrap=True)
        self._review = Button("Review…", lambda: self.start(self._show_offer()))
        self._read = Button("Read…", lambda: self.start(self._show_offer()), "link")
        self._revoke = Button("Revoke trust", self._revoke_trust, "link")
        strip = across(self._about_workspace, self._review, self._read, self._revoke, pad=(14, 8, 8, 8))
        strip.setStretchFactor(self._about_workspace, 1)
        self._strip = box(strip, "ending")
        self._strip.hide()

        self._rows = EntryList(theme, "Skills", _face, lambda skill: skill.path)
        self._rows.picked.connect(self._show_current)
        self._rows.switched.connect(self._switch)
        self._name = Line(look="title")
        self._remove = Button("Remove…", self._ask_to_remove, "link")
        self._origin = Label(look="small", wrap=True)
        self._problem = Label(look="warning", wrap=True)
        self._instructions = TextView(theme, "Description and instructions", max_lines=None)
        head = across(self._name, STRETCH, self._remove)
        self._body = ListAndDetail(
            self._rows, down(head, self._origin, self._problem, self._instructions), _EMPTY
        )
        body = down(self._strip, self._body, gap=12)
        body.setStretchFactor(self._body, 1)
        install = Button(
            "Install…", lambda: self.ask(InstallDialog(self, skills, self._on_installed)), "primary"
        )
        self.arrange("Instructions that the assistant loads when a task needs them.", [install], box(body))

    async def load(self) -> None:
        workspace = self._workspace()
        installed, self._installed = self._installed, ()
        listed = await self._skills.list(workspace)
        new = (x.path for x in listed if x.name in installed and x.place == "installed")
        self._rows.fill_with(listed, next(new, None))
        self._body.show_rows(bool(listed))
        self._show_current()
        await self._show_workspace(workspace)

    async def _show_workspace(self, workspace: str | None) -> None:
        trusted = workspace is not None and self._settings.read().workspace(workspace).trusted
        offer = await self._offer_of(workspace) if workspace else WorkspaceOffer((), "")
        contents = _contents(offer)
        self._strip.setVisible(trusted or bool(contents))
        if workspace is None:
            return
        self._described, name = workspace, Path(workspace).name or workspace
        if trusted:
            gets = contents or "skills and AGENTS.md, once it has any"
            words = f"You trust the workspace “{name}”, so the model gets its {gets}."
        else:
            words = (
                f"The workspace “{name}” offers {contents}. None of it reaches the model until you trust it."
            )
        self._about_workspace.setText(words)
        self._review.setVisible(not trusted)
        self._read.setVisible(trusted and bool(contents))
        self._revoke.setVisible(trusted)

    async def _offer_of(self, workspace: str) -> WorkspaceOffer:
        if not self._settings.read().workspace(workspace).trusted:
            return await self._skills.offer_of(workspace) or WorkspaceOffer((), "")
        shelf = await asyncio.to_thread(read_shelf, Path(workspace), self._skills.folder, ())
        return WorkspaceOffer(
            tuple(x.skill for x in shelf.found if x.skill and x.place == "workspace"), shelf.guide
        )

    async def _show_offer(self) -> None:
        workspace = self._described
        if not _contents(offer := await self._offer_of(workspace)):
            return

        async def trust() -> None:
            if await self._offer_of(workspace) != offer:
                raise SaysoError("These files have changed meanwhile. Cancel, and review them once more.")
            self._settings.update_workspace(workspace, trusted=True)

        self.ask(
            OfferDialog(self, self._theme, workspace, offer, trust if self._review.isVisible() else None)
        )

    def _revoke_trust(self) -> None:
        self.do(lambda: self._settings.update_workspace(self._described, trusted=False))

    def _show_current(self) -> None:
        if (skill := self._rows.current) is None:
            return
        origin = skill.origin
        pinned = f", at commit {origin.commit[:12]}" if origin and origin.commit else ""
        use = f"Type /{skill.name} to use it. " * (skill.enabled and not skill.problem)
        self._name.setText(skill.name)
        self._origin.setText(
            use + (f"Installed from {origin.source}{pinned}" if origin else f"It is in {skill.path}")
        )
        self._problem.say(skill.problem)
        self._remove.setVisible(skill.place == "installed")
        self.jobs.start(self._show_instructions(skill))

    async def _show_instructions(self, listed: Listed) -> None:
        text = ""
        if listed.description:
            text = f"{listed.description}\n\n{(await asyncio.to_thread(read_skill, listed.path)).body}"
        if listed is self._rows.current and text != self._body_shown:
            self._body_shown = text
            self._instructions.show_text(text)

    def _switch(self, on: bool) -> None:
        if skill := self._rows.current:
            self.do(lambda: self._skills.set_enabled(skill.name, on))

    def _on_installed(self, names: Sequence[str]) -> None:
        self._installed = names

    def _ask_to_remove(self) -> None:
        if skill := self._rows.current:
            detail = "Sayso's copy is deleted. What it was installed from is not touched."
            confirm(
                self,
                f"Remove {skill.name}?",
                detail,
                "Remove",
                lambda: self.start(self._skills.remove(skill.path)),
            )
