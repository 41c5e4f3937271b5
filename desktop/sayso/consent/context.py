"""What the gate lends a tool for one call."""

from pathlib import Path

from sayso.consent.outcomes import short_handle
from sayso.consent.policy import Policy
from sayso.consent.waits import Waits
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Call
from sayso.journal.values import Json
from sayso.text import well_formed
from sayso.tools.contract import Answer


class LentContext:
    """Implements `tools.contract.CallContext`."""

    def __init__(self, call: Call, log: Log, policy: Policy, waits: Waits, workspace: Path | None) -> None:
        self.workspace = workspace
        self.blobs = log.blobs
        self._call = call
        self._log = log
        self._policy = policy
        self._waits = waits
        self._questions_asked = 0

    def may_scan(self, path: Path) -> bool:
        return self._policy.may_scan(path)

    def result_path(self, handle: str) -> Path | None:
        # Looked up among results, because undo copies are blobs too and are not the model's to read.
        for call in self._log.conversation.calls.values():
            if call.finished and call.finished.handle and short_handle(call.finished.handle) == handle:
                return self.blobs.path(call.finished.handle)
        return None

    def report_progress(self, message: str, fraction: float | None = None) -> None:
        if self._call.finished is None:
            self._log.stream(ev.CallProgress(parent=self._call.seq, message=message, fraction=fraction))

    async def ask(self, message: str, schema: Json, asker: str = "") -> Answer:
        call, number = self._call, self._questions_asked
        self._questions_asked += 1
        # A call that is run again after a restart finds its question, and perhaps the answer.
        if number == len(call.questions):
            self._log.append(
                ev.QuestionAsked(
                    parent=call.seq,
                    call=call.id,
                    question=f"{call.id}-{number + 1}",
                    message=well_formed(message),
                    schema=schema,
                    asker=asker,
                )
            )
        elif call.questions[number].answer is None:
            self._log.stream(ev.StillWaiting(parent=call.seq))
        question = call.questions[number]
        await self._waits.until(call, lambda: question.answer)
        assert question.answer is not None
        return Answer(question.answer.action, question.answer.content)
