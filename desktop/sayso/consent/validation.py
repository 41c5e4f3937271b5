"""Checking values against JSON Schemas that may come from anywhere."""

import json
import re
from datetime import datetime
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, validators
from jsonschema.exceptions import UnknownType, ValidationError
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from sayso.errors import SaysoError
from sayso.journal.arguments import check_depth
from sayso.journal.values import Json
from sayso.text import shorten


class Validator:
    def __init__(self, schema: Json, *, check_formats: bool = False) -> None:
        kind = validators.validator_for(schema, default=Draft202012Validator)
        # With a registry of its own, jsonschema never fetches a `$ref`.
        formats = _format_checker() if check_formats else None
        self._validator = kind(schema, registry=Registry(), format_checker=formats)

    def problems(self, value: object) -> list[str]:
        """The first few things wrong with `value`, each in a short sentence."""
        try:
            return [_describe(error) for error in islice(self._validator.iter_errors(value), 5)]  # type: ignore[arg-type]
        except (Unresolvable, SchemaError, UnknownType, RecursionError) as error:
            return [f"The schema cannot be used: {shorten(str(error), 200)}"]


def read_schema(text: str | bytes, what: str) -> Json:
    """A JSON Schema from its text. Raises SaysoError, which starts with `what`."""
    try:
        schema = json.loads(text)
        check_depth(schema)
        if not isinstance(schema, dict):
            raise ValueError("it must be a JSON object")
        validators.validator_for(schema, default=Draft202012Validator).check_schema(schema)
        root = Resource.from_contents(schema, default_specification=DRAFT202012)
        _check_references(root, Registry().resolver_with_root(root))
    except (ValueError, TypeError, RecursionError, SchemaError) as error:
        cause = shorten(getattr(error, "message", str(error)), 200)
        place = f" at {error.json_path}" if isinstance(error, SchemaError) else ""
        raise SaysoError(f"{what} is not a JSON Schema: {cause}{place}") from None
    return schema


def _check_references(part: Resource[Any], resolver: Any) -> None:
    """Now, or a model would be asked again and again for an answer that nothing can fit."""
    reference = part.contents.get("$ref") if isinstance(part.contents, dict) else None
    # jsonschema brings the drafts' own schemas along.
    if isinstance(reference, str) and "//json-schema.org/" not in reference:
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise ValueError(f"its $ref {reference} leads to nothing in it, and none is fetched") from None
    for inner in part.subresources():
        _check_references(inner, resolver.in_subresource(inner))


def _format_checker() -> FormatChecker:
    """With the two formats of forms that jsonschema checks only through optional packages."""
    checker = FormatChecker()
    checker.checks("date-time", ValueError)(
        lambda x: not isinstance(x, str) or ("T" in x and datetime.fromisoformat(x).tzinfo is not None)
    )
    checker.checks("uri")(lambda x: not isinstance(x, str) or bool(re.fullmatch(r"[A-Za-z][\w+.-]*:\S+", x)))
    return checker


def _describe(error: ValidationError) -> str:
    # jsonschema's messages quote the whole value, which may be a file's content.
    quoted = repr(error.instance)
    message = shorten(error.message.replace(quoted, shorten(quoted, 60)), 300)
    return f"{'.'.join(map(str, error.absolute_path))}: {message}" if error.absolute_path else message
