"""Making a JSON Schema from outside safe to validate with. A sound one comes back equal."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from sayso.journal.values import Json

MAX_NESTING = 32

_TYPES = {name: name for name in ("object", "array", "string", "number", "integer", "boolean", "null")}
_TYPES |= {"dict": "object", "list": "array", "str": "string", "float": "number", "int": "integer"}
_TYPES |= {"bool": "boolean"}
_ONE_SCHEMA = {"items", "contains", "not", "if", "then", "else", "propertyNames", "additionalItems"}
_ONE_SCHEMA |= {"additionalProperties", "unevaluatedProperties", "unevaluatedItems"}
_SCHEMA_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_SCHEMA_MAPS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = [end + noun for end in ("min", "max") for noun in ("Length", "Items", "Properties", "Contains")]
_CURRENT_DRAFT = "https://json-schema.org/draft/2020-12/schema"


def repaired(schema: Json) -> Json:
    """`schema` in the current draft's terms, without the keywords that no validator could apply.

    Raises ValueError if it is nested too deeply.
    """
    made: list[Json] = []
    root = _mend(schema, made, 0)
    # A reference to anything but a mended schema would bring the faults back in.
    sound = set(map(id, made))
    for part in made:
        if "$ref" in part and id(referred_to(part["$ref"], root)) not in sound:
            del part["$ref"]
    for part in made:
        if "$ref" in part and _leads_back(part, root):
            del part["$ref"]
    return root


def referred_to(reference: object, root: Json) -> Json | None:
    """What a `$ref` points to inside `root`. Nothing is ever fetched."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    found: Any = root
    for step in unquote(reference).split("/")[1:]:
        try:
            found = found[
                int(step) if isinstance(found, list) else step.replace("~1", "/").replace("~0", "~")
            ]
        except LookupError, TypeError, ValueError:
            return None
    return found if isinstance(found, dict) else None


def _leads_back(start: Json, root: Json) -> bool:
    """Whether following its `$ref` returns here for the same value, so that validation would never end."""
    waiting, met = [referred_to(start["$ref"], root)], set()
    for part in waiting:
        if part is start:
            return True
        if isinstance(part, dict) and id(part) not in met:
            met.add(id(part))
            waiting += [referred_to(part.get("$ref"), root), *map(part.get, ("not", "if", "then", "else"))]
            waiting += [branch for key in ("allOf", "anyOf", "oneOf") for branch in part.get(key, ())]
            waiting += part.get("dependentSchemas", {}).values()
    return False


def _mend(schema: Json, made: list[Json], depth: int) -> Json:
    if depth > MAX_NESTING:
        raise ValueError(f"its schema is nested more than {MAX_NESTING} levels deep")

    def inner(value: object) -> Json | bool:
        return value if isinstance(value, bool) else _mend(_as_schema(value), made, depth + 1)

    mended: Json = {}
    for keyword, value in _modernised(schema).items():
        if keyword in _ONE_SCHEMA:
            mended[keyword] = inner(value)
        elif keyword in _SCHEMA_LISTS:
            if isinstance(value, list) and value:
                mended[keyword] = list(map(inner, value))
        elif keyword in _SCHEMA_MAPS:
            if isinstance(value, dict):
                names = filter(_is_pattern, value) if keyword == "patternProperties" else value
                mended[keyword] = {name: inner(value[name]) for name in names}
        elif keyword == "type":
            if kinds := _known_types(value):
                mended[keyword] = kinds if isinstance(value, list) else kinds[0]
        elif keyword not in _SOUND or _SOUND[keyword](value):
            mended[keyword] = value
    if "patternProperties" in schema and _lost_patterns(schema, mended):
        mended.pop("additionalProperties", None)  # it would now refuse what they allowed
    made.append(mended)
    return mended


def _modernised(schema: Json) -> Json:
    schema = dict(schema)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if schema.get(exclusive) is True:
            schema[exclusive] = schema.pop(bound, None)
    if schema.get("nullable") is True and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
    if isinstance(properties := schema.get("properties"), dict) and not _is_names(schema.get("required")):
        marked = [name for name, field in properties.items() if _as_schema(field).get("required") is True]
        schema["required"] = marked or None
    return schema


def _as_schema(value: object) -> Json:
    return value if isinstance(value, dict) else {"type": value}  # people write {"city": "string"}


def _known_types(value: object) -> list[str]:
    names = [str(name).lower() for name in (value if isinstance(value, list) else [value]) if name]
    return list(dict.fromkeys(map(_TYPES.__getitem__, names))) if set(names) <= set(_TYPES) else []


def _lost_patterns(schema: Json, mended: Json) -> bool:
    patterns = schema["patternProperties"]
    return isinstance(patterns, dict) and len(patterns) != len(mended["patternProperties"])


def _is_pattern(value: Any) -> bool:
    try:
        re.compile(value)
    except re.error, TypeError, OverflowError, RecursionError:  # such as JavaScript's \p{L}
        return False
    return True


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


_SOUND: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys((*_BOUNDS, *_COUNTS), is_number),
    **dict.fromkeys(("title", "description", "format", "$anchor"), lambda value: isinstance(value, str)),
    # References are resolved against the whole schema alone.
    **dict.fromkeys(("$id", "$dynamicRef", "$recursiveRef"), lambda value: False),
    "$schema": lambda value: value == _CURRENT_DRAFT,
    "multipleOf": lambda value: is_number(value) and value > 0,
    "pattern": _is_pattern,
    "required": _is_names,
    "enum": lambda value: isinstance(value, list) and bool(value),
    "examples": lambda value: isinstance(value, list),
    "dependentRequired": lambda value: isinstance(value, dict) and all(map(_is_names, value.values())),
}
