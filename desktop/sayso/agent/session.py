"""The commands that steer one conversation. Each becomes an event, which the run then acts on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sayso.agent.attachments import Enclosure
from sayso.agent.decisions import Decision, storable
from sayso.agent.drive import Drive, close_open_calls
from sayso.agent.endings import Ending
from sayso.agent.loop import Agent
from sayso.agent.roles import AUTO
from sayso.consent.offers import take_up
from sayso.consent.outcomes import close_unfinished
from sayso.consent.undo import last_undoable, undo
from sayso.consent.validation import Validator
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.log import Listener, Log
from sayso.journal.state import Call, Run, Step
from sayso.journal.values import AnswerAction, Json, Offer, RunOptions
from sayso.settings.shelf import slug
from sayso.text import shorten, well_formed

MAX_MESSAGE = 10_000_000


class Session:
    """Commands return at once, or raise SaysoError having changed nothing."""

    def __init__(self, log: Log, agent: Agent, title: str = "") -> None:
        self.conversation = log.conversation
        self.title = title
        self.log = log
        self._agent = agent
        self._drive: Drive | None = None
        self._queued: list[tuple[str, RunOptions, Sequence[Enclosure]]] = []
        self._undoing = False

    @property
    def running(self) -> bool:
        return self._drive is not None and self._drive.active

    @property
    def steerable(self) -> bool:
        """A run is under way, and is not about to end."""
        return self._drive is not None and self._drive.active and not self._drive.ending_now

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        return self.log.subscribe(listener)

    def send(self, text: str, options: RunOptions, enclosures: Sequence[Enclosure] = ()) -> None:
        """Start a run, cancelling what an earlier one left pending. During a run, add a note to it."""
        if not text.strip():
            raise SaysoError("The message is empty.")
        if len(text) > MAX_MESSAGE:
            raise SaysoError(f"A message can have {MAX_MESSAGE:,} characters. Put longer text in a file.")
        text = self._agent.staffing.keys.mask(well_formed(text))
        attachments = tuple(enclosure.store(self.log.blobs) for enclosure in enclosures)
        if self._drive and self._drive.active:
            if self._drive.ending_now:
                self._queued.append((text, options, enclosures))
            else:
                self.log.append(ev.NoteAdded(parent=self._last_run().seq, text=text, attachments=attachments))
            return
        self.check_ready(options)
        with self.claimed():
            if previous := self.conversation.last_run:
                self._give_up(previous, "the user sent a new message instead")
            self.title = self.title or shorten(text, 60)
            started = ev.RunStarted(
                parent=previous.seq if previous else 0, text=text, options=options, attachments=attachments
            )
            self._start(started)

    def resume(self, options: RunOptions | None = None) -> None:
        """Go on after a wait, a failure, a limit, a stop or a crash."""
        if self.running:
            return
        with self.claimed():
            run = self._last_run()
            if run.finished and run.finished.status == "answered":
                raise SaysoError("This run has its answer. Send a new message to go on.")
            options = options or run.options
            self.check_ready(options)
            events: list[ev.Event] = [ev.RunResumed(parent=run.seq, options=options)]
            if run.finished and _was_cut_off(run):
                events.append(ev.NoteAdded(parent=run.seq, text="Go on where you stopped.", author="sayso"))
            self._start(*events)

    def approve(self, call_id: str, arguments: Json | None = None, offer: Offer | None = None) -> None:
        """`offer` is one from the call's card, which is taken up as well."""
        if offer is not None:
            card = self._call(call_id).approval
            if card is None or offer not in card.offers:
                raise SaysoError("The card does not offer that.")
        self._decide([Decision(call_id, "approve", arguments)], offer)

    def revise(self, call_id: str, arguments: Json) -> None:
        """Show the card for edited arguments, approving nothing."""
        self.decide([Decision(call_id, "revise", arguments)])

    def reject(self, call_id: str, note: str = "") -> None:
        self.decide([Decision(call_id, "reject", note=note)])

    def decide(self, decisions: Sequence[Decision]) -> None:
        """Answer several cards at once, all or none."""
        self._decide(decisions, None)

    def _decide(self, decisions: Sequence[Decision], offer: Offer | None) -> None:
        shown = {each.call: self._call(each.call).approval for each in decisions}
        if len(shown) != len(decisions) or not shown:
            raise SaysoError("Name each call once.")
        with self.claimed():
            for call in map(self._call, shown):
                if not call.awaits_approval:
                    raise SaysoError(f"Call {call.id} is not waiting for approval.")
                if call.approval is not shown[call.id]:
                    raise SaysoError("This card has changed in another Sayso process. Check it once more.")
            events = [each.event(self._call(each.call)) for each in decisions]
            if offer is not None:  # only now, since a refused command must leave no rule behind
                take_up(offer, self._agent.settings)
            self.log.append(*events, durable=True)
            self.resume()

    def answer(self, question_id: str, action: AnswerAction, content: Json | None = None) -> None:
        with self.claimed():
            question = self.conversation.open_questions.get(question_id)
            if question is None:
                raise SaysoError(f"No question {shorten(question_id, 40)} is waiting for an answer.")
            content = storable(content or {}) if action == "accept" else None
            validator = Validator(question.asked.schema, check_formats=True)
            if content is not None and (problems := validator.problems(content)):
                raise SaysoError(f"That answer does not fit the question: {'; '.join(problems)}.")
            call = question.call
            answered = ev.QuestionAnswered(
                parent=call.seq, call=call.id, question=question_id, action=action, content=content
            )
            self.log.append(answered, durable=True)
            self.resume()

    def rate(self, run: Run, good: bool, note: str = "") -> None:
        with self.claimed():
            self.log.append(ev.Rated(parent=run.seq, good=good, note=well_formed(note.strip())))

    def stop(self) -> None:
        if self._drive and self._drive.active:
            self._drive.halt(Ending("stopped"))
        elif self.conversation.runs:
            with self.claimed():
                self._give_up(self._last_run(), "the user stopped the run")

    def leave_unattended(self) -> None:
        """Nobody will answer: at its next wait the run ends as "waiting", and its requests stay pending."""
        if self._drive:
            self._drive.leave_unattended()

    async def undo(self, call_ids: Sequence[str] | None = None) -> list[Call]:
        """Revert these calls, or by default the last run that has changes. Returns what was undone."""
        if self._undoing:
            raise SaysoError("An undo is under way. Wait for it to finish.")
        with self.claimed():
            if not self.running:
                for call in self._last_run().calls:
                    if call.started and not call.finished:
                        close_unfinished(self.log, call, "Sayso was interrupted")
            calls = last_undoable(self.conversation) if call_ids is None else [*map(self._call, call_ids)]
            self._undoing = True
            try:
                await undo(self.log, calls)
            finally:
                self._undoing = False
            return calls

    async def settled(self) -> None:
        """Return when no run is under way."""
        while self._drive:
            await self._drive.over.wait()

    def suspend(self) -> None:
        """End the run for now. Pending cards and questions stay pending."""
        self._queued.clear()
        if self._drive:
            self._drive.halt(Ending("waiting" if self.conversation.waiting else "stopped"))

    async def close(self) -> None:
        self.suspend()
        await self.settled()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other processes out of this conversation, having caught up with what they did."""
        self.log.claim()
        try:
            yield
        finally:
            self.log.release()

    def _start(self, *events: ev.Event) -> None:
        with self.log.telling_afterwards():  # so that listeners find the session running
            self.log.append(*events)
            self.log.claim()  # until the drive is over
            self._drive = Drive(self._agent, self.log, self._last_run(), self._on_drive_over)

    def _on_drive_over(self) -> None:
        self.log.release()
        if not self.running:
            self._drive = None
        while self._queued and not (self._drive and self._drive.ending_now):
            self.send(*self._queued.pop(0))

    def _give_up(self, run: Run, why: str) -> None:
        close_open_calls(self.log, run, why)
        if run.finished is None or run.finished.status == "waiting":
            self.log.append(ev.RunFinished(parent=run.seq, status="stopped"))

    def check_ready(self, options: RunOptions) -> None:
        if options.assistant and slug(options.assistant) != AUTO:
            self._agent.staffing.assistants.get(options.assistant)
        if options.workspace is not None and not Path(options.workspace).is_dir():
            raise SaysoError(f"The workspace {options.workspace} is not there any more. Choose another.")

    def _last_run(self) -> Run:
        if run := self.conversation.last_run:
            return run
        raise SaysoError("Nothing has happened in this conversation yet.")

    def _call(self, call_id: str) -> Call:
        if call := self.conversation.calls.get(call_id):
            return call
        raise SaysoError(f"This conversation has no call {shorten(call_id, 40)}.")


def _was_cut_off(run: Run) -> bool:
    step = run.entries[-1] if run.entries else None
    if not isinstance(step, Step) or step.finished is None or step.calls:
        return False
    return step.finished.reply.finish != "stop" and bool(step.finished.reply.text)
