"""Judging and planning one version of a call's arguments, against things as they are now."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from sayso.consent.destinations import destinations
from sayso.consent.guardrails import Guardrails
from sayso.consent.offers import offers_for
from sayso.consent.policy import Policy, Verdict, strictest
from sayso.consent.provenance import Provenance, Suspect
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Call
from sayso.journal.values import Json, Preview
from sayso.settings.rules import Rule
from sayso.text import well_formed
from sayso.tools.contract import CallContext, Plan, Target, Tool, ToolError

_INSISTS = "it always asks"

# A second opinion on a write, such as a model's. It can only make a verdict stricter.
Objection = Callable[[Tool, Json], Awaitable[Verdict | None]]


@dataclass(slots=True)
class Proposal:
    arguments: Json
    verdict: Verdict
    targets: Sequence[Target]
    suspects: Sequence[Suspect]
    unmasked: Json  # what the tool is given
    plan: Plan | None = None  # None: denied, or a read that needs no card
    failure: str = ""  # why it cannot be done; the card then asks whether the model may learn that

    @property
    def harmless(self) -> bool:
        return self.plan is not None and self.plan.harmless

    @property
    def preview(self) -> Preview:
        assert self.plan is not None
        warnings = (*(x.warning for x in self.suspects), *self.verdict.warnings, *self.plan.preview.warnings)
        return replace(self.plan.preview, warnings=tuple(map(well_formed, warnings)))


class Reviewer:
    def __init__(self, log: Log, policy: Policy, guardrails: Guardrails, objection: Objection) -> None:
        self.policy = policy
        self.guardrails = guardrails
        self._objection = objection
        self._conversation = log.conversation.id
        self._provenance = Provenance(log)

    async def propose(self, call: Call, tool: Tool, arguments: Json, context: CallContext) -> Proposal:
        """Raises ToolError when the call cannot be done."""
        policy, effect = self.policy, tool.effect_of(arguments)
        targets = await tool.targets(arguments, context)
        suspects = await self._provenance.suspects(
            call, destinations(tool, arguments, targets, policy.workspace)
        )
        verdict = policy.judge(tool, arguments, targets, [suspect.destination for suspect in suspects])
        if tool.insists(arguments, context):
            verdict = strictest(verdict, Verdict("ask", _INSISTS))
        if (effect != "read" or tool.provider) and verdict.action != "deny":
            if self.guardrails.blocks_call(arguments):
                verdict = Verdict("deny", "guardrail: its arguments match a blocked pattern")
            elif objection := await self._objection(tool, arguments):
                verdict = strictest(verdict, objection)
        proposal = Proposal(arguments, verdict, targets, suspects, arguments)
        if verdict.action == "deny" or (verdict.action == "allow" and effect == "read" and not call.approval):
            return proposal
        try:
            if effect == "write":
                proposal.unmasked = await self.guardrails.unmask(arguments, targets)
            proposal.plan = await tool.plan(proposal.unmasked, context)
            proposal.verdict = policy.judge_plan(tool, arguments, proposal.plan, verdict)
        except ToolError as error:
            if verdict.action == "allow" or policy.reads_freely(targets):
                raise
            # "No such text" would tell the model what a guarded file holds, one guess at a time.
            proposal.failure = well_formed(str(error))
            summary = f"Tell the model why its {tool.name} cannot be done"
            text = f"Nothing will change. The model would learn this about a guarded file:\n{error}"
            proposal.plan = Plan(Preview(summary, text, fingerprint=proposal.failure))
        return proposal

    async def card(
        self, call: Call, tool: Tool, proposal: Proposal, edit: Json | None, notice: str
    ) -> ev.ApprovalRequested:
        arguments, targets, plan = proposal.arguments, proposal.targets, proposal.plan
        assert plan is not None
        origins = {suspect.origin.value: suspect.origin for suspect in proposal.suspects}
        if tool.provider:
            origins = {x.value: x for x in await self._provenance.origins_of_ids(call, arguments)} | origins
        suspects = [suspect.destination for suspect in proposal.suspects]

        def would_run(rule: Rule) -> bool:
            verdict = self.policy.judge(tool, arguments, targets, suspects, supposing=rule)
            return (
                not (proposal.failure or proposal.verdict.reason == _INSISTS)
                and self.policy.judge_plan(tool, arguments, plan, verdict).action == "allow"
            )

        def storable(text: str) -> str:
            return well_formed(self.guardrails.hide_own_keys(text))

        preview, workspace = proposal.preview, self.policy.workspace
        return ev.ApprovalRequested(
            parent=call.seq,
            call=call.id,
            preview=replace(
                preview,
                summary=storable(preview.summary),
                text=storable(preview.text),
                lead=storable(preview.lead),
            ),
            schema=tool.schema,
            arguments=edit,
            notice=storable(notice),
            origins=tuple(origins.values()),
            offers=offers_for(
                call,
                self._conversation,
                tool,
                arguments,
                targets,
                suspects,
                workspace,
                would_run,
                self.policy.is_in_settings(tool.provider),
            ),
        )
