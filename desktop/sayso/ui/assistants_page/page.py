"""Assistants and recipes."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtWidgets import QStackedWidget, QWidget

from sayso.agent.equipment import Outfitter
from sayso.journal.values import RunOptions
from sayso.knowledge.documents.sources import name_of, root_of
from sayso.knowledge.memory.memories import Memories
from sayso.knowledge.memory.table import scope_of
from sayso.knowledge.skills import Skills
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.settings.recipe import Recipe
from sayso.settings.shelf import Shelf
from sayso.ui.assistants_page.allow_list import Option
from sayso.ui.assistants_page.editor import AssistantForm, Stock
from sayso.ui.assistants_page.recipe_form import RecipeForm
from sayso.ui.assistants_page.section import Section
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, down
from sayso.ui.page_bar import PageBar
from sayso.ui.page_parts import menu_button, tab_bar
from sayso.ui.theme import Theme


def build_assistants_page(
    theme: Theme,
    settings: SettingsFile,
    jobs: Jobs,
    *,
    assistants: Shelf[Assistant],
    recipes: Shelf[Recipe],
    outfitter: Outfitter,
    skills: Skills,
    memories: Memories,
    options: Callable[[], RunOptions],
) -> AssistantsPage:
    async def connected_tools() -> list[Option]:
        tools, _ = await outfitter.searchable(options())
        return [Option(tool.name, tool.name) for tool in tools]

    async def skill_names() -> list[Option]:
        listed = await skills.list(options().workspace)
        return [Option(x.name, f"{x.name}: {x.description}") for x in listed if not x.problem]

    async def sources() -> list[Option]:
        return [
            Option(root_of(x), f"{name_of(x)} ({x.path})") if x.path else Option(x.name, f"{x.name} (query)")
            for x in settings.read().documents.sources
        ]

    async def move_memories(old: str, new: str) -> None:
        before, after = (scope_of("assistant", None, name) for name in (old, new))
        if moved := [replace(x, scope=after) for x in await memories.all() if x.scope == before]:
            await asyncio.to_thread(memories.table.put, *moved)

    stock = Stock(connected_tools, skill_names, sources)
    assistant_section = Section[Assistant](
        theme,
        assistants,
        "assistant",
        jobs,
        lambda assistant, form_jobs: AssistantForm(theme, settings.read(), stock, form_jobs, assistant),
        lambda assistant: (assistant.name, assistant.description),
    )
    assistant_section.renamed.connect(lambda old, new: jobs.start(move_memories(old, new)))
    recipe_section = Section[Recipe](
        theme,
        recipes,
        "recipe",
        jobs,
        lambda recipe, form_jobs: RecipeForm(theme, recipe, scrolls=True),
        lambda recipe: (f"/{recipe.name} {recipe.usage}", recipe.description or recipe.prompt or "A script"),
    )
    return AssistantsPage(assistant_section, recipe_section)


class AssistantsPage(QWidget):
    def __init__(self, assistants: Section[Assistant], recipes: Section[Recipe]) -> None:
        super().__init__()
        recipes.empty.say(
            "No recipes yet",
            "A recipe is a prompt or a script that you run as /name. "
            "Save one from a message or a script in a conversation, or press New.",
        )
        self._assistants, self._recipes = assistants, recipes
        self._tabs = tab_bar("Section", "Assistants", "Recipes")
        sections = QStackedWidget()
        for section in (assistants, recipes):
            sections.addWidget(section)
        self._tabs.currentChanged.connect(sections.setCurrentIndex)
        new, menu = menu_button("New")
        menu.addAction("Assistant", self._new_assistant)
        menu.addAction("Recipe with a prompt", lambda: self._new_recipe("Summarise the week's changes.", ""))
        menu.addAction("Recipe with a script", lambda: self._new_recipe("", 'print(list_files("."))'))
        bring = Button("Import…", self._import, "link")
        self.setLayout(down(PageBar(self._tabs, STRETCH, bring, new), sections, gap=0))

    def _new_assistant(self) -> None:
        self._tabs.setCurrentIndex(0)
        self._assistants.begin(Assistant("New assistant"))

    def _new_recipe(self, prompt: str, script: str) -> None:
        self._tabs.setCurrentIndex(1)
        self._recipes.begin(Recipe("new-recipe", prompt=prompt, script=script))

    def _import(self) -> None:
        (self._recipes if self._tabs.currentIndex() else self._assistants).ask_to_import()
