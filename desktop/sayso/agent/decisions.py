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


@dataclass(frozen=True)
class Decision:
    call: str
    verb: Literal["approve", "revise", "reject"]
    arguments: Json | None = None  # only when edited
    note: str = ""

    def event(self, call: Call) -> ev.CallDecided:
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
        copy: Json = msgspec.json.decode(msgspec.json.encode(value))
    except (ValueError, TypeError, msgspec.MsgspecError) as error:
        raise SaysoError(f"That cannot be used: {error}") from None
    return copy
