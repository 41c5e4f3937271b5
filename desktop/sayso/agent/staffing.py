"""Giving a run its assistant and its models, and keeping local work on this computer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from sayso.agent.asides import Ask, asker
from sayso.agent.roles import AUTO, Role, choose_route, on_model, role_of
from sayso.agent.slash import split_command
from sayso.consent.guardrails import Guardrails
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Run
from sayso.journal.values import RunOptions
from sayso.knowledge.documents.reach import files_quoted
from sayso.models.failures import ModelError
from sayso.models.model import Model
from sayso.models.models import Models
from sayso.models.presets import is_local
from sayso.settings.assistant import Assistant, ModelChoice
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.settings.shelf import Shelf, slug


@dataclass(frozen=True)
class Staff:
    role: Role
    guardrails: Guardrails
    open_model: Callable[[], Awaitable[Model]]
    ask_main: Ask
    ask_fast: Ask


@dataclass(frozen=True)
class Staffing:
    settings: SettingsFile
    keys: Keys
    models: Models
    assistants: Shelf[Assistant]

    def role(self, run: Run, parent: Role | None = None) -> Role:
        return role_of(run, self.assistants, self.settings.read(), parent)

    async def staff(self, log: Log, run: Run, parent: Role | None = None) -> Staff:
        """With Auto, this makes the routing decision first."""
        staff = self._staff(log, run, self.role(run, parent))
        # A /name says too little to route by, and a saved script must make no request.
        settled = run.route or run.steps or split_command(run.started.text)
        if slug(run.options.assistant) == AUTO and not settled:
            if staff.guardrails.blocks(run.started.text):
                return staff  # the loop refuses it, and no router has seen it
            previous = run.thread.runs[-2] if len(run.thread.runs) > 1 else None
            shown = previous if previous and previous.seq not in log.conversation.withheld else None
            log.append(await choose_route(run, shown, self.assistants, staff.ask_fast))
            staff = self._staff(log, run, self.role(run, parent))
        return staff

    def check_destination(self, log: Log, options: RunOptions) -> None:
        settings = self.settings.read()
        marked = any(workspace.local_models_only for workspace in settings.workspaces)
        if marked and not is_local(options.base_url, options.model):
            # Every workspace that the conversation has had, since its history holds their files.
            places = (*log.conversation.workspaces, *files_quoted(log.conversation))
            for workspace in filter(settings.is_local_only, places):
                advice = "Nothing was sent. Choose a model on this computer."
                raise ModelError("setup", f"{workspace} is marked “local models only”. {advice}")

    def _staff(self, log: Log, run: Run, role: Role) -> Staff:
        assistant = role.assistant
        guardrails = Guardrails(self.settings, self.keys, log.conversation, assistant.guardrails)
        open_main = partial(self._open, log, run, role.options, assistant.model)
        open_fast = open_main
        if assistant.fast_model:
            fast = on_model(role.options, assistant.fast_model, self.settings.read())
            open_fast = partial(self._open, log, run, fast, assistant.fast_model)
        ask_main, ask_fast = (asker(log, run, each, guardrails.mask) for each in (open_main, open_fast))
        return Staff(role, guardrails, open_main, ask_main, ask_fast)

    async def _open(self, log: Log, run: Run, options: RunOptions, choice: ModelChoice) -> Model:
        self.check_destination(log, options)
        root = run.root
        if options.base_url != root.options.base_url and not is_local(options.base_url, options.model):
            text = f"Part of this run goes to {options.model} at {urlsplit(options.base_url).netloc}."
            if all(notice.text != text for notice in root.notices):
                log.append(ev.Noticed(parent=root.seq, text=text))
        return await self.models.open(options, log.conversation.id, choice=choice)
