"""One step: a request goes out, the reply streams in, and both are recorded."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from sayso.agent.context.builder import ContextBuilder
from sayso.agent.screening import Screen
from sayso.errors import StorageError
from sayso.journal import events as ev
from sayso.journal.log import Log, new_id
from sayso.journal.requests import Request, rebuild_request
from sayso.journal.state import Run, Step
from sayso.journal.values import RunOptions
from sayso.models.dialect import Completion, WireCall
from sayso.models.failures import ModelError
from sayso.models.model import Model
from sayso.text import well_formed
from sayso.tools.contract import Tool

RETRY_DELAYS = (0.5, 2.0)
LONGEST_RETRY_WAIT = 60.0
SAVE_INTERVAL = 1.0


class Stepper:
    def __init__(
        self, log: Log, run: Run, options: RunOptions, model: Model, context: ContextBuilder, screen: Screen
    ) -> None:
        self._log = log
        self._model = model
        self._context = context
        self._screen = screen
        self._previous = rebuild_request(run.thread.steps)
        self._options = options
        self._wire_ids = {call.requested.wire_id for step in run.thread.steps for call in step.calls}

    async def take(self, run: Run, instructions: str, tools: Sequence[Tool]) -> None:
        """Raises ModelError once retrying is no use. Taking the step again then loses nothing."""
        window, reason = self._context.window, "Trying again."
        while True:
            request, sizes = await self._context.build(instructions, tools)
            step = self._start(run, request, sizes, reason)
            try:
                if await self._ask(step, request.body()):
                    return
                seen = f"The model's server silently drops whatever goes past about {window.tokens:,} tokens."
            except ModelError as error:
                if error.kind != "overflow":
                    if self._model.adapt_to(error, self._context.has_images):
                        reason = "The server does not take part of the request, so that is left out."
                        continue
                    raise
                window.overflowed(error, sum(sizes.values()))
                seen = "The request was too long for the model."
            reason = "Asking with a shorter request."
            self._log.append(ev.Noticed(parent=run.seq, text=f"{seen} Sayso asks again with a shorter one."))

    def _start(self, run: Run, request: Request, sizes: dict[str, int], reason: str) -> Step:
        last = run.entries[-1] if run.entries else None
        retry = (
            last if isinstance(last, Step) and not last.finished and last.options == self._options else None
        )
        started = ev.StepStarted(
            parent=run.seq,
            request=request.changes_since(
                rebuild_request(run.thread.steps[:-1]) if retry else self._previous
            ),
            sizes=sizes,
            window=self._context.window.tokens,
            options=None if self._options == run.options else self._options,
        )
        amended = None if retry is None or request == self._previous else started
        self._log.append(
            ev.StepRetried(parent=retry.seq, reason=reason, amended=amended) if retry else started
        )
        self._previous = request
        return run.steps[-1]

    async def _ask(self, step: Step, body: bytes) -> bool:
        """False when the model saw only part of the request, so that its reply cannot be used."""
        delays = iter(RETRY_DELAYS)
        while True:
            draft = _Draft(self._log, step, held=self._screen.holds_answers)
            try:
                completion = await self._model.complete(body, draft.add)
                size, usage = sum(step.started.sizes.values()), completion.reply.usage
                if self._context.window.was_truncated(size, usage, _only_adds_results(step)):
                    return False
                text = await self._screen.check_answer(completion.reply.text)
            except ModelError as error:
                draft.save()
                delay = next(delays, None)
                if delay is None or not error.retry or (error.wait or 0) > LONGEST_RETRY_WAIT:
                    raise
                delay = delay if error.wait is None else error.wait
                self._log.append(ev.StepRetried(parent=step.seq, reason=str(error), delay=delay))
                await asyncio.sleep(delay)
            except asyncio.CancelledError:
                draft.save()
                raise
            else:
                self._record(step, completion, text, draft)
                return True
            finally:
                draft.close()

    def _record(self, step: Step, completion: Completion, text: str, draft: _Draft) -> None:
        reply = completion.reply
        if text != reply.text:
            reply = replace(reply, text=text, thought="", replay=None)
        if draft.held and text and not self._screen.awaits_schema:
            self._log.stream(ev.TextDelta(parent=step.seq, text=text))
        finished = ev.StepFinished(
            parent=step.seq,
            reply=reply,
            first_token=draft.first_token,
            thinking=draft.thinking,
            cost=completion.cost,
        )
        # Together, so that a crash never leaves a reply with only some of its calls.
        self._log.append(finished, *(self._request(step, call) for call in completion.calls))

    def _request(self, step: Step, call: WireCall) -> ev.CallRequested:
        call_id = new_id()
        usable = call.id not in self._wire_ids and self._model.accepts_call_id(call.id)
        wire_id = call.id if usable else call_id
        self._wire_ids.add(wire_id)
        return ev.CallRequested(
            parent=step.seq,
            call=call_id,
            # The name is sent back with the history, where providers take only these characters.
            tool=re.sub(r"[^\w-]", "_", call.name.strip()[:64], flags=re.ASCII) or "unnamed",
            arguments=well_formed("".join(call.pieces)),
            wire_id=wire_id,
            replay=call.replay,
        )


def _only_adds_results(step: Step) -> bool:
    """Whether its request is the last step's, plus that step's reply and results."""
    run, changes = step.run, step.started.request
    previous = run.entries[-2] if len(run.entries) > 1 else None
    if not isinstance(previous, Step) or changes.head is not None:
        return False
    return changes.keep == previous.started.request.keep + len(previous.started.request.add)


class _Draft:
    """Passes a reply's pieces to listeners, and saves what has come about once a second."""

    def __init__(self, log: Log, step: Step, held: bool) -> None:
        self.held = held  # a guardrail must see the text before anyone else
        self.first_token: float | None = None
        self.thinking = 0.0
        self._log = log
        self._step = step
        self._began = time.perf_counter()
        self._saved_text = self._saved_thought = 0
        self._timer: asyncio.TimerHandle | None = None

    def add(self, delta: ev.Delta) -> None:
        elapsed = time.perf_counter() - self._began
        if self.first_token is None:
            self.first_token = elapsed
        if isinstance(delta, ev.ThoughtDelta | ev.TextWasThought):
            self.thinking = elapsed - self.first_token
        if self.held and not isinstance(delta, ev.CallDelta):
            return
        if isinstance(delta, ev.TextWasThought):
            self._saved_text = 0
        if self._timer is None and not isinstance(delta, ev.CallDelta):
            self._timer = asyncio.get_running_loop().call_later(SAVE_INTERVAL, self.save)
        delta.parent = self._step.seq
        self._log.stream(delta)

    def save(self) -> None:
        if self._timer is None:
            return
        self.close()
        text, thought = str(self._step.text), str(self._step.thought)
        saved = ev.DraftSaved(
            parent=self._step.seq,
            text_offset=self._saved_text,
            text=well_formed(text[self._saved_text :]),
            thought_offset=self._saved_thought,
            thought=well_formed(thought[self._saved_thought :]),
        )
        with suppress(StorageError):  # saving the whole reply will fail too, and say why
            self._log.append(saved)
            self._saved_text = saved.text_offset + len(saved.text)
            self._saved_thought = saved.thought_offset + len(saved.thought)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
