"""Web addresses in one spelling, and which of them are public. Nothing here touches the network."""

import ipaddress
import re
from urllib.parse import urljoin, urlsplit

from sayso.text import shorten
from sayso.tools.contract import ToolError

URL_LIMIT = 16_000

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(rb"[a-z0-9_.-]+|[0-9a-f:.]+")
_LOCAL_ENDINGS = ("localhost", "local", "localdomain", "internal", "intranet", "lan", "home", "corp", "arpa")
_NUMBER = re.compile(r"\d+|0x[0-9a-f]*")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Protocol assignments and tunnels, which `is_global` classes differently from one Python to the next.
_SPECIAL = [
    ipaddress.ip_network(block)
    for block in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")
]


def normal_url(given: str, base: str = "") -> str:
    """The URL as it would be sent: ASCII, without a fragment or a default port. Raises ToolError."""
    import httpx2

    if len(given) > URL_LIMIT:
        raise ToolError(f"The URL is longer than {URL_LIMIT:,} characters.")
    quoted = repr(shorten(given, 200))
    try:
        url = httpx2.URL(urljoin(base, given.strip()))
    except (httpx2.InvalidURL, ValueError) as error:
        raise ToolError(f"{quoted} is not a valid URL: {str(error).rstrip('.')}.") from None
    if url.scheme not in _DEFAULT_PORTS:
        raise ToolError(f"{quoted} does not start with http:// or https://, and nothing else is fetched.")
    if url.userinfo:
        raise ToolError("A URL must not hold a user name or password.")
    if not _HOST.fullmatch(url.raw_host.lower()) or not (url.port is None or 0 < url.port < 65536):
        raise ToolError(f"{quoted} has no valid host and port.")
    host = url.netloc.decode().lower().removesuffix(f":{_DEFAULT_PORTS[url.scheme]}")
    return f"{url.scheme}://{host}{url.raw_path.decode()}"


def origin_of(url: str) -> str:
    """The scheme, host and port of a normal URL."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def stays_on_site(start: str, end: str) -> bool:
    """The same host and port, give or take "www." and a step up to HTTPS."""
    old, new = urlsplit(start), urlsplit(end)
    same_host = old.netloc.removeprefix("www.") == new.netloc.removeprefix("www.")
    return same_host and new.scheme in (old.scheme, "https")


def is_public_ip(address: str) -> bool:
    try:
        ip = ipaddress.ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            return is_public_ip(str(ipaddress.IPv4Address(ip.packed[-4:])))
        if ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in block for block in _SPECIAL)


def looks_public(host: str) -> bool:
    """As far as its spelling tells. Only a lookup shows where a name really leads."""
    *labels, ending = host.lower().rstrip(".").split(".")
    # Resolvers read 127.1, 0x7f.1 and 2130706433 as numbers too.
    if ":" in host or _NUMBER.fullmatch(ending):
        return is_public_ip(host)
    return bool(labels) and ending not in _LOCAL_ENDINGS
