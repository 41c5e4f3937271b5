"""The composition root and entry point. The engine is imported late, so that the window shows first."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sayso.cli.entry import run_command_line
from sayso.errors import SaysoError
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders, make_private

if TYPE_CHECKING:
    from sayso.agent.engine import Engine
    from sayso.tools.contract import ToolSource


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if len(arguments) == 2 and arguments[0] == "--embedding-worker":  # a frozen app has no other way in
        from sayso.knowledge.search.worker import serve

        return serve(arguments[1])
    folders = Folders.from_environment(os.environ)
    settings = SettingsFile(folders.settings)
    return run_command_line(
        arguments,
        settings,
        lambda: build_engine(folders, settings, os.environ),
    )


def build_engine(
    folders: Folders,
    settings: SettingsFile,
    environment: Mapping[str, str],
    more_sources: Sequence[ToolSource] = (),
) -> Engine:
    from sayso.agent.conversations import Conversations
    from sayso.agent.engine import Engine
    from sayso.agent.equipment import Outfitter
    from sayso.agent.loop import Agent
    from sayso.journal.store import Store
    from sayso.knowledge.search.embedder import Embedder
    from sayso.knowledge.skills import Skills
    from sayso.models.models import Models
    from sayso.settings.keys import Keys
    from sayso.tools.basics import AskUser, CurrentTime
    from sayso.tools.files import file_tools
    from sayso.tools.mcp.servers import Servers
    from sayso.tools.openapi.apis import Apis
    from sayso.tools.python.scripts import Scripts
    from sayso.tools.results import ReadResult
    from sayso.tools.shell.commands import Commands
    from sayso.tools.sql.databases import Databases
    from sayso.tools.toolbox import FixedTools
    from sayso.tools.web.web import Web

    try:
        make_private(folders.data)
    except OSError as error:
        raise SaysoError(f"Sayso cannot use its data folder {folders.data}: {error.strerror}.") from error
    keys = Keys(folders.keyring_service)
    models = Models(settings, keys, environment)
    built_in = FixedTools(*file_tools(), ReadResult(), AskUser(), CurrentTime())
    servers = Servers(settings, folders, keys, environment)
    apis = Apis(settings, folders, keys)
    databases = Databases(settings, keys)
    commands = Commands(settings, folders, environment)
    scripts, web = Scripts(), Web(settings)
    skills = Skills(settings, folders, environment)
    embedder = Embedder(folders, settings)
    sources = [built_in, commands, scripts, web, databases, servers, apis, *more_sources]
    outfitter = Outfitter(sources, [servers], settings, skills, embedder)
    conversations = Conversations(Store(folders.data), Agent(settings, folders, keys, models, outfitter))
    return Engine(
        conversations=conversations,
        keys=keys,
        models=models,
        outfitter=outfitter,
        servers=servers,
        apis=apis,
        databases=databases,
        commands=commands,
        skills=skills,
        embedder=embedder,
        to_close=(models, servers, apis, databases, scripts, web, embedder),
    )
