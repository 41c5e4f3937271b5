"""Takes the engine apart, and hands each part of the window what it uses."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QWidget

from sayso.engine import Engine
from sayso.journal.values import RunOptions
from sayso.knowledge.search.model import Status
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.ui.bridge import Bridge, Jobs
from sayso.ui.desk_assembly import assemble_desk
from sayso.ui.housekeeping import Tidier, expire_regularly
from sayso.ui.instance import Request
from sayso.ui.memory_page.count import follow_proposals
from sayso.ui.notifier import Notifier
from sayso.ui.providers import ProviderEditor
from sayso.ui.settings_page import SettingsPage
from sayso.ui.theme import Theme
from sayso.ui.trace.actions import TraceActions
from sayso.ui.unsent import UnsentMessages
from sayso.ui.welcome import Welcome
from sayso.ui.window import SETTINGS, Window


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
    welcome = Welcome(lambda: window.show_page(SETTINGS))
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
    tidier = Tidier(bridge, chores)
    desk.switched.connect(lambda link: tidier.note_shown(link.id))
    if notify:
        desk.waits_unseen.connect(Notifier(window).notify)

    def settings_page() -> SettingsPage:
        providers = ProviderEditor(settings, engine.keys, engine.models, lambda: desk.options)
        providers.changed.connect(desk.adopt_provider)
        page = SettingsPage(settings, theme, providers)
        page.done.connect(window.show_conversation)
        return page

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

        return UsagePage(theme, engine.usage, window.show_conversation)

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
    window.add_page("Usage", usage_page)
    window.add_page("Documents", documents_page)
    window.add_page("Memory", memory_page)
    window.add_page("Assistants", assistants_page)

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
            back=window.show_conversation,
        )

    window.add_page("Changes", changes_page)
    window.add_page("Tools and rules", tools_page)
    window.add_page(SETTINGS, settings_page)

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
        if request.folder:
            desk.new_in(request.folder)

    async def close() -> None:
        desk.close()
        chores.cancel()
        await asyncio.gather(unsent.flush(), chores.finish(), jobs.finish())

    return Assembled(jobs, begin, serve, close)
