"""The offer to trust a workspace's own instructions and skills."""

from PySide6.QtWidgets import QFrame

from sayso.knowledge.skills.library import Skills, WorkspaceOffer
from sayso.settings.file import SettingsFile
from sayso.text import count
from sayso.ui.bridge import Jobs
from sayso.ui.controls import Button, Label, across
from sayso.ui.theme import Theme


class TrustOffer(QFrame):
    def __init__(self, theme: Theme, settings: SettingsFile, skills: Skills, chores: Jobs) -> None:
        super().__init__()
        self.setObjectName("tray")
        self._theme = theme
        self._settings = settings
        self._skills = skills
        self._chores = chores
        self._untrusted: str | None = None
        self._offer = WorkspaceOffer((), "")
        self._declined: set[str | None] = set()
        self._words = Label(look="small", wrap=True)
        buttons = (
            Button("Review and trust…", self._review, "link"),
            Button("Not now", self._decline, "quiet"),
        )
        row = across(self._words, *buttons, gap=4, pad=(14, 6, 8, 6))
        row.setStretchFactor(self._words, 1)
        self.setLayout(row)
        self.hide()

    def show_for(self, untrusted: str | None) -> None:
        """`untrusted` is the conversation's workspace, unless that is trusted."""
        if untrusted != self._untrusted:
            self._untrusted = untrusted
            self.hide()
            if untrusted and untrusted not in self._declined:
                self._chores.start(self._look(untrusted))

    async def _look(self, workspace: str) -> None:
        offer = await self._skills.offer_of(workspace)
        if offer and workspace == self._untrusted:
            self._offer = offer
            parts = ["AGENTS.md"] * bool(offer.guide) + [count(len(offer.skills), "skill")] * bool(
                offer.skills
            )
            self._words.setText(f"This folder has {' and '.join(parts)}, unused until you trust it.")
            self.show()

    def _decline(self) -> None:
        self._declined.add(self._untrusted)
        self.hide()

    def _review(self) -> None:
        from sayso.ui.tools_page.skill_dialogs import OfferDialog

        workspace = str(self._untrusted)

        async def trust() -> None:
            self._settings.update_workspace(workspace, trusted=True)
            self.hide()

        OfferDialog(self, self._theme, workspace, self._offer, trust).open()
