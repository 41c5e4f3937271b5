"""What a run has to work with: its instructions and its tools."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

from sayso.agent.catalog import Catalog
from sayso.agent.slash import SlashCommands, is_expansion
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import PLAN_TOOL, Run, Step
from sayso.journal.values import RunOptions
from sayso.knowledge.search.embedder import Embedder
from sayso.knowledge.skills import Skills
from sayso.knowledge.tool_search import ToolSearch
from sayso.settings.assistant import Assistant, permits
from sayso.settings.file import SettingsFile
from sayso.tools.contract import SlashCommand, SlashSource, Tool, ToolSource
from sayso.tools.toolbox import FixedTools


@cache
def _standing_instructions() -> str:
    return files("sayso_resources").joinpath("prompts/assistant.md").read_text(encoding="utf-8")


def instructions_for(workspace: str | None) -> str:
    if workspace is None:
        return _standing_instructions() + "No folder is open. To work on files, the user must choose one."
    return _standing_instructions() + "File paths are relative to the user's workspace folder."


class Outfitter:
    def __init__(
        self,
        sources: Sequence[ToolSource],
        slash_sources: Sequence[SlashSource],
        settings: SettingsFile,
        skills: Skills,
        embedder: Embedder,
    ) -> None:
        """`skills` serves as a source of both kinds, whether or not it is listed among them."""
        self.embedder = embedder
        self.search = ToolSearch(embedder)
        self._sources = [source for source in sources if source is not skills]
        self._commands = SlashCommands([skills, *(x for x in slash_sources if x is not skills)])
        self._settings = settings
        self._skills = skills

    async def equip(
        self, log: Log, run: Run, assistant: Assistant, instructions: str, own_tools: Sequence[Tool]
    ) -> Equipment:
        """`instructions` are the assistant's, and `own_tools` those made for this run."""
        await self._skills.kit(run.options, reread=True, permitted=_permitted_skills(assistant))
        sources = [*self._sources, FixedTools(*own_tools)]
        equipment = Equipment(
            log,
            run,
            assistant,
            instructions,
            sources,
            self._commands,
            self._skills,
            self._settings,
            self.search,
        )
        await equipment.restock()
        return equipment

    async def slash_commands(self, options: RunOptions) -> Sequence[SlashCommand]:
        """By name, for completion."""
        return await self._commands.list(options)

    async def searchable(self, options: RunOptions) -> tuple[Sequence[Tool], list[str]]:
        """The tools that find_tools chooses from, and why others are missing."""
        supplies = [await source.tools(options) for source in self._sources]
        tools = sorted((x for x in _usable(supplies, options) if x.provider), key=lambda tool: tool.name)
        return tools, list(_problems(self._sources, options))


class Equipment:
    """One run's `Toolbox`."""

    _catalog: Catalog

    def __init__(
        self,
        log: Log,
        run: Run,
        assistant: Assistant,
        own_instructions: str,
        sources: Sequence[ToolSource],
        commands: SlashCommands,
        skills: Skills,
        settings: SettingsFile,
        search: ToolSearch,
    ) -> None:
        self.instructions = ""
        self._log = log
        self._run = run
        self._assistant = assistant
        self._permitted_skills = _permitted_skills(assistant)
        self._own_instructions = own_instructions
        self._sources = sources
        self._commands = commands
        self._skills = skills
        self._settings = settings
        self._search = search
        self._stock: object = None
        self._offered: tuple[Tool, ...] = ()
        self._problems: list[str] = []
        # A message has been served once a step or an expansion follows it. -1: the run's own is next.
        served = (n for n, x in enumerate(run.entries, 1) if isinstance(x, Step) or is_expansion(x))
        self._next_entry = max(served, default=-1)

    def find(self, name: str) -> Tool | None:
        return self._catalog.find(name)

    def offered(self) -> Sequence[Tool]:
        return self._offered

    async def refresh(self) -> None:
        """Before each step."""
        await self.restock()
        if self._run.steps:  # a tool that was called unseen is needed, and its schema may explain an error
            self._load([call.tool for call in self._run.steps[-1].calls])
        while self._next_entry < len(self._run.entries):
            await self._serve_messages()

    async def restock(self) -> None:
        options = self._run.options
        kit = await self._skills.kit(options, permitted=self._permitted_skills)
        supplies = [await source.tools(options) for source in self._sources]
        budget = self._settings.read().search.tool_budget
        if (kit, supplies, budget) != self._stock:
            self._stock = (kit, supplies, budget)
            permitted = (x for x in _usable([*supplies, kit.tools], options) if self._permits(x.name))
            self._catalog = Catalog(permitted, budget, self._search, self._load)
            self._offered = self._catalog.offered(self._run.thread.loaded_tools)
            parts = (instructions_for(options.workspace), self._own_instructions, kit.instructions)
            self.instructions = "\n\n".join(filter(None, parts))
        self._notice([*kit.problems, *_problems(self._sources, options)])

    def _permits(self, tool: str) -> bool:
        assistant = self._assistant
        # These only page a result that it has been given, and serve the mode that it is in.
        implied = (tool == "read_result" and bool(assistant.tools)) or (
            tool == PLAN_TOOL and assistant.plan_first
        )
        return implied or permits(assistant.tools, tool)

    async def _serve_messages(self) -> None:
        run, texts, expansions = self._run, [], []
        while self._next_entry < len(run.entries):  # more may come while one is being expanded
            entry = run.started if self._next_entry < 0 else run.entries[self._next_entry]
            self._next_entry += 1
            if isinstance(entry, Step) or (isinstance(entry, ev.NoteAdded) and entry.author != "user"):
                continue
            if entry.seq not in self._log.conversation.withheld:
                texts.append(entry.text)
                # A sub-agent's task is a model's words, which run no command.
                if not run.caller and (
                    expansion := await self._commands.expand(entry.text, run.options, run.seq)
                ):
                    expansions.append(expansion)
        if expansions:
            self._log.append(*expansions)  # together, so that after a crash none is taken for done
        for text in (*texts, *(expansion.text for expansion in expansions)):
            self._load(await self._catalog.matches(text, self._offered))

    def _load(self, names: Sequence[str]) -> None:
        if new := self._catalog.unsent(names, self._offered):
            self._log.append(ev.ToolsLoaded(parent=self._run.seq, names=new))
            self._offered = self._catalog.offered(self._run.thread.loaded_tools)

    def _notice(self, problems: list[str]) -> None:
        """Each is told once in a conversation."""
        if problems != self._problems:
            self._problems = problems
            told = {notice.text for run in self._log.conversation.runs for notice in run.notices}
            if new := [text for text in dict.fromkeys(problems) if text not in told]:
                self._log.append(*(ev.Noticed(parent=self._run.seq, text=text) for text in new))


def _permitted_skills(assistant: Assistant) -> tuple[str, ...]:
    return assistant.skills if permits(assistant.tools, "load_skill") else ()


def _usable(supplies: Sequence[Sequence[Tool]], options: RunOptions) -> Iterator[Tool]:
    return (tool for tools in supplies for tool in tools if options.workspace or not tool.needs_workspace)


def _problems(sources: Sequence[ToolSource], options: RunOptions) -> Iterator[str]:
    for source in sources:
        if problems := getattr(source, "problems", None):
            yield from problems(options)
