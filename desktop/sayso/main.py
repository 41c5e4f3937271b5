"""The composition root and entry point. The engine is imported late, so that the window shows first."""

import atexit
import gc
import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from sayso.cli.entry import run_command_line
from sayso.errors import SaysoError
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders, make_private

if TYPE_CHECKING:
    from sayso.engine import Engine
    from sayso.tools.contract import ToolSource

# A frozen app has no interpreter to start, so it starts itself with one of these.
_CHILDREN = {
    "--embedding-worker": ("sayso.knowledge.search.worker", "serve"),
    "--indexing-worker": ("sayso.knowledge.documents.worker", "serve"),
    "--clinic-server": ("sayso.evals.sample", "serve_clinic"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] in _CHILDREN:
        module, function = _CHILDREN[arguments[0]]
        return int(getattr(import_module(module), function)(*arguments[1:]))
    atexit.register(gc.freeze)  # or Python spends 0.15 s taking apart what the system frees at once
    folders = Folders.from_environment(os.environ)
    settings = SettingsFile(folders.settings)
    return run_command_line(
        arguments,
        settings,
        folders,
        lambda: build_engine(folders, settings, os.environ),
    )


def build_engine(
    folders: Folders,
    settings: SettingsFile,
    environment: Mapping[str, str],
    more_sources: Sequence[ToolSource] = (),
) -> Engine:
    from sayso.agent.conversations import Conversations
    from sayso.agent.equipment import Outfitter
    from sayso.agent.learning import Learner
    from sayso.agent.loop import Agent
    from sayso.agent.recipes import Recipes
    from sayso.agent.staffing import Staffing
    from sayso.consent.paths import looks_secret
    from sayso.engine import Engine
    from sayso.evals.evals import Evals
    from sayso.journal.store import Store
    from sayso.knowledge.documents import Documents
    from sayso.knowledge.memory.memories import Memories
    from sayso.knowledge.memory.recall import MemoryRecall
    from sayso.knowledge.memory.table import MemoryTable
    from sayso.knowledge.memory.tools import MemoryTools
    from sayso.knowledge.search.database import LAYOUT
    from sayso.knowledge.search.embedder import Embedder
    from sayso.knowledge.skills import Skills
    from sayso.models.local.local_models import LocalModels
    from sayso.models.models import Models
    from sayso.settings.assistant import Assistant
    from sayso.settings.keys import Keys
    from sayso.settings.recipe import Recipe
    from sayso.settings.shelf import Shelf
    from sayso.tools.basics import AskUser, CurrentTime
    from sayso.tools.files import file_tools
    from sayso.tools.mcp.servers import Servers
    from sayso.tools.openapi.apis import Apis
    from sayso.tools.python.scripts import Scripts
    from sayso.tools.results import ReadResult
    from sayso.tools.shell.commands import Commands
    from sayso.tools.spreadsheet.tool import EditSpreadsheet
    from sayso.tools.sql.databases import Databases
    from sayso.tools.sql.shelf import Shelf as DatabaseShelf
    from sayso.tools.toolbox import FixedTools
    from sayso.tools.web.web import Web
    from sayso.trace.redaction import Redactor
    from sayso.trace.telemetry import TelemetryExporter
    from sayso.trace.usage import Ledger
    from sayso.upkeep.backup import finish_restore
    from sayso.upkeep.tour import ScriptedGuide

    try:
        make_private(folders.data)
    except OSError as error:
        raise SaysoError(f"Sayso cannot use its data folder {folders.data}: {error.strerror}.") from error
    finish_restore(folders)
    keys = Keys(folders.keyring_service)
    models = Models(settings, keys, environment, LocalModels(folders.data, environment), ScriptedGuide())
    built_in = FixedTools(*file_tools(), EditSpreadsheet(), ReadResult(), AskUser(), CurrentTime())
    servers = Servers(settings, folders, keys, environment)
    apis = Apis(settings, folders, keys)
    databases = Databases(settings, keys)
    commands = Commands(settings, folders, environment)
    scripts, web = Scripts(), Web(settings)
    skills = Skills(settings, folders, environment)
    embedder = Embedder(folders, settings)
    store = Store(folders.data)
    memories = Memories(MemoryTable(store), embedder, folders.data / f"memories-{LAYOUT}.index")
    documents = Documents(settings, folders, embedder, databases, looks_secret)
    assistants = Shelf(Assistant, "assistant", folders.settings)
    recipe_shelf = Shelf(Recipe, "recipe", folders.settings)
    recipes = Recipes(recipe_shelf)
    sources: list[ToolSource] = [
        built_in,
        MemoryTools(memories, store, settings),
        documents,
        commands,
        scripts,
        web,
        databases,
        servers,
        apis,
        *more_sources,
    ]
    outfitter = Outfitter(sources, [recipes, servers], settings, skills, embedder)
    staffing = Staffing(settings, keys, models, assistants)
    agent = Agent(
        settings, folders, staffing, outfitter, recipes, [MemoryRecall(memories, settings), documents]
    )
    redactor = Redactor(settings, keys, assistants)
    telemetry = TelemetryExporter(settings, keys, redactor)
    conversations = Conversations(store, agent, Learner(memories, settings, staffing), telemetry.notice)
    evals = Evals(folders, environment, staffing, recipes, embedder, redactor)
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
        database_shelf=DatabaseShelf(settings, keys, folders),
        documents=documents,
        redactor=redactor,
        usage=Ledger(store),
        telemetry=telemetry,
        evals=evals,
        memories=memories,
        assistants=assistants,
        recipes=recipe_shelf,
        to_close=(
            evals,
            telemetry,
            documents,
            memories,
            models,
            servers,
            apis,
            databases,
            scripts,
            web,
            embedder,
        ),
    )
