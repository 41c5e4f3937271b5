"""From a function call in a script to a tool call, and back."""

import math
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from itertools import product
from pathlib import PurePath
from typing import Any

import msgspec

from sayso.journal.values import Json
from sayso.text import shorten
from sayso.tools.contract import CallContext, Outcome, Tool
from sayso.tools.sql.results import DECIMAL

BY_NAME = "call_tool"  # call_tool("name", …), for a name that Python cannot spell

_EXCEPTIONS: dict[str, type[Exception]] = {
    "rejected": PermissionError,
    "denied": PermissionError,
    "invalid": ValueError,
}


@dataclass(frozen=True, slots=True)
class ToolCall:
    tool: Tool
    arguments: Json
    key: bytes  # the same for equal calls

    def __str__(self) -> str:
        return signature(self.tool.name, self.arguments)


def signature(tool: str, arguments: Json) -> str:
    written = (f"{name}={shorten(repr(value), 160)}" for name, value in arguments.items())
    return f"{tool}({shorten(', '.join(written), 500)})"


def tool_named(name: str, context: CallContext) -> Tool | None:
    """A script writes the hyphens in a server's or a tool's name as underscores."""
    spellings = product(*((part, part.replace("_", "-")) for part in name.split("__", 1)))
    return next(filter(None, (context.find_tool("__".join(parts)) for parts in spellings)), None)


def bind(name: str, positional: tuple[Any, ...], keywords: Json, context: CallContext) -> ToolCall:
    """Raises NameError or TypeError, for the script."""
    if name == BY_NAME and positional:
        name, positional = str(positional[0]), positional[1:]
    tool = tool_named(name, context)
    if tool is None:
        raise NameError(f"name {name!r} is not defined")
    properties, required = tool.schema.get("properties", {}), tool.schema.get("required", [])
    names = list(dict.fromkeys([*required, *properties]))
    usage = f"Call it as {name}({', '.join(x if x in required else f'{x}=…' for x in names)})."
    if len(positional) == 1 and not keywords and _is_all_arguments(positional[0], names, properties):
        keywords, positional = positional[0], ()
    if len(positional) > len(names) or not keywords.keys().isdisjoint(names[: len(positional)]):
        raise TypeError(f"{name}() got too many arguments. {usage}")
    given = dict(zip(names, positional, strict=False)) | keywords
    if missing := [x for x in required if x not in given]:
        raise TypeError(f"{name}() lacks {', '.join(missing)}. {usage}")
    unknown = [x for x in given if x not in names]
    if unknown and tool.schema.get("additionalProperties") is False:
        raise TypeError(f"{name}() has no argument {', '.join(unknown)}. {usage}")
    if tool.name in ("sql_query", "sql_execute") and "parameters" in given:
        given["parameters"] = _keeping_decimals(given["parameters"])
    try:
        arguments = {
            x: _as_json(value)
            for x, value in given.items()
            if value is not None or x in required or _takes_null(properties.get(x))
        }
    except RecursionError:
        raise TypeError(f"The arguments of {name}() are nested too deeply.") from None
    return ToolCall(tool, arguments, msgspec.json.encode([tool.name, arguments]))


def _is_all_arguments(value: object, names: list[str], properties: Json) -> bool:
    """As in move_file({"path": …, "to": …})."""
    if not isinstance(value, dict) or not value.keys() <= set(names):
        return False
    first = properties.get(names[0]) if names else None
    return not isinstance(first, dict) or first.get("type") not in ("object", None)


def _takes_null(schema: object) -> bool:
    return not isinstance(schema, dict) or "null" in schema.get("type", "null")


def _keeping_decimals(parameters: object) -> object:
    """As text, the database would have to guess their type."""
    if isinstance(parameters, list):
        return [_keeping_decimals(row) if isinstance(row, dict) else row for row in parameters]
    if isinstance(parameters, dict):
        return {name: {DECIMAL: str(x)} if isinstance(x, Decimal) else x for name, x in parameters.items()}
    return parameters


def _as_json(value: object) -> Any:
    match value:
        case float() if not math.isfinite(value):
            raise TypeError(f"{value} cannot be passed to a tool.")
        case None | str() | int() | float():
            return value
        case list() | tuple() | set() | frozenset():
            return [_as_json(item) for item in value]
        case dict():
            return {str(key): _as_json(item) for key, item in value.items()}
        case date() | time():
            return value.isoformat()
        case Decimal() | PurePath():
            return str(value)
    raise TypeError("A tool takes text, numbers, lists and dicts. Convert this value to one of them.")


def returned(call: ToolCall, outcome: Outcome) -> Any:
    """The call's value in the script, or the exception to raise there."""
    if outcome.status == "ok":
        return outcome.text if outcome.data is None else outcome.data
    exception = _EXCEPTIONS.get(outcome.status, RuntimeError)
    return exception(f"{call.tool.name}: {outcome.text[:2000]}")
