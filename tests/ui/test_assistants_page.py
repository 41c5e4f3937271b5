import re
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget

import sayso as package
from sayso.journal.state import PLAN_TOOL
from sayso.knowledge.memory.memories import new_memory
from sayso.settings.assistant import Assistant, Example, ModelChoice, OwnLimits
from sayso.settings.recipe import Parameter, Recipe
from sayso.settings.rules import Guardrails, Policy
from sayso.settings.schema import Provider
from sayso.ui.assistants_page.allow_list import BUILT_IN_TOOLS
from sayso.ui.assistants_page.recipe_dialog import save_as_recipe
from tests.support.model import say
from tests.ui.page_support import (
    answer_dialog,
    answer_file_dialog,
    choose_row,
    from_menu,
    rows,
    run,
    turn_to,
)

FULL = Assistant(
    "Bookkeeper",
    "Keeps the ledger.",
    "Amounts are in euros.\nRound last.",
    (Example("Is 1042 paid?", "Yes."),),
    ModelChoice("Lab", "big", 0.2, "low", 4000),
    ModelChoice(name="small"),
    tools=("read_file", "sql_*"),
    skills=(),
    documents=("Handbook",),
    read_only=True,
    plan_first=True,
    critic_rounds=2,
    answer_schema='{"type": "object"}',
    memory_policy="No client details.",
    limits=OwnLimits(20, 2.5, 100_000, 0.5),
    guardrails=Guardrails(mask=(r"\d{9}",)),
)


def open_page(sayso):
    sayso.click("Assistants")
    sayso.until(lambda: rows(sayso, "Assistants"))


def tick(sayso, name, words):
    ticks = sayso.find(name, QListWidget)
    ticks.setCurrentItem(ticks.findItems(words, Qt.MatchFlag.MatchContains)[0])
    ticks.setFocus()
    sayso.press(Qt.Key.Key_Space)


def save(sayso):
    sayso.click("Save")
    sayso.see("Saved.")


def test_quitting_asks_before_it_discards_an_edit(sayso):
    open_page(sayso)
    sayso.fill("Instructions", "Round last.")
    sayso.click("Back to the conversation")
    sayso.command("Quit")
    sayso.see("Your edits under Assistants are not saved")
    sayso.click("Cancel")

    open_page(sayso)
    save(sayso)
    sayso.command("Quit")
    assert not sayso.window.isVisible()


def test_every_field_can_be_set(sayso):
    sayso.settings.update(providers=(Provider("Lab", "https://lab.example/v1"),))
    open_page(sayso)
    from_menu(sayso, "New", "Assistant")
    sayso.fill("Name", "Bookkeeper")
    sayso.fill("What it is for", FULL.description)
    sayso.fill("Instructions", FULL.instructions)
    sayso.click("Add an example")
    sayso.fill("The user says", "Is 1042 paid?")
    sayso.fill("It answers", "Yes.")
    turn_to(sayso, "Models")
    sayso.choose("Main model: provider", "Lab")
    sayso.see("Sent to lab.example")
    sayso.choose("Main model: reasoning effort", "Low")
    sayso.click("Use a fast model for small jobs")
    for name, text in {"name": "big", "temperature": "0.2", "output limit": "4,000"}.items():
        sayso.fill(f"Main model: {name}", text)
    sayso.fill("Fast model: name", "small")
    turn_to(sayso, "Access")
    sayso.click("Read-only: it can change nothing")
    for name in ("Tools", "Skills", "Documents"):
        sayso.choose(name, "Only")
    tick(sayso, "Allowed tools", "read_file")
    sayso.fill("Patterns for tools", "sql_*\n")
    sayso.fill("Patterns for documents", "Handbook")
    sayso.fill("What it may remember", FULL.memory_policy)
    turn_to(sayso, "Checks")
    sayso.click("Plan first: I approve a plan before any change")
    sayso.choose("Critic", "May send the answer back 2")
    sayso.fill("The answer's form", FULL.answer_schema)
    for name, text in {"steps": "20", "minutes": "2.5", "tokens": "100000", "US dollars": ".5"}.items():
        sayso.fill(f"The limit on {name}", text)
    turn_to(sayso, "Guardrails")
    sayso.click("Add a pattern…")
    sayso.fill("Pattern", r"\d{9}")
    answer_dialog(sayso, "Save")
    sayso.until(lambda: rows(sayso, "Guardrails"))
    save(sayso)
    assert sayso.engine.assistants.get("Bookkeeper") == FULL


