"""Requests to the model that are no step of the run, such as a policy check."""

from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Run
from sayso.models.model import Model


async def ask_aside(log: Log, run: Run, model: Model, purpose: str, instructions: str, text: str) -> str:
    """Its request, reply and cost are recorded under `run`. Raises ModelError."""
    body, completion = await model.ask(instructions, text)
    log.append(
        ev.AsideFinished(
            parent=run.seq,
            purpose=purpose,
            request=body.decode(),
            reply=completion.reply,
            cost=completion.cost,
        )
    )
    return completion.reply.text
