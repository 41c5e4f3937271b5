"""Tool schemas as a provider will take them. The gate still validates against the original.

One schema that a provider refuses fails the whole request, so only the keywords that all of them
know are sent. Other constraints that the model should hear of move into the description.
"""

import json
import re
from typing import Any

from sayso.journal.schemas import referred_to, repaired
from sayso.journal.values import Json
from sayso.models.presets import ODD_NAMES, RICH_SCHEMAS

MAX_DEPTH = 10
MAX_REFERENCES = 200  # written out in one schema; each may multiply its size

_KEPT = {"type", "title", "description", "default", "enum", "examples", "required", "additionalProperties"}
_KEPT |= {"properties", "items", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}
_DESCRIBED = ("format", "pattern", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems")
_IMPLIED_TYPES = {"properties": "object", "items": "array", "prefixItems": "array", "pattern": "string"}
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_ANY_ITEM = ["string", "number", "boolean", "object"]


def portable_schema(schema: Json, refused: frozenset[str]) -> Json:
    try:
        root = repaired(schema)
    except ValueError:
        root = {}
    simple = _Simplifier(root, refused).arguments()
    if ODD_NAMES in refused:
        _describe_odd_names(simple)
    return simple


def _describe_odd_names(schema: Json) -> None:
    """Told of them in words, the model can still pass these arguments under their own names."""
    fields, required = schema["properties"], schema.get("required", [])
    for name in [name for name in fields if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII)]:
        verb = "needs" if name in required else "takes"
        _describe(schema, [f'also {verb} the argument "{name}": {json.dumps(fields.pop(name))}'])
    if required:
        schema["required"] = [name for name in required if name in fields]


class _Simplifier:
    def __init__(self, root: Json, refused: frozenset[str]) -> None:
        self._root = root
        self._kept = _KEPT - refused
        self._plain = RICH_SCHEMAS in refused
        self._references_left = MAX_REFERENCES

    def arguments(self) -> Json:
        """The top level must be a plain object, so alternatives become optional properties."""
        schema, within = self._flattened(self._root, ("#",))
        for branch in _alternatives(schema):
            offered = self._flattened(branch, within)[0].get("properties", {})
            properties = dict(schema.get("properties", {}))
            for name, field in offered.items():
                known = properties.setdefault(name, field)
                properties[name] = field if known == field else {"anyOf": [known, field]}
            schema["properties"] = properties
        for keyword in ("anyOf", "oneOf", "enum", "const"):
            schema.pop(keyword, None)
        simple = self._typed(schema, "object", within, 0)
        # A model takes these for granted, and a small one has no tokens to spare.
        return _without(simple, [x for x in ("additionalProperties", "required") if not simple.get(x)])

    def _simple(self, field: Json | bool, within: tuple[str, ...], depth: int) -> Json:
        schema, within = self._flattened(field, within)
        labels: Json = {key: schema[key] for key in ("title", "description", "default") if key in schema}
        if "const" in schema:
            schema["enum"] = [schema["const"]]
        choices = []
        if (branches := _alternatives(schema)) and "properties" not in schema and depth < MAX_DEPTH:
            shared = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf", *labels)}
            choices = [self._simple({"allOf": [shared, branch]}, within, depth + 1) for branch in branches]
        choices = choices or [self._typed(schema, kind, within, depth) for kind in _types_of(schema)]
        choices = [inner for choice in choices for inner in choice.get("anyOf", [choice])]
        real = [choice for choice in choices if choice["type"] != "null"] or choices
        if len(real) == 1:
            simple = labels | real[0]
        elif self._plain:
            return {"anyOf": [_without(labels, ["default"]) | real[0], *real[1:]]}
        else:
            simple = labels | {"anyOf": [_without(choice, labels) for choice in real]}
        if len(real) < len(choices) and labels.get("default", "") is not None:
            _describe(simple, ["may be null"])
        return simple

    def _typed(self, schema: Json, kind: str, within: tuple[str, ...], depth: int) -> Json:
        simple: Json = {key: value for key, value in schema.items() if key in self._kept}
        simple["type"] = kind
        if "enum" in simple:
            simple["enum"] = [value for value in simple["enum"] if value is not None] or [None]
            if self._plain and not all(isinstance(value, str) for value in simple["enum"]):
                _describe(simple, [f"one of {json.dumps(simple.pop('enum'))}"])
        if kind == "object":
            fields = schema.get("properties", {}) if depth < MAX_DEPTH else {}
            # LM Studio needs `properties`, even when there are none.
            simple["properties"] = {
                name: self._simple(field, within, depth + 1)
                for name, field in fields.items()
                if field is not False
            }
            if "required" in simple:
                simple["required"] = [
                    x for x in dict.fromkeys(simple["required"]) if x in simple["properties"]
                ]
            if others := simple.get("additionalProperties"):
                plain = others is True or depth >= MAX_DEPTH
                simple["additionalProperties"] = plain or self._simple(others, within, depth + 1)
            elif "patternProperties" in schema or depth >= MAX_DEPTH:
                simple.pop("additionalProperties", None)
        else:
            simple = _without(simple, ("properties", "required", "additionalProperties"))
        if kind == "array":
            items = {"anyOf": schema["prefixItems"]} if "prefixItems" in schema else schema.get("items")
            known = items if isinstance(items, dict) and depth < MAX_DEPTH else None
            simple["items"] = self._simple(known or {"type": _ANY_ITEM}, within, depth + 1)
        else:
            simple.pop("items", None)
        _describe(simple, [f"{key}: {_spelled(schema[key])}" for key in _DESCRIBED if key in schema])
        return simple

    def _flattened(self, field: Json | bool, within: tuple[str, ...]) -> tuple[Json, tuple[str, ...]]:
        """A copy with `$ref` and `allOf` written out, and the references that it now lies within."""
        if isinstance(field, bool):
            return {}, within
        parts = [(part, within) for part in field.get("allOf", ())]
        if (target := referred_to(reference := field.get("$ref", ""), self._root)) is not None:
            self._references_left -= 1
            if reference in within or self._references_left < 0 or len(within) > MAX_DEPTH:
                target = {"type": target.get("type", "object")}
            parts.append((target, (*within, reference)))
        merged: Json = {}
        for part, entered in parts:
            flat, entered = self._flattened(part, entered)
            merged, within = _merged(merged, flat), tuple(dict.fromkeys(within + entered))
        return _merged(merged, _without(field, ("$ref", "allOf"))), within


def _merged(first: Json, second: Json) -> Json:
    merged = first | second
    if "properties" in first and "properties" in second:
        merged["properties"] = first["properties"] | second["properties"]
    if "required" in first and "required" in second:
        merged["required"] = first["required"] + second["required"]
    return merged


def _alternatives(schema: Json) -> list[Any]:
    return [branch for branch in (*schema.get("anyOf", ()), *schema.get("oneOf", ())) if branch is not False]


def _types_of(schema: Json) -> list[str]:
    if stated := schema.get("type"):
        return stated if isinstance(stated, list) else [stated]
    listed = [_TYPE_NAMES.get(type(value), "null") for value in schema.get("enum", ())]
    implied = [kind for keyword, kind in _IMPLIED_TYPES.items() if keyword in schema]
    return list(dict.fromkeys(listed or implied)) or [*_ANY_ITEM, "array"]


def _without(schema: Json, keywords: Any) -> Json:
    return {key: value for key, value in schema.items() if key not in keywords}


def _describe(schema: Json, notes: list[str]) -> None:
    if notes:
        schema["description"] = f"{schema.get('description', '')} ({'; '.join(notes)})".lstrip()


def _spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
