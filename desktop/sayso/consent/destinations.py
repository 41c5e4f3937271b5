"""Where a call sends something: the addresses, URLs, accounts and outside paths in its arguments.

Text that a call merely carries, such as a file's content or a message's body, is no destination.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sayso.consent.paths import is_within
from sayso.journal.values import Json
from sayso.tools.contract import Target, Tool

Kind = Literal["address", "url", "account", "path"]

_URL = re.compile(r"\b[a-z][a-z0-9+]{1,10}://[^\s'\"<>]+", re.IGNORECASE)
# Not a package with its version, such as react@18.2.0.
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@(?!v?\d+(?:\.\d+){1,2}(?![\w.]))[\w-]+(?:\.[\w-]+)+")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?")
_IBAN = re.compile(r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b")
_PATH = re.compile(r"(?<![^\s='\">])(?:~|\.\.|[A-Za-z]:)?[/\\][^\s'\";|&]+")
_HOST = re.compile(r"(?<![\w.@/-])(?:[\w-]+\.)+[\w-]+(?::\d+)?(?:/[^\s'\"]*)?")
_NETWORK_PROGRAM = re.compile(r"(curl|wget|ssh|scp|sftp|rsync|nc|ncat|ftp|telnet)\s")
_SYSTEM_PROGRAM = re.compile(r"^(?:/usr(?:/local)?)?/s?bin/[\w.+-]+(?=\s|$)")
_NAMES_RECIPIENT = re.compile(
    r"(^|_)(to|cc|bcc|recipients?|payee|beneficiary|destination|iban|wallet|phone|host|channel"
    r"|account(_?(number|no))?|e?_?mail|address)$"
)


@dataclass(frozen=True, slots=True)
class Destination:
    kind: Kind
    value: str  # a path is absolute
    spelled: str  # as the call has it


def leaves(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    """Each plain value inside `value`, with the name of the nearest field."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, name)
    elif value is not None:
        yield name, value


def destinations(
    tool: Tool, arguments: Json, targets: Sequence[Target], workspace: Path | None
) -> list[Destination]:
    found: list[Destination] = []
    for target in targets:
        if target.kind == "site" and not target.free:
            found.append(Destination("url", target.value, target.value))
        elif target.kind == "command" and target.unconfined:
            paths = _PATH.findall(_SYSTEM_PROGRAM.sub("", target.value))
            found += (*_in_text(target.value), *_paths(paths, workspace))
            if _NETWORK_PROGRAM.match(target.value):
                hosts = _HOST.findall(_URL.sub("", target.value))
                files = (host for host in hosts if workspace and os.path.lexists(workspace / host))
                found += (Destination("url", host, host) for host in set(hosts).difference(files))
        elif target.kind == "statement":
            found += (Destination("account", x, x) for x in _IBAN.findall(str(arguments)))
    if any(target.kind == "path" for target in targets):
        found += _paths([arguments[name] for name in ("path", "to") if name in arguments], workspace)
    if tool.provider:
        for name, value in leaves(arguments):
            found += _in_argument(name, str(value).strip(), workspace)
    return list(dict.fromkeys(found))


def _in_argument(name: str, text: str, workspace: Path | None) -> list[Destination]:
    named = _NAMES_RECIPIENT.search(re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower())
    if len(text) > 4096:
        return []
    found = _in_text(text)
    if named:
        return (
            found
            or _paths(_PATH.findall(text), workspace)
            or [Destination("account", text, text)][: len(text) > 3 and not _DATE.fullmatch(text)]
        )
    rest = text
    for each in found:
        rest = rest.replace(each.value, "")
    if found and not rest.strip(" ,;<>"):
        return found
    return _paths([text], workspace) if _PATH.fullmatch(text) else []


def _in_text(text: str) -> list[Destination]:
    found = [Destination("url", url, url) for url in _URL.findall(text)]
    rest = _URL.sub(" ", text)
    found += (Destination("address", address, address) for address in _ADDRESS.findall(rest))
    return found + [Destination("account", account, account) for account in _IBAN.findall(rest)]


def _paths(spellings: Sequence[str], workspace: Path | None) -> list[Destination]:
    paths = {x: os.path.abspath(os.path.join(workspace or "", os.path.expanduser(x))) for x in spellings}
    return [
        Destination("path", path, spelled)
        for spelled, path in paths.items()
        if not (workspace and is_within(path, str(workspace))) and not path.startswith("/dev/")
    ]
