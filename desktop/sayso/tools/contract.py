"""What every tool, built-in or connected, offers to the gate."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from sayso.errors import SaysoError
from sayso.journal.blobs import Blobs
from sayso.journal.state import Conversation
from sayso.journal.values import AnswerAction, CallStatus, Change, Json, Preview, Reference, RunOptions, Table
from sayso.settings.assistant import Assistant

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

    # path: absolute, with links resolved. site: a URL. command: one simple command, shell-quoted.
    # statement: a verb and its table, such as "UPDATE waitlist".
    # For order alone: area (a path that it may read or change), database and service (names).
    kind: Literal["path", "site", "command", "statement", "area", "database", "service"]
    value: str
    alias: str = ""  # the absolute path as the call spelled it, when links lead from there to `value`
    free: str = ""  # why the defaults let it run unasked: "the user typed this address"
    opaque: bool = False  # not understood, so no allow rule covers it
    unconfined: bool = False  # a command outside the sandbox

    @property
    def names(self) -> tuple[str, ...]:
        return (self.value, self.alias) if self.alias else (self.value,)


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Result:
    text: str
    title: str = ""  # for the call's row, in the past tense: "Created notes.md"
    detail: str = ""  # "12 lines"
    data: Any = None  # for a script, when there is more to it than `text`: complete, typed values
    table: Table | None = None
    images: tuple[Image, ...] = ()
    references: tuple[Reference, ...] = ()


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a call that another call made has ended."""

    status: CallStatus
    text: str
    data: Any = None
    edited: Json | None = None  # the arguments that ran, if the user changed them


@dataclass(frozen=True, slots=True)
class Plan:
    """What a call would do to things as they are now."""

    preview: Preview
    # Exactly what `run` will change. Stored before it starts, checked after a crash, reversed by undo.
    changes: tuple[Change, ...] = ()
    # For a tool that makes `changes`: the result once they are made.
    result: Result | None = None
    _: KW_ONLY
    # Paths and statements that only planning revealed. The rules are applied to them too.
    touches: tuple[Target, ...] = ()
    # Planning did all the work and nothing is left to change, so by default nobody is asked.
    harmless: bool = False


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

    @property
    def conversation(self) -> Conversation:
        """To read, never to change."""

    @property
    def call_id(self) -> str: ...

    @property
    def options(self) -> RunOptions: ...

    @property
    def assistant(self) -> Assistant: ...

    @property
    def room(self) -> int:
        """How many characters of a result the model gets: RESULT_LIMIT, or less in a small context."""

    @property
    def nested(self) -> bool:
        """Whether another call, such as a script, made this one and wants `Result.data` complete."""

    def find_tool(self, name: str) -> Tool | None:
        """To look at. A tool is run only through `call`."""

    def shown(self, arguments: Json) -> Preview | None:
        """The card that the user has been shown for these arguments, even before a restart."""

    def report_progress(self, message: str = "", fraction: float | None = None, output: str = "") -> None: ...

    def restate_changes(self, changes: tuple[Change, ...]) -> None:
        """Durably replace the plan's changes with the exact ones, just before committing them."""

    async def ask(self, message: str, schema: Json, asker: str = "", url: str = "") -> Answer:
        """Put a question to the user. Accepted content is valid against `schema`."""

    def withdraw_questions(self) -> None:
        """Close those that are still open, because whoever asked no longer waits."""

    async def call(self, requests: Sequence[tuple[str, Json]], needs: Sequence[range] = ()) -> list[Outcome]:
        """Make calls of (tool, arguments) through the gate, together, like those of one step.

        `needs` has, for each, the earlier requests that must succeed for it to run.
        """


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
    core = True  # sent to the model always, rather than on demand
    cue = ""  # for one that is not: a pattern in the user's message that loads it
    calls_tools = False  # so it may do anything, and takes its turn in the step
    works_beside_itself = False  # but its calls in one step need not wait for each other
    provider = ""  # the MCP server or API that it comes from
    claims_read_only = False  # on its provider's word, which counts once the user trusts that
    changed = False  # its definition is not the one that the user last saw, so no allow rule covers it

    def effect_of(self, arguments: Json) -> Effect:
        return self.effect

    def insists(self, arguments: Json, context: CallContext) -> bool:
        """Whether the user must be asked, whatever a rule allows."""
        return False

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        return ()

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        """Work out what `run` would do, changing nothing. Skipped for a read that needs no approval.

        It is called again just before `run`, and the fingerprints must agree.
        """
        return Plan(Preview(summary=f"Run {self.name}", shape="arguments"))

    @abstractmethod
    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result: ...


class ToolSource(Protocol):
    async def tools(self, options: RunOptions) -> Sequence[Tool]:
        """Asked before every step, so it is quick, and returns the same object while nothing changes."""


@dataclass(frozen=True, slots=True)
class SlashCommand:
    """What a message that starts with /name brings in: a skill, or a server's prompt."""

    name: str
    description: str
    usage: str  # its arguments, as a hint: "city [days]"
    expand: Callable[[str], Awaitable[str]]  # from the rest of the message to text for the model


class SlashSource(Protocol):
    async def slash_commands(self, options: RunOptions) -> Sequence[SlashCommand]: ...


def object_schema(required: Json, optional: Json | None = None) -> Json:
    """The schema of a tool's arguments. Unknown ones are refused, so that a typo is not ignored."""
    return {
        "type": "object",
        "properties": {**required, **(optional or {})},
        "required": list(required),
        "additionalProperties": False,
    }