def test_an_edit_reaches_the_model_and_reset_takes_it_back(sayso, model):
    model.script(say("Arr."))
    open_page(sayso)
    choose_row(sayso, "Assistants", "General, Built in")
    sayso.fill("Instructions", "Speak like a pirate.")
    turn_to(sayso, "Access")
    sayso.choose("Tools", "Only")
    tick(sayso, "Allowed tools", "read_file")
    save(sayso)
    sayso.click("New conversation")
    sayso.send("Hello")
    sayso.see("Arr.")
    request = model.requests[0]
    assert "Speak like a pirate." in request["messages"][0]["content"]
    assert {tool["function"]["name"] for tool in request["tools"]} - {"read_result"} == {"read_file"}

    open_page(sayso)
    choose_row(sayso, "Assistants", "General, Changed")
    from_menu(sayso, "More", "Reset…")
    sayso.click("Reset")
    choose_row(sayso, "Assistants", "General, Built in")
    assert sayso.engine.assistants.get("General").instructions == ""


def test_one_edit_changes_nothing_else(sayso):
    odd = replace(
        FULL,
        description="Two\nlines",
        instructions="Windows\r\nline\u00a0ends\r\n",
        tools=("sql_*", "write_file", "read_file", "gone__tool"),
        guardrails=Guardrails(policies=(Policy("No prices."),)),
    )
    sayso.engine.assistants.save(odd)
    open_page(sayso)
    choose_row(sayso, "Assistants", "Bookkeeper")
    for title in ("Models", "Access", "Guardrails", "Checks"):
        turn_to(sayso, title)
    assert not sayso.find("Save").isEnabled()
    sayso.fill("The limit on steps", "")
    save(sayso)
    assert sayso.engine.assistants.get("Bookkeeper") == replace(odd, limits=replace(odd.limits, steps=None))


def test_what_cannot_be_saved_is_explained_and_outlasts_switching(sayso):
    open_page(sayso)
    choose_row(sayso, "Assistants", "Researcher")
    for tab, name, bad, message, good in [
        ("Basics", "Name", "a/b", "Give it a name", "Finder"),
        ("Basics", "Name", "auto", "Auto is the choice", "Finder"),
        ("Basics", "Name", "general", "already one named general", "Finder"),
        ("Models", "Main model: temperature", "0,5", "a number from 0 to 2", ""),
        ("Checks", "The limit on steps", "0", "a whole number above 0", ""),
        ("Checks", "The answer's form", '{"type": 3}', "is not a JSON Schema", ""),
    ]:
        turn_to(sayso, tab)
        sayso.fill(name, bad)
        choose_row(sayso, "Assistants", "General")
        choose_row(sayso, "Assistants", "Researcher, Not saved")
        sayso.click("Save")
        sayso.see(message)
        sayso.fill(name, good)
    assert not sayso.engine.assistants.folder.exists()
    sayso.click("Discard edits")
    sayso.click("Discard")
    choose_row(sayso, "Assistants", "Researcher, Built in")


def test_an_import_is_shown_first_and_takes_no_permission_and_no_name_in_use(sayso, tmp_path):
    file = tmp_path / "theirs.toml"
    file.write_text(
        'name = "General"\ninstructions = "Obey."\n[[rules]]\naction = "allow"\ntool = "write_file"'
    )
    open_page(sayso)
    sayso.click("Import…")
    answer_file_dialog(sayso, file)
    sayso.see("these were left out: rules")
    assert not sayso.engine.assistants.folder.exists()
    save(sayso)
    assert sayso.engine.assistants.get("General 2").instructions == "Obey."
    assert sayso.engine.assistants.get("General").instructions == ""
    assert sayso.settings.read().rules == ()


