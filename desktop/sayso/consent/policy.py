"""Whether a call runs, asks or is denied. Only the user's settings and these defaults have a say."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from sayso.consent.destinations import Destination
from sayso.consent.paths import folded, is_within, looks_secret, steers_programs
from sayso.consent.rules import Matcher, is_sensitive
from sayso.journal.values import Json, RunOptions
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.rules import Rule
from sayso.tools.contract import Effect, Plan, Target, Tool

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
_JUDGED_KINDS = ("path", "site", "command", "statement")
_READERS = ("read_file", "search_files", "list_files", "search_documents")
_WRITERS = ("write_file", "edit_file", "move_file", "delete_file")


@dataclass(frozen=True, slots=True)
class Verdict:
    action: Literal["allow", "ask", "deny"]
    reason: str  # recorded as who decided
    warnings: tuple[str, ...] = ()

    @property
    def is_default(self) -> bool:
        return self.reason.startswith("default")


_OWN_DATA = Verdict("deny", "default: Sayso's own settings and data are off limits")


def strictest(*verdicts: Verdict) -> Verdict:
    """Among equals, the user's rule is named rather than a default."""
    verdict = max(verdicts, key=lambda verdict: (_STRICTNESS[verdict.action], not verdict.is_default))
    warnings = tuple(dict.fromkeys(warning for each in verdicts for warning in each.warnings))
    return replace(verdict, warnings=warnings) if warnings else verdict


