"""Think, act, observe."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from sayso.agent.context.builder import ContextBuilder
from sayso.agent.equipment import Outfitter
from sayso.agent.limits import Budget
from sayso.agent.screening import Screen
from sayso.agent.steps import Stepper
from sayso.consent.gate import Gate
from sayso.consent.guardrails import Guardrails
from sayso.consent.offers import take_up
from sayso.consent.policy import Policy
from sayso.consent.review import Reviewer
from sayso.consent.waits import Waits
from sayso.journal.log import Log
from sayso.journal.state import Run, Step
from sayso.journal.values import FailureKind, Offer, RunStatus
from sayso.models.failures import ModelError
from sayso.models.models import Models
from sayso.models.presets import is_local
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.keys import Keys
from sayso.settings.schema import Limits


@dataclass(frozen=True)
class Ending:
    status: RunStatus
    text: str = ""  # at a limit: the reason
    failure: FailureKind | None = None


class Agent:
    """Takes a run from wherever the journal has it to its next ending."""

    def __init__(
        self, settings: SettingsFile, folders: Folders, keys: Keys, models: Models, outfitter: Outfitter
    ) -> None:
        self._settings = settings
        self._folders = folders
        self._keys = keys
        self._models = models
        self._outfitter = outfitter

    def limits(self) -> Limits:
        return self._settings.read().limits

    def take_up(self, offer: Offer) -> None:
        take_up(offer, self._settings)

    def forget_rules_of(self, conversation: str) -> None:
        rules = self._settings.read().rules
        if (kept := tuple(rule for rule in rules if rule.conversation != conversation)) != rules:
            self._settings.update(rules=kept)

    async def drive(self, log: Log, run: Run, waits: Waits, halted: asyncio.Event) -> Ending:
        options, conversation, settings = run.options, log.conversation, self._settings
        self._check_destination(log, run)
        model = await self._models.open(options, conversation.id)
        guardrails = Guardrails(settings, self._keys, conversation)
        screen = Screen(log, run, model, settings, guardrails)
        if blocked := await screen.check_messages():  # first, since /name sends its words to a server
            return Ending("failed", blocked)
        equipment = await self._outfitter.equip(log, run)
        workspace = Path(options.workspace) if options.workspace else None
        policy = Policy(settings, self._folders, workspace, conversation.id, run.seq)
        context = ContextBuilder(log, run, model, guardrails)
        reviewer = Reviewer(log, policy, guardrails, screen.check_call)
        gate = Gate(log, equipment, reviewer, waits, halted, context.room)
        stepper = Stepper(log, model, context, screen)
        budget = Budget(run, self.limits())
        while True:
            if run.steps:
                await gate.settle(run.steps[-1].calls)
            if ending := _ending_by_reply(run):
                return ending
            if reason := budget.exhausted():
                return Ending("limit", reason)
            self._check_destination(log, run)
            if not (blocked := await screen.check_messages()):
                await equipment.refresh()
            if blocked := blocked or await screen.check_messages():  # one may have come meanwhile
                return Ending("failed", blocked)
            await stepper.take(run, equipment.instructions, equipment.offered())

    def _check_destination(self, log: Log, run: Run) -> None:
        marked = [Path(x.path).expanduser() for x in self._settings.read().workspaces if x.local_models_only]
        if not marked or is_local(run.options.base_url, run.options.model):
            return
        # Every workspace that the conversation has had, since its history holds their files.
        used = {step.options.workspace for step in log.conversation.steps} | {run.options.workspace}
        for workspace in (Path(path) for path in used if path):
            for folder in map(Path.resolve, marked):
                if workspace.is_relative_to(folder) or folder.is_relative_to(workspace):
                    advice = "Nothing was sent. Choose a model on this computer."
                    raise ModelError("setup", f"{folder} is marked “local models only”. {advice}")


def _ending_by_reply(run: Run) -> Ending | None:
    """How the run ends, if the model has replied without calls and nothing has come since."""
    step = run.entries[-1] if run.entries else None
    if not isinstance(step, Step) or step.finished is None or step.calls:
        return None
    reply = step.finished.reply
    if reply.finish == "stop" and (reply.text.strip() or run.calls):
        return Ending("answered", reply.text)
    if run.endings and run.endings[-1].seq > step.finished.seq:
        return None  # it has ended on this reply before, and the user wants another try
    if reply.finish == "length":
        return Ending("limit", "the model's reply was cut off at its output or context limit")
    if reply.finish == "filtered":
        return Ending("failed", "The provider's content filter stopped the reply.", "server")
    return Ending("failed", "The model's reply was empty. Its context may be too small.", "server")
