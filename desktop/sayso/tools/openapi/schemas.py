"""A document's schemas as small, self-contained JSON Schemas."""

from collections.abc import Iterator
from typing import Any

from sayso.errors import SaysoError
from sayso.journal.loose_json import as_list, as_object, as_text
from sayso.journal.schemas import is_number
from sayso.journal.values import Json
from sayso.text import shorten
from sayso.tools.openapi.document import Broken, follow

# A schema that is too large is written out less deeply. The service still checks what is left open.
_ROOM_BY_DEPTH = {8: 10_000, 3: 10_000, 2: 10_000, 1: 50_000, 0: 50_000}  # in characters, roughly
_DOCUMENT_NODES = 3_000_000
_MOST_CHOICES = 300
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")


class _TooLarge(Exception):
    pass


class Schemas:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._spent = 0
        self._room = 0

    def inline(self, node: object) -> Json:
        for depth, room in _ROOM_BY_DEPTH.items():
            self._room = room
            try:
                return self._convert(node, depth, ())
            except _TooLarge:
                continue
        raise Broken("its schema is too large")

    def _convert(self, node: object, depth: int, trail: tuple[str, ...]) -> Json:
        self._spent += 1
        if self._spent > _DOCUMENT_NODES:
            raise SaysoError(f"The document's schemas come to over {_DOCUMENT_NODES:,} parts.")
        if self._room < 0 or len(trail) > 40:
            raise _TooLarge
        reference = as_text(as_object(node).get("$ref"))
        source = as_object(follow(self._document, node))
        schema = dict(_own_keywords(source))
        self._room -= 20 + len(str(schema))
        if depth == 0 or (reference and reference in trail):
            return schema
        trail = (*trail, reference)
        if "properties" in source:
            schema["properties"] = {
                name: self._convert(inner, depth - 1, trail)
                for name, inner in as_object(source["properties"]).items()
            }
        if required := [name for name in as_list(source.get("required")) if isinstance(name, str)]:
            schema["required"] = required
        for keyword in ("items", "additionalProperties"):
            if isinstance(source.get(keyword), dict):
                schema[keyword] = self._convert(source[keyword], depth - 1, trail)
        if source.get("additionalProperties") is True:
            schema["additionalProperties"] = True
        # Variants that were cut short may overlap, so `oneOf` becomes `anyOf`.
        if variants := as_list(source.get("oneOf")) or as_list(source.get("anyOf")):
            schema["anyOf"] = [self._convert(variant, depth, trail) for variant in variants]
            if source.get("nullable") is True:
                schema["anyOf"].append({"type": "null"})
        for part in as_list(source.get("allOf")):
            schema = _both(schema, self._convert(part, depth, trail))
        return _nullable(_without_read_only(schema), source)


def _own_keywords(source: Json) -> Iterator[tuple[str, Any]]:
    """Only well-formed ones, so that no document can break the validator."""
    kind = source.get("type")
    if kinds := [name for name in _TYPES if name == kind or name in as_list(kind)]:
        yield "type", kinds if kinds[1:] else kinds[0]
    description = shorten(as_text(source.get("description")), 300)
    # Said and not enforced: it is in JavaScript's dialect, and matching it could take for ever.
    if pattern := as_text(source.get("pattern")):
        description = f"{description} (pattern: {pattern[:200]})".strip()
    if description:
        yield "description", description
    if format_name := as_text(source.get("format")):
        yield "format", format_name[:40]
    choices = [source["const"]] if "const" in source else as_list(source.get("enum"))
    if 0 < len(choices) <= _MOST_CHOICES and all(map(_is_small, choices)):
        yield "enum", [str(x) if kind == "string" and is_number(x) else x for x in choices]
    if source.get("default") is not None and _is_small(source["default"]):
        yield "default", source["default"]
    if source.get("readOnly") is True:
        yield "readOnly", True
    yield from ((name, source[name]) for name in _COUNTS if type(source.get(name)) is int)
    for inclusive, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if is_number(source.get(exclusive)):
            yield exclusive, source[exclusive]
        if is_number(source.get(inclusive)):
            yield exclusive if source.get(exclusive) is True else inclusive, source[inclusive]


def _is_small(value: object) -> bool:
    return len(value) <= 300 if isinstance(value, str) else not isinstance(value, dict | list)


def _both(schema: Json, other: Json) -> Json:
    merged = other | schema
    if "required" in merged:
        merged["required"] = list(dict.fromkeys([*other.get("required", ()), *schema.get("required", ())]))
    if "properties" in merged:
        own, others = schema.get("properties", {}), other.get("properties", {})
        merged["properties"] = {name: _both(own.get(name, {}), others.get(name, {})) for name in own | others}
    return merged


def _without_read_only(schema: Json) -> Json:
    """What only responses hold is neither offered nor required in a request."""
    for name in [name for name, inner in schema.get("properties", {}).items() if inner.get("readOnly")]:
        del schema["properties"][name]
        if name in schema.get("required", ()):
            schema["required"].remove(name)
    return schema


def _nullable(schema: Json, source: Json) -> Json:
    if source.get("nullable") is True:
        if isinstance(schema.get("type"), str) and schema["type"] != "null":
            schema["type"] = [schema["type"], "null"]
        if None not in schema.get("enum", [None]):
            schema["enum"].append(None)
    return schema
