"""One operation as a tool."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

import msgspec

from sayso.journal.blobs import digest_of
from sayso.journal.values import Json, Preview
from sayso.settings.apis import Api
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.text import shorten
from sayso.tools.contract import CallContext, Effect, OutcomeUnknown, Plan, Result, Target, Tool, ToolError
from sayso.tools.naming import alias
from sayso.tools.openapi.catalogue import Operation, Scheme
from sayso.tools.openapi.credential import Credential, key_name
from sayso.tools.openapi.encoding import build_request
from sayso.tools.reading.decoding import NotText
from sayso.tools.web.addresses import normal_url, origin_of
from sayso.tools.web.http import MAX_REDIRECTS, Http, Request, Response, ResponseLost, too_many_redirects

MAX_RESPONSE_BYTES = 20_000_000
REQUEST_SECONDS = 60.0

# After these, a write may have been carried out all the same. 302 answers both "done" and "not here".
_UNCERTAIN = frozenset({302, *range(500, 600)}) - {501, 503}


@dataclass(frozen=True, slots=True)
class Service:
    """What the tools of one API share."""

    name: str
    base_url: str
    scheme: Scheme
    settings: SettingsFile
    keys: Keys
    http: Http

    def entry(self) -> Api | None:
        """As the settings have it now, so that revoked trust ends at once."""
        return next((api for api in self.settings.read().apis if api.name == self.name), None)

    def definition(self, operation: Operation) -> Json:
        """All that bears on what the operation does."""
        written: Json = msgspec.to_builtins(operation)
        return written | {
            "address": self.base_url,
            "key": f"{self.scheme.kind} {self.scheme.parameter}".strip(),
        }

    async def credential(self) -> Credential:
        name = key_name(self.name, self.base_url)
        key = self.keys.held(name) or await asyncio.to_thread(self.keys.get, name)
        return Credential(self.scheme, key or "")


class OperationTool(Tool):
    core = False

    def __init__(self, operation: Operation, service: Service, entry: Api, last_seen: Json) -> None:
        self.name = alias(service.name, operation.name)
        self.description = entry.descriptions.get(operation.name, operation.description)
        self.schema = operation.schema
        self.provider = service.name
        self.claims_read_only = operation.method == "GET"
        self.last_seen = last_seen  # empty for one that a reload added
        self.changed = last_seen != service.definition(operation)
        self.operation = operation
        self._service = service
        self.effect = self._effect_under(entry)

    @property
    def definition(self) -> Json:
        return self._service.definition(self.operation)

    def effect_of(self, arguments: Json) -> Effect:
        return self._effect_under(self._service.entry())

    def _effect_under(self, entry: Api | None) -> Effect:
        return "read" if entry and entry.trusted and self.claims_read_only and not self.changed else "write"

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        return [Target("service", self.provider)]

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        request = self._request(arguments)
        lead = f"{request.method} {request.url}"
        summary = f"Call {shorten(self.operation.name, 80)} on {self.provider}"
        fingerprint = digest_of(ascii(request).encode())
        return Plan(Preview(summary, shape="arguments", lead=lead, fingerprint=fingerprint))

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        request = self._request(arguments)
        credential = await self._service.credential()
        try:
            response = await self._exchange(request, credential)
        except ToolError as error:
            lost_write = isinstance(error, ResponseLost) and self.effect_of(arguments) == "write"
            raise (OutcomeUnknown if lost_write else ToolError)(credential.mask(str(error))) from None
        text, data = await asyncio.to_thread(_content, response, credential)
        status = f"HTTP {response.status_text}"
        if response.location:
            status += f", Location: {shorten(credential.mask(response.location), 500)}"
        if response.ok or (response.status == 303 and request.method != "GET"):
            title = f"Called {shorten(self.operation.name, 80)} on {self.provider}"
            shown = text if status == "HTTP 200 OK" and text else f"{status}\n{text}".strip()
            return Result(shown, title, response.status_text, data)
        message = f"{self.provider} answered {status}. {text[:2000]}".strip()
        if response.redirects:
            message += " The redirect was not followed."
        if response.status in (401, 403) and not credential.key:
            message += f" No key is set for {urlsplit(request.url).netloc}; the user can add one under Tools."
        if response.status in _UNCERTAIN and request.method != "GET":
            raise OutcomeUnknown(message)
        raise ToolError(message)

    def _request(self, arguments: Json) -> Request:
        entry = self._service.entry()
        if entry is None or self.operation.name in entry.disabled:
            raise ToolError(f"The user has switched {self.name} off.")
        return build_request(self._service.base_url, self.operation, arguments)

    async def _exchange(self, request: Request, credential: Credential) -> Response:
        """Only a GET follows redirects, and only within the API's origin."""
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._service.http.send(
                credential.sign(request) if self.operation.takes_key else request,
                max_bytes=MAX_RESPONSE_BYTES,
                seconds=REQUEST_SECONDS,
            )
            if request.method != "GET" or not response.redirects:
                return response
            onward = normal_url(response.location, request.url)
            if origin_of(onward) != origin_of(self._service.base_url):
                return response
            request = replace(request, url=onward)
        raise too_many_redirects()


def _content(response: Response, credential: Credential) -> tuple[str, Any]:
    try:
        text = response.text()
    except NotText:
        return f"[{len(response.body):,} bytes of {response.media_type or 'binary data'}, not text]", None
    if "json" in response.media_type:
        with suppress(msgspec.MsgspecError, ValueError, RecursionError):
            data = msgspec.json.decode(text)
            # Written anew, the key cannot hide behind an escape such as \/.
            plain = msgspec.json.encode(data).decode() if credential.key else ""
            if (masked := credential.mask(plain)) == plain:
                return msgspec.json.format(text, indent=-1), data
            text = masked
            return text, msgspec.json.decode(text)
    return credential.mask(text), None
