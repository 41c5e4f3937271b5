"""A server's tools as it lists them, checked one by one and compared with what the user saw."""

import difflib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from sayso.journal.schemas import repaired
from sayso.journal.values import Json
from sayso.text import shorten
from sayso.tools.mcp.records import Record, digest
from sayso.tools.naming import alias

MAX_DEFINITION_BYTES = 500_000

_MEANINGFUL = ("name", "title", "description", "inputSchema", "annotations")


@dataclass(frozen=True)
class Definition:
    written: Json  # the fields that bear on what the tool does, as the server has them
    digest: str
    alias: str
    schema: Json

    @property
    def name(self) -> str:
        return str(self.written["name"])

    @property
    def title(self) -> str:
        return shorten(str(self.written.get("title") or self._hints.get("title") or self.name), 80)

    @property
    def description(self) -> str:
        return str(self.written.get("description") or self.title)

    @property
    def read_only(self) -> bool:
        return self._hints.get("readOnlyHint") is True

    @property
    def destructive(self) -> bool:
        return self._hints.get("destructiveHint") is True and not self.read_only

    @property
    def _hints(self) -> Json:
        hints = self.written.get("annotations")
        return hints if isinstance(hints, dict) else {}


def read_definitions(
    server: str, listed: Sequence[Any], refused: Sequence[str]
) -> tuple[list[Definition], dict[str, str]]:
    """The usable ones, and why each of the others is set aside."""
    usable: dict[str, Definition] = {}
    set_aside = dict.fromkeys(refused, "its x-mcp-header annotations are not valid")
    for number, tool in enumerate(listed, 1):
        name = tool.get("name") if isinstance(tool, dict) else None
        if not isinstance(name, str) or not name:
            set_aside[f"number {number}"] = "it has no name"
        elif name not in set_aside:
            try:
                definition = _read(server, tool)
                if usable.setdefault(definition.alias, definition).digest != definition.digest:
                    del usable[definition.alias]
                    raise ValueError("the server defines it twice, differently")
            except (ValueError, RecursionError) as error:
                set_aside[name] = str(error)
    return list(usable.values()), set_aside


def _read(server: str, tool: Json) -> Definition:
    written = {key: tool[key] for key in _MEANINGFUL if tool.get(key) is not None}
    if len(msgspec.json.encode(written)) > MAX_DEFINITION_BYTES:
        raise ValueError(f"its definition is larger than {MAX_DEFINITION_BYTES // 1000} KB")
    if not isinstance(schema := written.get("inputSchema", {}), dict):
        raise ValueError("its schema is not a JSON object")
    schema = {"type": "object"} | repaired(schema)
    if "object" not in schema["type"]:
        raise ValueError("its arguments are not a JSON object")
    execution = tool.get("execution")
    if isinstance(execution, dict) and execution.get("taskSupport") == "required":
        raise ValueError("it runs only as an MCP task, which Sayso does not support")
    return Definition(written, digest(written), alias(server, tool["name"]), schema)


def compare(record: Record, definitions: Sequence[Definition]) -> dict[str, Json]:
    """Notes tools met for the first time. Returns what the user last saw of each that has changed."""
    if not record.damaged:
        for definition in definitions:
            record.seen.setdefault(definition.name, definition.written)
    last_seen = ((each, record.seen.get(each.name, {})) for each in definitions)
    return {each.name: seen for each, seen in last_seen if digest(seen) != each.digest}


def difference(old: Json, new: Json) -> str:
    """As a unified diff without its header."""
    before, after = (
        json.dumps(x, indent=2, ensure_ascii=False, sort_keys=True).split("\n") for x in (old, new)
    )
    return "\n".join(list(difflib.unified_diff(before, after, lineterm="", n=2))[2:])
