"""The user's rules, with the defaults beside them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from PySide6.QtWidgets import QWidget

from sayso.journal.store import ConversationInfo
from sayso.settings.file import SettingsFile
from sayso.settings.rules import Rule
from sayso.ui.controls import STRETCH, Button, Label, Pill, across, box, confirm, down, reading_area
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.page_parts import line_edit
from sayso.ui.theme import Theme
from sayso.ui.tools_page.rule_form import RuleDialog
from sayso.ui.tools_page.rule_words import DEFAULTS, scope, sentence
from sayso.ui.tools_page.section import Section

_PILLS = {"allow": ("Runs", "good"), "ask": ("Asks", "warn"), "deny": ("Denied", "bad")}
_EMPTY = "No rules yet, so the defaults apply. Add one here, or take up what an approval card offers."


def _defaults() -> QWidget:
    groups = (
        down(Pill(*pill), *(Label(text, "small", wrap=True) for text in cases), gap=5)
        for pill, cases in DEFAULTS.items()
    )
    content = down(Label("Without a rule", "title"), *groups, STRETCH, gap=12, pad=(14, 12, 14, 12))
    defaults = box(down(reading_area(content, "Without a rule")), "ending")
    defaults.setMinimumWidth(200)
    defaults.setMaximumWidth(380)
    return defaults


class RulesSection(Section):
    def __init__(
        self,
        theme: Theme,
        settings: SettingsFile,
        conversations: Callable[[], Sequence[ConversationInfo]],
        connected_tools: Callable[[], Awaitable[Sequence[str]]],
    ) -> None:
        """`conversations` blocks."""
        super().__init__()
        self._settings = settings
        self._conversations = conversations
        self._connected_tools = connected_tools
        self._titles: dict[str, str] = {}
        self._rules: Sequence[Rule] = ()
        self._saved: Rule | None = None
        self._filter = line_edit("Filter rules", placeholder="Filter rules")
        self._filter.textChanged.connect(self._list)
        self._rows = EntryList(theme, "Rules", self._face, lambda rule: rule)
        self._rows.opened.connect(self._edit)
        self._for_a_row = box(across(Button("Edit…", self._edit), Button("Revoke…", self._ask_to_revoke)))
        self._read_only = Label(look="warning", wrap=True)
        self._read_only.hide()
        own, defaults = down(self._read_only, across(self._filter, self._for_a_row), self._rows), _defaults()
        body = across(own, defaults, gap=18)
        body.setStretchFactor(own, 7)
        body.setStretchFactor(defaults, 3)
        add = Button("Add a rule…", lambda: self._ask_for(None), "primary")
        self.arrange("Among the rules that match a call, the strictest wins.", [add], box(body))

    async def load(self) -> None:
        self._titles = {info.id: info.title for info in await asyncio.to_thread(self._conversations)}
        settings = self._settings.read()
        self._rules = [*dict.fromkeys(reversed(settings.rules))]
        self._read_only.say(
            "Read-only mode is on. It denies every change, whatever the rules say." * settings.read_only
        )
        self._list()

    def _face(self, rule: Rule) -> Face:
        detail = f"{scope(rule.conversation, rule.run, self._titles)} · {rule.tool}"
        return Face(sentence(rule), detail, [_PILLS[rule.action]])

    def _list(self) -> None:
        found = self._rules
        for word in self._filter.text().casefold().split():
            found = [rule for rule in found if word in self._rows.describe(rule).casefold()]
        self._rows.when_empty = "No rule holds these words." if self._rules else _EMPTY
        self._rows.fill_with(found, self._saved if self._saved in found else None)
        self._saved = None if self._saved in self._rules else self._saved
        self._for_a_row.setEnabled(bool(found))

    def _edit(self) -> None:
        self._ask_for(self._rows.current)

    def _ask_for(self, old: Rule | None) -> None:
        self.ask(
            RuleDialog(self, old, self._titles, self._connected_tools, lambda new: self._replace(old, new))
        )

    def _replace(self, old: Rule | None, new: Rule | None) -> None:
        rules = self._settings.read().rules
        changed = [new if rule == old else rule for rule in rules] if old in rules else [*rules, new]
        self._settings.update(rules=tuple(rule for rule in dict.fromkeys(changed) if rule is not None))
        self._saved = new

    def _ask_to_revoke(self) -> None:
        if rule := self._rows.current:
            detail = f"{sentence(rule)}.\n{scope(rule.conversation, rule.run, self._titles)}."
            confirm(
                self,
                "Revoke this rule?",
                detail,
                "Revoke",
                lambda: self.do(lambda: self._replace(rule, None)),
            )
