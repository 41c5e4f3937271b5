"""From a call's arguments to a request in which each value stays one value."""

import re
from collections.abc import Iterator
from urllib.parse import quote, urlencode

import msgspec

from sayso.journal.values import Json
from sayso.tools.contract import ToolError
from sayso.tools.openapi.catalogue import FORM, PLACEHOLDER, Operation, Parameter
from sayso.tools.web.addresses import normal_url
from sayso.tools.web.http import Request

_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}


def build_request(base_url: str, operation: Operation, arguments: Json) -> Request:
    """Without the key. Raises ToolError."""
    in_path: dict[str, str] = {}
    query: list[str] = []
    headers = {"Accept": "application/json, */*;q=0.5"}
    fields: Json = {}
    bodies: list[object] = []
    for argument, parameter in operation.parameters.items():
        if argument not in arguments:
            continue
        value = arguments[argument]
        if parameter.place == "field":
            fields[parameter.name] = value
        elif parameter.place == "body":
            bodies = [value]
        elif parameter.place == "path":
            in_path[parameter.name] = _path_text(argument, parameter, value)
        elif value is not None and parameter.place == "query":
            query += _query_pairs(parameter, value)
        elif value is not None:
            headers[parameter.name] = _header_text(argument, parameter, value)
    path, _, fixed_query = PLACEHOLDER.sub(lambda match: in_path[match[1]], operation.path).partition("?")
    if not {".", ".."}.isdisjoint(path.split("/")):
        raise ToolError("A part of the path would be . or .., which leads somewhere else.")
    joined = "&".join(filter(None, (fixed_query, *query)))
    url = normal_url(base_url + path + (f"?{joined}" if joined else ""))
    if not operation.media_type or not (bodies or fields or operation.needs_body):
        return Request(url, operation.method, headers)
    headers["Content-Type"] = operation.media_type
    return Request(url, operation.method, headers, _body(operation.media_type, (*bodies, fields)[0]))


def _text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _parts(parameter: Parameter, value: object) -> list[str]:
    if parameter.style == "json":
        return [msgspec.json.encode(value).decode()]
    if isinstance(value, dict):
        pairs = [(name, _text(inner)) for name, inner in value.items()]
        return ["=".join(x) for x in pairs] if parameter.explode else [x for pair in pairs for x in pair]
    return [*map(_text, value)] if isinstance(value, list) else [_text(value)]


def _path_text(argument: str, parameter: Parameter, value: object) -> str:
    parts = _parts(parameter, value)
    if value is None or not "".join(parts):
        raise ToolError(f"{argument} is part of the path, so it cannot be empty.")
    # Some servers undo the escaping before they route.
    if any(".." in re.split(r"[/\\;]", part) for part in parts):
        raise ToolError(f"{argument} cannot hold .., which leads somewhere else.")
    lead = {"label": ".", "matrix": f";{quote(parameter.name, safe='')}="}.get(parameter.style, "")
    return lead + (lead if lead and parameter.explode else ",").join(quote(x, safe="") for x in parts)


def _header_text(argument: str, parameter: Parameter, value: object) -> str:
    text = ",".join(_parts(parameter, value))
    if not (text.isascii() and text.isprintable()):
        raise ToolError(f"{argument} is sent as a header, so it must be one line of ASCII text.")
    return text.strip()


def _query_pairs(parameter: Parameter, value: object) -> list[str]:
    if parameter.style == "deepObject":
        return _form_pairs({parameter.name: value})
    if parameter.explode and parameter.style != "json":
        return _form_pairs(value if isinstance(value, dict) else {parameter.name: value})
    separator = quote(_SEPARATORS.get(parameter.style, ","), safe=",")
    parts = (quote(part, safe="") for part in _parts(parameter, value))
    return [f"{quote(parameter.name, safe='')}={separator.join(parts)}"]


def _form_pairs(fields: Json) -> list[str]:
    pairs = (pair for name, value in fields.items() for pair in _flattened(name, value))
    return [urlencode([pair], quote_via=quote) for pair in pairs]


def _flattened(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{name}[{key}]", inner)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _flattened(f"{name}[{index}]" if isinstance(inner, dict | list) else name, inner)
    elif value is not None:
        yield name, _text(value)


def _body(media_type: str, value: object) -> bytes:
    if media_type == FORM and isinstance(value, dict):
        return "&".join(_form_pairs(value)).encode()
    return _text(value).encode() if media_type == "text/plain" else msgspec.json.encode(value)
