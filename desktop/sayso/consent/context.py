"""What the gate lends a tool for one call."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from sayso.consent.outcomes import short_handle
from sayso.consent.policy import Policy
from sayso.consent.waits import Waits
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Call, Question
from sayso.journal.values import Change, Json, Preview
from sayso.text import well_formed
from sayso.tools.contract import Answer, Outcome, Tool
from sayso.tools.toolbox import Toolbox

CallTools = Callable[[Call, Sequence[tuple[str, Json]], Sequence[range]], Awaitable[list[Outcome]]]


class LentContext:
    """Implements `tools.contract.CallContext`."""

    def __init__(
        self,
        call: Call,
        log: Log,
        policy: Policy,
        waits: Waits,
        toolbox: Toolbox,
        call_tools: CallTools,
        room: int,
    ) -> None:
        self.workspace = policy.workspace
        self._toolbox = toolbox
        self.conversation = log.conversation
        self.call_id = call.id
        self.options = policy.options
        self.assistant = policy.assistant
        self.room = room
        self.nested = call.caller is not None
        self._call_tools = call_tools
        self.blobs = log.blobs
        self._call = call
        self._log = log
        self._policy = policy
        self._waits = waits
        self._earlier_questions = list(call.questions)

    def may_scan(self, path: Path) -> bool:
        return self._policy.may_scan(path)

    def result_path(self, handle: str) -> Path | None:
        # Looked up among results, because undo copies are blobs too and are not the model's to read.
        if (call := self.conversation.calls.get(handle)) and call.finished:  # put away by a compaction
            return self.blobs.path(call.finished.handle or self.blobs.put(call.finished.result.encode()))
        digests = [call.finished.handle for call in self.conversation.calls.values() if call.finished]
        digests += [attachment.digest for attachment in self.conversation.attachments if attachment.is_text]
        return next((self.blobs.path(x) for x in digests if x and short_handle(x) == handle), None)

    def find_tool(self, name: str) -> Tool | None:
        return self._toolbox.find(name)

    def shown(self, arguments: Json) -> Preview | None:
        card = self._call.approval
        return card.preview if card and arguments == self._call.arguments else None

    def report_progress(self, message: str = "", fraction: float | None = None, output: str = "") -> None:
        if self._call.finished is None:
            progress = ev.CallProgress(
                parent=self._call.seq, message=message, fraction=fraction, output=output
            )
            self._log.stream(progress)

    def restate_changes(self, changes: tuple[Change, ...]) -> None:
        call = self._call
        assert call.started is not None
        self._log.append(replace(call.started, changes=changes), durable=True)

    async def call(self, requests: Sequence[tuple[str, Json]], needs: Sequence[range] = ()) -> list[Outcome]:
        return await self._call_tools(self._call, requests, needs)

    async def ask(self, message: str, schema: Json, asker: str = "", url: str = "") -> Answer:
        call, message = self._call, well_formed(message)
        # A call that is run again after a restart finds its question, and perhaps the answer.
        question = self._earlier_questions.pop(0) if self._earlier_questions else None
        if question and _asks_same(question, message, schema, url):
            if question.answer is None:
                self._log.stream(ev.StillWaiting(parent=call.seq))
        else:
            if question:
                self._earlier_questions.clear()
                self.withdraw_questions()
            number = len(call.questions)
            self._log.append(
                ev.QuestionAsked(
                    parent=call.seq,
                    call=call.id,
                    question=f"{call.id}-{number + 1}",
                    message=message,
                    schema=schema,
                    asker=asker,
                    url=url,
                )
            )
            question = call.questions[number]
        await self._waits.until(call, lambda: question.answer)
        assert question.answer is not None
        return Answer(question.answer.action, question.answer.content)

    def withdraw_questions(self) -> None:
        call = self._call
        for question in call.questions:
            if question.id in self.conversation.open_questions:
                self._log.append(
                    ev.QuestionAnswered(
                        parent=call.seq, call=call.id, question=question.id, action="cancel", withdrawn=True
                    )
                )


def _asks_same(question: Question, message: str, schema: Json, url: str) -> bool:
    asked, withdrawn = question.asked, question.answer and question.answer.withdrawn
    return (asked.message, asked.schema, asked.url) == (message, schema, url) and not withdrawn
