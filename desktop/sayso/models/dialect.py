"""What the two wire protocols have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import msgspec

from sayso.journal import events as ev
from sayso.journal.arguments import parse_arguments
from sayso.journal.state import Call, Step
from sayso.journal.values import Json, Reply, RunOptions
from sayso.models.failures import ModelError
from sayso.settings.assistant import ModelChoice

encode = msgspec.json.Encoder().encode
Emit = Callable[[ev.Delta], None]

IMAGES = "images"  # among the refused fields: the model cannot see
_BRIEF = 200
MAX_CALLS = 1_000
MAX_CHARACTERS = 20_000_000


class Definition(Protocol):
    name: str
    description: str
    schema: Json


@dataclass
class WireCall:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    replay: Json | None = None


@dataclass(frozen=True)
class Completion:
    reply: Reply
    calls: Sequence[WireCall]
    cost: float | None = None  # when the server states it


class StreamReader(ABC):
    """Assembles one reply from its stream, passing on each piece as it comes."""

    def __init__(self, emit: Emit) -> None:
        self.ended = False  # the server marked the end of the stream
        self._emit = emit
        self._text: list[str] = []
        self._thought: list[str] = []
        self._calls: list[WireCall] = []
        self._characters = 0

    @abstractmethod
    def feed(self, event: Json) -> None: ...

    @abstractmethod
    def finish(self) -> Completion:
        """Raises ModelError if the stream broke off."""

    def _add_text(self, text: str) -> None:
        if text:
            self._text.append(self._counted(text))
            self._emit(ev.TextDelta(text=text))

    def _add_thought(self, text: str) -> None:
        if text:
            self._thought.append(self._counted(text))
            self._emit(ev.ThoughtDelta(text=text))

    def _open_call(self) -> int:
        if len(self._calls) == MAX_CALLS:
            raise ModelError("server", f"The model asked for more than {MAX_CALLS:,} calls in one step.")
        self._calls.append(WireCall())
        return len(self._calls) - 1

    def _add_arguments(self, index: int, piece: str) -> None:
        call = self._calls[index]
        call.pieces.append(self._counted(piece))
        self._emit(ev.CallDelta(index=index, tool=call.name, arguments=piece))

    def _counted(self, piece: str) -> str:
        self._characters += len(piece)
        if self._characters > MAX_CHARACTERS:
            raise ModelError("server", f"The model's reply ran past {MAX_CHARACTERS:,} characters.")
        return piece


@dataclass(frozen=True)
class Dialect(ABC):
    """Writes a request's parts (see `journal.requests`). Equal dialects write equal bytes."""

    options: RunOptions
    conversation: str
    refused: frozenset[str]  # request fields that this server does not take
    choice: ModelChoice
    call_ids: str  # a pattern for those that this server takes

    @property
    @abstractmethod
    def path(self) -> str: ...

    @property
    @abstractmethod
    def optional_fields(self) -> frozenset[str]:
        """Those that can be left out if a server refuses them."""

    @abstractmethod
    def head(self, instructions: str, tools: Sequence[Definition]) -> bytes: ...

    @abstractmethod
    def reply(self, step: Step, brief: bool) -> list[bytes]:
        """What the model said in a finished step, with its calls. `brief` cuts what is long."""

    @abstractmethod
    def result(self, call: Call, text: str) -> bytes: ...

    @abstractmethod
    def reader(self, emit: Emit) -> StreamReader: ...

    @abstractmethod
    def pictured(self, text: str, images: Sequence[str]) -> bytes:
        """A user message with images, given as data URLs."""

    @abstractmethod
    def message(self, role: str, text: str) -> bytes: ...

    def accepts_call_id(self, wire_id: str) -> bool:
        return re.fullmatch(self.call_ids, wire_id, re.ASCII) is not None

    def _open(self, body: Json) -> bytes:
        """`body` without its closing brackets. Its last field is the list of messages."""
        return encode(
            {name: value for name, value in body.items() if name not in self.refused and value is not None}
        )[:-2]

    def _wire_id(self, call: Call) -> str:
        """A server may refuse the id that another gave, but all take Sayso's own."""
        wire_id = call.requested.wire_id
        return wire_id if self._made_here(call.step) or self.accepts_call_id(wire_id) else call.id

    def _made_here(self, step: Step) -> bool:
        """Opaque reasoning means something only to the model that made it."""
        then, now = step.options, self.options
        return (then.base_url, then.model, then.api) == (now.base_url, now.model, now.api)


def replayable_arguments(call: Call, brief: bool) -> str:
    try:
        arguments = parse_arguments(call.requested.arguments)
    except ValueError:
        return "{}"  # servers reject a whole history for one call whose arguments are not an object
    if brief and len(call.requested.arguments) > 2 * _BRIEF:
        return encode({name: abridge(value) for name, value in arguments.items()}).decode()
    return call.requested.arguments if arguments else "{}"


def abridge(value: Any) -> Any:
    text = value if isinstance(value, str) else encode(value).decode()
    return value if len(text) <= _BRIEF else f"{text[: _BRIEF // 2]}… [{len(text):,} characters, put away]"
