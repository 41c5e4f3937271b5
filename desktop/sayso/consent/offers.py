"""The narrow rules that a card offers, and taking one up."""

import glob
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from sayso.consent.destinations import Destination
from sayso.consent.rules import is_sensitive
from sayso.errors import SaysoError
from sayso.journal.state import Call
from sayso.journal.values import Json, Offer
from sayso.settings.file import SettingsFile
from sayso.settings.folders import needs_confirming
from sayso.settings.rules import Rule
from sayso.text import shorten
from sayso.tools.contract import Target, Tool

# After these, the next words are the real program, so a shorter prefix would allow anything.
_RUNS_ANYTHING = re.compile(
    r"(ba|z|da|fi)?sh|env|sudo|xargs|find|time|timeout|nice|nohup|exec|eval|python[\d.]*|node|perl|ruby"
    r"|php|g?awk|sed|npx|uvx?|poetry|pipx|docker|ssh|rm|curl|wget"
)
_HOLDERS = ("repo", "repository", "project", "database", "channel", "board", "calendar")

Candidate = tuple[str, dict[str, Any]]  # in words, and as a rule's conditions


def offers_for(
    call: Call,
    conversation: str,
    tool: Tool,
    arguments: Json,
    targets: Sequence[Target],
    suspects: Sequence[Destination],
    workspace: Path | None,
    would_run: Callable[[Rule], bool],
    can_be_trusted: bool,
) -> tuple[Offer, ...]:
    """Only rules under which this very call would have run."""
    offers = []
    if (
        can_be_trusted
        and tool.claims_read_only
        and tool.effect != "read"
        and not tool.changed
        and not suspects
    ):
        offers.append(Offer(f"Trust {tool.provider}, so that its read-only tools run", trust=tool.provider))
    scopes: dict[str, dict[str, Any]] = {"in this conversation": {"conversation": conversation}, "always": {}}
    if tool.effect == "send" and not any(target.kind == "site" for target in targets):
        scopes = {
            "for the rest of this run": {"conversation": conversation, "run": call.step.run.root.seq},
            **scopes,
        }
    # One click must not make a planted destination permanent.
    for words, conditions in _candidates(tool, arguments, targets, workspace) if not suspects else ():
        if would_run(rule := Rule("allow", tool.name, **conditions)):
            for when, scope in scopes.items():
                offers.append(Offer(f"Allow {words} {when}", msgspec.to_builtins(replace(rule, **scope))))
            break
    return tuple(offers)


def take_up(offer: Offer, settings: SettingsFile) -> None:
    current = settings.read()
    if offer.rule is not None:
        rule = msgspec.convert(offer.rule, Rule)
        settings.update(rules=(*(other for other in current.rules if other != rule), rule))
    elif any(server.name == offer.trust for server in current.servers):
        settings.update(
            servers=tuple(replace(x, trusted=x.trusted or x.name == offer.trust) for x in current.servers)
        )
    elif any(api.name == offer.trust for api in current.apis):
        settings.update(
            apis=tuple(replace(x, trusted=x.trusted or x.name == offer.trust) for x in current.apis)
        )
    else:
        raise SaysoError(f"{offer.trust} is no longer in the settings.")


def _candidates(
    tool: Tool, arguments: Json, targets: Sequence[Target], workspace: Path | None
) -> Iterator[Candidate]:
    by_kind = {kind: [x for x in targets if x.kind == kind] for kind in {target.kind for target in targets}}
    if paths := by_kind.get("path"):
        yield from _for_paths(tool, paths, workspace)
    elif sites := by_kind.get("site"):
        site = urlsplit(sites[0].value).netloc.rpartition("@")[2]
        yield f"fetching from {site}", {"site": site}
    elif commands := by_kind.get("command"):
        yield from _for_command(commands[0])
    elif statements := by_kind.get("statement"):
        conditions = {
            "statement": statements[0].value,
            "argument": "database",
            "equals": arguments["database"],
        }
        yield f"{statements[0].value} in {arguments['database']}", conditions
    elif holder := next((name for name in _HOLDERS if isinstance(arguments.get(name), str)), None):
        yield (
            f"{tool.name} for {shorten(arguments[holder], 40)}",
            {"argument": holder, "equals": arguments[holder]},
        )
    else:
        yield tool.name, {}


def _for_paths(tool: Tool, paths: Sequence[Target], workspace: Path | None) -> Iterator[Candidate]:
    first = Path(paths[0].value)
    folder = Path(
        os.path.commonpath([x.value if os.path.isdir(x.value) else Path(x.value).parent for x in paths])
    )
    if any(map(is_sensitive, paths)):
        if tool.effect == "read":
            yield f"{tool.name} of {first.name}", {"path": str(first)}
    elif (
        folder != workspace
        and not needs_confirming(folder)
        and not (workspace and workspace.is_relative_to(folder))
    ):
        yield f"{tool.name} in {folder.name}/", {"path": os.path.join(glob.escape(str(folder)), "**")}
    elif folder == workspace and first.suffix:
        pattern = os.path.join(glob.escape(str(folder)), f"*{glob.escape(first.suffix)}")
        yield f"{tool.name} of {first.suffix} files in {folder.name}/", {"path": pattern}
    else:
        yield f"{tool.name} of {first.name}", {"path": glob.escape(str(first))}


def _for_command(target: Target) -> Iterator[Candidate]:
    if target.opaque:
        return
    words = shlex.split(target.value)
    if not target.unconfined and not _RUNS_ANYTHING.fullmatch(os.path.basename(words[0])):
        words = words[: 2 if words[1:] and words[1].isalpha() else 1]
    prefix = shlex.join(words)
    where = " outside the sandbox" if target.unconfined else ""
    yield f"“{shorten(prefix, 60)}”{where}", {"command": prefix, "unconfined": target.unconfined}
