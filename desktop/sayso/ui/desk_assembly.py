"""Puts together the conversation's page: the desk, and what stands around the message box."""

from sayso.agent.branches import BranchPoint
from sayso.engine import Engine
from sayso.journal.values import RunOptions
from sayso.settings.file import SettingsFile
from sayso.ui.attaching import Attachments
from sayso.ui.bridge import Bridge, Jobs, Link
from sayso.ui.chips import Chips
from sayso.ui.completion import Completion
from sayso.ui.desk import Desk
from sayso.ui.gauges import ContextMeter
from sayso.ui.listing import Listing
from sayso.ui.palette import PALETTE, open_palette
from sayso.ui.plan_panel import PlanPanel
from sayso.ui.resources import pick_resource
from sayso.ui.theme import Theme
from sayso.ui.transcript.outlets import Outlets
from sayso.ui.trust import TrustOffer
from sayso.ui.unsent import UnsentMessages
from sayso.ui.welcome import Welcome
from sayso.ui.window import SETTINGS, Window


def assemble_desk(
    window: Window,
    theme: Theme,
    settings: SettingsFile,
    engine: Engine,
    *,
    bridge: Bridge,
    jobs: Jobs,
    chores: Jobs,
    unsent: UnsentMessages,
    welcome: Welcome,
) -> Desk:
    composer, sidebar = window.composer, window.sidebar

    def branch(conversation_id: str, point: BranchPoint, options: RunOptions) -> None:
        desk.open(engine.conversations.branch(conversation_id, point, options).conversation.id)

    def show_memory(memory_id: str) -> None:
        from sayso.ui.memory_page.page import MemoryPage

        page = window.show_page("Memory")
        assert isinstance(page, MemoryPage)
        page.reveal(memory_id)

    outlets = Outlets(
        branch=branch,
        show_memory=show_memory,
        documents=engine.documents,
        recipes=engine.recipes,
        databases=engine.database_shelf,
    )
    attachments = Attachments(composer, window.middle, chores)
    composer.attached.addWidget(attachments)
    composer.chips.addWidget(attachments.button)
    chips = Chips(window, settings, engine.assistants, jobs)
    desk = Desk(
        window,
        theme,
        bridge,
        jobs,
        chips=chips,
        attachments=attachments,
        unsent=unsent,
        welcome=welcome,
        outlets=outlets,
    )
    trust = TrustOffer(theme, settings, engine.skills, chores)
    plan, meter = PlanPanel(theme), ContextMeter(theme)
    completion = Completion(composer, theme, chores, lambda: engine.outfitter.slash_commands(desk.options))
    for tray in (trust, plan, completion):
        window.trays.addWidget(tray)
    window.gauges.addWidget(meter)
    Listing(sidebar, bridge, chores)

    def show_progress(link: Link) -> None:
        plan.show_thread(link.conversation.main)
        meter.show_thread(link.conversation.main)

    def attach_resource() -> None:
        window.show_conversation()
        pick_resource(attachments, theme, engine.servers, desk.options, chores)

    def attach_files() -> None:
        window.show_conversation()
        attachments.browse()

    def choose_workspace() -> None:
        """A run keeps its own, so the folder then gets a new conversation."""
        desk.new() if desk.link.busy else window.show_conversation()
        chips.workspaces.browse()

    desk.refreshed.connect(show_progress)
    chips.untrusted.connect(trust.show_for)
    chips.models.settings_wanted.connect(lambda: window.show_page(SETTINGS))
    welcome.folder_wanted.connect(chips.workspaces.browse)
    attachments.resource_wanted.connect(attach_resource)
    sidebar.new.clicked.connect(lambda: desk.new())
    sidebar.conversations.chosen.connect(desk.open)
    sidebar.conversations.renamed.connect(bridge.rename)
    sidebar.conversations.deleted.connect(lambda chosen: jobs.start(desk.delete(chosen)))

    add = window.menus.add
    add("File", "New conversation", desk.new, "Ctrl+N")
    add("File", "New conversation with memory off", lambda: desk.new(memory=False), "Ctrl+Shift+N")
    add("File", "Choose a workspace…", choose_workspace, "Ctrl+O")
    add("Conversation", "Attach files…", attach_files, "Ctrl+Shift+A")
    add("Conversation", "Attach an MCP resource…", attach_resource)
    add("Conversation", "Stop", desk.stop, "Ctrl+.")
    add("Go", "The card or question that waits", desk.go_to_waiting, "Ctrl+J")
    add(
        "View",
        PALETTE,
        lambda: open_palette(window, theme, bridge.listing, desk.open),
        "Ctrl+P",
        "Ctrl+Shift+P",
    )
    rename = add(
        "Conversation", "Rename…", lambda: sidebar.conversations.ask_for_title(desk.link), below=True
    )
    delete = add(
        "Conversation", "Delete…", lambda: sidebar.conversations.ask_to_delete(desk.link), below=True
    )
    for command in (rename, delete):
        desk.refreshed.connect(lambda link, command=command: command.setEnabled(bool(link.conversation.runs)))
    return desk
