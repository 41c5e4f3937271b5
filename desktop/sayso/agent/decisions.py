"""What the user says to a card."""

from dataclasses import dataclass
from typing import Literal

import msgspec

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.arguments import check_depth
from sayso.journal.state import Call
from sayso.journal.values import Json
from sayso.text import well_formed

MAX_NOTE = 100_000
MAX_BYTES = 40_000_000  # of an edit or an answer, as JSON: above the largest file that can be written


@dataclass(frozen=True)
class Decision:
    call: str
    verb: Literal["approve", "revise", "reject"]
    arguments: Json | None = None  # only when edited
    note: str = ""

    def event(self, call: Call) -> ev.CallDecided:
        if len(self.note) > MAX_NOTE:
            raise SaysoError(f"A note can have {MAX_NOTE:,} characters.")
        return ev.CallDecided(
            parent=call.seq,
            call=call.id,
            decision=self.verb,
            by="user",
            arguments=None if self.arguments is None else storable(self.arguments),
            note=well_formed(self.note.strip()),
        )


def storable(value: Json) -> Json:
    """A copy, exactly as it will be read back from the journal."""
    try:
        check_depth(value)
        if len(encoded := msgspec.json.encode(value)) > MAX_BYTES:
            raise ValueError(f"It is larger than {MAX_BYTES // 1_000_000} MB.")
        copy: Json = msgspec.json.decode(encoded)
    except (ValueError, TypeError, msgspec.MsgspecError) as error:
        raise SaysoError(f"That cannot be used: {error}") from None
    return copy
