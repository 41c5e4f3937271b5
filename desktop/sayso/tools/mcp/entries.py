"""Servers as people write them down: a command line, an address, or another app's JSON."""

import json
import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.journal.values import Json
from sayso.settings.servers import Launch, Server
from sayso.text import shorten, visible_line, well_formed
from sayso.tools.mcp.secrets import rewritten, split_secrets

MAX_CONFIG_BYTES = 5_000_000
MAX_ENTRY_CHARACTERS = 50_000
MAX_SERVERS = 200

_TAKEN_AS_THEY_ARE = ["command", "cwd", "protocol", "trusted", "seconds"]
_TAKEN_AS_THEY_ARE += ["issuer", "client_id", "client_secret", "client_metadata_url"]
_EXAMPLE = '{"mcpServers": {"name": {"command": "…"}}}'


@dataclass(frozen=True)
class Entry:
    """A server that is not added yet. `server` has placeholders where `secrets` belong."""

    server: Server
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    problem: str = ""  # why it cannot be used

    @property
    def name(self) -> str:
        return self.server.name

    def starting_in(self, folder: Path) -> Entry:
        """With `folder` as the place that its relative paths start from."""
        return Entry(
            replace(self.server, cwd=str(folder / os.path.expanduser(self.server.cwd))),
            self.secrets,
            self.problem,
        )


def describe(launch: Launch) -> str:
    """All that the user agrees to by confirming a server, as lines of plain text."""
    lines = [launch.url or shlex.join([launch.command, *launch.args])]
    lines += [f"in {launch.cwd}"] if launch.cwd and not launch.url else []
    lines += [f"with {name}={value}" for name, value in launch.env.items()]
    lines += [f"with the header {name}: {value}" for name, value in launch.headers.items()]
    return "\n".join(map(visible_line, lines))


def from_command(name: str, line: str, env: dict[str, str] | None = None) -> Entry:
    try:
        words = [
            word.strip('"') if os.name == "nt" else word for word in shlex.split(line, posix=os.name != "nt")
        ]
    except ValueError as error:
        raise SaysoError(f"That command cannot be read: {str(error).lower()}.") from None
    env = dict(env or {})
    while words and (assigned := re.fullmatch(r"(\w+)=(.*)", words[0], re.DOTALL)):
        env[assigned[1]] = assigned[2]
        del words[0]
    words = [os.path.expanduser(word) for word in words] or [""]
    return _typed(name, {"command": words[0], "args": words[1:], "env": env})


def from_url(name: str, url: str, headers: dict[str, str] | None = None) -> Entry:
    return _typed(name, {"url": url.strip(), "headers": headers or {}})


def from_json(text: str, name: str = "server", folder: Path | None = None) -> list[Entry]:
    """A whole config, or the part of one that a README shows. `name` is for an entry without one."""
    if len(text) > MAX_CONFIG_BYTES:
        raise SaysoError(f"It is larger than {MAX_CONFIG_BYTES // 1_000_000} MB.")
    text = text.strip("\ufeff \t\r\n,")
    document = _decode(f"{{{text}}}" if text.startswith('"') else text)
    if _is_entry(document):
        document = {name: document}
    servers = _servers_in(document)
    if servers is None and document and all(map(_is_entry, document.values())):
        servers = document
    if servers is None:
        raise SaysoError(f"It names no servers. It should look like {_EXAMPLE}.")
    return _entries(servers, folder)


def from_file(path: Path, folder: Path | None, *, may_lack_servers: bool = False) -> list[Entry]:
    """`folder` is what `${workspaceFolder}` stands for."""
    try:
        text = _read(path)
        return (
            _entries(_servers_in(_decode(text)) or {}, folder)
            if may_lack_servers
            else from_json(text, folder=folder)
        )
    except SaysoError as error:
        raise SaysoError(f"The MCP config {path} cannot be used. {error}") from None


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            raise SaysoError(f"There is no file {path}.")
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise SaysoError(f"It is larger than {MAX_CONFIG_BYTES // 1_000_000} MB.")
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise SaysoError(f"{error.strerror}.") from None
    except UnicodeDecodeError:
        raise SaysoError("It is not UTF-8 text. Save it as UTF-8.") from None


def _decode(text: str) -> Json:
    import pyjson5  # VS Code allows comments and trailing commas

    try:
        document = pyjson5.decode(text, maxdepth=32)
    except pyjson5.Json5NestingTooDeep:
        raise SaysoError("It is nested more than 32 levels deep.") from None
    except pyjson5.Json5Exception as error:
        # Only the place is told, since the error quotes the text, which may hold secrets.
        near = re.search(r"near (\d+)", str(error.message))
        place = f" near line {text.count(chr(10), 0, int(near[1])) + 1}" if near else ""
        raise SaysoError(f"It is not valid JSON{place}.") from None
    if not isinstance(document, dict):
        raise SaysoError(f"It is not a JSON object. It should look like {_EXAMPLE}.")
    return document


