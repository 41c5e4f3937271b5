"""Tool names that any model takes. Each depends on its own provider and tool alone, so it never shifts."""

import hashlib
import re

from sayso.settings.rules import Rule

MAX_NAME = 64
_MAX_PREFIX = 40


def prefix(provider: str) -> str:
    """It has no `__` and does not end in `_`, so no tool can pass for another provider's."""
    plain = re.sub(r"[^A-Za-z0-9-]+", "_", provider).strip("_")
    if plain == provider and 0 < len(plain) <= _MAX_PREFIX:
        return plain
    return _marked(plain or "server", provider, _MAX_PREFIX)


def alias(provider: str, tool: str) -> str:
    start = f"{prefix(provider)}__"
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", tool)
    room = MAX_NAME - len(start)
    return start + (
        tool if plain == tool and len(tool) <= room else _marked(plain.strip("_") or "tool", tool, room)
    )


def _marked(plain: str, original: str, room: int) -> str:
    mark = hashlib.sha256(original.encode(errors="surrogatepass")).hexdigest()[:6]
    return f"{plain[: room - len(mark) - 1].rstrip('_')}_{mark}"


def without_allowances(rules: tuple[Rule, ...], provider: str) -> tuple[Rule, ...]:
    """When a provider is removed its allow rules go too, so that another of that name starts with none."""
    own = f"{prefix(provider)}__"
    return tuple(rule for rule in rules if rule.action != "allow" or not rule.tool.startswith(own))
