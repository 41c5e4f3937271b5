"""What Sayso keeps of an OpenAPI document: its address, how it takes a key, and its operations."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from sayso.errors import SaysoError
from sayso.journal.loose_json import as_list, as_object, as_text
from sayso.journal.values import Json
from sayso.text import shorten
from sayso.tools.contract import ToolError, object_schema
from sayso.tools.openapi.document import Broken, follow, parse_document
from sayso.tools.openapi.schemas import Schemas
from sayso.tools.web.addresses import normal_url

MAX_OPERATIONS = 20_000
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
FORM = "application/x-www-form-urlencoded"

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_JSON_TYPE = re.compile(r"application/([\w.-]+\+)?json", re.ASCII)
# Not the model's to set: they carry credentials, or change where the request goes or what it is.
_OWN_HEADERS = re.compile(
    "accept(-encoding)?|content-(type|length|encoding)|(proxy-)?authorization|cookie|host|connection|te"
    "|transfer-encoding|upgrade|expect|x-(http-)?method(-override)?",
    re.IGNORECASE,
)

Place = Literal["path", "query", "header", "field", "body"]  # "field": one property of the body


class Scheme(Struct, frozen=True):
    """How a key is sent. For "basic", the key is "user:password"."""

    kind: Literal["bearer", "basic", "header", "query"]
    parameter: str = ""


class Parameter(Struct, frozen=True, omit_defaults=True):
    name: str
    place: Place
    style: str = ""  # the document's, or "json"
    explode: bool = True


class Operation(Struct, frozen=True, omit_defaults=True):
    name: str  # its operationId, or else its method and path, with _ for punctuation
    method: str
    path: str
    description: str
    schema: Json
    parameters: dict[str, Parameter]  # by argument
    media_type: str = ""  # of its body
    needs_body: bool = False
    takes_key: bool = True


class Catalogue(Struct, frozen=True):
    source: str
    title: str
    base_url: str  # empty when the document names no usable server
    schemes: dict[str, Scheme]  # the likeliest first
    operations: list[Operation]
    problems: list[str]  # what was left out, and why


def read_catalogue(content: bytes, source: str, fetched_from: str = "") -> Catalogue:
    document = parse_document(content)
    reader = _Reader(document)
    operations = list(reader.operations())
    if not operations:
        raise SaysoError(" ".join(["The document has no operation that can be used.", *reader.problems[:3]]))
    base_url = ""
    with suppress(ToolError):
        base_url = normal_url(_server(document) or "/", fetched_from).rstrip("/")
    title = shorten(as_text(as_object(document.get("info")).get("title")), 100)
    return Catalogue(source, title, base_url, reader.schemes, operations, reader.problems)


class _Reader:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._schemas = Schemas(document)
        self.schemes = _schemes(document)
        self.problems: list[str] = []

    def operations(self) -> Iterator[Operation]:
        names: set[str] = set()
        for path, item in as_object(self._document.get("paths")).items():
            if path.startswith("x-"):
                continue
            try:
                item = as_object(follow(self._document, item))
            except Broken as reason:
                self._leave_out(path, reason)
                continue
            for method in filter(item.__contains__, _METHODS):
                try:
                    operation = self._operation(method.upper(), path, item, names)
                except Broken as reason:
                    self._leave_out(f"{method.upper()} {path}", reason)
                else:
                    names.add(operation.name)
                    yield operation
            if len(names) + len(self.problems) > MAX_OPERATIONS:
                raise SaysoError(f"The document has over {MAX_OPERATIONS:,} operations.")

    def _leave_out(self, what: str, reason: Broken) -> None:
        self.problems.append(f"{shorten(what, 120)} is left out: {reason}.")

    def _operation(self, method: str, path: str, item: Json, taken: set[str]) -> Operation:
        source = item[method.lower()]
        if not isinstance(source, dict):
            raise Broken("it is not an object")
        if not path.startswith("/") or not path.isprintable() or ".." in path.split("/"):
            raise Broken("its path is not a plain one that starts with /")
        name = "_".join(re.findall(r"\w+", as_text(source.get("operationId")) or f"{method.lower()} {path}"))
        if not name or name in taken:
            name = f"{method.lower()} {path}"
        path = self._prefix(source, item) + path.partition("#")[0]
        inputs = [*self._parameters(path, as_list(item.get("parameters")), as_list(source.get("parameters")))]
        # A body on GET has no meaning, and GET is what runs unasked.
        body = as_object(follow(self._document, source.get("requestBody"))) if method != "GET" else {}
        media_type, body_inputs = self._body(body, {parameter.name for parameter, _, _ in inputs})
        parameters: dict[str, Parameter] = {}
        required: Json = {}
        optional: Json = {}
        for parameter, schema, needed in (*inputs, *body_inputs):
            argument = parameter.name
            while argument in parameters:
                argument = f"{parameter.place}_{argument}"
            parameters[argument] = parameter
            (required if needed else optional)[argument] = schema
        said = dict.fromkeys(shorten(as_text(source.get(x)), 600) for x in ("summary", "description"))
        return Operation(
            name,
            method,
            path,
            "\n".join(filter(None, said)) or f"{method} {path}",
            object_schema(required, optional),
            parameters,
            media_type,
            needs_body=body.get("required") is True,
            takes_key=source.get("security") != [],
        )

    def _prefix(self, source: Json, item: Json) -> str:
        own, main = _server(source) or _server(item), _server(self._document)
        if own and not f"{own}/".startswith(f"{main}/"):
            raise Broken(f"it is served from another address, {shorten(own, 100)}")
        return own[len(main) :]

    def _parameters(self, path: str, *lists: list[object]) -> Iterator[tuple[Parameter, Json, bool]]:
        # In the path's order, which is that of a script's positional arguments.
        declared: dict[tuple[str, str], Json] = {("path", name): {} for name in PLACEHOLDER.findall(path)}
        for entry in (as_object(follow(self._document, entry)) for entries in lists for entry in entries):
            place, name = as_text(entry.get("in")), as_text(entry.get("name"))
            if not name or place not in ("path", "query", "header", "cookie"):
                raise Broken("a parameter has no name or place")
            if place != "path" or (place, name) in declared:
                declared[place, name] = entry
        keys = {(scheme.kind, scheme.parameter.lower()) for scheme in self.schemes.values()}
        for (place, name), entry in declared.items():
            needed = place == "path" or entry.get("required") is True
            if place == "cookie" and needed:
                raise Broken("it needs a cookie")
            if place == "header" and not _HEADER_NAME.fullmatch(name):
                raise Broken(f"{shorten(name, 60)!r} is not a header's name")
            own_header = place == "header" and _OWN_HEADERS.fullmatch(name)
            if not (place == "cookie" or own_header or (place, name.lower()) in keys):
                yield *self._parameter(place, name, entry), needed

    def _parameter(self, place: str, name: str, entry: Json) -> tuple[Parameter, Json]:
        style, holder = as_text(entry.get("style")), entry
        for media_type, content in as_object(entry.get("content")).items():
            style, holder = "json" if "json" in media_type else "", as_object(content)
        schema = self._schemas.inline(holder.get("schema"))
        if description := shorten(as_text(entry.get("description")), 300):
            schema["description"] = description
        explode = entry.get("explode", place == "query" and style in ("", "form")) is True
        where: Place = "path" if place == "path" else "query" if place == "query" else "header"
        return Parameter(name, where, style, explode), schema

    def _body(self, body: Json, taken: set[str]) -> tuple[str, list[tuple[Parameter, Json, bool]]]:
        offered = as_object(body.get("content"))
        content = {kind.partition(";")[0].strip().lower(): entry for kind, entry in offered.items()}
        if "*/*" in content:
            content.setdefault("application/json", content["*/*"])
        usable = [*filter(_JSON_TYPE.fullmatch, content), *(x for x in (FORM, "text/plain") if x in content)]
        needed = body.get("required") is True
        if not usable:
            if content:
                raise Broken(f"its body is {shorten(', '.join(content), 80)}, not JSON, a form or text")
            return "", []
        media_type = "application/json" if "application/json" in usable else usable[0]
        schema = self._schemas.inline(as_object(content[media_type]).get("schema"))
        if media_type in (FORM, "text/plain"):
            schema["type"] = "object" if media_type == FORM else "string"
        fields = schema.get("properties", {})
        is_open = "anyOf" in schema or "additionalProperties" in schema
        musts = set(schema.get("required", ()))
        # Fields become arguments where they can, so that a card's form and a rule can reach them.
        if not fields or is_open or taken & fields.keys() or musts - fields.keys():
            return media_type, [(Parameter("body", "body"), schema, needed)]
        return media_type, [
            (Parameter(name, "field"), inner, needed and name in musts) for name, inner in fields.items()
        ]


def _server(holder: Json) -> str:
    server = as_object(next(iter(as_list(holder.get("servers"))), None))
    variables = as_object(server.get("variables"))

    def default(match: re.Match[str]) -> str:
        value = as_object(variables.get(match[1])).get("default")
        return str(value)[:200] if isinstance(value, str | int) else match[0]

    return PLACEHOLDER.sub(default, as_text(server.get("url"))).rstrip("/")


def _schemes(document: Json) -> dict[str, Scheme]:
    schemes = {}
    for name, entry in as_object(as_object(document.get("components")).get("securitySchemes")).items():
        with suppress(Broken):
            if scheme := _scheme(as_object(follow(document, entry))):
                schemes[name] = scheme
    asked = [name for choice in as_list(document.get("security")) for name in as_object(choice)]
    return {name: schemes[name] for name in (*asked, *schemes) if name in schemes}


def _scheme(entry: Json) -> Scheme | None:
    kind, parameter = entry.get("type"), as_text(entry.get("name"))
    method = as_text(entry.get("scheme")).lower()
    if kind in ("oauth2", "openIdConnect") or (kind, method) == ("http", "bearer"):
        return Scheme("bearer")
    if (kind, method) == ("http", "basic"):
        return Scheme("basic")
    if kind == "apiKey" and entry.get("in") == "query" and parameter:
        return Scheme("query", parameter)
    if kind == "apiKey" and entry.get("in") == "header" and _HEADER_NAME.fullmatch(parameter):
        return Scheme("header", parameter)
    return None
