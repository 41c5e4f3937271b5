"""Which assistant, on which model, a run works as."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

import msgspec
from msgspec.structs import replace

from sayso.agent.asides import Ask, json_in
from sayso.consent.validation import read_schema
from sayso.journal import events as ev
from sayso.journal.state import Run
from sayso.journal.values import Json, RunOptions
from sayso.models.failures import ModelError
from sayso.models.presets import normalise_address
from sayso.settings.assistant import Assistant, ModelChoice
from sayso.settings.schema import Limits, Settings
from sayso.settings.shelf import Shelf, slug
from sayso.text import shorten

AUTO, GENERAL = "auto", "General"

_ROUTING = """Decide how the user's message is best handled. Reply with one JSON object and nothing else:
{{"route": "direct"}} if it can be answered without looking anything up or doing anything
{{"route": "documents"}} if the answer should be in the user's documents
{{"route": "assistant", "assistant": NAME}} to hand it to one of these:
{assistants}"""


@dataclass(frozen=True)
class Role:
    assistant: Assistant
    options: RunOptions  # with the assistant's own model, if it has one
    limits: Limits
    answer_schema: Json | None
    plan_first: bool  # it, or a run that it works for, may write only once a plan is approved
    parent: Role | None  # that of the run that delegated to it


def on_model(options: RunOptions, choice: ModelChoice | None, settings: Settings) -> RunOptions:
    """`options` with the model that `choice` names, if it names one."""
    if choice and choice.provider:
        provider = next(
            (x for x in settings.providers if x.name.casefold() == choice.provider.casefold()), None
        )
        if provider is None:
            raise ModelError(
                "setup", f"The assistant needs a provider named {choice.provider}. Add it in Settings."
            )
        address = normalise_address(provider.base_url)
        options = replace(options, base_url=address, model=provider.model, api=provider.api)
    return replace(options, model=choice.name) if choice and choice.name else options


def role_of(run: Run, assistants: Shelf[Assistant], settings: Settings, parent: Role | None) -> Role:
    name, route = run.options.assistant, run.route
    if slug(name) == AUTO:
        name = route.assistant if route else ""
    assistant = assistants.get(name or GENERAL)
    if route and route.route != "assistant":
        documents = assistant.documents if route.route == "documents" else ()
        assistant = replace(assistant, tools=("search_documents",) if documents else (), documents=documents)
    if parent:
        assistant = _within(assistant, parent.assistant)
    options = run.options if run.options.fixed_model else on_model(run.options, assistant.model, settings)
    base = replace(settings.limits, steps=options.max_steps or settings.limits.steps)
    own = msgspec.structs.asdict(assistant.limits)
    limits = replace(base, **{name: min(x, getattr(base, name)) for name, x in own.items() if x is not None})
    schema = options.schema
    if schema is None and assistant.answer_schema:
        schema = read_schema(assistant.answer_schema, f"The answer schema of {assistant.name}")
    plan_first = parent.plan_first if parent else assistant.plan_first
    return Role(assistant, options, limits, schema, plan_first, parent)


async def choose_route(run: Run, previous: Run | None, assistants: Shelf[Assistant], ask: Ask) -> ev.Routed:
    """One structured decision. Anything unclear goes to the general assistant, which can do it all."""
    known = {slug(each.item.name): each.item for each in assistants.all()}
    listing = "\n".join(f"- {each.name}: {each.description}" for each in known.values())
    before = f"(Their message before this one: {shorten(previous.started.text, 300)})\n" if previous else ""
    reply = await ask(
        "routing", _ROUTING.format(assistants=listing), before + shorten(run.started.text, 2000)
    )
    try:
        decision = msgspec.convert(json_in(reply), dict[str, str | None])
    except ValueError, msgspec.ValidationError:
        decision = {}
    if decision.get("route") in ("direct", "documents"):
        return ev.Routed(parent=run.seq, route="direct" if decision["route"] == "direct" else "documents")
    chosen = known.get(slug(decision.get("assistant") or ""))
    return ev.Routed(parent=run.seq, route="assistant", assistant=chosen.name if chosen else GENERAL)


def instructions_of(role: Role) -> str:
    assistant, answer_schema = role.assistant, role.answer_schema
    parts = [assistant.instructions.strip()]
    parts += (f"Example.\nUser: {x.user}\nYou: {x.assistant}" for x in assistant.examples)
    if assistant.plan_first:
        parts.append("Before any change, propose your plan with update_plan. The user must approve it first.")
    if assistant.memory_policy:
        parts.append(f"Only this may be remembered: {assistant.memory_policy}")
    if answer_schema is not None:
        schema = msgspec.json.encode(answer_schema).decode()
        parts.append(f"Your final answer must be JSON and nothing else, valid against this schema: {schema}")
    return "\n\n".join(filter(None, parts))


def _within(child: Assistant, parent: Assistant) -> Assistant:
    """A sub-agent never has more rights than its parent."""
    return replace(
        child,
        tools=_both(child.tools, parent.tools),
        skills=_both(child.skills, parent.skills),
        documents=_both(child.documents, parent.documents),
        read_only=child.read_only or parent.read_only,
        plan_first=False,  # only the user's own run asks for a plan
        memory_policy=" Also: ".join(filter(None, (parent.memory_policy, child.memory_policy))),
        guardrails=parent.guardrails.joined(child.guardrails),
    )


def _both(one: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, ...]:
    """Patterns that match nothing outside both lists."""

    def covered(pattern: str, by: tuple[str, ...]) -> bool:
        # Only `*` is sure to cover a pattern when it matches that pattern's text.
        return any(pattern == x or (fnmatchcase(pattern, x) and not set(x) & set("?[")) for x in by)

    return (*(x for x in one if covered(x, other)), *(x for x in other if covered(x, one)))