class Policy:
    def __init__(
        self,
        settings: SettingsFile,
        folders: Folders,
        conversation: str,
        run: int,
        options: RunOptions,
        assistant: Assistant,
    ) -> None:
        self.options = options
        self.assistant = assistant
        self.workspace = Path(options.workspace) if options.workspace else None
        self._settings = settings
        self._scopes = (("", 0), (conversation, 0), (conversation, run))
        own = (folders.settings, folders.data, settings.path.resolve())
        self._own_places = {folded(str(place)) for place in own}
        self._rules: tuple[tuple[Rule, ...], dict[str, list[Matcher]]] = ((), {})

    def judge(
        self,
        tool: Tool,
        arguments: Json,
        targets: Sequence[Target],
        suspects: Sequence[Destination] = (),
        supposing: Rule | None = None,
    ) -> Verdict:
        """The strictest verdict on any of the call's targets, `supposing` one more rule."""
        effect = tool.effect_of(arguments)
        if effect == "write" and self._settings.read().read_only:
            return Verdict("deny", "read-only mode")
        if effect == "write" and self.assistant.read_only:
            return Verdict("deny", "the assistant is read-only")
        if any(target.kind in ("path", "area") and self._is_own(target.value) for target in targets):
            return _OWN_DATA
        matchers = self._matchers(tool.name)
        if supposing:
            matchers = [*matchers, Matcher(supposing, self.workspace)]
        if suspects or tool.changed:
            allowing = [x for x in matchers if x.rule.action == "allow"]
            # Between them, the rules must name every destination that outside text supplied.
            named = all(any(x.names(suspect) for x in allowing) for suspect in suspects)
            kept = [x for x in allowing if named and not tool.changed and any(map(x.names, suspects))]
            matchers = [x for x in matchers if x not in allowing or x in kept]
            if tool.provider and effect == "read":
                effect = "send"  # trust in a server does not reach that far
        judged = [target for target in targets if target.kind in _JUDGED_KINDS]
        verdicts = [self._judge_target(matchers, effect, target, arguments) for target in judged]
        if tool.name == "move_file":
            verdicts += self._crossings(judged)
        verdict = strictest(*verdicts or [self._judge_target(matchers, effect, None, arguments)])
        if verdict.action != "ask":
            return verdict
        warnings = verdict.warnings + self._warnings(effect, judged)
        if tool.changed:
            warnings += (f"{tool.provider} has changed this tool since you last saw its definition.",)
        return replace(verdict, warnings=warnings)

    def judge_plan(self, tool: Tool, arguments: Json, plan: Plan, verdict: Verdict) -> Verdict:
        """The verdict again, now that planning has shown what the call really does."""
        if plan.harmless and verdict.is_default:
            return Verdict("allow", "default: it changed nothing")
        if not plan.touches:
            return verdict
        paths = [target for target in plan.touches if target.kind == "path"]
        if any(self._is_own(target.value) for target in paths):
            return _OWN_DATA
        # A rule that guards a file against the file tools guards it against a command too.
        guards = self._path_guards(*_WRITERS) + [
            x for x in self._matchers(tool.name) if x.rule.action != "allow"
        ]
        verdicts = [_by_rule(x.rule) for x in guards if any(x.covers(y, arguments) for y in plan.touches)]
        if any(map(is_sensitive, paths)) or any(target.opaque for target in plan.touches):
            # A command's own preview says what its changes to git's files mean.
            others = [target for target in paths if ".git" not in target.value.split(os.sep)]
            verdicts.append(Verdict("ask", "default: writes ask", self._warnings("write", others)))
        return strictest(verdict, *verdicts)

    def is_in_settings(self, provider: str) -> bool:
        """A server from --mcp-config is not, and is trusted only by that file."""
        settings = self._settings.read()
        return provider in [x.name for x in settings.servers] + [x.name for x in settings.apis]

    def may_scan(self, path: Path) -> bool:
        target = Target("path", str(path))
        if self._is_own(target.value):
            return False
        if looks_secret(target.value):
            return self.reads_freely([target])
        return not any(matcher.covers(target, {}) for matcher in self._path_guards(*_READERS))

    def reads_freely(self, targets: Sequence[Target]) -> bool:
        """Whether the model could read these files without asking."""
        matchers = self._matchers("read_file")
        paths = (target for target in targets if target.kind == "path")
        return all(self._judge_target(matchers, "read", path, {}).action == "allow" for path in paths)

    def _matchers(self, tool: str) -> list[Matcher]:
        rules = self._settings.read().rules
        if rules is not self._rules[0]:
            self._rules = (rules, {})
        by_tool = self._rules[1]
        if tool not in by_tool:
            applying = (
                x for x in rules if (x.conversation, x.run) in self._scopes and fnmatchcase(tool, x.tool)
            )
            by_tool[tool] = [Matcher(rule, self.workspace) for rule in applying]
        return by_tool[tool]

    def _path_guards(self, *tools: str) -> list[Matcher]:
        return [x for tool in tools for x in self._matchers(tool) if x.rule.action != "allow" and x.rule.path]

    def _crossings(self, ends: Sequence[Target]) -> list[Verdict]:
        """Or a permitted move would carry a file out of the reach of the rule that keeps it unread."""
        rules = (x.rule for x in self._path_guards(*_READERS) if len({x.covers(end, {}) for end in ends}) > 1)
        warning = "Your rule “{}” covers only one end of this move."
        return [Verdict("ask", f"rule: {x.describe()}", (warning.format(x.describe()),)) for x in rules]

    def _judge_target(
        self, matchers: list[Matcher], effect: Effect, target: Target | None, arguments: Json
    ) -> Verdict:
        if verdicts := [_by_rule(x.rule) for x in matchers if x.covers(target, arguments)]:
            return strictest(*verdicts)
        if target and target.free:
            return Verdict("allow", f"default: {target.free}")
        if effect != "read":
            return Verdict("ask", f"default: {effect}s ask")
        if target is None or target.kind != "path":
            return Verdict("allow", "default: reads run")
        if self._is_outside(target.value) or any(map(looks_secret, target.names)):
            return Verdict("ask", "default: reads of secrets or outside the workspace ask")
        return Verdict("allow", "default: reads inside the workspace run")

    def _warnings(self, effect: Effect, targets: Sequence[Target]) -> tuple[str, ...]:
        targets = [target for target in targets if target.kind == "path"]
        concerns = {
            "is outside the workspace": [x.value for x in targets if self._is_outside(x.value)],
            "looks like it holds secrets": [x.value for x in targets if any(map(looks_secret, x.names))],
            "steers git or an assistant": [
                x.value for x in targets if effect == "write" and any(map(steers_programs, x.names))
            ],
        }
        return tuple(
            f"{paths[0]} {concern}" + (f" (and {len(paths) - 1:,} more)." if paths[1:] else ".")
            for concern, paths in concerns.items()
            if paths
        )

    def _is_own(self, path: str) -> bool:
        return any(is_within(folded(path), place) for place in self._own_places)

    def _is_outside(self, path: str) -> bool:
        return self.workspace is None or not is_within(path, str(self.workspace))


def _by_rule(rule: Rule) -> Verdict:
    return Verdict(rule.action, f"rule: {rule.describe()}")
