"""One HTTP request and its response, bounded in size and time: no redirects, cookies or retries."""

import asyncio
import io
import ipaddress
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from sayso.tools.contract import ToolError
from sayso.tools.reading.decoding import plain_chunks
from sayso.tools.web.addresses import host_of, is_public_ip, normal_url

if TYPE_CHECKING:
    import httpx2

MAX_REDIRECTS = 10

_CONNECT_SECONDS = 10.0


class ResponseLost(ToolError):
    """The request went out, or may have, and no whole response came back."""


class NotPublic(ToolError):
    """Nothing was sent, since the host is not known to be public."""


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    media_type: str
    charset: str
    location: str
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def redirects(self) -> bool:
        return self.status in (301, 302, 303, 307, 308) and bool(self.location)

    @property
    def status_text(self) -> str:
        with suppress(ValueError):
            return f"{self.status} {HTTPStatus(self.status).phrase}"
        return str(self.status)

    def text(self) -> str:
        """Raises NotText."""
        with suppress(LookupError, UnicodeError):
            return self.body.decode(self.charset or "utf-8").removeprefix("\ufeff")
        return "".join(plain_chunks(io.BytesIO(self.body)))


class Http:
    def __init__(self) -> None:
        self._transports: dict[str, httpx2.AsyncHTTPTransport] = {}  # by proxy

    async def send(
        self, request: Request, *, max_bytes: int, seconds: float, public_only: bool = False
    ) -> Response:
        """Raises ResponseLost, or another ToolError if nothing was sent."""
        import httpx2

        site = urlsplit(request.url).netloc
        sent = False

        async def trace(event: str, _: object) -> None:
            nonlocal sent
            sent = sent or event.endswith("send_request_headers.started")

        outgoing = httpx2.Request(
            request.method,
            request.url,
            headers={"User-Agent": "Sayso", "Accept-Encoding": "gzip", **request.headers},
            content=request.body,
            extensions={"trace": trace, "timeout": {"connect": _CONNECT_SECONDS}},
        )
        try:
            async with asyncio.timeout(seconds):
                proxy = await asyncio.to_thread(_proxy_for, request.url)
                transport = self._transports.get(proxy) or await self._open(proxy)
                if not public_only:
                    return await _read(await transport.handle_async_request(outgoing), site, max_bytes)
                if proxy:
                    raise NotPublic(f"A proxy is in use, so Sayso cannot tell whether {site} is public.")
                return await _read(await _send_to_public(transport, outgoing), site, max_bytes)
        except TimeoutError:
            reason = f"it took over {seconds:g} s"
        except (httpx2.RequestError, OSError, UnicodeError) as error:
            reason = str(error).rstrip(".") or type(error).__name__
        if sent:
            raise ResponseLost(f"No whole response came from {site}: {reason}.")
        raise ToolError(f"Cannot reach {site}: {reason}.")

    async def follow(self, url: str, *, max_bytes: int, seconds: float) -> tuple[str, Response]:
        """GET an address that the user gave, wherever it leads. Returns where that was."""
        for _ in range(MAX_REDIRECTS + 1):
            response = await self.send(Request(url), max_bytes=max_bytes, seconds=seconds)
            if not response.redirects:
                return url, response
            url = normal_url(response.location, url)
        raise too_many_redirects()

    async def close(self) -> None:
        while self._transports:
            await self._transports.popitem()[1].aclose()

    async def _open(self, proxy: str) -> httpx2.AsyncHTTPTransport:
        import httpx2

        try:
            transport = await asyncio.to_thread(httpx2.AsyncHTTPTransport, proxy=proxy or None)
        except ImportError, ValueError, httpx2.InvalidURL:
            raise ToolError("This computer's proxy setting cannot be used. Set an HTTP proxy.") from None
        return self._transports.setdefault(proxy, transport)


def too_many_redirects() -> ToolError:
    return ToolError(f"The address redirects more than {MAX_REDIRECTS} times.")


def _proxy_for(url: str) -> str:
    from urllib.request import getproxies, proxy_bypass

    host, proxies = host_of(url), getproxies()
    proxy = proxies.get(urlsplit(url).scheme) or proxies.get("all")
    with suppress(ValueError):
        host = "localhost" if ipaddress.ip_address(host).is_loopback else host
    if not proxy or host == "localhost" or proxy_bypass(host):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


async def _send_to_public(transport: httpx2.AsyncHTTPTransport, request: httpx2.Request) -> httpx2.Response:
    """Connect to the very address that was checked, since a second lookup may give another."""
    import httpx2

    host = request.url.raw_host.decode()
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    if private := [address for address in addresses if not is_public_ip(address)]:
        raise NotPublic(f"{host} leads to {private[0]}, which is on this computer or a private network.")
    request.extensions = {**request.extensions, "sni_hostname": host}
    request.headers["Connection"] = "close"  # or another name at this address would skip its certificate
    for address in addresses[:-1]:
        request.url = request.url.copy_with(host=address)
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return await transport.handle_async_request(request)
    request.url = request.url.copy_with(host=addresses[-1])
    return await transport.handle_async_request(request)


async def _read(response: httpx2.Response, site: str, max_bytes: int) -> Response:
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():  # unpacked, a megabyte at a time at most
            body += chunk
            if len(body) > max_bytes:
                raise ResponseLost(f"The response from {site} is over the limit of {max_bytes / 1e6:g} MB.")
    finally:
        await response.aclose()
    return Response(
        response.status_code,
        response.headers.get("content-type", "").partition(";")[0].strip().lower(),
        response.charset_encoding or "",
        response.headers.get("location", ""),
        bytes(body),
    )
