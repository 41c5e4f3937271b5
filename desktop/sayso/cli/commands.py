"""run, resume, undo and trace."""

import asyncio
import json
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from sayso.agent.conversations import Conversations
from sayso.agent.session import Session
from sayso.cli.documents import add_documents, list_documents, remove_documents, search_documents
from sayso.cli.json_lines import JsonLines, write_event
from sayso.cli.local_model import prepare_local_model
from sayso.cli.memory import manage_memory
from sayso.cli.options import UsageError, resolve_file, resolve_options, resolve_workspace, with_credentials
from sayso.cli.server_prompts import ask_about_servers
from sayso.cli.stdin import Lines
from sayso.cli.terminal import Terminal
from sayso.cli.tool_search import search_tools
from sayso.cli.trace_text import trace_lines
from sayso.engine import Engine
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.requests import rebuild_request
from sayso.journal.values import RunOptions
from sayso.knowledge.documents import Documents
from sayso.models.presets import OWN_SERVER
from sayso.settings.file import SettingsFile
from sayso.settings.folders import needs_confirming
from sayso.text import count, visible, visible_line
from sayso.trace.report import report

EXIT_CODES = {"answered": 0, "failed": 1, "waiting": 3, "limit": 4, "stopped": 4}


def run_headless(flags: Namespace, settings: SettingsFile, load_engine: Callable[[], Engine]) -> int:
    async def dispatch() -> int:
        engine = load_engine()
        try:
            if flags.command == "undo":
                return await _undo(flags, engine.conversations)
            if flags.command == "trace" and flags.export:
                return await _export(flags, engine)
            if flags.command == "trace":
                return _trace(flags, engine.conversations)
            if flags.command == "docs":
                return await _documents(flags, engine.documents)
            if flags.command == "memory":
                return await manage_memory(flags, engine.memories)
            if flags.command == "tools":
                config = resolve_file(flags.mcp_config) if flags.mcp_config else None
                return await search_tools(engine.outfitter, RunOptions(mcp_config=config))
            session = engine.conversations.open(flags.conversation) if flags.conversation else None
            options = with_credentials(_options(flags, settings, session), flags, engine.keys)
            await engine.servers.serving(options)  # so that a bad --mcp-config is refused before a run exists
            if options.base_url == OWN_SERVER:
                await prepare_local_model(engine.models.local, options.model, may_prompt=not flags.json)
            if not flags.json:
                await ask_about_servers(engine.servers, options)
            await engine.conversations.expire(settings.read().expire_after_days)
            return await _run(flags, session or engine.conversations.create(), options)
        finally:
            await engine.close()

    try:
        return asyncio.run(dispatch())
    except SaysoError as error:
        if flags.command in ("run", "resume") and flags.json:
            write_event("error", message=str(error))
        raise


def _options(flags: Namespace, settings: SettingsFile, session: Session | None) -> RunOptions:
    if flags.command == "run" and not flags.prompt.strip():
        raise UsageError("The prompt is empty.")
    earlier = session.conversation.runs[-1].options if session else None
    if earlier and flags.command == "run":
        earlier = replace(earlier, schema=None)  # it was for that answer
    options = resolve_options(flags, settings.read(), earlier)
    if not options.base_url or not options.model:
        raise UsageError("No model is set up. Pass --base-url and --model, or add a provider in the window.")
    if session is None and options.workspace is None:
        options = replace(options, workspace=resolve_workspace("."))
    if options.workspace and options.workspace != (earlier and earlier.workspace):
        _confirm_workspace(options.workspace, settings, may_prompt=not flags.json)
    return options


def _confirm_workspace(workspace: str, settings: SettingsFile, may_prompt: bool) -> None:
    if not needs_confirming(Path(workspace)) or settings.read().workspace(workspace).confirmed:
        return
    risk = f"With {workspace} as the workspace, the model can read nearly all of your files."
    if may_prompt and sys.stdin and sys.stdin.isatty():
        print(f"{visible(risk)} Go on? [y]es, [n]o: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
    advice = f"Choose a narrower one with --workspace, or set `confirmed` for it in {settings.path}."
    raise SaysoError(f"{risk} {advice}")


async def _run(flags: Namespace, session: Session, options: RunOptions) -> int:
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
        except BrokenPipeError:
            session.suspend()  # nobody is watching any more

    async def listen() -> None:
        while front.reads_input and (line := await lines.next()):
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
    loop = asyncio.get_running_loop()
    signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(session.stop))
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(session.suspend))
    listening = asyncio.create_task(listen())
    await session.settled()
    listening.cancel()
    return any(step.seq in speakers for step in session.conversation.runs[-1].steps[-1:])


async def _documents(flags: Namespace, documents: Documents) -> int:
    if flags.action in ("add", "remove"):
        return await (add_documents if flags.action == "add" else remove_documents)(documents, flags.paths)
    return await (search_documents if flags.action == "search" else list_documents)(documents)


async def _undo(flags: Namespace, conversations: Conversations) -> int:
    for call in await conversations.open(flags.conversation).undo([flags.call] if flags.call else None):
        print(f"Undid: {visible_line(call.finished.title if call.finished else '') or call.tool}")
    return 0


async def _export(flags: Namespace, engine: Engine) -> int:
    from sayso.trace.export import export_trace

    if key := os.environ.get("SAYSO_API_KEY", "").strip():
        engine.keys.hold("SAYSO_API_KEY", key)  # so that it is masked too
    conversation = engine.conversations.open(flags.conversation).conversation
    await export_trace(conversation, Path(flags.export), engine.redactor)
    return 0


def _trace(flags: Namespace, conversations: Conversations) -> int:
    conversation = conversations.open(flags.conversation).conversation
    if flags.request:
        if flags.request > len(conversation.steps):
            raise SaysoError(
                f"There is no step {flags.request}: it has {count(len(conversation.steps), 'step')}."
            )
        if recipe := conversation.steps[flags.request - 1].started.recipe:
            raise SaysoError(f"Step {flags.request} ran the saved script /{recipe}, and made no request.")
        body = rebuild_request(conversation.steps[: flags.request]).body()
        if sys.stdout.isatty():
            print(visible(body.decode()))
        else:
            sys.stdout.buffer.write(body)
    elif flags.json:
        print(json.dumps(report(conversation)))
    else:
        print("\n".join(map(visible_line, trace_lines(conversation))))
    sys.stdout.flush()
    return 0
