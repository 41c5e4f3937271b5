"""Where a database is, kept apart from its password."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from sayso.errors import SaysoError
from sayso.settings.databases import DATABASE_NAME
from sayso.settings.keys import Keys

_EXAMPLES = "sqlite:///path/to/file.db or postgresql://user@host/database"
_SECRET_OPTIONS = ("password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key")


@dataclass(frozen=True, slots=True)
class Address:
    url: str  # without secrets
    path: str = ""  # a SQLite file: absolute, with links resolved
    options: dict[str, str] = field(default_factory=dict)  # for libpq
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    def key_name(self, option: str = "password") -> str:
        """Secrets are filed under the address, so that no other server can be given them."""
        return f"database {option} {self.url}"

    @property
    def key_names(self) -> dict[str, str]:
        """By libpq's name for each secret that it may have."""
        return {option: self.key_name(option) for option in _SECRET_OPTIONS}

    @property
    def place(self) -> str:
        """The same for two names of one database."""
        return self.path or json.dumps([self.options.get(part) for part in ("host", "port", "dbname")])


def adopt_database(flag: str, keys: Keys) -> tuple[str, str]:
    """From NAME=URL to the name and the URL without its password, which `keys` then holds."""
    name, equals, url = flag.partition("=")
    if not equals or ":" in name:
        raise SaysoError(f"--database takes NAME=URL, where the URL is like {_EXAMPLES}.")
    check_name(name)
    address = parse_address(url)
    check_file(address)
    for option, secret in address.secrets.items():
        keys.hold(address.key_name(option), secret)
    return name, address.url


def check_name(name: str) -> None:
    if not re.match(DATABASE_NAME, name):
        raise SaysoError(
            "A database's name has 1 to 64 letters, digits, spaces, dots, dashes or underscores."
        )


def check_file(address: Address) -> None:
    if address.path and not os.path.isfile(address.path):
        raise SaysoError(f"There is no SQLite file at {address.path}.")


def parse_address(text: str) -> Address:
    """Reads a SQLAlchemy URL. No message repeats it, because it may hold a password."""
    from sqlalchemy.engine import URL, make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(text.strip())
    except ArgumentError, ValueError:
        raise SaysoError(f"That is not a database URL. Write it like {_EXAMPLES}.") from None
    kind = url.get_backend_name().lower()
    if kind == "sqlite":
        if url.host or url.username or url.query or url.database in (None, "", ":memory:"):
            raise SaysoError("A SQLite URL names a file and nothing else: sqlite:///path/to/file.db.")
        return file_address(url.database or "")
    if kind not in ("postgresql", "postgres"):
        raise SaysoError(f"Sayso works with SQLite and PostgreSQL: {_EXAMPLES}.")
    options = {key: x if isinstance(x, str) else ",".join(x) for key, x in url.query.items()}
    # Past the first @ it cannot be told where a password ends, so part of one would be kept as the host.
    if text.count("@") > 1 or re.search(r"[?&]\w+=", url.password or "") or ":" in (url.database or ""):
        raise SaysoError("In a database URL, write an @ that is part of a name or a password as %40.")
    secrets = {key.lower(): options.pop(key) for key in list(options) if key.lower() in _SECRET_OPTIONS}
    if url.password:
        secrets["password"] = url.password
    clean = URL.create("postgresql", url.username, None, url.host, url.port, url.database, options)
    parts = {"user": url.username, "host": url.host, "port": url.port, "dbname": url.database}
    options = {key: str(part) for key, part in parts.items() if part} | options
    return Address(clean.render_as_string(), options=options, secrets=secrets)


def file_address(file: str) -> Address:
    from sqlalchemy.engine import URL

    try:
        path = str(Path(file).expanduser().resolve())
        return Address(URL.create("sqlite", database=path).render_as_string(), path)
    except (OSError, RuntimeError, ValueError) as error:
        raise SaysoError(f"That is not a usable path for a SQLite file: {error}.") from error
