"""The --json front end: one event a line on stdout, one command a line on stdin."""

import codecs
import json
import sys
from typing import Any

import msgspec

from sayso.agent.decisions import Decision
from sayso.agent.session import Session
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.state import Call, Question
from sayso.journal.values import AnswerAction, Json, Offer


class Command(msgspec.Struct, tag_field="type", tag=str.lower, forbid_unknown_fields=True):
    """Unknown fields are refused: with "argumnets" ignored, the unedited call would run."""


class Approve(Command):
    call: str | list[str]  # a list answers a whole batch
    arguments: Json | None = None
    offer: int | None = None  # which of the request's `offers` to take up, from 0


class Reject(Command):
    call: str | list[str]
    note: str | None = None


class Answer(Command):
    id: str
    action: AnswerAction
    content: Json | None = None


class Message(Command):
    text: str


class Stop(Command):
    pass


_decode = msgspec.json.Decoder(Approve | Reject | Answer | Message | Stop).decode


def write_event(kind: str, **fields: Any) -> None:
    # ASCII only, so that no character can act on a terminal or pass for a line break.
    sys.stdout.write(json.dumps({"type": kind, **fields}) + "\n")
    sys.stdout.flush()


class JsonLines:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._conversation = session.conversation

    def show(self, event: ev.Event | ev.Delta) -> None:
        match event:
            case ev.TextDelta():
                write_event("text_delta", text=event.text)
            case ev.ThoughtDelta():
                write_event("thought_delta", text=event.text)
            case ev.TextWasThought():
                write_event("text_was_thought")
            case ev.CallFinished():
                call = self._conversation.calls[event.call]
                write_event(
                    "tool_finished", call=call.id, tool=call.tool, status=event.status, result=event.result
                )
            case ev.ApprovalRequested() | ev.QuestionAsked() | ev.StillWaiting():
                node = self._conversation.nodes[event.parent]
                assert isinstance(node, Call)
                self.announce(node, event.question if isinstance(event, ev.QuestionAsked) else None)
            case ev.CallProgress():
                node = self._conversation.nodes[event.parent]
                assert isinstance(node, Call)
                write_event(
                    "tool_progress",
                    call=node.id,
                    message=event.message,
                    fraction=event.fraction,
                    output=event.output,
                )
            case ev.Compacted():
                write_event("compacted", before=event.before, after=event.after)
            case ev.Noticed():
                write_event("notice", text=event.text)
            case ev.StepRetried():
                write_event("retrying", reason=event.reason, delay=event.delay)

    def begin(self) -> None:
        write_event("run_started", conversation=self._conversation.id)

    def end(self, finished: ev.RunFinished) -> None:
        write_event("run_finished", status=finished.status, text=finished.text)

    def announce(self, call: Call, only_question: str | None = None) -> None:
        if call.awaits_approval:
            _announce_approval(call)
        for question in call.questions:
            if question.id in self._conversation.open_questions and only_question in (None, question.id):
                _announce_question(question)

    async def wants_input(self) -> bool:
        return True

    def take(self, line: bytes) -> None:
        session = self._session
        if not line.strip():
            return
        try:
            match _decode(line.removeprefix(codecs.BOM_UTF8)):
                case Approve(str(call), arguments, offer):
                    session.approve(call, arguments, None if offer is None else self._offer(call, offer))
                case Approve(list(calls), None, None):
                    session.decide([Decision(call, "approve") for call in calls])
                case Approve():
                    raise SaysoError("`arguments` and `offer` go with one call, not with a list.")
                case Reject(calls, note):
                    names = [calls] if isinstance(calls, str) else calls
                    session.decide([Decision(call, "reject", note=note or "") for call in names])
                case Answer(question, action, content):
                    session.answer(question, action, content)
                case Message() if not session.steerable:  # it would start a second run
                    raise SaysoError("The run is ending. Send this with sayso run --conversation.")
                case Message(text):
                    session.send(text, self._conversation.runs[-1].options)
                case Stop():
                    session.stop()
        except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
            write_event("error", message=f"That is not a command: {str(error)[:300]}.")
        except SaysoError as error:
            write_event("error", message=str(error))

    def _offer(self, call_id: str, number: int) -> Offer:
        call = self._conversation.open_approvals.get(call_id)
        if call is None or call.approval is None or not 0 <= number < len(call.approval.offers):
            raise SaysoError(f"No waiting call {call_id[:40]} has an offer {number}.")
        return call.approval.offers[number]


def _announce_approval(call: Call) -> None:
    assert call.approval is not None
    preview, notice = call.approval.preview, call.approval.notice
    write_event(
        "approval_requested",
        call=call.id,
        tool=call.tool,
        arguments=call.arguments,
        preview={"summary": preview.summary, "text": preview.plain_text, "undoable": preview.undoable},
        warnings=[*filter(None, [notice]), *preview.warnings],
        origins=[msgspec.structs.asdict(origin) for origin in call.approval.origins],
        offers=[offer.label for offer in call.approval.offers],
        parent=caller.id if (caller := call.caller or call.step.run.caller) else None,
        assistant=call.step.run.options.assistant if call.step.run.caller else None,
    )


def _announce_question(question: Question) -> None:
    asked = question.asked
    write_event(
        "question_asked",
        id=question.id,
        call=asked.call,
        asker=asked.asker,
        url=asked.url or None,
        message=asked.message,
        schema=asked.schema,
    )
