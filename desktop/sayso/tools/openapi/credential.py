"""An API's key: where it is filed, how it is sent, and keeping it out of what comes back."""

import base64
import re
from dataclasses import dataclass, field, replace
from urllib.parse import quote, quote_plus, unquote_plus

import msgspec

from sayso.errors import SaysoError
from sayso.tools.openapi.catalogue import Scheme
from sayso.tools.web.addresses import origin_of
from sayso.tools.web.http import Request

_SHORTEST_SECRET = 4  # hiding anything shorter would only garble the text


def key_name(api: str, base_url: str) -> str:
    """Filed under the origin, so that no other can be given it, whatever a new document says."""
    return f"api:{api}:{origin_of(base_url)}"


def checked_key(key: str, scheme: Scheme) -> str:
    key = key.strip()
    if not key.isprintable() or not (key.isascii() or scheme.kind == "basic"):
        raise SaysoError("The key holds a character that no key has. Paste it again.")
    return key.removeprefix("Bearer ") if scheme.kind == "bearer" else key


@dataclass(frozen=True, slots=True)
class Credential:
    scheme: Scheme
    key: str = field(repr=False)  # empty: none is set

    def sign(self, request: Request) -> Request:
        kind, parameter = self.scheme.kind, self.scheme.parameter
        if not self.key:
            return request
        if kind == "query":
            address, _, query = request.url.partition("?")
            others = [x for x in query.split("&") if x and unquote_plus(x.partition("=")[0]) != parameter]
            own = f"{quote(parameter, safe='')}={quote(self.key, safe='')}"
            return replace(request, url=f"{address}?{'&'.join([*others, own])}")
        value = {"bearer": f"Bearer {self.key}", "basic": f"Basic {self._basic()}"}.get(kind, self.key)
        return replace(request, headers={**request.headers, parameter or "Authorization": value})

    def mask(self, text: str) -> str:
        """Services echo keys in errors and in links to the next page."""
        secrets = [self.key]
        if self.key and self.scheme.kind == "basic":
            user, _, password = self.key.partition(":")
            secrets += [self._basic().rstrip("="), password or user]
        elif self.scheme.kind == "header":
            secrets.append(self.key.rpartition(" ")[2])  # "Token abc"
        spellings = {
            spelling
            for secret in secrets
            if len(secret) >= _SHORTEST_SECRET
            for spelling in (
                secret,
                quote(secret),
                quote(secret, safe=""),
                quote_plus(secret),
                msgspec.json.encode(secret).decode()[1:-1],
            )
        }
        pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        return re.sub(pattern, "[key hidden]", text, flags=re.IGNORECASE) if pattern else text

    def _basic(self) -> str:
        return base64.b64encode((self.key if ":" in self.key else f"{self.key}:").encode()).decode()