def _is_entry(value: object) -> bool:
    return isinstance(value, dict) and any(isinstance(value.get(key), str) for key in ("command", "url"))


def _servers_in(document: Json) -> Json | None:
    holder = document["mcp"] if isinstance(document.get("mcp"), dict) else document  # VS Code's settings.json
    servers = holder.get("mcpServers", holder.get("servers"))
    if servers is not None and not isinstance(servers, dict):
        raise SaysoError(f"Its servers are not listed by name. It should look like {_EXAMPLE}.")
    return servers


def _entries(servers: Json, folder: Path | None) -> list[Entry]:
    if len(servers) > MAX_SERVERS:
        raise SaysoError(f"It has more than {MAX_SERVERS} servers.")
    return [_entry(well_formed(name), written, folder, confirmed=False) for name, written in servers.items()]


def _typed(name: str, written: Json) -> Entry:
    entry = _entry(well_formed(name.strip()), written, None, confirmed=True)
    if entry.problem:
        raise SaysoError(entry.problem)
    return entry


def _entry(name: str, written: Any, folder: Path | None, *, confirmed: bool) -> Entry:
    try:
        if not isinstance(written, dict):
            raise SaysoError("Its entry is not a JSON object.")
        fields = _fields(written, folder) | {"name": name, "confirmed": confirmed}
        if len(msgspec.json.encode(fields)) > MAX_ENTRY_CHARACTERS:
            raise SaysoError(f"Its entry is longer than {MAX_ENTRY_CHARACTERS:,} characters.")
        server = rewritten(msgspec.convert(fields, Server), lambda text: _expand(text, folder))
        check(server)
        return Entry(*split_secrets(server))
    except (SaysoError, msgspec.ValidationError, UnicodeError) as error:
        return Entry(Server(name=name), problem=str(error).replace("$.", "").rstrip(".") + ".")


def _fields(written: Json, folder: Path | None) -> Json:
    fields = {key: written[key] for key in _TAKEN_AS_THEY_ARE if written.get(key) is not None}
    fields["url"] = written.get("url") or written.get("serverUrl") or written.get("httpUrl") or ""
    fields["enabled"] = written.get("disabled") is not True and written.get("enabled") is not False
    fields["disabled_tools"] = written.get("disabledTools") or []
    kind = str(written.get("type") or written.get("transport") or "").lower()
    fields["transport"] = "sse" if kind == "sse" else "auto"  # "http" is often said of an SSE server
    for key in ("args", "env", "headers"):
        if written.get(key) is not None:
            fields[key] = _as_text(written[key])
    if isinstance(env_file := written.get("envFile"), str) and isinstance(fields.get("env", {}), dict):
        fields["env"] = _variables_in(Path(folder or "", _expand(env_file, folder))) | fields.get("env", {})
    return fields


def _as_text(values: Any) -> Any:
    """People write ports and switches without quotes."""

    def text(value: object) -> object:
        return json.dumps(value) if isinstance(value, bool | int | float) else value

    if isinstance(values, dict):
        return {name: text(value) for name, value in values.items() if value is not None}
    return list(map(text, values)) if isinstance(values, list) else values


def _variables_in(path: Path) -> Json:
    from io import StringIO

    from dotenv import dotenv_values

    variables: Json = _as_text(dict(dotenv_values(stream=StringIO(_read(path)), interpolate=False)))
    return variables


def _expand(text: str, folder: Path | None) -> str:
    """Fill in the variables that only editors know. Their `${input:…}` is a secret yet to be entered."""
    if folder is None and "${workspaceFolder" in text:
        raise SaysoError("It needs ${workspaceFolder}. Put the folder's path in its place.")
    known = {"userHome": Path.home(), "pathSeparator": os.sep, "/": os.sep, "workspaceFolder": folder}
    for name, value in (known | {"workspaceFolderBasename": folder and folder.name}).items():
        text = text.replace(f"${{{name}}}", str(value))
    return text.replace("${input:", "${secret:")


def check(server: Server) -> None:
    if not server.name:
        raise SaysoError("It has no name.")
    if bool(server.command) == bool(server.url):
        raise SaysoError("It needs either a command or a url.")
    if "\\x00" in repr(server.launch).replace("\\\\", "") or any("=" in name for name in server.env):
        raise SaysoError("It has a NUL character, or a variable with = in its name.")
    if server.url and not server.url.startswith("${") and not is_web_address(server.url):
        raise SaysoError("Its url must start with http:// or https:// and name a host.")
    for name, value in server.headers.items():
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]*", value):
            raise SaysoError(f"Its header {shorten(name, 40)} has a character that HTTP does not allow.")


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
