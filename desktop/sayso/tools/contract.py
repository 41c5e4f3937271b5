"""What every tool, built-in or connected, offers to the gate."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from sayso.errors import SaysoError
from sayso.journal.blobs import Blobs
from sayso.journal.values import AnswerAction, Change, Json, Preview

Effect = Literal["read", "write", "send"]  # "send": data leaves the machine

# The model gets this many characters of a result; the rest is behind a handle.
RESULT_LIMIT = 12_000


class ToolError(SaysoError):
    """The call cannot be done and has changed nothing. The message goes to the model."""


class OutcomeUnknown(SaysoError):
    """A write was sent or begun, and nobody can tell how much of it happened."""


class Stale(SaysoError):
    """The target no longer is what the plan was made from. Nothing was changed."""


@dataclass(frozen=True, slots=True)
class Target:
    """Something that a call touches. Rules match on targets, and shared ones put calls in order."""

    kind: Literal["path"]
    value: str  # a path is absolute, with links resolved
    alias: str = ""  # the absolute path as the call spelled it, when links lead from there to `value`

    @property
    def names(self) -> tuple[str, ...]:
        return (self.value, self.alias) if self.alias else (self.value,)


@dataclass(frozen=True, slots=True)
class Result:
    text: str
    title: str = ""  # for the call's row, in the past tense: "Created notes.md"
    detail: str = ""  # "12 lines"


@dataclass(frozen=True, slots=True)
class Plan:
    """What a call would do to things as they are now."""

    preview: Preview
    # Exactly what `run` will change. Stored before it starts, checked after a crash, reversed by undo.
    changes: tuple[Change, ...] = ()
    # For a tool that makes `changes`: the result once they are made.
    result: Result | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    action: AnswerAction
    content: Json | None = None


class CallContext(Protocol):
    """What the gate lends a tool for one call."""

    @property
    def workspace(self) -> Path | None:
        """Absolute, with links resolved."""

    @property
    def blobs(self) -> Blobs: ...

    def may_scan(self, path: Path) -> bool:
        """Whether a listing or search may look inside this resolved path, though no card named it.

        False for secret-looking files, Sayso's own data and what the user's rules guard.
        Safe to call from a worker thread.
        """

    def result_path(self, handle: str) -> Path | None:
        """The UTF-8 file with all of a long result in this conversation."""

    def report_progress(self, message: str, fraction: float | None = None) -> None: ...

    async def ask(self, message: str, schema: Json, asker: str = "") -> Answer:
        """Put a question to the user. Accepted content is valid against `schema`."""


class Tool(ABC):
    """Arguments have passed `schema` before any method sees them.

    Methods run on the event loop, which may be the window's, so slow work goes to a thread.
    Stop cancels them, except for a `run` whose plan has changes, which is left to finish.
    """

    name: str
    description: str
    schema: Json
    effect: Effect
    needs_workspace = False

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        return ()

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        """Work out what `run` would do, changing nothing. Skipped for a read that needs no approval.

        It is called again just before `run`, and the fingerprints must agree.
        """
        return Plan(Preview(summary=f"Run {self.name}", shape="arguments"))

    @abstractmethod
    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result: ...


def object_schema(required: Json, optional: Json | None = None) -> Json:
    """The schema of a tool's arguments. Unknown ones are refused, so that a typo is not ignored."""
    return {
        "type": "object",
        "properties": {**required, **(optional or {})},
        "required": list(required),
        "additionalProperties": False,
    }
