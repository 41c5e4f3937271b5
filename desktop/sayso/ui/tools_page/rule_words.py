"""Rules and the defaults in plain words."""

from collections.abc import Mapping

from sayso.settings.rules import Rule
from sayso.text import shorten

BUILT_IN = {
    "read_file": "reading files",
    "list_files": "listing files",
    "search_files": "searching files",
    "write_file": "writing files",
    "edit_file": "editing files",
    "move_file": "moving files",
    "delete_file": "deleting files",
    "edit_spreadsheet": "editing spreadsheets",
    "run_command": "commands",
    "run_python": "Python scripts",
    "sql_schema": "reading a database's layout",
    "sql_query": "database queries",
    "sql_execute": "database changes",
    "fetch_url": "fetching pages",
    "web_search": "web searches",
    "search_documents": "searching documents",
    "search_conversations": "searching conversations",
    "remember": "saving memories",
    "load_skill": "loading skills",
    "find_tools": "finding tools",
    "read_result": "reading long results",
    "current_time": "telling the time",
    "update_plan": "making plans",
    "ask_user": "questions to you",
    "delegate": "delegating to sub-agents",
}
VERBS = {"allow": "Allow", "ask": "Ask before", "deny": "Deny"}
DEFAULTS = {
    ("Runs", "good"): (
        "Reading inside the workspace, and read-only queries",
        "Fetching a link that you typed",
        "A command that changes nothing in the sandbox",
        "Read-only tools of a server or API that you trust",
    ),
    ("Asks", "warn"): (
        "Every change to files, databases or memory",
        "Reading outside the workspace, or secret files",
        "Other commands, fetches and web searches",
        "Other tools of servers and APIs",
    ),
    ("Denied", "bad"): ("Sayso's own settings and data, whatever the rules say",),
}


def sentence(rule: Rule) -> str:
    words = [VERBS[rule.action], _subject(rule.tool)]
    if rule.argument and not rule.compares:
        words.append(f"with {rule.argument}")
    for lead, place in (
        ("in", rule.path),
        ("on", rule.site),
        ("starting with", rule.command or rule.statement),
    ):
        words += [f"{lead} “{place}”"] * bool(place)
    bounds = [
        f"{lead} {x:,.15g}"
        for lead, x in (("at least", rule.at_least), ("at most", rule.at_most))
        if x is not None
    ]
    if rule.equals is not None:
        bounds.insert(0, f"“{rule.equals}”" if isinstance(rule.equals, str) else str(rule.equals).lower())
    words += [f"when {rule.argument} is {' and '.join(bounds)}"] * bool(bounds)
    return " ".join(words) + ", also outside the sandbox" * (rule.unconfined and rule.action == "allow")


def scope(conversation: str, run: int, titles: Mapping[str, str]) -> str:
    if not conversation:
        return "Always"
    name = (
        f"“{shorten(titles[conversation], 60)}”" if conversation in titles else "a conversation that is gone"
    )
    return f"Only in one run of {name}" if run else f"Only in {name}"


def _subject(tool: str) -> str:
    provider, _, name = tool.partition("__")
    if tool == "*":
        return "every tool"
    if name == "*":
        return f"every tool of {provider}"
    if any(sign in tool for sign in "*?["):
        return f"tools named like {tool}"
    return f"{name} of {provider}" if name else BUILT_IN.get(tool, tool)