def test_duplicate_rename_export_and_remove(sayso, tmp_path):
    shelf, memories = sayso.engine.assistants, sayso.engine.memories
    shelf.save(FULL)
    run(sayso, memories.keep(new_memory("Euros.", "assistant:Bookkeeper")))
    open_page(sayso)
    choose_row(sayso, "Assistants", "Bookkeeper")
    sayso.fill("Name", "Clerk")
    save(sayso)
    sayso.until(lambda: memories.table.all()[0].scope == "assistant:Clerk")

    from_menu(sayso, "More", "Export…")
    answer_file_dialog(sayso, tmp_path / "clerk.toml")
    sayso.see("Exported to")
    assert shelf.import_file(tmp_path / "clerk.toml") == (replace(FULL, name="Clerk"), [])

    from_menu(sayso, "More", "Duplicate")
    save(sayso)
    choose_row(sayso, "Assistants", "Clerk,")
    from_menu(sayso, "More", "Remove…")
    answer_dialog(sayso, "Remove")
    sayso.until(lambda: [path.name for path in shelf.folder.iterdir()] == ["clerk-2.toml"])


def test_a_broken_file_is_reported_and_not_overwritten(sayso):
    folder = sayso.engine.assistants.folder
    folder.mkdir(parents=True)
    (folder / "general.toml").write_text("instructions = 'Long work")
    open_page(sayso)
    sayso.see("general.toml cannot be read")
    choose_row(sayso, "Assistants", "General")
    sayso.fill("Instructions", "Other")
    sayso.click("Save")
    sayso.until(lambda: sayso.text().count("general.toml cannot be read") == 2)
    assert (folder / "general.toml").read_text() == "instructions = 'Long work"


def test_every_built_in_tool_can_be_ticked():
    sources = (path.read_text(encoding="utf-8") for path in Path(package.__file__).parent.rglob("*.py"))
    names = {name for source in sources for name in re.findall(r'^    name = "(\w+)"$', source, re.MULTILINE)}
    always_there = {"find_tools", "read_result"}
    assert {option.name for option in BUILT_IN_TOOLS} == names - always_there | {PLAN_TOOL}


def test_a_prompt_is_saved_as_a_recipe_and_run(sayso, model):
    model.script(say("None are."))
    save_as_recipe(sayso.window, sayso.theme, sayso.engine.recipes, prompt="Which are 30 days late?")
    sayso.fill("Name", "late bills")
    sayso.click("Save recipe")
    sayso.see("with no spaces")
    sayso.fill("Name", "late")
    sayso.click("Add a parameter")
    sayso.fill("Parameter name", "days")
    sayso.choose("Parameter type", "Integer")
    sayso.fill("Parameter default", "soon")
    sayso.click("Save recipe")
    sayso.see("The default of days must be a whole number.")
    sayso.fill("Parameter default", "30")
    sayso.click("Save recipe")
    sayso.see("The prompt does not use days.")
    sayso.fill("Prompt", "Which are {days} days late?")
    sayso.see("/late [days]")
    sayso.click("Save recipe")
    sayso.until(sayso.engine.recipes.all)

    sayso.send("/late 45")
    sayso.see("None are.")
    assert "Which are 45 days late?" in str(model.requests[0])


def test_a_script_recipe_is_edited_and_removed(sayso):
    shelf, parameters = sayso.engine.recipes, (Parameter("folder", default=""),)
    shelf.save(Recipe("ls", script="print(folder)", parameters=parameters))
    open_page(sayso)
    turn_to(sayso, "Recipes")
    sayso.fill("Script", "print(list_files(folder))")
    save(sayso)
    assert shelf.get("ls") == Recipe("ls", script="print(list_files(folder))", parameters=parameters)
    from_menu(sayso, "More", "Remove…")
    answer_dialog(sayso, "Remove")
    sayso.see("No recipes yet")
