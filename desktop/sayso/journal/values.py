"""The values that events carry. They are stored, so a renamed field needs a migration."""

from typing import Any, Literal

from msgspec import Struct

Json = dict[str, Any]
Api = Literal["chat", "responses"]
RunStatus = Literal["answered", "waiting", "limit", "stopped", "failed"]
CallStatus = Literal["ok", "error", "invalid", "denied", "rejected", "cancelled", "unknown"]
AnswerAction = Literal["accept", "decline", "cancel"]
FailureKind = Literal["key", "model", "rate_limit", "connection", "overflow", "server", "setup"]


class Value(Struct, frozen=True, omit_defaults=True):
    pass


class RunOptions(Value, frozen=True):
    """What a run was started with. Never holds a credential."""

    base_url: str = ""
    model: str = ""
    api: Api = "chat"
    workspace: str | None = None
    max_steps: int | None = None  # None: the limit in the settings
    context_tokens: int | None = None  # None: as the settings or the server say
    fixed_model: bool = False  # the model was named for this run, and wins over the assistant's own
    assistant: str = ""  # by name; empty: the general one
    memory: bool = True
    schema: Json | None = None  # that the answer must meet
    mcp_config: str | None = None  # an absolute path
    databases: dict[str, str] = {}  # name → SQLAlchemy URL, without its password


class Usage(Value, frozen=True):
    input: int = 0
    output: int = 0
    cached: int = 0
    cache_written: int = 0
    reasoning: int = 0
    estimated: bool = False  # the server reported none


class Reply(Value, frozen=True):
    """What the model said in one step, apart from its calls."""

    text: str = ""
    thought: str = ""
    finish: Literal["stop", "length", "filtered"] = "stop"
    usage: Usage = Usage()
    replay: Any = None  # opaque reasoning, sent back only to the address and model that made it


class RequestChanges(Value, frozen=True):
    """A request body as its predecessor plus the changes. See `journal.requests`."""

    head: str | None = None  # None: the same as before
    keep: int = 0
    add: tuple[str, ...] = ()


class Cut(Value, frozen=True):
    """How much of a conversation's history is shortened in requests."""

    shrunk: int = 0  # up to this `seq`, long results are handles
    summarised: int = 0  # up to this one, entries are replaced by a recap
    summary: str = ""
    earlier_room: int = 0  # characters of the recap for earlier requests


class Table(Value, frozen=True):
    columns: tuple[str, ...]
    rows: tuple[tuple[str | int | float | bool | None, ...], ...]
    note: str = ""  # what it leaves out: "The first 1,000 of 100,000 rows"


class Attachment(Value, frozen=True):
    """Outside content that comes with a message or a result: UTF-8 text, or an image."""

    name: str
    media_type: str
    digest: str  # of its blob

    @property
    def is_text(self) -> bool:
        return not self.media_type.startswith("image/")


class Reference(Value, frozen=True):
    """A memory, a passage or a page that the model was given, and that an answer may cite."""

    kind: Literal["memory", "document", "row", "page"]
    label: str  # as it is cited: "rules.pdf, p. 2"
    location: str  # a memory's id, a path, a database's name or a URL
    text: str = ""
    place: Json = {}  # where in it, in its owner's terms


class Origin(Value, frozen=True):
    """A value in a call's arguments, and the earlier result that it came from."""

    value: str
    call: str
    excerpt: str = ""
    suspect: bool = False  # a destination that outside text supplied and the user did not


class Offer(Value, frozen=True):
    """A way, offered on a card, not to be asked again: a rule, or trust in the tool's provider."""

    label: str
    rule: Json | None = None
    trust: str = ""  # the name of an MCP server or API


class Preview(Value, frozen=True):
    """What a call would do, as the card shows it."""

    summary: str  # an imperative without a full stop: "Create notes.md"
    text: str = ""
    # "diff": `text` is a unified diff. "table": a window shows `table`, and a terminal `text`.
    shape: Literal["text", "diff", "arguments", "table"] = "text"
    lead: str = ""  # shown first, preformatted: a statement, or a command and its output
    table: Table | None = None
    undoable: bool = False
    warnings: tuple[str, ...] = ()
    # A digest of the state shown and the effect on it. An approval holds only while it stays the same.
    fingerprint: str = ""
    # The existing things that would be changed or lost, each with a digest. An edited approval
    # that reaches beyond them gets a fresh card.
    basis: dict[str, str] = {}
    memo: str = ""  # the tool's own, to find its work again: see `CallContext.shown`

    @property
    def plain_text(self) -> str:
        return "\n\n".join(filter(None, (self.lead, self.text)))


class FileState(Value, frozen=True):
    kind: Literal["file", "folder", "link"]
    content: str = ""  # a file's blob digest, or a link's target
    mode: int = 0


class FileChange(Value, frozen=True, tag="file"):
    """One path going from one state to another. None: nothing is there."""

    path: str
    before: FileState | None
    after: FileState | None


class FileMove(Value, frozen=True, tag="move"):
    source: str
    destination: str
    state: FileState


class RowChanges(Value, frozen=True, tag="rows"):
    """What one transaction did to the rows of a SQLite file."""

    path: str
    record: str = ""  # the blob with the rows before and after; empty until just before the commit
    backwards: bool = False


Change = FileChange | FileMove | RowChanges
