"""Reading an OpenAPI document of bounded size, and following its local references."""

import io
import re
from typing import Any
from urllib.parse import unquote

import msgspec

from sayso.errors import SaysoError
from sayso.journal.loose_json import as_object
from sayso.journal.values import Json
from sayso.text import shorten
from sayso.tools.reading.decoding import NotText, plain_chunks

MAX_BYTES = 50_000_000
MAX_VALUES = 5_000_000  # in YAML, counting each alias as what it stands for
MAX_DEPTH = 200

_MOST_HOPS = 32
# OpenAPI asks for YAML 1.2, in which `no`, `on`, 2024-01-31 and 010 are text. PyYAML reads 1.1.
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9]\d{0,40})(\.\d+)?([eE][-+]?\d{1,2})?", re.ASCII)
_OTHER_SCALARS = {"": None, "~": None, "True": True, "TRUE": True, "False": False, "FALSE": False}


class Broken(SaysoError):
    """One operation cannot be a tool. The message completes "It is left out: …"."""


def parse_document(content: bytes) -> Json:
    if len(content) > MAX_BYTES:
        raise SaysoError(f"The document is over the limit of {MAX_BYTES / 1e6:g} MB.")
    try:
        text = "".join(plain_chunks(io.BytesIO(content))).strip()
        if text.startswith("<"):
            raise SaysoError("This is a web page. Give the JSON or YAML document that it is made from.")
        document = msgspec.json.decode(text) if text.startswith("{") else _parse_yaml(text)
    except NotText:
        raise SaysoError("The document is not text. Give a JSON or YAML file.") from None
    except msgspec.MsgspecError as error:
        raise SaysoError(f"The document is not valid JSON: {error}.") from None
    except RecursionError:
        raise _too_deep() from None
    if isinstance(document, dict) and "swagger" in document:
        raise SaysoError("This is a Swagger 2.0 document. Convert it to OpenAPI 3 first.")
    if not isinstance(document, dict) or not str(document.get("openapi")).startswith("3."):
        raise SaysoError("This is not an OpenAPI 3 document: it has no “openapi: 3.x” field.")
    return document


def _parse_yaml(text: str) -> Any:
    """Built from the parser's events, since the library's own loader has no bounds."""
    import yaml

    top: list[Any] = []
    levels: list[tuple[list[Any], Any, int]] = [(top, None, 0)]  # items so far, opening event, values before
    anchors: dict[str, tuple[Any, int]] = {}
    values = 0
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                levels.append(([], event, values))
                if len(levels) > MAX_DEPTH:
                    raise _too_deep()
                continue
            before, items, opening = values, *levels[-1][:2]
            if isinstance(event, yaml.ScalarEvent):
                is_key = isinstance(opening, yaml.MappingStartEvent) and len(items) % 2 == 0
                value = _plain_scalar(event.value) if event.implicit[0] and not is_key else event.value
                anchor, values = event.anchor, values + 1 + len(event.value) // 1000
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise SaysoError(f"The YAML alias *{event.anchor} is undefined, or is inside itself.")
                value, size = anchors[event.anchor]
                anchor, values = None, values + size
            elif isinstance(event, yaml.CollectionEndEvent):
                before = levels.pop()[2]
                value = _mapping(items) if isinstance(event, yaml.MappingEndEvent) else items
                anchor, values = opening.anchor, values + 1
            else:
                continue
            if values > MAX_VALUES:
                raise SaysoError(f"The document holds over {MAX_VALUES:,} values, with its aliases.")
            if anchor:
                anchors[anchor] = (value, values - before)
            levels[-1][0].append(value)
    except yaml.YAMLError as error:
        raise SaysoError(f"The document is not valid YAML: {shorten(str(error), 300)}") from None
    return top[0] if top else None


def _plain_scalar(text: str) -> Any:
    if _JSON_SCALAR.fullmatch(text):
        return msgspec.json.decode(text)
    return _OTHER_SCALARS.get(text, text)


def _mapping(items: list[Any]) -> Json:
    pairs = zip(items[::2], items[1::2], strict=True)
    own = {key: value for key, value in pairs if isinstance(key, str)}
    merged = own.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        own = as_object(other) | own
    return own


def _too_deep() -> SaysoError:
    return SaysoError(f"The document is nested more than {MAX_DEPTH} levels deep.")


def follow(document: Json, node: Any) -> Any:
    """What `node` stands for. Fields beside a `$ref` override those of its target."""
    beside: Json = {}
    for _ in range(_MOST_HOPS):
        if not isinstance(node, dict) or not isinstance(node.get("$ref"), str):
            return node | beside if beside and isinstance(node, dict) else node
        beside = {name: value for name, value in node.items() if name != "$ref"} | beside
        node = _target(document, node["$ref"])
    raise Broken("its references go round in a circle")


def _target(document: Json, reference: str) -> Any:
    if not reference.startswith("#/"):
        raise Broken(f"it refers to {shorten(reference, 120)}, and other documents are never fetched")
    node: Any = document
    try:
        for part in unquote(reference[2:]).split("/"):
            node = node[int(part) if isinstance(node, list) else part.replace("~1", "/").replace("~0", "~")]
    except LookupError, TypeError, ValueError:
        raise Broken(f"it refers to {shorten(reference, 120)}, which the document lacks") from None
    return node
