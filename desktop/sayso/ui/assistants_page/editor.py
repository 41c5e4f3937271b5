"""Every field of an assistant, on five tabs."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
from PySide6.QtWidgets import QStackedWidget, QWidget
from shiboken6 import isValid

from sayso.agent.roles import AUTO
from sayso.consent.validation import read_schema
from sayso.errors import SaysoError
from sayso.settings.assistant import Assistant, Example, ModelChoice, OwnLimits
from sayso.settings.rules import Guardrails
from sayso.settings.schema import Settings
from sayso.settings.shelf import slug
from sayso.text import count
from sayso.ui.assistants_page.allow_list import BUILT_IN_TOOLS, AllowList, Option
from sayso.ui.assistants_page.fields import ExampleField, ModelField, Number, Rows, evenly
from sayso.ui.assistants_page.section import Form
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Choice, Label, box, down, scrolled
from sayso.ui.drafts import Prose
from sayso.ui.form_dialog import titled
from sayso.ui.page_parts import Refresher, check_box, line_edit, tab_bar
from sayso.ui.theme import Theme
from sayso.ui.tools_page.guardrails import GuardrailsEditor

_Lister = Callable[[], Awaitable[Sequence[Option]]]


@dataclass(frozen=True)
class Stock:
    """What there is to allow."""

    connected_tools: _Lister
    skills: _Lister
    documents: _Lister


class AssistantForm(Form[Assistant]):
    def __init__(
        self, theme: Theme, settings: Settings, stock: Stock, jobs: Jobs, assistant: Assistant
    ) -> None:
        super().__init__()
        self._guardrails = assistant.guardrails
        pages = {
            "Basics": self._basics(theme, assistant),
            "Models": self._models(settings, assistant),
            "Access": self._access(theme, stock, jobs, assistant),
            "Checks": self._checks(theme, settings, assistant),
            "Guardrails": [
                Label("These apply on top of the guardrails in Tools and rules.", "small", wrap=True),
                GuardrailsEditor(theme, lambda: self._guardrails, self._keep_guardrails),
            ],
        }
        tabs, stack = tab_bar("Part of the assistant", *pages), QStackedWidget()
        for parts in pages.values():
            stack.addWidget(scrolled(down(*parts, STRETCH, gap=14, pad=(18, 14, 18, 16))))
        tabs.currentChanged.connect(stack.setCurrentIndex)
        self.setLayout(down(box(down(tabs, pad=(18, 6, 0, 0)), "bar"), stack, gap=0))
        self.setFocusProxy(self._name)
        self.follow_controls()

    def value(self) -> Assistant:
        return Assistant(
            name=self._name.text().strip(),
            description=self._description.text(),
            instructions=self._instructions.value(),
            examples=self._examples.value(),
            model=self._model.value(),
            fast_model=self._fast.value() if self._has_fast.isChecked() else None,
            tools=self._tools.value(),
            skills=self._skills.value(),
            documents=self._documents.value(),
            read_only=self._read_only.isChecked(),
            plan_first=self._plan_first.isChecked(),
            critic_rounds=self._critic.currentIndex(),
            answer_schema=self._schema.value() if self._schema.value().strip() else "",
            memory_policy=self._memory_policy.value(),
            limits=OwnLimits(
                self._steps.whole(), self._minutes.decimal(), self._tokens.whole(), self._dollars.decimal()
            ),
            guardrails=self._guardrails,
        )

    def checked(self) -> Assistant:
        assistant = self.value()
        try:
            msgspec.convert({"name": assistant.name}, Assistant)
        except msgspec.ValidationError:
            raise SaysoError("Give it a name of up to 60 letters, digits, spaces and hyphens.") from None
        if slug(assistant.name) == AUTO:
            raise SaysoError("Auto is the choice that picks an assistant for you. Choose another name.")
        if not all(x.user.strip() and x.assistant.strip() for x in assistant.examples):
            raise SaysoError("An example needs both what the user says and the answer.")
        if assistant.answer_schema:
            read_schema(assistant.answer_schema, "The answer's form, under Checks,")
        return assistant

    def _basics(self, theme: Theme, assistant: Assistant) -> list[QWidget]:
        self._name = line_edit("Name", assistant.name)
        self._description = line_edit("What it is for", assistant.description)
        self._instructions = Prose(
            theme, "Instructions", assistant.instructions, "How it should work and answer"
        )
        self._examples = Rows("an example", partial(ExampleField, theme), assistant.examples, Example("", ""))
        return [
            titled("Name", self._name),
            titled(
                "What it is for", self._description, "Auto, and assistants that delegate, choose it by this."
            ),
            titled("Instructions", self._instructions),
            titled("Examples", self._examples),
        ]

    def _models(self, settings: Settings, assistant: Assistant) -> list[QWidget]:
        fast = assistant.fast_model or ModelChoice()
        self._model = ModelField("Main model", assistant.model, settings.providers, "The conversation's")
        self._fast = ModelField("Fast model", fast, settings.providers, "The main model's")
        self._has_fast = check_box("Use a fast model for small jobs", assistant.fast_model is not None)
        self._has_fast.toggled.connect(self._fast.setVisible)
        if assistant.fast_model is None:
            self._fast.hide()
        jobs = Label("Titles, summaries, Auto's choice and proposing memories.", "small", wrap=True)
        defaults = Label(
            "What is left at Default is not sent, since some models refuse it.", "small", wrap=True
        )
        return [self._model, defaults, box(down(self._has_fast, jobs, gap=2)), self._fast]

    def _access(self, theme: Theme, stock: Stock, jobs: Jobs, assistant: Assistant) -> list[QWidget]:
        async def offer_local() -> None:
            skills, documents = await stock.skills(), await stock.documents()
            if isValid(self):
                self._skills.offer(skills)
                self._documents.offer(documents)

        async def offer_connected() -> None:
            tools = await stock.connected_tools()  # servers may have to start
            if isValid(self):
                self._tools.offer((*BUILT_IN_TOOLS, *tools))

        self._read_only = check_box("Read-only: it can change nothing", assistant.read_only)
        self._tools = AllowList("tools", assistant.tools, "github__*")
        self._tools.offer(BUILT_IN_TOOLS)
        self._skills = AllowList("skills", assistant.skills, "invoice-*")
        self._documents = AllowList("documents", assistant.documents, "~/Policies/*")
        self._memory_policy = Prose(
            theme,
            "What it may remember",
            assistant.memory_policy,
            "How staff like to work, never client details",
        )
        Refresher(self._skills, jobs, offer_local)
        Refresher(self._tools, jobs, offer_connected)
        return [
            self._read_only,
            titled("Tools", self._tools, "It can neither call nor find any other. Your rules still apply."),
            titled("Skills", self._skills),
            titled("Documents", self._documents),
            titled("What it may remember", self._memory_policy),
        ]

    def _checks(self, theme: Theme, settings: Settings, assistant: Assistant) -> list[QWidget]:
        self._plan_first = check_box("Plan first: I approve a plan before any change", assistant.plan_first)
        self._critic = Choice("Critic")
        self._critic.addItems(
            ["None", *(f"May send the answer back {count(n, 'time')}" for n in range(1, 6))]
        )
        self._critic.setCurrentIndex(assistant.critic_rounds)
        self._schema = Prose(
            theme, "The answer's form", assistant.answer_schema, '{"type": "object"}', code=True
        )
        own, usual = assistant.limits, settings.limits
        self._steps = Number("The limit on steps", own.steps, f"{usual.steps:,}")
        self._minutes = Number("The limit on minutes", own.minutes, f"{usual.minutes:g}")
        self._tokens = Number("The limit on tokens", own.tokens, f"{usual.tokens:,}")
        self._dollars = Number("The limit on US dollars", own.dollars, f"{usual.dollars:g}")
        limits = evenly(
            titled("Steps", self._steps),
            titled("Minutes", self._minutes),
            titled("Tokens", self._tokens),
            titled("US dollars", self._dollars),
        )
        lower = Label(
            "Limits for one run. They can only lower those in Settings, shown in grey.", "small", wrap=True
        )
        return [
            self._plan_first,
            titled(
                "Critic", self._critic, "The model checks the answer against the request and the evidence."
            ),
            titled(
                "The answer's form", self._schema, "A JSON Schema that the answer must meet. Empty: any text."
            ),
            box(down(limits, lower, gap=4)),
        ]

    def _keep_guardrails(self, guardrails: Guardrails) -> None:
        self._guardrails = guardrails
        self.changed.emit()
