"""Carrying one run from its start to its exit code, for a terminal or a script."""

import asyncio
import signal
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress

from sayso.agent.session import Session
from sayso.cli.json_lines import JsonLines
from sayso.cli.stdin import Lines
from sayso.cli.terminal import Terminal
from sayso.journal import events as ev
from sayso.journal.values import RunOptions
from sayso.text import visible

EXIT_CODES = {"answered": 0, "failed": 1, "waiting": 3, "limit": 4, "stopped": 4}


async def attend_run(flags: Namespace, session: Session, options: RunOptions) -> int:
    front = JsonLines(session) if flags.json else Terminal(session)
    runs = session.conversation.runs
    with session.claimed():
        last = runs[-1].finished if flags.command == "resume" else None
        if last and last.status == "answered":
            front.begin()
            streamed = False
        else:
            streamed = await _attend(flags, session, options, front)
    finished = runs[-1].finished
    assert finished is not None
    if finished.status == "answered" and not flags.json and not streamed:
        print(visible(finished.text))  # a checked answer, or a saved script's result
    front.end(finished)
    return EXIT_CODES[finished.status]


async def _attend(
    flags: Namespace, session: Session, options: RunOptions, front: JsonLines | Terminal
) -> bool:
    """Whether the answer was shown as it streamed."""
    speakers: set[int] = set()
    unwritable: list[OSError] = []
    lines = Lines()
    # Commands piped in ahead are taken before the run looks at anything again. So they answer the
    # requests as those were last shown, never a fresh preview that their sender cannot have seen.
    ahead = []
    while flags.command == "resume" and flags.json and (line := await lines.next(patience=0.05)):
        ahead.append(line)
    news: list[ev.Event | ev.Delta] = []
    stop_collecting = session.subscribe(news.append)
    if flags.command == "run":
        session.send(flags.prompt, options)
    else:
        session.resume(options)
    stop_collecting()

    def show(event: ev.Event | ev.Delta) -> None:
        # A sub-agent's words are not the answer. Its calls and cards are shown like any other.
        is_speech = isinstance(event, ev.TextDelta | ev.ThoughtDelta | ev.TextWasThought)
        if is_speech and session.conversation.run_at(event.parent).caller:
            return
        if isinstance(event, ev.TextDelta):
            speakers.add(event.parent)
        try:
            front.show(event)
        except OSError as error:
            unwritable.append(error)
            session.suspend()  # nobody is watching any more

    async def listen() -> None:
        with suppress(OSError):  # with no way to reply, this is the end of the input
            while await front.wants_input() and (line := await lines.next()):
                front.take(line)
        session.leave_unattended()

    front.begin()
    for event in news:
        show(event)
    session.subscribe(show)
    for call in session.conversation.runs[-1].calls if ahead else ():
        front.announce(call)
    for line in ahead:
        front.take(line)
    _on_signal("SIGINT", session.stop, session)
    _on_signal("SIGTERM", session.suspend, session)
    _on_signal("SIGHUP", session.suspend, session)
    listening = asyncio.create_task(listen())
    await session.settled()
    listening.cancel()
    if unwritable:
        raise unwritable[0]
    return any(step.seq in speakers for step in session.conversation.runs[-1].steps[-1:])


def _on_signal(name: str, action: Callable[[], None], session: Session) -> None:
    loop, number = asyncio.get_running_loop(), getattr(signal, name, None)

    def handle(*_: object) -> None:
        if session.running:  # a second Ctrl+C must not break into the clean-up
            loop.call_soon_threadsafe(action)

    # Windows has no SIGHUP, and nohup has asked that it be ignored.
    if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):
        signal.signal(number, handle)
