"""One valid call's way through the rules, its card and its run."""

import asyncio
import logging
import os
import time
from dataclasses import dataclass
from typing import Literal

from sayso.consent.order import Footprint, Turn
from sayso.consent.outcomes import UNKNOWN_ADVICE, finish, rejection
from sayso.consent.policy import Verdict
from sayso.consent.review import Proposal, Reviewer
from sayso.consent.validation import Validator
from sayso.consent.waits import Waits
from sayso.errors import SaysoError, StorageError
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Call
from sayso.journal.values import CallStatus, Json, Preview
from sayso.text import well_formed
from sayso.tools.contract import CallContext, OutcomeUnknown, Result, Stale, Tool, ToolError
from sayso.tools.threads import uncancelled

_CHANGED = "This changed after it was shown, so nothing ran. Here is how it stands now."
_REACHES_FURTHER = "Your edit affects something that the card did not show. Check it once more."


@dataclass(slots=True)
class Passage:
    call: Call
    tool: Tool
    asked: Json  # the model's arguments
    validator: Validator
    context: CallContext
    log: Log
    reviewer: Reviewer
    waits: Waits
    halted: asyncio.Event
    result: Result | None = None

    async def footprint(self) -> Footprint:
        arguments, tool = self.call.edit or self.asked, self.tool
        try:
            return Footprint(
                tool.effect_of(arguments),
                await tool.targets(arguments, self.context),
                tool.calls_tools,
                tool.works_beside_itself,
            )
        except Exception:  # it comes up again, and is reported, when the call is judged
            return Footprint(tool.effect, ())

    async def go(self, turn: Turn) -> None:
        """Take the call to its result."""
        try:
            await self._go(turn)
        finally:
            turn.announced.set()

    async def _go(self, turn: Turn) -> None:
        call = self.call
        if pending := [other for other in turn.inputs if other.finished is None]:
            why = f"also changes {os.path.basename(turn.clash)}" if turn.clash else "it depends on"
            self.context.report_progress(well_formed(f"Waits for an earlier {pending[-1].tool}, which {why}"))
            for other in reversed(pending):
                await self._after(other)
            self.context.report_progress()
        overtaken = False
        while call.finished is None:
            decided = call.decided
            if decided and decided.decision == "reject":
                return await self._finish("rejected", Result(rejection(decided.note)))
            if failed := self._failed_need():
                why = f"Not run, because the script's earlier {failed.tool} did not succeed."
                return await self._finish("cancelled", Result(why))
            plainly_approved = decided and decided.decision == "approve" and decided.arguments is None
            if plainly_approved and (blocker := turn.blocker()):
                turn.announced.set()
                await self._after(blocker)
                continue
            cleared = await self._clear(turn, overtaken)
            turn.announced.set()
            overtaken = False
            if cleared is None:
                await self.waits.until(call, lambda: call.decided or call.finished)
            elif self._failed_need():
                continue  # it failed while this one was being planned
            elif cleared.harmless or not turn.blocker():
                overtaken = not await self._run(cleared)
            else:
                while blocker := turn.blocker():  # and then look again: anything may have changed
                    await self._after(blocker)
        return None

    def _failed_need(self) -> Call | None:
        needed = (self.log.conversation.nodes[seq] for seq in range(*self.call.requested.needs or (0, 0)))
        return next(
            (x for x in needed if isinstance(x, Call) and x.finished and x.finished.status != "ok"), None
        )

    async def _after(self, other: Call) -> None:
        await self.waits.until(other, lambda: other.finished)

    async def _clear(self, turn: Turn, overtaken: bool) -> Proposal | None:
        """What may run now. None when the call has got a card or a result instead."""
        call = self.call
        card, decided = call.approval, call.decided
        early = turn.repeats and card is None and turn.blocker()
        try:
            current = await self._propose(self.asked if call.edit is None else call.edit)
        except StorageError:
            raise
        except Exception as error:
            if early:  # an earlier round may yet add the row that it lacks
                self.context.report_progress(f"Waits for an earlier {call.tool}, which it may depend on")
                while blocker := turn.blocker():
                    await self._after(blocker)
                self.context.report_progress()
                return await self._clear(turn, overtaken)
            await self._finish("error", Result(_explain(error)))
            return None
        await turn.wait_to_announce()
        if current.verdict.action == "deny":
            self.log.append(self._decision("deny", current.verdict))
            reason = current.verdict.reason
            await self._finish("denied", Result(f"Denied ({reason}). Do not try another way."))
        elif card is None:
            if current.verdict.action == "allow" and not overtaken:
                return current
            await self._show(current)
        elif call.decided is not decided:
            pass  # the user decided while it was being planned; start over with that
        else:
            stale = overtaken or not _shows_same(card.preview, current.preview)
            if decided and decided.arguments not in (None, current.arguments):
                return await self._clear_edit(decided, current, stale)
            if stale:
                await self._show(current, _CHANGED)
            elif decided is None:
                self.log.stream(ev.StillWaiting(parent=call.seq))
            elif decided.decision == "approve":
                return current
            else:
                await self._show(current)
        return None

    async def _clear_edit(self, decided: ev.CallDecided, shown: Proposal, stale: bool) -> Proposal | None:
        assert decided.arguments is not None
        try:
            if problems := self.validator.problems(decided.arguments):
                raise ToolError("; ".join(problems))
            edited = await self._propose(decided.arguments)
            if edited.failure or edited.verdict.action == "deny":
                raise ToolError(edited.failure or f"it is denied ({edited.verdict.reason}).")
        except StorageError:
            raise
        except Exception as error:
            await self._show(shown, f"Your edit was not used: {_explain(error)}")
            return None
        if stale:
            await self._show(edited, _CHANGED)
        elif decided.decision == "revise":
            await self._show(edited)
        elif not _stays_within(edited.preview, shown.preview):
            await self._show(edited, _REACHES_FURTHER)
        else:
            return edited
        return None

    async def _propose(self, arguments: Json) -> Proposal:
        return await self.reviewer.propose(self.call, self.tool, arguments, self.context)

    async def _show(self, proposal: Proposal, notice: str = "") -> None:
        decided = self.call.decided
        card = await self.reviewer.card(self.call, self.tool, proposal, self._as_edit(proposal), notice)
        if self.call.decided is decided:  # else the user has just answered the card before this one
            self.log.append(card)

    async def _finish(self, status: CallStatus, result: Result, seconds: float = 0.0) -> None:
        call = self.call
        self.result = await self.reviewer.guardrails.screen(result)
        changes = (
            call.started.changes if status == "ok" and call.started and not call.started.irreversible else ()
        )
        await finish(self.log, call, status, self.result, changes, seconds, self.context.room)

    async def _run(self, proposal: Proposal) -> bool:
        """False when the target changed at the last moment, and nothing was done."""
        if self.halted.is_set():
            raise asyncio.CancelledError
        call = self.call
        if proposal.failure:
            await self._finish("error", Result(proposal.failure))
            return True
        changes = proposal.plan.changes if proposal.plan else ()
        edit = self._as_edit(proposal)
        intent: list[ev.Event] = [] if call.approval else [self._decision("allow", proposal.verdict)]
        effect = self.tool.effect_of(proposal.arguments)
        acts = effect != "read" and not proposal.harmless
        if acts or edit is not None:
            writes = acts and effect == "write"
            intent.append(
                ev.CallStarted(
                    parent=call.seq,
                    call=call.id,
                    changes=changes,
                    arguments=edit,
                    writes=writes,
                    irreversible=writes and not proposal.preview.undoable,
                )
            )
        if intent:
            self.log.append(*intent, durable=acts)
        if not changes:
            return await self._execute(proposal)
        # Local changes are quick and all-or-nothing, so Stop lets them finish and be recorded.
        execution = asyncio.create_task(self._execute(proposal))
        try:
            return await uncancelled(execution)
        except asyncio.CancelledError:
            await execution
            raise

    async def _execute(self, proposal: Proposal) -> bool:
        began = time.perf_counter()
        status: CallStatus
        try:
            status, result = "ok", await self.tool.run(proposal.unmasked, self.context, proposal.plan)
        except StorageError:
            raise
        except Stale:
            return False
        except Exception as error:
            harmless = isinstance(error, ToolError) or self.tool.effect_of(proposal.arguments) == "read"
            if harmless and not isinstance(error, OutcomeUnknown):
                status, result = "error", Result(_explain(error))
            else:
                status, result = "unknown", Result(f"Outcome unknown: {_explain(error)} {UNKNOWN_ADVICE}")
        await self._finish(status, result, time.perf_counter() - began)
        return True

    def _as_edit(self, proposal: Proposal) -> Json | None:
        return None if proposal.arguments == self.asked else proposal.arguments

    def _decision(self, decision: Literal["allow", "deny"], verdict: Verdict) -> ev.CallDecided:
        return ev.CallDecided(parent=self.call.seq, call=self.call.id, decision=decision, by=verdict.reason)


def _shows_same(shown: Preview, now: Preview) -> bool:
    return shown.fingerprint == now.fingerprint and _stays_within(now, shown)


def _stays_within(new: Preview, shown: Preview) -> bool:
    return (
        new.basis.items() <= shown.basis.items()
        and set(new.warnings) <= set(shown.warnings)
        and new.undoable >= shown.undoable
    )


def _explain(error: Exception) -> str:
    if isinstance(error, SaysoError | OSError):
        return str(error)
    logging.getLogger(__name__).error("A tool failed", exc_info=error)
    return f"{type(error).__name__}: {error}"
