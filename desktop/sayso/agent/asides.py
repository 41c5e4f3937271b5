"""Requests to a model that are no step of the run: summaries, checks, routing and the like."""

import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Run
from sayso.models.model import Model

Ask = Callable[[str, str, str], Awaitable[str]]  # from a purpose, instructions and text to the reply


def asker(log: Log, run: Run, open_model: Callable[[], Awaitable[Model]], mask: Callable[[str], str]) -> Ask:
    """Each request is recorded under `run`, with its reply and cost. Asking raises ModelError."""

    async def ask(purpose: str, instructions: str, text: str) -> str:
        model, began = await open_model(), time.perf_counter()
        body, completion = await model.ask(instructions, mask(text))
        log.append(
            ev.AsideFinished(
                parent=run.seq,
                purpose=purpose,
                request=body.decode(),
                reply=completion.reply,
                cost=completion.cost,
                model=model.dialect.options.model,
                seconds=time.perf_counter() - began,
            )
        )
        return completion.reply.text

    return ask


def json_in(reply: str) -> Any:
    """The JSON that a reply consists of, bare or in one code fence. Raises ValueError."""
    fenced = re.findall(r"^```[\w]*[ \t]*\r?\n(.*?)^```", reply, re.DOTALL | re.MULTILINE)
    try:
        return msgspec.json.decode(fenced[0] if len(fenced) == 1 else reply)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from None
