"""The front end for a person: the answer on stdout; thoughts, calls and prompts on stderr."""

import asyncio
import json
import os
import sys
import time
from functools import partial
from typing import TextIO

from sayso.agent.session import Session
from sayso.cli.forms import describe_link
from sayso.cli.prompts import Dialogue, ask_approval, ask_approvals, ask_question
from sayso.cli.stdin import drop_typed_ahead, is_terminal
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.state import Call, Question
from sayso.text import shorten, visible, visible_line

_COLOURS = {"dim": "2", "bold": "1", "red": "31", "green": "32", "yellow": "33"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "dim"}
_ASKED_TOGETHER = 3  # or more cards of one tool
_GATHER_SECONDS = 0.2  # for the other cards of a step to arrive


class Terminal:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._conversation = session.conversation
        # Only a person at a terminal answers: text piped in by accident must not approve anything.
        self._interactive = is_terminal()
        self._open_line: TextIO | None = None
        self._held: set[int] = set()  # steps whose text is printed once it is whole
        self._waiting: dict[str, Call] = {}
        self._singly: set[str] = set()
        self._gathering: asyncio.TimerHandle | None = None
        self._dialogue: Dialogue | None = None
        self._prompt = ""  # the last line of the dialogue's latest
        self._prompted = asyncio.Event()
        self._shown: dict[Call, object] = {}  # the cards or the question that the dialogue is about
        self._progress_at = 0.0
        self._in_output = False  # the open line is a call's output

    def show(self, event: ev.Event | ev.Delta) -> None:
        match event:
            case ev.TextDelta() if sys.stdout.isatty():
                self._stream(sys.stdout, visible(event.text))
            case ev.TextDelta():  # a file or a pipe cannot take back a reply that breaks off
                self._held.add(event.parent)
            case ev.ThoughtDelta():
                self._stream(sys.stderr, _paint(visible(event.text), "dim"))
            case ev.StepFinished():
                if event.parent in self._held and event.reply.text:
                    self._stream(sys.stdout, visible(event.reply.text))
                self._end_line()
            case ev.TextWasThought():
                self._end_line()
            case ev.StepRetried():
                self._say(f"{event.reason} Retrying in {event.delay:g} s." if event.delay else event.reason)
            case ev.Noticed():
                self._say(f"! {visible_line(event.text)}", "yellow")
            case ev.CallProgress() if self._dialogue is None:
                self._show_progress(event)
            case ev.CallFinished():
                self._show_result(self._conversation.calls[event.call], event)
            case ev.ApprovalRequested() | ev.QuestionAsked() | ev.StillWaiting():
                call = self._conversation.nodes[event.parent]
                assert isinstance(call, Call)
                self.announce(call)
        if any(self._request_of(call) is not shown for call, shown in self._shown.items()):
            if self._session.steerable:
                self._say("That is no longer asked.", "dim")
            self._waiting = {call.id: call for call in self._shown} | self._waiting
            self._dialogue, self._shown = None, {}
            self._prompt_next()
        elif self._shown and self._open_line is None and self._session.steerable:
            self._repeat_prompt()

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
        if not self._interactive:
            self._show_request(call)
            return
        self._waiting[call.id] = call
        if self._gathering:
            self._gathering.cancel()
        siblings = call.caller.children if call.caller else call.step.calls
        if call.awaits_approval and len(siblings) >= _ASKED_TOGETHER:
            self._gathering = asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._prompt_next)
        else:
            self._prompt_next()

    async def wants_input(self) -> bool:
        """Returns at the next prompt. Reading earlier would suspend a job in the shell's background."""
        while self._interactive and self._dialogue is None:
            self._prompted.clear()
            await self._prompted.wait()
        return self._interactive

    def take(self, line: bytes) -> None:
        if self._dialogue is not None:
            self._open_line = None
            self._advance(line.decode(sys.stdin.encoding, "replace").rstrip("\r\n"))

    def _request_of(self, call: Call) -> Question | ev.ApprovalRequested | None:
        questions = (x for x in call.questions if x.id in self._conversation.open_questions)
        return next(questions, call.approval if call.awaits_approval else None)

    def _prompt_next(self) -> None:
        while self._dialogue is None and self._waiting and self._session.steerable:
            call = self._waiting.pop(next(iter(self._waiting)))
            if (request := self._request_of(call)) is None:
                continue
            calls = [call] if isinstance(request, Question) else self._alike(call)
            for each in calls:
                self._show_request(each)
                self._waiting[each.id] = each  # in case it has more to ask
            self._shown = {each: self._request_of(each) for each in calls}
            if isinstance(request, Question):
                self._dialogue = ask_question(self._session, request)
            elif calls[1:]:
                self._dialogue = ask_approvals(self._session, calls, partial(self._go_singly, calls))
            else:
                self._dialogue = ask_approval(self._session, call)
            drop_typed_ahead()
            self._advance(None)

    def _repeat_prompt(self) -> None:
        """Another call's news has come between the card and its prompt, so this names the card."""
        card, *others = self._shown.values()
        prompt = self._prompt
        if isinstance(card, ev.ApprovalRequested) and not others:
            prompt = f"{visible_line(card.preview.summary)}. {prompt}"
        self._stream(sys.stderr, _paint(prompt, "bold"))

    def _alike(self, call: Call) -> list[Call]:
        alike = [x for x in (call, *self._waiting.values()) if x.tool == call.tool and x.awaits_approval]
        together = len(alike) >= _ASKED_TOGETHER and call.id not in self._singly
        return sorted(alike, key=lambda each: each.seq) if together else [call]

    def _go_singly(self, calls: list[Call]) -> None:
        self._singly.update(call.id for call in calls)
        self._waiting = {call.id: call for call in calls} | self._waiting

    def _advance(self, reply: str | None) -> None:
        assert self._dialogue is not None
        shown, self._shown = self._shown, {}  # the answer itself will change them
        try:
            prompt = next(self._dialogue) if reply is None else self._dialogue.send(reply)
            self._stream(sys.stderr, _paint(visible(prompt), "bold"))
            self._shown, self._prompt = shown, visible(prompt).rpartition("\n")[2]
            self._prompted.set()
            return
        except StopIteration:
            pass
        except SaysoError as error:
            self._say(str(error), "red")
            self._waiting = {call.id: call for call in shown} | self._waiting
        self._dialogue = None
        self._prompt_next()

    def _show_progress(self, progress: ev.CallProgress) -> None:
        # Marked, so that no line of it can pass for one of ours.
        for piece in visible(progress.output.replace("\r\n", "\n")).splitlines(keepends=True):
            margin = "" if self._in_output and self._open_line is sys.stderr else "  │ "
            if margin:
                self._end_line()
            self._stream(sys.stderr, margin + piece)
            self._in_output = True
        share = "" if progress.fraction is None else f"{progress.fraction:.0%}"
        if (share or progress.message) and time.monotonic() - self._progress_at > 1:
            self._progress_at = time.monotonic()
            self._say(f"  … {shorten(f'{share} {progress.message}', 200)}", "dim")

    def _show_request(self, call: Call) -> None:
        if isinstance(question := self._request_of(call), Question):
            asked = question.asked
            message = asked.message.replace("\n", "\n  ")
            self._say(f"\n{visible_line(asked.asker) or 'The assistant'} asks: {message}", "yellow")
            if asked.url and not self._interactive:
                self._say(describe_link(asked.url))
            return
        if call.approval is None or not call.awaits_approval:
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
        for origin in call.approval.origins:
            source = self._conversation.calls.get(origin.call)
            line = f"{shorten(origin.value, 80)} came from {source.tool if source else 'an earlier call'}"
            line += f": {shorten(origin.excerpt, 160)}" if origin.excerpt else ""
            self._say(f"{'!' if origin.suspect else '·'} {line}", "red" if origin.suspect else "dim")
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
        self._in_output = False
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
