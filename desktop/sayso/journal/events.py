"""Everything that can happen in a conversation.

An `Event` is stored. A `Delta` only streams to listeners.
"""

from typing import Literal

from msgspec import Struct

from sayso.journal.values import (
    AnswerAction,
    Attachment,
    CallStatus,
    Change,
    Cut,
    FailureKind,
    Json,
    Offer,
    Origin,
    Preview,
    Reference,
    Reply,
    RequestChanges,
    RunOptions,
    RunStatus,
)


class Event(Struct, kw_only=True, omit_defaults=True, tag_field="type", tag=True, gc=False):
    # The `seq` of the event that this one belongs under: a step under its run, a call under its
    # step or under the call that made it, a run under the run that it follows. 0: none.
    parent: int = 0
    seq: int = 0  # from 1 in each conversation; the journal sets it, and the time
    at: float = 0.0


class RunStarted(Event, kw_only=True):
    text: str
    options: RunOptions
    attachments: tuple[Attachment, ...] = ()


class RunResumed(Event, kw_only=True):
    options: RunOptions


class NoteAdded(Event, kw_only=True):
    """A message that reaches the model at its next step."""

    text: str
    author: Literal["user", "sayso"] = "user"
    label: str = ""  # what a transcript shows in place of a long text of Sayso's: "Skill: invoices"
    source: Literal["", "memories", "passages", "feedback"] = ""
    references: tuple[Reference, ...] = ()
    attachments: tuple[Attachment, ...] = ()


class Noticed(Event, kw_only=True):
    """Something for the user to know. The model is not told."""

    text: str
    withholds: int = 0  # the `seq` of a message that a guardrail keeps from the model


class AsideFinished(Event, kw_only=True):
    """A model request that is no step, such as a policy check."""

    purpose: str
    request: str
    reply: Reply
    cost: float | None = None
    model: str = ""
    seconds: float = 0.0


class Compacted(Event, kw_only=True):
    """Requests from here on are built with this cut. No earlier event changes."""

    cut: Cut
    before: int  # tokens, estimated
    after: int


class Routed(Event, kw_only=True):
    """What Auto decided for a run."""

    route: Literal["direct", "documents", "assistant"]
    assistant: str = ""


class Rated(Event, kw_only=True):
    good: bool
    note: str = ""


class Branched(Event, kw_only=True):
    """The events before this one are copies of another conversation's."""

    origin: str
    point: int  # the `seq` that the user branched from


class ToolsLoaded(Event, kw_only=True):
    """From now on the model is sent these definitions too."""

    names: tuple[str, ...]


class RunFinished(Event, kw_only=True):
    status: RunStatus
    text: str = ""
    failure: FailureKind | None = None
    seconds: float = 0.0  # worked since it started or resumed, without waits for the user


class StepStarted(Event, kw_only=True):
    request: RequestChanges
    sizes: dict[str, int]  # bytes of the request by source: "instructions", "tools", …
    window: int | None = None  # the model's context in tokens, if known
    options: RunOptions | None = None  # when they are not the run's: its assistant has its own model
    recipe: str = ""  # the saved script that stands in for the model; no request is made


class DraftSaved(Event, kw_only=True):
    """What streamed since the last save, with the offsets at which it starts."""

    text_offset: int
    text: str
    thought_offset: int
    thought: str


class StepRetried(Event, kw_only=True):
    """The request goes out again after `delay` seconds. What had streamed is dropped."""

    reason: str
    delay: float = 0.0
    amended: StepStarted | None = None  # if the server needs another: shorter, or without a field


class StepFinished(Event, kw_only=True):
    reply: Reply
    first_token: float | None = None  # seconds after the request went out
    thinking: float = 0.0  # seconds
    cost: float | None = None  # US dollars; None: unknown


class CallEvent(Event, kw_only=True):
    call: str


class CallRequested(CallEvent, kw_only=True):
    tool: str
    arguments: str  # exactly as the model wrote them
    wire_id: str = ""  # the id that the model's server knows it by
    needs: tuple[int, int] | None = None  # it runs only if the calls from one `seq` up to another succeed
    replay: Json | None = None  # provider fields to send back with the call


class ApprovalRequested(CallEvent, kw_only=True):
    preview: Preview
    schema: Json
    arguments: Json | None = None  # the user's edit that the preview shows, if any
    notice: str = ""  # why the card is shown again
    origins: tuple[Origin, ...] = ()
    offers: tuple[Offer, ...] = ()


class CallDecided(CallEvent, kw_only=True):
    # "revise" asks for a preview of edited arguments, and approves nothing.
    decision: Literal["approve", "revise", "reject", "allow", "deny"]
    by: str  # "user", or the rule in words
    arguments: Json | None = None
    note: str = ""


class CallStarted(CallEvent, kw_only=True):
    """The intent to write or send, durable before anything happens."""

    changes: tuple[Change, ...] = ()
    arguments: Json | None = None  # the user's edit, if that is what runs
    writes: bool = False  # it may change something, so the list of changes shows it
    irreversible: bool = False  # any changes serve to check it after a crash, but not to undo it


class CallFinished(CallEvent, kw_only=True):
    status: CallStatus
    result: str  # the text that the model receives
    title: str = ""  # "Created notes.md"
    detail: str = ""  # "12 lines"
    handle: str = ""  # the blob that holds all of a long result
    changes: tuple[Change, ...] = ()  # what undo reverts
    table: str = ""  # the blob that holds its `Table`, as JSON
    images: tuple[Attachment, ...] = ()
    references: tuple[Reference, ...] = ()
    seconds: float = 0.0


class Delegated(CallEvent, kw_only=True):
    """Starts a sub-agent's run, which ends with its call. The task is a model's words, not the user's."""

    task: str
    options: RunOptions


class CallUndone(CallEvent, kw_only=True):
    pass


class QuestionAsked(CallEvent, kw_only=True):
    question: str
    message: str
    schema: Json
    asker: str = ""  # who asks, when it is not the assistant
    url: str = ""  # a page that the user is asked to visit, in place of a form


class QuestionAnswered(CallEvent, kw_only=True):
    question: str
    action: AnswerAction
    content: Json | None = None
    withdrawn: bool = False  # by its asker; the user said nothing


StoredEvent = (
    RunStarted
    | RunResumed
    | NoteAdded
    | Noticed
    | AsideFinished
    | Compacted
    | Routed
    | Rated
    | Branched
    | Delegated
    | ToolsLoaded
    | RunFinished
    | StepStarted
    | DraftSaved
    | StepRetried
    | StepFinished
    | CallRequested
    | ApprovalRequested
    | CallDecided
    | CallStarted
    | CallFinished
    | CallUndone
    | QuestionAsked
    | QuestionAnswered
)


class Delta(Struct, kw_only=True, gc=False):
    parent: int = 0  # the `seq` of its step or call


class ThoughtDelta(Delta, kw_only=True):
    text: str


class TextDelta(Delta, kw_only=True):
    text: str


class TextWasThought(Delta, kw_only=True):
    """A closing `</think>` came without an opening one: the text so far was reasoning."""


class CallDelta(Delta, kw_only=True):
    """More of the step's call number `index` (from 0), whose name so far is `tool`."""

    index: int
    tool: str
    arguments: str


class StillWaiting(Delta, kw_only=True):
    """A resumed run waits again on this call's card or question, which is unchanged."""


class CallProgress(Delta, kw_only=True):
    message: str = ""
    fraction: float | None = None
    output: str = ""  # more of what a command prints
