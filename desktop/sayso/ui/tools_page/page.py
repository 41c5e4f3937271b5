"""The page itself: tabs, whose sections are built when they are first shown."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtWidgets import QStackedWidget, QWidget

from sayso.agent.equipment import Outfitter
from sayso.journal.store import ConversationInfo
from sayso.journal.values import RunOptions
from sayso.knowledge.search.embedder import Embedder
from sayso.knowledge.skills import Skills
from sayso.settings.file import SettingsFile
from sayso.tools.mcp.servers import Servers
from sayso.tools.openapi.apis import Apis
from sayso.tools.shell.commands import Commands
from sayso.tools.sql.shelf import Shelf
from sayso.ui.controls import STRETCH, Label, across, box, down
from sayso.ui.page_bar import PageBar
from sayso.ui.page_parts import tab_bar
from sayso.ui.theme import Theme
from sayso.ui.tools_page.apis import ApisSection
from sayso.ui.tools_page.commands_and_web import CommandsAndWebSection
from sayso.ui.tools_page.databases import DatabasesSection
from sayso.ui.tools_page.guardrails import GuardrailsEditor
from sayso.ui.tools_page.rules import RulesSection
from sayso.ui.tools_page.servers import ServersSection
from sayso.ui.tools_page.skills import SkillsSection


class ToolsPage(QWidget):
    def __init__(self, builders: Mapping[str, Callable[[], QWidget]]) -> None:
        super().__init__()
        self._builders = builders
        self._built: dict[str, QWidget] = {}
        self._sections = QStackedWidget()
        self._tabs = tab_bar("Sections", *builders)
        self._tabs.setUsesScrollButtons(True)
        self._tabs.currentChanged.connect(lambda index: self.show_section([*builders][index]))
        header = PageBar(Label("Tools and rules", "title"), STRETCH)
        tabs = box(across(self._tabs, pad=(24, 6, 8, 0)), "bar")
        self.setLayout(down(header, tabs, self._sections, gap=0))
        self.show_section(next(iter(builders)))

    def show_section(self, title: str) -> None:
        if title not in self._built:
            self._built[title] = self._builders[title]()
            self._sections.addWidget(self._built[title])
        self._sections.setCurrentWidget(self._built[title])
        self._tabs.setCurrentIndex([*self._builders].index(title))


def build_tools_page(
    theme: Theme,
    settings: SettingsFile,
    *,
    servers: Servers,
    apis: Apis,
    databases: Shelf,
    skills: Skills,
    commands: Commands,
    embedder: Embedder,
    outfitter: Outfitter,
    conversations: Callable[[], Sequence[ConversationInfo]],
    options: Callable[[], RunOptions],
) -> ToolsPage:
    """`options` are those of the conversation on screen."""

    def workspace() -> str | None:
        return options().workspace

    async def connected_tools() -> Sequence[str]:
        names = {tool.name for tool in (await outfitter.searchable(options()))[0]}
        return sorted(names.union(query.tool for query in settings.read().saved_queries))

    def guardrails() -> QWidget:
        about = (
            "Patterns hide or stop text. Policies are requirements in plain language, which a model checks."
        )
        editor = GuardrailsEditor(
            theme, lambda: settings.read().guardrails, lambda x: settings.update(guardrails=x)
        )
        return box(down(Label(about, "muted", wrap=True), editor, gap=12, pad=(24, 18, 24, 14)))

    return ToolsPage(
        {
            "Servers": lambda: ServersSection(theme, servers, embedder, options),
            "APIs": lambda: ApisSection(theme, apis),
            "Databases": lambda: DatabasesSection(theme, settings, databases),
            "Skills": lambda: SkillsSection(theme, settings, skills, workspace),
            "Rules": lambda: RulesSection(theme, settings, conversations, connected_tools),
            "Guardrails": guardrails,
            "Commands and web": lambda: CommandsAndWebSection(settings, commands, workspace),
        },
    )
