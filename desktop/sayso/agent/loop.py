"""Think, act, observe. Plans, delegation, routing and reflection are this one loop, configured."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sayso.agent.context.builder import ContextBuilder
from sayso.agent.delegation import Delegate
from sayso.agent.endings import Ending, Examiner, ending_by_reply
from sayso.agent.equipment import Outfitter
from sayso.agent.limits import Budget
from sayso.agent.plans import UpdatePlan
from sayso.agent.recalling import Recall
from sayso.agent.recipes import Recipes
from sayso.agent.roles import Role, instructions_of
from sayso.agent.screening import Screen
from sayso.agent.staffing import Staffing
from sayso.agent.steps import Stepper
from sayso.consent.gate import Gate
from sayso.consent.policy import Policy
from sayso.consent.review import Reviewer
from sayso.consent.waits import Waits
from sayso.journal.log import Log
from sayso.journal.state import Run
from sayso.knowledge.recall import Recaller
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.tools.contract import RESULT_LIMIT


@dataclass(frozen=True)
class Agent:
    """Takes a run from wherever the journal has it to its next ending."""

    settings: SettingsFile
    folders: Folders
    staffing: Staffing
    outfitter: Outfitter
    recipes: Recipes
    recallers: Sequence[Recaller]

    async def drive(
        self, log: Log, run: Run, waits: Waits, halted: asyncio.Event, parent: Role | None = None
    ) -> Ending:
        staff = await self.staffing.staff(log, run, parent)
        role, assistant = staff.role, staff.role.assistant
        screen = Screen(log, run, role, staff.guardrails, staff.ask_main)
        if blocked := await screen.check_messages():  # first, since /name sends its words to a server
            return Ending("failed", blocked)
        self.recipes.start_script(log, run)

        drive_subrun = partial(self.drive, log, waits=waits, halted=halted, parent=role)
        own_tools = (
            UpdatePlan(run, assistant.plan_first),
            Delegate(log, role, self.staffing.assistants, drive_subrun),
        )
        equipment = await self.outfitter.equip(log, run, assistant, instructions_of(role), own_tools)
        policy = Policy(
            self.settings, self.folders, log.conversation.id, run.root.seq, role.options, assistant
        )
        reviewer = Reviewer(log, policy, staff.guardrails, screen.check_call)
        if run.steps and run.steps[-1].started.recipe:  # a saved script needs no model
            await Gate(log, equipment, reviewer, waits, halted, lambda _: RESULT_LIMIT).settle(
                run.steps[-1].calls
            )
            if ending := ending_by_reply(run):
                return ending

        model = await staff.open_model()
        context = ContextBuilder(log, run, model, staff.guardrails, staff.ask_fast)
        gate = Gate(log, equipment, reviewer, waits, halted, context.room)
        recall = Recall(log, run, role, self.recallers, reviewer)
        examiner = Examiner(log, run, role.answer_schema, assistant.critic_rounds, staff.ask_main)
        budget = Budget(run, role)
        stepper = Stepper(log, run, role.options, model, context, screen)

        while True:
            if run.steps:
                await gate.settle(run.steps[-1].calls)
            if (ending := ending_by_reply(run)) and (
                ending := await examiner.examine(ending, context.room())
            ):
                return ending
            seen = None
            while seen != len(run.entries):  # a message may come while the last is being prepared for
                seen = len(run.entries)
                if blocked := await screen.check_messages():
                    return Ending("failed", blocked)
                await equipment.refresh()
                await recall.refresh(context.room())
            if reason := budget.exhausted():
                return Ending("limit", reason)
            self.staffing.check_destination(log, role.options)
            await stepper.take(run, equipment.instructions, equipment.offered())
