"""The front end for a person: the answer on stdout; thoughts, calls and prompts on stderr."""

import json
import os
import sys
from typing import TextIO

from sayso.agent.session import Session
from sayso.cli.prompts import Dialogue, ask_approval, ask_question
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.state import Call
from sayso.text import shorten, visible, visible_line

_COLOURS = {"dim": "2", "bold": "1", "red": "31", "green": "32", "yellow": "33"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "dim"}


class Terminal:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._conversation = session.conversation
        # Only a person at a terminal answers: text piped in by accident must not approve anything.
        self.reads_input = sys.stdin is not None and sys.stdin.isatty()
        self._open_line: TextIO | None = None
        self._waiting: dict[str, Call] = {}
        self._dialogue: Dialogue | None = None

    def show(self, event: ev.Event | ev.Delta) -> None:
        match event:
            case ev.TextDelta():
                self._stream(sys.stdout, visible(event.text))
            case ev.ThoughtDelta():
                self._stream(sys.stderr, _paint(visible(event.text), "dim"))
            case ev.StepFinished() | ev.TextWasThought():
                self._end_line()
            case ev.StepRetried():
                self._say(f"{event.reason} Retrying in {event.delay:g} s." if event.delay else event.reason)
            case ev.CallFinished():
                self._show_result(self._conversation.calls[event.call], event)
            case ev.ApprovalRequested() | ev.QuestionAsked() | ev.StillWaiting():
                call = self._conversation.nodes[event.parent]
                assert isinstance(call, Call)
                self.announce(call)

    def begin(self) -> None:
        self._say(f"Conversation {self._conversation.id}", "dim")

    def end(self, finished: ev.RunFinished) -> None:
        if finished.status == "answered":
            return
        if finished.text:
            self._say(finished.text, "red" if finished.status == "failed" else "")
        state = {"waiting": "It waits for you.", "stopped": "Stopped."}.get(
            finished.status, "Nothing is lost."
        )
        self._say(f"{state} To go on: sayso resume {self._conversation.id}")

    def announce(self, call: Call) -> None:
        if not self.reads_input:
            self._show_request(call)
            return
        self._waiting[call.id] = call
        self._prompt_next()

    def take(self, line: bytes) -> None:
        if self._dialogue is not None:
            self._open_line = None
            self._advance(line.decode(sys.stdin.encoding, "replace").rstrip("\r\n"))

    def _prompt_next(self) -> None:
        while self._dialogue is None and self._waiting:
            call = self._waiting.pop(next(iter(self._waiting)))
            questions = [x for x in call.questions if x.id in self._conversation.open_questions]
            if call.awaits_approval or questions:
                self._show_request(call)
                if questions[1:]:
                    self._waiting[call.id] = call
                session = self._session
                self._dialogue = (
                    ask_question(session, questions[0]) if questions else ask_approval(session, call)
                )
                _drop_typed_ahead()
                self._advance(None)

    def _advance(self, reply: str | None) -> None:
        assert self._dialogue is not None
        try:
            prompt = next(self._dialogue) if reply is None else self._dialogue.send(reply)
            self._stream(sys.stderr, _paint(visible(prompt), "bold"))
            return
        except StopIteration:
            pass
        except SaysoError as error:
            self._say(str(error), "red")
            self._waiting |= {x.call.id: x.call for x in self._conversation.open_questions.values()}
            self._waiting |= self._conversation.open_approvals
        self._dialogue = None
        self._prompt_next()

    def _show_request(self, call: Call) -> None:
        for question in call.questions:
            if question.id in self._conversation.open_questions:
                self._say(
                    f"\n{question.asked.asker or 'The assistant'} asks: {question.asked.message}", "yellow"
                )
                return
        if call.approval is None:
            return
        preview = call.approval.preview
        undo = "can be undone" if preview.undoable else "cannot be undone"
        self._say(f"\n{visible_line(preview.summary)}? ({undo})", "yellow")
        text = preview.plain_text
        if preview.shape == "arguments":
            text = f"{text}\n{json.dumps(call.arguments, indent=2, ensure_ascii=False)}".strip()
        # Indented, so that no line of it can pass for one of ours.
        for line in text.removesuffix("\n").split("\n") if text else ():
            self._say(f"  {line}", _DIFF_COLOURS.get(line[:1], "") if preview.shape == "diff" else "")
        for warning in filter(None, (call.approval.notice, *preview.warnings)):
            self._say(f"! {visible_line(warning)}", "red")

    def _show_result(self, call: Call, finished: ev.CallFinished) -> None:
        if finished.status == "ok":
            detail = f" · {finished.detail}" if finished.detail else ""
            self._say(visible_line(f"✓ {finished.title or call.tool}{detail}"), "green")
        else:
            self._say(f"✗ {call.tool}: {shorten(finished.result, 300)}", "red")

    def _stream(self, stream: TextIO, text: str) -> None:
        if self._open_line is not stream:
            self._end_line()
        stream.write(text)
        stream.flush()
        self._open_line = None if text.endswith("\n") else stream

    def _end_line(self) -> None:
        if self._open_line:
            print(file=self._open_line, flush=True)
            self._open_line = None

    def _say(self, text: str, colour: str = "") -> None:
        self._end_line()
        print(_paint(visible(text), colour), file=sys.stderr, flush=True)


def _paint(text: str, colour: str) -> str:
    plain = not colour or not sys.stderr.isatty() or os.environ.get("NO_COLOR")
    return text if plain else f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"


def _drop_typed_ahead() -> None:
    """Keys pressed before a prompt appeared must not answer it."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
