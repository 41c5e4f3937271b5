"""Patterns and policies, for the settings or for one assistant."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from PySide6.QtWidgets import QWidget

from sayso.consent.masks import PATTERN_SECONDS, Masker
from sayso.errors import SaysoError
from sayso.settings.keys import Keys
from sayso.settings.rules import Guardrails, Policy
from sayso.text import shorten
from sayso.ui.controls import STRETCH, Button, Choice, Label, across, box, confirm, down
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.forms.editor import TextEditor
from sayso.ui.live_pane import LivePane
from sayso.ui.page_parts import line_edit
from sayso.ui.theme import Theme

_PATTERN_EFFECTS = {
    "mask": "Hidden from the model in results, attachments and your messages",
    "block": "Stops a message, a result, a write or an answer that holds it",
}
_CHECKED = {"output": "answers and writes", "input": "your messages"}
_EMPTY = "None yet. Keys, tokens and passwords of the common forms are masked anyway."


class _Pattern(NamedTuple):
    effect: Literal["mask", "block"]
    text: str


_Guard = _Pattern | Policy


def _guards_in(guardrails: Guardrails) -> list[_Guard]:
    masks = (_Pattern("mask", text) for text in guardrails.mask)
    return [*masks, *(_Pattern("block", text) for text in guardrails.block), *guardrails.policies]


def _gathered(guards: Sequence[_Guard]) -> Guardrails:
    patterns = [guard for guard in guards if isinstance(guard, _Pattern)]
    mask, block = (tuple(x.text for x in patterns if x.effect == effect) for effect in ("mask", "block"))
    try:
        return Guardrails(mask, block, tuple(guard for guard in guards if isinstance(guard, Policy)))
    except (ValueError, OverflowError, RecursionError) as error:
        raise SaysoError(f"The pattern cannot be used: {error}.") from None


def _face(guard: _Guard) -> Face:
    if isinstance(guard, Policy):
        pill = ("Policy: blocks", "bad") if guard.action == "block" else ("Policy: warns", "warn")
        return Face(shorten(guard.text, 200), f"The model checks {_CHECKED[guard.on]} against it", [pill])
    pill = ("Blocks", "bad") if guard.effect == "block" else ("Masks", "plain")
    return Face(guard.text, _PATTERN_EFFECTS[guard.effect], [pill])


def _try(guardrails: Guardrails, text: str) -> tuple[str, str]:
    """What becomes of `text`, and the look for saying so."""
    import regex

    try:
        for pattern in guardrails.block:
            if regex.search(pattern, text, timeout=PATTERN_SECONDS):
                return f"Blocked by {pattern}", "problem"
        masked = Masker(Keys(""), lambda: "").mask(text, guardrails.mask)
    except TimeoutError:
        return "A pattern takes too long on this text, so the text would be withheld.", "problem"
    return ("No pattern matches.", "small") if masked == text else (f"The model gets: {masked}", "success")


class _Trial(LivePane):
    def __init__(self, name: str, guardrails: Callable[[], Guardrails]) -> None:
        super().__init__()
        self._guardrails = guardrails
        self._sample = line_edit(name)
        self._sample.setPlaceholderText("Type or paste some text")
        self._sample.textChanged.connect(self.refresh)
        self._outcome = Label(wrap=True)
        self._outcome.hide()
        self.setLayout(down(titled(name, self._sample), self._outcome, self.notice, gap=4))

    async def load(self) -> None:
        text = self._sample.text()
        try:
            outcome = await asyncio.to_thread(_try, self._guardrails(), text) if text else ("", "small")
        except SaysoError as error:
            outcome = str(error), "problem"
        self._outcome.say(*outcome)


class GuardrailsEditor(LivePane):
    """`write` gets each change, and may raise SaysoError. `refresh` calls `read` again."""

    def __init__(
        self, theme: Theme, read: Callable[[], Guardrails], write: Callable[[Guardrails], object]
    ) -> None:
        super().__init__()
        self._theme = theme
        self._read = read
        self._write = write
        self._rows = EntryList(theme, "Guardrails", _face, lambda guard: guard)
        self._rows.setMinimumHeight(110)
        self._rows.when_empty = _EMPTY
        self._rows.opened.connect(self._edit)
        self._trial = _Trial("Try the patterns", read)
        self._for_a_row = box(
            across(
                Button("Edit…", self._edit, "link", name="Edit the guardrail"),
                Button("Remove…", self._ask_to_remove, "link", name="Remove the guardrail"),
                gap=0,
            )
        )
        add_pattern = Button(
            "Add a pattern…", lambda: self.ask(_PatternDialog(self, theme, None, self._replace))
        )
        add_policy = Button(
            "Add a policy…", lambda: self.ask(_PolicyDialog(self, theme, None, self._replace))
        )
        buttons = across(add_pattern, add_policy, STRETCH, self._for_a_row)
        layout = down(buttons, self.notice, self._rows, self._trial)
        layout.setStretchFactor(self._rows, 1)
        self.setLayout(layout)

    async def load(self) -> None:
        self._rows.fill_with(_guards_in(self._read()))
        self._for_a_row.setVisible(bool(self._rows.items))
        self._trial.refresh()

    def _replace(self, old: _Guard | None, new: _Guard | None) -> None:
        guards = _guards_in(self._read())
        changed = [new if guard == old else guard for guard in guards] if old in guards else [*guards, new]
        self._write(_gathered([guard for guard in dict.fromkeys(changed) if guard is not None]))

    def _edit(self) -> None:
        if isinstance(guard := self._rows.current, Policy):
            self.ask(_PolicyDialog(self, self._theme, guard, self._replace))
        elif guard:
            self.ask(_PatternDialog(self, self._theme, guard, self._replace))

    def _ask_to_remove(self) -> None:
        if guard := self._rows.current:
            detail = shorten(guard.text, 300)
            confirm(
                self,
                "Remove this guardrail?",
                detail,
                "Remove",
                lambda: self.do(lambda: self._replace(guard, None)),
            )


_Replace = Callable[[_Guard | None, _Guard], None]


class _PatternDialog(FormDialog):
    def __init__(self, parent: QWidget, theme: Theme, old: _Pattern | None, replace: _Replace) -> None:
        super().__init__(parent, "Edit the pattern" if old else "Add a pattern", "Save", width=620)
        self._old = old
        self._replace = replace
        self._text = line_edit("Pattern")
        self._text.setFont(theme.mono)
        self._text.setPlaceholderText(r"\b\d{3}-\d{2}-\d{4}\b")
        self._effect = Choice("What it does")
        for effect, words in _PATTERN_EFFECTS.items():
            self._effect.addItem(f"{effect.title()}: {words[0].lower()}{words[1:]}", effect)
        if old:
            self._text.setText(old.text)
            self._effect.setCurrentIndex(self._effect.findData(old.effect))
        trial = _Trial("Try it", lambda: _gathered([self._entered()]))
        self._text.textChanged.connect(trial.refresh)
        self._text.textChanged.connect(self.status.hide)
        self._effect.currentIndexChanged.connect(trial.refresh)
        hint = "A regular expression. Start it with (?i) to ignore case."
        self.add(titled("Pattern", self._text, hint), titled("What it does", self._effect), trial)

    async def submit(self) -> None:
        self._replace(self._old, self._entered())

    def _entered(self) -> _Pattern:
        if not self._text.text():
            raise SaysoError("Enter a pattern.")
        return _Pattern(self._effect.currentData(), self._text.text())


class _PolicyDialog(FormDialog):
    def __init__(self, parent: QWidget, theme: Theme, old: Policy | None, replace: _Replace) -> None:
        super().__init__(parent, "Edit the policy" if old else "Add a policy", "Save")
        self._old = old
        self._replace = replace
        shown = old or Policy("")
        self._text = TextEditor(theme, "Policy", shown.text)
        self._text.setFont(theme.font)
        self._text.setPlaceholderText("Never promise a client a price.")
        self._on = Choice("Checked on")
        for on, words in _CHECKED.items():
            self._on.addItem(words.capitalize(), on)
        self._on.setCurrentIndex(self._on.findData(shown.on))
        self._action = Choice("When it is broken")
        self._action.addItem("Warn me", "warn")
        self._action.addItem("Block it", "block")
        self._action.setCurrentIndex(self._action.findData(shown.action))
        hint = "The run's model checks it in a request of its own. A verdict never allows anything."
        self.add(
            titled("In plain language", self._text, hint),
            across(titled("Checked on", self._on), titled("When it is broken", self._action)),
        )

    async def submit(self) -> None:
        if not (text := self._text.value().strip()):
            raise SaysoError("Write the policy.")
        self._replace(self._old, Policy(text, self._on.currentData(), self._action.currentData()))
