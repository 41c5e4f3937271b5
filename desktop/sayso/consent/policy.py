"""Whether a call runs, asks or is denied. Only the user's settings and these defaults have a say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from sayso.consent.paths import Glob, is_within, looks_secret, steers_programs
from sayso.journal.values import Json
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.rules import Rule
from sayso.tools.contract import Effect, Plan, Target, Tool

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
_JUDGED_KINDS = ("path", "site", "command", "statement")


@dataclass(frozen=True, slots=True)
class Verdict:
    action: Literal["allow", "ask", "deny"]
    reason: str  # recorded as who decided
    warnings: tuple[str, ...] = ()


def describe_rule(rule: Rule) -> str:
    words = [rule.action, rule.tool]
    if rule.path:
        words.append(f"on {rule.path}")
    for sign, value in (("=", rule.equals), ("≥", rule.at_least), ("≤", rule.at_most)):
        if value is not None:
            words.append(f"when {rule.argument} {sign} {value!r}")
    if rule.conversation:
        words.append("in one conversation")
    return " ".join(words)


class Policy:
    def __init__(
        self, settings: SettingsFile, folders: Folders, workspace: Path | None, conversation: str
    ) -> None:
        self._settings = settings
        self._workspace = workspace
        self._conversation = conversation
        own = (folders.settings, folders.data, settings.path.resolve())
        self._own_places = {str(place).casefold() for place in own}
        self._globs: dict[str, Glob] = {}

    def judge(self, tool: Tool, arguments: Json, targets: Sequence[Target]) -> Verdict:
        """The strictest verdict on any of the call's targets."""
        effect = tool.effect_of(arguments)
        targets = [target for target in targets if target.kind in _JUDGED_KINDS]
        if effect == "write" and self._settings.read().read_only:
            return Verdict("deny", "read-only mode")
        rules = self._rules_for(tool.name, arguments)
        verdicts = [self._judge_target(rules, effect, target) for target in targets]
        verdicts = verdicts or [self._judge_target(rules, effect, None)]
        strictest = max(verdicts, key=lambda verdict: _STRICTNESS[verdict.action])
        if strictest.action == "allow":
            return strictest
        return replace(strictest, warnings=self._warnings(effect, targets))

    def judge_plan(self, tool: Tool, arguments: Json, plan: Plan, verdict: Verdict) -> Verdict:
        """The verdict again, now that planning has shown what the call really does."""
        if plan.harmless and verdict.reason.startswith("default"):
            return Verdict("allow", "default: it changed nothing")
        if not plan.touches:
            return verdict
        touched = self.judge(tool, arguments, plan.touches)
        return touched if touched.action == "deny" else replace(verdict, warnings=touched.warnings)

    def may_scan(self, path: Path) -> bool:
        place = str(path)
        if self._is_own(place) or looks_secret(place):
            rules = self._rules_for("read_file", {})
            return self._judge_target(rules, "read", Target("path", place)).action == "allow"
        return not any(
            rule.action != "allow" and rule.path and self._glob(rule.path).guards(place)
            for tool in ("read_file", "search_files", "list_files")
            for rule in self._rules_for(tool, {})
        )

    def reads_freely(self, targets: Sequence[Target]) -> bool:
        """Whether the model could read these files without asking."""
        rules = self._rules_for("read_file", {})
        paths = (target for target in targets if target.kind == "path")
        return all(self._judge_target(rules, "read", path).action == "allow" for path in paths)

    def _rules_for(self, tool: str, arguments: Json) -> list[Rule]:
        return [
            rule
            for rule in self._settings.read().rules
            if rule.conversation in ("", self._conversation)
            and fnmatchcase(tool, rule.tool)
            and _argument_matches(rule, arguments)
        ]

    def _judge_target(self, rules: list[Rule], effect: Effect, target: Target | None) -> Verdict:
        if target and target.kind == "path" and self._is_own(target.value):
            return Verdict("deny", "default: Sayso's own settings and data are off limits")
        if matching := [rule for rule in rules if self._covers(rule, target)]:
            rule = max(matching, key=lambda rule: _STRICTNESS[rule.action])
            return Verdict(rule.action, f"rule: {describe_rule(rule)}")
        if target and target.free:
            return Verdict("allow", f"default: {target.free}")
        if effect != "read":
            return Verdict("ask", f"default: {effect}s ask")
        if target is None or target.kind != "path":
            return Verdict("allow", "default: reads run")
        if self._is_outside(target.value) or any(map(looks_secret, target.names)):
            return Verdict("ask", "default: reads of secrets or outside the workspace ask")
        return Verdict("allow", "default: reads inside the workspace run")

    def _covers(self, rule: Rule, target: Target | None) -> bool:
        if target is None:
            return not rule.path
        if target.kind != "path":
            return not rule.path and not (rule.action == "allow" and (target.opaque or target.unconfined))
        glob = self._glob(rule.path) if rule.path else None
        if rule.action != "allow":
            return glob is None or any(map(glob.guards, target.names))
        if any(looks_secret(name) or steers_programs(name) for name in target.names):
            return glob is not None and glob.is_literal and glob.grants(target.value)
        return glob.grants(target.value) if glob else not self._is_outside(target.value)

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

    def _glob(self, pattern: str) -> Glob:
        if pattern not in self._globs:
            self._globs[pattern] = Glob(pattern, self._workspace)
        return self._globs[pattern]

    def _is_own(self, path: str) -> bool:
        return any(is_within(path.casefold(), place) for place in self._own_places)

    def _is_outside(self, path: str) -> bool:
        return self._workspace is None or not is_within(path, str(self._workspace))


def _argument_matches(rule: Rule, arguments: Json) -> bool:
    if not rule.argument:
        return True
    value = arguments.get(rule.argument)
    if rule.equals is not None and (
        value != rule.equals or isinstance(value, bool) != isinstance(rule.equals, bool)
    ):
        return False
    if rule.at_least is None and rule.at_most is None:
        return True
    if isinstance(value, bool) or not isinstance(value, int | float):
        # What cannot be compared must not slip past a limit, nor be granted by one.
        return rule.action != "allow" and value is not None
    return (rule.at_least is None or value >= rule.at_least) and (
        rule.at_most is None or value <= rule.at_most
    )
