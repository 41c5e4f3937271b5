"""What the tools ask of each kind of database. Every method blocks."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Protocol

import msgspec

from sayso.journal.values import Json
from sayso.tools.contract import ToolError
from sayso.tools.sql.effects import Effect, Pin
from sayso.tools.sql.jobs import Job
from sayso.tools.sql.results import BLOB, DECIMAL, Rows

QUERY_SECONDS = 30.0
WRITE_SECONDS = 120.0
LOCK_SECONDS = 5.0
MAX_SQL_LENGTH = 1_000_000

ONE_QUERY = "A query is one statement. Make one call for each."
CANNOT_WRITE = "A query only reads. Use sql_execute to change something."
NO_STATEMENT = "There is no SQL statement in that text."
NO_TRANSACTIONS = "A call's statements run together in one transaction. Leave out BEGIN, COMMIT and ROLLBACK."


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def too_slow(seconds: float) -> ToolError:
    return ToolError(
        f"Stopped at the time limit of {seconds:g} s. Nothing was changed. Narrow the statement."
    )


@dataclass(frozen=True, slots=True)
class Request:
    sql: str
    bindings: Sequence[Json] = ({},)  # the statement runs once for each

    @classmethod
    def of(cls, sql: str, parameters: Json | list[Json] | None) -> Request:
        if len(sql) > MAX_SQL_LENGTH:
            raise ToolError(f"The SQL is over {MAX_SQL_LENGTH:,} characters. Pass the rows as parameters.")
        if "\0" in sql:
            raise ToolError("The SQL holds a NUL character.")
        if parameters == []:
            raise ToolError("The list of rows in `parameters` is empty, so there is nothing to run.")
        rows = parameters if isinstance(parameters, list) else [parameters or {}]
        return cls(sql, [{name: _bound(value) for name, value in row.items()} for row in rows])


def _bound(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if list(value) not in ([BLOB], [DECIMAL]):
        return msgspec.json.encode(value).decode()
    try:
        return bytes.fromhex(value[BLOB]) if BLOB in value else Decimal(str(value[DECIMAL]))
    except TypeError, ValueError, ArithmeticError:
        raise ToolError(f'"{BLOB}" takes hex digits, and "{DECIMAL}" a number.') from None


class Trial(Protocol):
    """An open transaction, rolled back unless it is committed."""

    def attempt(self, pin: Pin) -> Effect:
        """Run the request, in place of any earlier attempt. What cannot be contained is not run."""

    def commit(self, keep: Callable[[bytes], None]) -> Effect:
        """Make the last attempt final, after giving `keep` the record for Undo, if there is one."""


class Backend(Protocol):
    def schema(self, job: Job) -> dict[str, str]:
        """Each table and view, with its definition."""

    def concern(self, sql: str, job: Job) -> str:
        """Why this query might do more than read, if it might."""

    def query(self, request: Request, rows: Rows, job: Job, *, approved: bool) -> None: ...

    def trial(
        self, request: Request, job: Job, changing: Sequence[str] = ()
    ) -> AbstractContextManager[Trial]:
        """`changing`: the tables that the preview changed, when this is to be committed."""
