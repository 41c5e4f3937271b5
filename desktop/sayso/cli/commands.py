"""The commands that need the engine."""

import asyncio
import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from sayso.agent.conversations import Conversations
from sayso.agent.recipes import named_script
from sayso.cli.attend import attend_run
from sayso.cli.documents import add_documents, list_documents, remove_documents, search_documents
from sayso.cli.evals import run_evals
from sayso.cli.json_lines import write_event
from sayso.cli.local_model import prepare_local_model
from sayso.cli.memory import manage_memory
from sayso.cli.options import UsageError, resolve_file, resolve_options, resolve_workspace, with_credentials
from sayso.cli.server_prompts import ask_about_servers
from sayso.cli.stdin import agrees, is_terminal
from sayso.cli.tool_search import search_tools
from sayso.cli.trace import show_trace
from sayso.consent.undo import lasting_writes
from sayso.engine import Engine
from sayso.errors import SaysoError
from sayso.journal.state import Conversation
from sayso.journal.values import RunOptions
from sayso.knowledge.documents import Documents
from sayso.settings.file import SettingsFile
from sayso.settings.folders import needs_confirming
from sayso.text import visible, visible_line
from sayso.upkeep import tour


def run_headless(flags: Namespace, settings: SettingsFile, load_engine: Callable[[], Engine]) -> int:
    async def with_engine() -> int:
        engine = load_engine()
        try:
            return await _dispatch(flags, settings, engine)
        finally:
            await engine.close()

    try:
        return asyncio.run(with_engine())
    except SaysoError as error:
        if flags.command in ("run", "resume") and flags.json:
            write_event("error", message=str(error))
        raise


async def _dispatch(flags: Namespace, settings: SettingsFile, engine: Engine) -> int:
    match flags.command:
        case "undo":
            return await _undo(flags, engine.conversations)
        case "trace":
            log = (
                await engine.evals.trace(flags.conversation)
                or engine.conversations.open(flags.conversation).log
            )
            return (
                await _export(flags, log.conversation, engine)
                if flags.export
                else show_trace(flags, log.conversation)
            )
        case "docs":
            return await _documents(flags, engine.documents)
        case "memory":
            return await manage_memory(flags, engine.memories)
        case "tools":
            config = resolve_file(flags.mcp_config) if flags.mcp_config else None
            return await search_tools(engine.outfitter, RunOptions(mcp_config=config))
        case "eval":
            options = with_credentials(resolve_options(flags, settings.read()), flags, engine.keys)
            await prepare_local_model(engine.models.local, options, may_prompt=not flags.json)
            return await run_evals(flags, options, engine.evals, engine.conversations)
        case "tour":
            flags.command, flags.prompt = "run", tour.MESSAGE
            return await attend_run(flags, engine.conversations.create(), tour.prepare_tour())
    return await _run(flags, settings, engine)


async def _run(flags: Namespace, settings: SettingsFile, engine: Engine) -> int:
    """Both `run` and `resume`."""
    session = engine.conversations.open(flags.conversation) if flags.conversation else None
    last = session.conversation.runs[-1] if session else None
    message = last.started.text if last and flags.command == "resume" else flags.prompt
    if not message.strip():
        raise UsageError("The prompt is empty.")
    earlier = last.options if last else None
    if earlier and flags.command == "run":
        earlier = replace(earlier, schema=None)  # it was for that answer
    options = with_credentials(resolve_options(flags, settings.read(), earlier), flags, engine.keys)
    needs_model = named_script(message, engine.recipes) is None
    if needs_model:
        _require_model(options)
    if session is None and options.workspace is None:
        options = replace(options, workspace=resolve_workspace("."))
    if options.workspace and options.workspace != (earlier and earlier.workspace):
        await _confirm_workspace(options.workspace, settings, may_prompt=not flags.json)
    if needs_model:
        await prepare_local_model(engine.models.local, options, may_prompt=not flags.json)
    await engine.servers.serving(options)  # so that a bad --mcp-config is refused before a run exists
    if not flags.json:
        await ask_about_servers(engine.servers, options)
    await engine.conversations.expire(settings.read().expire_after_days)
    return await attend_run(flags, session or engine.conversations.create(), options)


def _require_model(options: RunOptions) -> None:
    if not options.base_url:
        raise UsageError("No model is set up. Pass --base-url and --model, or add a provider in the window.")
    if not options.model:
        raise UsageError(f"No model is named for {options.base_url}. Pass --model.")


async def _confirm_workspace(workspace: str, settings: SettingsFile, may_prompt: bool) -> None:
    if not needs_confirming(Path(workspace)) or settings.read().workspace(workspace).confirmed:
        return
    risk = f"With {workspace} as the workspace, the model can read nearly all of your files."
    if may_prompt and is_terminal() and await agrees(f"{visible(risk)} Go on?"):
        return
    advice = f"Choose a narrower one with --workspace, or set `confirmed` for it in {settings.path}."
    raise SaysoError(f"{risk} {advice}")


async def _documents(flags: Namespace, documents: Documents) -> int:
    if flags.action in ("add", "remove"):
        return await (add_documents if flags.action == "add" else remove_documents)(documents, flags.paths)
    return await (search_documents if flags.action == "search" else list_documents)(documents)


async def _undo(flags: Namespace, conversations: Conversations) -> int:
    undone = await conversations.open(flags.conversation).undo([flags.call] if flags.call else None)
    for call in undone:
        print(f"Undid: {visible_line(call.label)}")
    for call in () if flags.call else lasting_writes(undone[0].step.run.root):
        print(f"Cannot be undone: {visible_line(call.label)}")
    return 0


async def _export(flags: Namespace, conversation: Conversation, engine: Engine) -> int:
    from sayso.trace.export import export_trace

    if key := os.environ.get("SAYSO_API_KEY", "").strip():
        engine.keys.hold("SAYSO_API_KEY", key)  # so that it is masked too
    await export_trace(conversation, Path(flags.export), engine.redactor)
    return 0
