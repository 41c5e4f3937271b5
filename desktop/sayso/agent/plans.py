"""The checklist and scratchpad that the model keeps, and plan-first mode."""

from sayso.consent.policy import Verdict
from sayso.journal.state import PLAN_TOOL, Run
from sayso.journal.values import Json, Preview
from sayso.tools.contract import CallContext, Plan, Result, Tool, object_schema


def checklist(plan: Json) -> str:
    """`plan` is the arguments of a call of update_plan."""
    done = plan.get("done", ())
    lines = [f"{n}. [{'x' if n in done else ' '}] {step}" for n, step in enumerate(plan["steps"], 1)]
    return "\n".join([*lines, f"Notes: {plan['notes']}"] if plan.get("notes") else lines)


def approved_steps(run: Run) -> list[str] | None:
    """The steps of the last plan that the user approved in this run."""
    for call in reversed(run.root.calls):
        if call.tool == PLAN_TOOL and call.finished and call.finished.status == "ok" and call.approval:
            return list(call.arguments["steps"])
    return None


def objection_without_plan(run: Run) -> Verdict | None:
    if approved_steps(run) is None:
        return Verdict("deny", "plan-first mode: get a plan approved with update_plan, then call this again")
    return None


class UpdatePlan(Tool):
    name = PLAN_TOOL
    description = "Keep your checklist for a task of several steps, and notes to yourself. Send it whole."
    schema = object_schema(
        {
            "steps": {
                "type": "array",
                "items": {"type": "string", "maxLength": 500},
                "minItems": 1,
                "maxItems": 50,
            }
        },
        {
            "done": {"type": "array", "items": {"type": "integer"}, "description": "Step numbers, from 1"},
            "notes": {"type": "string", "maxLength": 4000},
        },
    )
    cue = r"\b(plan|checklist|step by step|to-?do)\b"
    effect = "read"

    def __init__(self, run: Run, needs_approval: bool) -> None:
        self._run = run
        self._needs_approval = needs_approval
        self.core = needs_approval
        self.calls_tools = needs_approval  # so that the step's writes wait for the user's word on it

    def insists(self, arguments: Json, context: CallContext) -> bool:
        """Ticking off steps and taking notes needs no new approval."""
        return self._needs_approval and arguments["steps"] != approved_steps(self._run)

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        return Plan(Preview("Follow this plan", f"{checklist(arguments)}\n\nEach change will still ask."))

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        steps = len(arguments["steps"])
        progress = f"{len(set(arguments.get('done', ())) & set(range(1, steps + 1)))} of {steps} done"
        return Result("The user approved the plan." if plan else "Noted.", "Updated the plan", progress)
