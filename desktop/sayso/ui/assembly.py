"""Takes the engine apart, and hands each part of the window what it uses."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, cast

from PySide6.QtWidgets import QWidget

from sayso.engine import Engine
from sayso.journal.state import Conversation, Run
from sayso.journal.values import RunOptions
from sayso.knowledge.search.model import Status
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.ui.about import show_about
from sayso.ui.bridge import Bridge, Jobs
from sayso.ui.desk_assembly import assemble_desk
from sayso.ui.housekeeping import Tidier, expire_regularly
from sayso.ui.instance import Request
from sayso.ui.memory_page.count import follow_proposals
from sayso.ui.notifier import Notifier
from sayso.ui.settings_page import BACKUP, CHECK, SettingsPage
from sayso.ui.theme import Theme
from sayso.ui.trace.actions import TraceActions
from sayso.ui.trials import SAMPLE, TOUR, Trials
from sayso.ui.unsent import UnsentMessages
from sayso.ui.welcome import Welcome
from sayso.ui.window import SETTINGS, Window

if TYPE_CHECKING:
    from sayso.ui.settings_assembly import SetupPages


@dataclass(frozen=True)
class Assembled:
    jobs: Jobs
    begin: Callable[[RunOptions, str], None]  # with what was sent while the engine loaded
    serve: Callable[[Request], None]
    close: Callable[[], Awaitable[None]]


def assemble(
    window: Window, theme: Theme, settings: SettingsFile, folders: Folders, engine: Engine, *, notify: bool
) -> Assembled:
    jobs, chores = Jobs(window), Jobs(window)  # closing waits for the first, and cancels the second
    for each in (jobs, chores):
        each.failed.connect(window.notice.say)
    bridge = Bridge(engine.conversations, jobs, window)
    unsent = UnsentMessages(folders.data / "drafts", window)
    welcome = Welcome(lambda: setup_pages().first_run(trials.buttons()))
    desk = assemble_desk(
        window,
        theme,
        settings,
        engine,
        bridge=bridge,
        jobs=jobs,
        chores=chores,
        unsent=unsent,
        welcome=welcome,
    )
    trials = Trials(window, settings, desk, jobs)
    tidier = Tidier(bridge, chores)
    desk.switched.connect(lambda link: tidier.note_shown(link.id))
    if notify:
        desk.waits_unseen.connect(Notifier(window).notify)

    @cache
    def setup_pages() -> SetupPages:
        from sayso.ui.settings_assembly import SetupPages

        return SetupPages(window, settings, engine, desk, jobs, chores)

    def settings_page() -> QWidget:
        return setup_pages().settings(theme, folders, bridge, unsent)

    def show_settings(section: str) -> None:
        cast(SettingsPage, window.show_page(SETTINGS)).show_section(section)

    def documents_page() -> QWidget:
        from sayso.ui.documents_page.page import DocumentsPage

        return DocumentsPage(theme, settings, engine.documents, engine.embedder, jobs)

    def memory_page() -> QWidget:
        from sayso.ui.memory_page.page import build_memory_page

        return build_memory_page(
            theme, settings, engine.memories, engine.assistants, jobs, lambda: desk.options, desk.open
        )

    def assistants_page() -> QWidget:
        from sayso.ui.assistants_page.page import build_assistants_page

        return build_assistants_page(
            theme,
            settings,
            jobs,
            assistants=engine.assistants,
            recipes=engine.recipes,
            outfitter=engine.outfitter,
            skills=engine.skills,
            memories=engine.memories,
            options=lambda: desk.options,
        )

    def usage_page() -> QWidget:
        from sayso.ui.usage_page.page import UsagePage

        return UsagePage(theme, engine.usage)

    def evals_page() -> QWidget:
        from sayso.ui.evals_page.page import EvalsPage

        return EvalsPage(
            theme,
            settings,
            engine.evals,
            engine.assistants,
            chores=chores,
            options=lambda: desk.options,
        )

    def save_run(conversation: Conversation, run: Run) -> None:
        from sayso.ui.evals_page.saving import save_as_eval

        log = engine.conversations.open(conversation.id).log
        jobs.start(save_as_eval(desk.trace, theme, jobs, engine.evals, log, run))

    desk.trace.eval_wanted.connect(save_run)
    TraceActions(
        desk.trace,
        theme,
        jobs,
        settings,
        engine.conversations,
        engine.redactor,
        open_conversation=desk.open,
        release=bridge.release_unlinked,
    )

    def changes_page() -> QWidget:
        from sayso.ui.changes_page.page import ChangesPage

        page = ChangesPage(theme, engine.conversations, jobs, bridge.release_unlinked, desk.open)
        bridge.recorded.connect(page.refresh)
        bridge.listed.connect(page.refresh)
        return page

    def tools_page() -> QWidget:
        from sayso.ui.tools_page.page import build_tools_page

        return build_tools_page(
            theme,
            settings,
            servers=engine.servers,
            apis=engine.apis,
            databases=engine.database_shelf,
            skills=engine.skills,
            commands=engine.commands,
            embedder=engine.embedder,
            outfitter=engine.outfitter,
            conversations=engine.conversations.list,
            options=lambda: desk.options,
        )

    window.add_page("Changes", changes_page)
    window.add_page("Tools and rules", tools_page)
    window.add_page("Documents", documents_page)
    window.add_page("Memory", memory_page)
    window.add_page("Assistants", assistants_page)
    window.add_page("Usage", usage_page)
    window.add_page("Evals", evals_page)
    window.add_page(SETTINGS, settings_page)
    window.menus.add("File", BACKUP, lambda: show_settings(BACKUP))
    window.menus.add("Help", TOUR, trials.take_tour)
    window.menus.add("Help", SAMPLE, trials.offer_sample)
    window.menus.add("Help", CHECK, lambda: show_settings(CHECK))
    window.menus.add("Help", "About Sayso", lambda: show_about(window), below=True)

    def show_download(status: Status) -> None:
        if status.state == "downloading":
            window.sidebar.download.report("Downloading the search model", status.done, status.total)
        else:
            window.sidebar.download.hide()

    def begin(options: RunOptions, message: str) -> None:
        desk.begin(options, message)
        window.activated.connect(lambda: jobs.start(bridge.reload()))
        engine.embedder.subscribe(show_download)
        follow_proposals(window, engine.memories, jobs, lambda number: window.set_count("Memory", number))
        chores.start(expire_regularly(bridge, settings, unsent))
        for start in (engine.servers.start, engine.documents.start):
            jobs.attempt(start)

    def serve(request: Request) -> None:
        if request.tour:
            trials.take_tour()
        elif request.folder:
            desk.new_in(request.folder)

    async def close() -> None:
        desk.close()
        chores.cancel()
        await asyncio.gather(unsent.flush(), jobs.finish())
        everybodys = window.findChildren(Jobs)  # none may outlive the engine
        for each in everybodys:
            each.cancel()
        await asyncio.gather(*(each.finish() for each in everybodys))

    return Assembled(jobs, begin, serve, close)
