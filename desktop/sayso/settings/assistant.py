"""An assistant: a named configuration of the one loop. It can narrow what a run may do, never widen it."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import Meta

from sayso.settings.rules import Guardrails
from sayso.settings.section import Positive, Section


class Example(Section, frozen=True):
    user: str
    assistant: str


class ModelChoice(Section, frozen=True):
    """What is not set is not sent, since newer models refuse some of these."""

    provider: str = ""  # by name; empty: the conversation's
    name: str = ""  # empty: the provider's
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    max_output_tokens: Positive | None = None


class OwnLimits(Section, frozen=True):
    """Each applies where it is lower than the limit in the settings."""

    steps: Positive | None = None
    minutes: Annotated[float, Meta(gt=0)] | None = None
    tokens: Positive | None = None
    dollars: Annotated[float, Meta(gt=0)] | None = None


class Assistant(Section, frozen=True):
    name: Annotated[str, Meta(pattern=r"^\w([\w -]{0,58}\w)?\Z")]
    description: str = ""  # what it is for: Auto and `delegate` choose by this
    instructions: str = ""
    examples: tuple[Example, ...] = ()
    model: ModelChoice = ModelChoice()
    fast_model: ModelChoice | None = None  # for titles, summaries, routing and memory extraction
    tools: tuple[str, ...] = ("*",)  # names or patterns; any other can be neither called nor found
    skills: tuple[str, ...] = ("*",)
    documents: tuple[str, ...] = ("*",)  # the paths or names of the sources that it may search
    read_only: bool = False
    plan_first: bool = False
    critic_rounds: Annotated[int, Meta(ge=0, le=5)] = 0
    answer_schema: str = ""  # a JSON Schema, as JSON, that its answer must meet
    memory_policy: str = ""  # what may be remembered, in plain language
    limits: OwnLimits = OwnLimits()
    guardrails: Guardrails = Guardrails()


def permits(patterns: tuple[str, ...], name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
