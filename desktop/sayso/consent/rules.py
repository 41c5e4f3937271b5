"""Whether a rule covers a call. An allow rule is read narrowly; ask and deny rules widely."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sayso.consent.destinations import Destination, leaves
from sayso.consent.paths import Glob, folded, is_within, looks_secret, steers_programs
from sayso.journal.values import Json
from sayso.settings.rules import Rule
from sayso.tools.contract import Target

_SHELL_SYNTAX = re.compile(r"[;&|<>`$(){}\n*?\\]")


class Matcher:
    def __init__(self, rule: Rule, workspace: Path | None) -> None:
        self.rule = rule
        self._workspace = workspace
        self._allows = rule.action == "allow"
        self._glob = Glob(rule.path, workspace) if rule.path else None
        places = {"path": rule.path, "command": rule.command, "site": rule.site, "statement": rule.statement}
        self._kind = next((kind for kind, place in places.items() if place), None)

    def covers(self, target: Target | None, arguments: Json) -> bool:
        """`target` is None for a tool that names none, such as an MCP tool."""
        rule = self.rule
        if rule.compares and not self._compares(arguments.get(rule.argument)):
            return False
        if self._kind is None:
            return not self._allows or target is None or self._is_ordinary(target)
        if target is not None:
            return target.kind == self._kind and self._holds(target)
        # Only the arguments can say where such a tool goes.
        named = rule.argument if rule.argument and not rule.compares else None
        values = [value for _, value in leaves(arguments.get(named) if named else arguments)]
        if not self._allows:
            return any(self._holds_text(value) for value in values if isinstance(value, str))
        return bool(named and values) and all(isinstance(x, str) and self._holds_text(x) for x in values)

    def names(self, destination: Destination) -> bool:
        """Whether the rule itself names this destination, or the site, folder or repository that holds it."""
        rule, value = self.rule, destination.value
        if isinstance(rule.equals, str | int) and (wanted := str(rule.equals).casefold()):
            holder = (
                destination.kind in ("url", "path") and f"/{wanted.strip('/')}/" in f"{value.casefold()}/"
            )
            if holder or wanted == value.casefold():
                return True
        if destination.kind == "path":
            return self._glob is not None and self._glob.grants(value)
        if rule.site:
            return self._holds_site(value.rpartition("@")[2] if destination.kind == "address" else value)
        return value in shlex.split(rule.command)

    def _is_ordinary(self, target: Target) -> bool:
        """What an allow rule that names no place may cover."""
        if target.kind != "path":
            return not (target.opaque or target.unconfined)
        inside = self._workspace is not None and is_within(target.value, str(self._workspace))
        return inside and not is_sensitive(target)

    def _holds(self, target: Target) -> bool:
        if self._allows and target.opaque:
            return False
        if self._glob is not None:
            if not self._allows:
                return any(map(self._glob.guards, target.names))
            return self._glob.grants(target.value) and (self._glob.is_literal or not is_sensitive(target))
        if target.kind == "site":
            return self._holds_site(target.value)
        if target.kind == "command":
            return self._holds_command(target)
        wanted, found = self.rule.statement.casefold().split(), target.value.casefold().split()
        return found[: len(wanted)] == wanted or (not self._allows and _in_order(wanted, iter(found)))

    def _holds_text(self, text: str) -> bool:
        if self._kind == "site":
            # It may be a list of recipients.
            parts = [
                x if "/" in x else x.rpartition("@")[2] for x in re.split(r"[\s,;<>]+", text[:4096]) if x
            ]
            if self._allows:
                return (
                    len(text) < 4096
                    and max(1, text.count("@")) <= len(parts)
                    and all(map(self._holds_site, parts))
                )
            return any(map(self._holds_site, parts))
        if self._kind == "path":
            if len(text) > 4096 or "\0" in text or (self._allows and not os.path.isabs(text)):
                return False  # another program's relative path could start anywhere
            path = os.path.abspath(os.path.join(self._workspace or "", os.path.expanduser(text)))
            return self._holds(Target("path", os.path.realpath(path), path))
        if self._kind == "command":
            return self._holds(
                Target("command", text, opaque=bool(_SHELL_SYNTAX.search(text)), unconfined=True)
            )
        return False

    def _holds_command(self, target: Target) -> bool:
        wanted = shlex.split(self.rule.command)
        if self._allows:
            if target.unconfined and not self.rule.unconfined:
                return False
            try:
                return shlex.split(target.value)[: len(wanted)] == wanted
            except ValueError:
                return False
        # In order but anywhere, so that "git push" also stops `sudo /usr/bin/git -C . push`.
        words = re.split(r"[\s;&|()`<>]+", re.sub(r"""['"\\]""", "", target.value))
        return _in_order([*map(os.path.basename, wanted)], map(os.path.basename, words))

    def _holds_site(self, address: str) -> bool:
        try:
            own, other = (urlsplit(x if "://" in x else f"//{x}") for x in (self.rule.site, address.strip()))
            own_port, port = own.port, other.port
        except ValueError:  # a client may still read it, so a denial goes by the host's name alone
            name = re.split("[/:]", self.rule.site.split("://")[-1])[0].removeprefix("*.")
            return not self._allows and name.casefold() in address.casefold()
        own_host, host = (own.hostname or "").rstrip("."), (other.hostname or "").rstrip(".")
        domain = own_host.removeprefix("*.")
        with_subdomains = domain != own_host or not self._allows
        if host not in (domain, f"www.{domain}") and not (with_subdomains and host.endswith(f".{domain}")):
            return False
        if port != own_port and (own_port or (self._allows and port not in (80, 443))):
            return False
        path = unquote(other.path)
        if self._allows and (
            "\\" in address or ".." in path.split("/") or own.scheme not in ("", other.scheme)
        ):
            return False
        return f"{path}/".startswith(f"{own.path.rstrip('/')}/") or (not self._allows and ".." in path)

    def _compares(self, value: object) -> bool:
        rule = self.rule
        if rule.equals is not None:
            if self._allows:
                same = value == rule.equals and isinstance(value, bool) == isinstance(rule.equals, bool)
            else:
                wanted = folded(str(rule.equals))
                same = any(x == rule.equals or folded(str(x).strip()) == wanted for _, x in leaves(value))
            if not same:
                return False
        if rule.at_least is None and rule.at_most is None:
            return True
        if isinstance(value, bool) or not isinstance(value, int | float):
            # What cannot be compared must not slip past a limit, nor be granted by one.
            return not self._allows and value is not None
        too_low = rule.at_least is not None and value < rule.at_least
        return not too_low and (rule.at_most is None or value <= rule.at_most)


def is_sensitive(target: Target) -> bool:
    """No wildcard covers it."""
    return any(looks_secret(name) or steers_programs(name) for name in target.names)


def _in_order(wanted: list[str], found: Iterator[str]) -> bool:
    return all(word in found for word in wanted)
