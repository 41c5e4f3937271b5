"""What the rows of one transcript share."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from sayso.agent.branches import BranchPoint
from sayso.errors import SaysoError
from sayso.journal.state import Call, Run
from sayso.ui.bridge import Link
from sayso.ui.markdown.render import Renderer
from sayso.ui.theme import Theme
from sayso.ui.transcript.outlets import Outlets

GAP = 9  # below each row


@dataclass(frozen=True)
class RowContext:
    link: Link
    renderer: Renderer
    outlets: Outlets
    open_question: Callable[[str], None]
    show_result: Callable[[Call, str], None]  # scrolls to it and opens it, with these words marked

    @property
    def theme(self) -> Theme:
        return self.renderer.theme

    def off_thread[T](
        self, widget: QWidget, doing: str, work: Callable[[], T], then: Callable[[T], object]
    ) -> None:
        """`then` is left out if `widget` has scrolled away meanwhile. `doing` completes "Could not …"."""

        async def run() -> None:
            try:
                result = await asyncio.to_thread(work)
            except OSError as error:
                raise SaysoError(f"Could not {doing}: {error.strerror or error}.") from None
            if isValid(widget):
                then(result)

        self.link.jobs.start(run())

    def save_as_recipe(self, parent: QWidget, *, prompt: str = "", script: str = "") -> None:
        from sayso.ui.assistants_page.recipe_dialog import save_as_recipe

        assert self.outlets.recipes is not None
        save_as_recipe(parent.window(), self.theme, self.outlets.recipes, prompt=prompt, script=script)

    def branch(self, run: Run, text: str | None) -> bool:
        """Send the run's message, or `text`, again in a copy of the conversation."""
        link, branch = self.link, self.outlets.branch
        assert branch is not None
        return link.jobs.attempt(lambda: branch(link.id, BranchPoint(run.seq, text), link.options))
