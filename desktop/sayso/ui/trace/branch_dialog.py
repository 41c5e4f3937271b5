"""Asks what to change before a conversation runs on from an earlier point."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from sayso.agent.branches import BranchPoint
from sayso.journal.state import Call, Run, Step
from sayso.journal.values import RunOptions
from sayso.settings.schema import Provider
from sayso.text import shorten
from sayso.ui.controls import Label
from sayso.ui.drafts import Prose
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.forms.editor import is_editable
from sayso.ui.model_picker import ModelPicker
from sayso.ui.theme import Theme

_PROMISE = (
    "The original stays as it is. Earlier writes are not repeated or undone: the branch finds your files "
    "as they are now, and new writes ask as usual."
)


class BranchDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        theme: Theme,
        node: Run | Step | Call,
        providers: Sequence[Provider],
        branch: Callable[[BranchPoint, RunOptions], object],
    ) -> None:
        place, about, field, self._text = _describe(node)
        super().__init__(parent, f"Branch from {place}", "Run the branch", width=620)
        self._node, self._branch = node, branch
        self._editor: Prose | None = None
        self.add(Label(about, "muted", wrap=True))
        if field and is_editable(self._text):
            self._editor = Prose(theme, field, self._text, code=isinstance(node, Call))
            self.add(titled(field, self._editor))
        elif field:
            self.add(
                Label(
                    "Its text has a line too long to edit here, so it stays as it is.", "warning", wrap=True
                )
            )
        self._before = _options_at(node)
        self._models = ModelPicker("Branch")
        self._models.offer(self._before, "As before", providers)
        self.add(titled("Model", self._models), Label(_PROMISE, "small", wrap=True))

    async def submit(self) -> None:
        text = self._editor.value() if self._editor else self._text
        options = self._models.value()
        if options != self._before:
            options = replace(options, fixed_model=True, context_tokens=None)
        self._branch(BranchPoint(self._node.seq, None if text == self._text else text), options)


def _options_at(node: Run | Step | Call) -> RunOptions:
    if isinstance(node, Run):
        return node.steps[0].options if node.steps else node.options
    return (node if isinstance(node, Step) else node.step).options


def _describe(node: Run | Step | Call) -> tuple[str, str, str, str]:
    """Its name, what a branch does there, and the title and text of what can be changed."""
    if isinstance(node, Run):
        return (
            "this message",
            "A copy of the conversation sends this message again.",
            "Your message",
            node.started.text,
        )
    if isinstance(node, Step):
        return f"step {node.number}", "A copy of the conversation asks the model for this step again.", "", ""
    about = (
        "A copy of the conversation goes on as if the call had returned this. The call does not run again."
    )
    return shorten(node.tool, 60), about, "The tool's result", node.finished.result if node.finished else ""
