"""Connecting to a server, within limits."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.types.string import TextLoader

from sayso.journal.values import Json
from sayso.settings.keys import Keys
from sayso.tools.contract import ToolError
from sayso.tools.sql.addresses import Address
from sayso.tools.sql.backend import CANNOT_WRITE, LOCK_SECONDS, ONE_QUERY, Request, too_slow
from sayso.tools.sql.jobs import Job

Connection = psycopg.Connection[tuple[Any, ...]]

# Read as the server writes them: Python has no "infinity" date or "1 month", and text goes back in intact.
_AS_TEXT = [
    "date", "time", "timetz", "timestamp", "timestamptz", "interval", "uuid", "json", "jsonb", "inet",
    "cidr", "record", "int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange",
    "int4multirange", "int8multirange", "nummultirange", "datemultirange", "tsmultirange", "tstzmultirange",
]  # fmt: skip
_SETTINGS = """
SELECT set_config('statement_timeout', $1, true), set_config('lock_timeout', $2, true),
    set_config('standard_conforming_strings', 'on', true)
"""


@contextmanager
def connect(
    address: Address, keys: Keys, job: Job, seconds: float, *, read_only: bool
) -> Iterator[Connection]:
    """A transaction that is rolled back unless committed. The server's errors become ToolError."""
    secrets = {option: secret for option, name in address.key_names.items() if (secret := keys.held(name))}
    if "password" not in secrets:
        secrets |= {
            option: secret for option, name in address.key_names.items() if (secret := keys.get(name))
        }
    options: Json = {"connect_timeout": 10, "application_name": "Sayso"} | address.options | secrets
    options["client_encoding"] = "UTF8"
    try:
        opened = psycopg.connect(**options, cursor_factory=psycopg.RawCursor)
    except psycopg.Error as error:
        advice = " Give the password again, in Settings or in --database." if "password" in str(error) else ""
        raise ToolError(keys.mask(f"Could not connect: {' '.join(str(error).split())}.{advice}")) from None

    def interrupt() -> None:
        with suppress(psycopg.Error):
            opened.cancel_safe(timeout=2)

    try:
        with closing(opened) as connection, job.interrupted_by(interrupt):
            for name in _AS_TEXT:
                connection.adapters.register_loader(name, TextLoader)
            connection.read_only = read_only
            # One snapshot, so that the rows before and after belong together.
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            connection.execute(_SETTINGS, [f"{seconds * 1000:.0f}", f"{LOCK_SECONDS * 1000:.0f}"])
            yield connection
    except psycopg.Error as error:
        raise _explained(error, seconds, read_only) from error


def _explained(error: psycopg.Error, seconds: float, read_only: bool) -> ToolError:
    errors, report = psycopg.errors, error.diag
    if isinstance(error, errors.QueryCanceled):
        return too_slow(seconds)
    if isinstance(error, errors.ReadOnlySqlTransaction) and read_only:
        return ToolError(CANNOT_WRITE)
    if isinstance(error, errors.LockNotAvailable | errors.SerializationFailure | errors.DeadlockDetected):
        return ToolError(
            "Another program is changing or has locked these rows. Nothing was changed; try again."
        )
    if "multiple commands" in str(error):
        return ToolError(
            ONE_QUERY if read_only else "With `parameters`, PostgreSQL takes one statement a call."
        )
    parts = (report.message_primary or str(error), report.message_detail, report.message_hint)
    return ToolError("PostgreSQL: " + "\n".join(filter(None, parts)))


def numbered(request: Request) -> tuple[str, list[list[Any]]]:
    """The statement with $1 for :name, and the values for each run of it."""
    if not any(request.bindings):
        return request.sql, [[] for _ in request.bindings]
    from sayso.tools.sql.statements import edited, placeholders, tokens_of

    found = list(placeholders(request.sql, tokens_of(request.sql, "postgres") or []))
    sql = edited(request.sql, [(start, end, f"${n}") for n, (start, end, _) in enumerate(found, 1)])
    try:
        return sql, [[row[name] for _, _, name in found] for row in request.bindings]
    except KeyError as error:
        raise ToolError(f"`parameters` has no value for :{error.args[0]}.") from None


def streamed(
    cursor: psycopg.Cursor[tuple[Any, ...]], sql: str, values: list[Any]
) -> Generator[tuple[Any, ...]]:
    """Rows as they arrive. Sent this way, the server refuses a text with a second statement."""
    yield from cursor.stream(sql, values, size=500 if psycopg.capabilities.has_stream_chunked() else 1)
