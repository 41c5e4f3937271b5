"""Checking each part that Sayso depends on, and naming the fix."""

import asyncio
import sqlite3
import sys
import tempfile
from collections.abc import Awaitable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sayso.agent.roles import on_model
from sayso.engine import Engine
from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.models.local.weights import weights_of
from sayso.models.presets import OWN_SERVER
from sayso.settings.assistant import Assistant
from sayso.settings.databases import Database
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.keys import has_safe_keyring
from sayso.settings.schema import Provider, Settings
from sayso.settings.shelf import Shelf
from sayso.text import count


@dataclass(frozen=True)
class Finding:
    subject: str
    state: Literal["ok", "limited", "broken"]  # "limited": Sayso works, with less
    detail: str
    fix: str = ""


def examine_storage(settings: SettingsFile, folders: Folders) -> list[Finding]:
    """What can be checked even when the engine does not start. It blocks."""
    try:
        settings.read()
        finding = Finding("Settings", "ok", str(settings.path))
    except SaysoError as error:
        finding = Finding("Settings", "broken", str(error), "Correct the line that is named.")
    return [finding, _own_database(folders.data / "sayso.db"), _keyring()]


async def examine(settings: Settings, engine: Engine) -> list[Finding]:
    """It contacts the configured providers, servers and databases, and changes nothing there."""
    checks: list[Awaitable[Finding]] = [_sandbox(engine)]
    checks += (_provider(provider, engine) for provider in settings.providers)
    checks += (_database(database, engine) for database in settings.databases)
    findings = list(await asyncio.gather(*checks))
    if not settings.providers:
        fix = "Add one in Settings, under Models, or run: sayso run PROMPT --model local"
        findings.append(Finding("Providers", "limited", "None is set up.", fix))
    _, problems = await engine.outfitter.searchable(RunOptions())
    fix = "Tools and rules, in the window, shows its log and lets you change or restart it."
    findings += (Finding("Servers", "broken", problem, fix) for problem in problems)
    if not problems:
        connected = f"{count(len(settings.servers), 'MCP server')} and {count(len(settings.apis), 'API')}"
        findings.append(
            Finding("Servers", "ok", connected if settings.servers or settings.apis else "None is set up.")
        )
    skills = [f"{x.path}: {x.problem}" for x in await engine.skills.list() if x.problem]
    for subject, troubles in (
        ("Skills", skills),
        ("Assistants", engine.assistants.problems()),
        ("Recipes", engine.recipes.problems()),
        ("Eval cases", await asyncio.to_thread(engine.evals.cases.problems)),
    ):
        findings += (
            Finding(subject, "broken", trouble, "Correct the file, or remove it.") for trouble in troubles
        )
    return [*findings, *_lost_providers(settings, engine.assistants)]


def _lost_providers(settings: Settings, assistants: Shelf[Assistant]) -> Iterator[Finding]:
    for assistant in (each.item for each in assistants.all()):
        try:
            for choice in (assistant.model, assistant.fast_model):
                on_model(RunOptions(), choice, settings)
        except SaysoError as error:
            fix = "Add that provider, or choose another on the Assistants page."
            yield Finding(f"Assistant {assistant.name}", "broken", str(error), fix)


def _own_database(path: Path) -> Finding:
    if not path.exists():
        return Finding("Database", "ok", f"{path} is made on first use.")
    try:
        with closing(sqlite3.connect(path)) as database:
            verdict = database.execute("PRAGMA quick_check(1)").fetchone()[0]
            database.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict == "ok":
        return Finding("Database", "ok", str(path))
    fix = "Check that you may write to it. If it is damaged, run sayso restore BACKUP, which keeps it."
    return Finding("Database", "broken", f"{path}: {verdict}", fix)


def _keyring() -> Finding:
    import keyring

    backend = keyring.get_keyring()
    if not has_safe_keyring():
        fix = "Install and start GNOME Keyring or KWallet, or give keys in environment variables."
        return Finding("Keyring", "limited", "There is none, so keys last only until Sayso quits.", fix)
    try:
        backend.get_password("sayso", "doctor")
    except Exception as error:  # backends also raise their platforms' own
        return Finding(
            "Keyring", "broken", str(error) or "It is locked.", "Unlock it, then start Sayso again."
        )
    return Finding("Keyring", "ok", backend.name)


async def _sandbox(engine: Engine) -> Finding:
    with tempfile.TemporaryDirectory() as folder:
        reason = await engine.commands.why_no_sandbox(str(Path(folder).resolve()))
    if not reason:
        return Finding("Sandbox", "ok", "Commands are rehearsed before they change anything.")
    linux_fix = "Install bubblewrap 0.11 or newer, and allow it unprivileged user namespaces."
    fix = linux_fix if sys.platform == "linux" else "There is one only on Linux."
    return Finding("Sandbox", "limited", f"Every command asks first, and cannot be undone: {reason}", fix)


async def _provider(provider: Provider, engine: Engine) -> Finding:
    subject, local = f"Provider {provider.name}", engine.models.local
    try:
        if provider.base_url == OWN_SERVER:
            if local.program() and weights_of(provider.model, local.folder).path.is_file():
                return Finding(subject, "ok", "The model and llama-server are on this computer.")
            return Finding(subject, "broken", "It is not downloaded.", "Run: sayso run Hello --model local")
        names = await engine.models.list_models(provider)
    except SaysoError as error:
        return Finding(subject, "broken", str(error), "Check its address and key in Settings.")
    if len(names) > 1 and provider.model not in names:
        return Finding(
            subject, "limited", f"It does not list {provider.model}.", "Choose a model in Settings."
        )
    return Finding(subject, "ok", f"{provider.base_url} answers.")


async def _database(database: Database, engine: Engine) -> Finding:
    subject = f"Database {database.name}"
    try:
        return Finding(subject, "ok", await engine.database_shelf.test(database.url))
    except SaysoError as error:
        return Finding(
            subject, "broken", str(error), "Start its server, or add it again under Tools and rules."
        )
