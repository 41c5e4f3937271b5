"""Telling the secrets in a server's entry from the rest, and putting them back at its start."""

import os
import re
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.settings.keys import Keys
from sayso.settings.servers import Launch, Server

STORE_KEY = "oauth:store"  # of the file that holds its OAuth tokens

_PLACEHOLDER = re.compile(r"\$\{(?:(env|secret):)?([\w.-]+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(
    r"key|token|secret|pass|pwd|cred|auth|cookie|session|bearer|private|signature|webhook|conn.*str"
    r"|(?<![a-z])(pw|pat|pin|dsn|sig|jwt|xox.)(?![a-z])",
    re.IGNORECASE,
)
# Whatever is taken for a secret is masked in results too, so ordinary values must not be.
_PLAIN_NAME = re.compile(
    r"(file|dir|path|mode|type|method|user|username|author|host|region|scopes?|project.?key)$", re.IGNORECASE
)
_PLAIN_HEADER = re.compile(
    r"accept|content-|user-agent|org|project|team|tenant|workspace|region|version|toolset|-id$", re.IGNORECASE
)
_IDENTIFIER = re.compile(r"[_-]id$", re.IGNORECASE)
_SWITCHES = ("", "true", "false", "yes", "no", "on", "off", "0", "1")
_SCHEME = re.compile(r"(?:(?:bearer|basic|token) +)?", re.IGNORECASE)
# In each, the group `value` is the secret; where there is a `name`, only if that sounds like one.
_INSIDE_TEXT = [
    re.compile(pattern)
    for pattern in (
        r"://[^/\s:@]*:(?P<value>[^/\s]+)@",
        r"(?i:bearer) +(?P<value>[\w.~+/=-]{8,})",
        r"""(?<![\w-])(?P<name>[\w-]+)(?:=|"?: *"?)(?!//)(?:(?i:bearer|basic|token) +|(?=\S))"""
        r"""(?P<value>(?!(?i:bearer|basic|token) )[^\s&;"']+)""",
        r"(?<![\w-])(?P<value>(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox.|hf|ntn|AKIA|AIza)[-_A-Z0-9][\w-]{15,})",
        r"(?<![\w=-])(?=[\w-]*\d)(?=[\w-]*[a-zA-Z])(?P<value>[\w-]*[a-zA-Z0-9]{24}[\w=-]*)",
    )
]


def sounds_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _PLAIN_NAME.search(name)


def secret_names(launch: Launch) -> list[str]:
    found = _PLACEHOLDER.findall(repr(launch))
    return list(dict.fromkeys(name for kind, name, _ in found if kind == "secret"))


def split_secrets(server: Server) -> tuple[Server, dict[str, str]]:
    """The entry with placeholders where its secrets were, and those by name."""
    secrets: dict[str, str] = {}

    def put_away(name: str, value: str) -> str:
        if _PLACEHOLDER.search(value) or value.lower() in _SWITCHES or _is_path(value):
            return value
        name = stem = re.sub(r"[^\w.-]", "_", name).strip("-_") or "secret"
        while secrets.setdefault(name, value) != value:
            name = f"{stem}-{len(secrets) + 1}"
        return f"${{secret:{name}}}"

    def search(name: str, text: str) -> str:
        def hide(match: re.Match[str]) -> str:
            label = match.groupdict().get("name")
            if label and not sounds_secret(label):
                return match[0]
            start, end = (position - match.start() for position in match.span("value"))
            return match[0][:start] + put_away(label or name, match["value"]) + match[0][end:]

        for pattern in _INSIDE_TEXT:
            pieces = re.split(r"(\$\{[^}]*\})", text)
            text = "".join(x if x.startswith("${") else pattern.sub(hide, x) for x in pieces)
        return text

    def field(name: str, text: str, secret: bool) -> str:
        if not secret or _PLACEHOLDER.search(text):
            return text if _is_path(text) or _IDENTIFIER.search(name) else search(name, text)
        value = _SCHEME.sub("", text, count=1)
        return text.removesuffix(value) + put_away(name, value)

    def argument(flag: str, text: str) -> str:
        is_value = bool(re.fullmatch(r"--?[\w-]+", flag)) and not text.startswith("-")
        return field(flag, text, sounds_secret(flag)) if is_value else field("argument", text, False)

    def header(name: str, text: str) -> str:
        return field(name, text, sounds_secret(name) or not _PLAIN_HEADER.search(name))

    cleaned = replace(
        server,
        args=tuple(map(argument, ("", *server.args), server.args, strict=False)),
        env={name: field(name, text, sounds_secret(name)) for name, text in server.env.items()},
        url=search("address", server.url),
        headers={name: header(name, text) for name, text in server.headers.items()},
        client_secret=field("client_secret", server.client_secret, True),
    )
    return cleaned, secrets


def _is_path(text: str) -> bool:
    return os.path.isabs(text) and os.path.exists(text)


class Secrets:
    """One server's. `get`, `store`, `forget` and `fill_in` may block on the keyring."""

    def __init__(self, keys: Keys, server: str, source: str) -> None:
        self._keys = keys
        # A file's entries are filed apart, so that one cannot name another server's secrets.
        self._prefix = f"mcp-file:{source}:{server}:" if source else f"mcp:{server}:"
        self._in_use: set[str] = set()

    def get(self, name: str) -> str | None:
        return self._keys.get(self._prefix + name)

    def hold(self, name: str, value: str) -> None:
        self._keys.hold(self._prefix + name, value)

    def store(self, name: str, value: str) -> bool:
        return self._keys.store(self._prefix + name, value)

    def forget(self, name: str) -> None:
        self._keys.forget(self._prefix + name)

    def mask(self, text: str) -> str:
        """For errors and logs."""
        lines = {line for value in self._in_use for line in value.splitlines() if len(line) >= 6}
        return _hidden(self._keys.mask(text), lines)

    def fill_in(self, launch: Launch, environment: Mapping[str, str]) -> Launch:
        def look_up(match: re.Match[str]) -> str:
            kind, name, fallback = match.groups()
            if kind == "secret":
                if (value := self.get(name)) is None:
                    raise SaysoError(f"Its secret {name} is not in the keyring. Enter it on the Tools page.")
            elif name == "SAYSO_API_KEY":
                raise SaysoError("It asks for SAYSO_API_KEY, which is for the model's server alone.")
            elif (value := environment.get(name, fallback)) is None:
                if kind is None and not name.isupper():
                    return match[0]  # part of a script, more likely than a variable
                raise SaysoError(f"It needs the environment variable {name}, which is not set.")
            elif sounds_secret(name):
                self.hold(f"env:{name}", value)  # so that it is masked wherever it turns up
            if kind == "secret" or sounds_secret(name):
                self._in_use = self._in_use | {value}
            return value

        return rewritten(launch, lambda text: _PLACEHOLDER.sub(look_up, text))


def rewritten[Entry: Launch](launch: Entry, change: Callable[[str], str]) -> Entry:
    return replace(
        launch,
        command=change(launch.command),
        args=tuple(map(change, launch.args)),
        cwd=change(launch.cwd),
        env={name: change(value) for name, value in launch.env.items()},
        url=change(launch.url),
        headers={name: change(value) for name, value in launch.headers.items()},
        client_id=change(launch.client_id),
        client_secret=change(launch.client_secret),
    )


def _hidden(text: str, values: set[str]) -> str:
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, "[key hidden]")
    return text
