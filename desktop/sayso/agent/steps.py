"""One step: a request goes out, the reply streams in, and both are recorded."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from sayso.agent.context import ContextBuilder
from sayso.agent.screening import Screen
from sayso.consent.guardrails import Guardrails
from sayso.errors import StorageError
from sayso.journal import events as ev
from sayso.journal.log import Log, new_id
from sayso.journal.requests import rebuild_request
from sayso.journal.state import Run, Step
from sayso.models.dialect import Completion, WireCall
from sayso.models.failures import ModelError
from sayso.models.models import Model
from sayso.text import well_formed
from sayso.tools.contract import Tool

RETRY_DELAYS = (0.5, 2.0)
LONGEST_RETRY_WAIT = 60.0
SAVE_INTERVAL = 1.0


class Stepper:
    def __init__(self, log: Log, model: Model, screen: Screen, guardrails: Guardrails) -> None:
        self._screen = screen
        self._guardrails = guardrails
        self._log = log
        self._model = model
        self._context = ContextBuilder(log, model.dialect, guardrails)
        self._previous = rebuild_request(log.conversation.steps)
        self._wire_ids = {call.requested.wire_id for call in log.conversation.calls.values()}

    async def take(self, run: Run, instructions: str, tools: Sequence[Tool]) -> None:
        """Raises ModelError once retrying is no use. Taking the step again then loses nothing."""
        while True:
            try:
                return await self._ask(*self._start(run, instructions, tools))
            except ModelError as error:
                if not self._model.adapt_to(error, self._context.has_images):
                    raise
                self._context = ContextBuilder(self._log, self._model.dialect, self._guardrails)

    def _start(self, run: Run, instructions: str, tools: Sequence[Tool]) -> tuple[Step, bytes]:
        request, sizes = self._context.build(instructions, tools)
        last = run.steps[-1] if run.steps else None
        if last and not last.finished and last.options == run.options and request == self._previous:
            self._log.append(ev.StepRetried(parent=last.seq, reason="Trying again."))
        else:
            changes = request.changes_since(self._previous)
            self._log.append(ev.StepStarted(parent=run.seq, request=changes, sizes=sizes))
            self._previous = request
        return run.steps[-1], request.body()

    async def _ask(self, step: Step, body: bytes) -> None:
        delays = iter(RETRY_DELAYS)
        while True:
            draft = _Draft(self._log, step, held=self._screen.holds_answers)
            try:
                completion = await self._model.complete(body, draft.add)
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
                return self._record(step, completion, text, draft)
            finally:
                draft.close()

    def _record(self, step: Step, completion: Completion, text: str, draft: "_Draft") -> None:
        reply = completion.reply
        if text != reply.text:
            reply = replace(reply, text=text, thought="", replay=None)
        if draft.held and text:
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
