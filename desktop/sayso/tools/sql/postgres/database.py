"""One database on a server."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from decimal import Decimal
from itertools import chain

from sayso.settings.keys import Keys
from sayso.tools.contract import ToolError
from sayso.tools.sql import backend
from sayso.tools.sql.addresses import Address
from sayso.tools.sql.backend import CANNOT_WRITE, Request, Trial
from sayso.tools.sql.jobs import Job
from sayso.tools.sql.postgres.connection import Connection, connect, numbered, streamed
from sayso.tools.sql.postgres.vetting import vet
from sayso.tools.sql.results import Rows

# COPY, DO, CALL and their like can act even in a read-only transaction.
_QUERY = re.compile(
    r"(?:[\s(]|--[^\r\n]*+|/\*(?:(?!/\*|\*/).)*+\*/)*+(select|with|values|table|show|explain)\b",
    re.IGNORECASE | re.DOTALL,
)
_DEFINITIONS = """
SELECT c.oid::regclass::text, concat(
    CASE c.relkind WHEN 'v' THEN 'VIEW ' WHEN 'm' THEN 'MATERIALIZED VIEW ' ELSE 'TABLE ' END,
    c.oid::regclass, ' (', concat_ws(', ',
    (SELECT string_agg(concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod),
        (SELECT ' ENUM (' || string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) || ')'
            FROM pg_enum WHERE enumtypid = atttypid),
        CASE WHEN attnotnull THEN ' NOT NULL' END, CASE WHEN attidentity <> '' THEN ' IDENTITY' END,
        CASE WHEN attgenerated <> '' THEN ' GENERATED AS ' ELSE ' DEFAULT ' END
            || pg_get_expr(adbin, adrelid),
        ' /* ' || col_description(c.oid, attnum) || ' */'), ', ' ORDER BY attnum)
        FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
    (SELECT string_agg(pg_get_constraintdef(oid), ', ' ORDER BY contype DESC, conname)
        FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('p', 'u', 'f', 'c'))),
    ');', ' -- ' || obj_description(c.oid, 'pg_class'))
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
    AND n.nspname !~ '^(pg_|information_schema$)'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE')
ORDER BY 1
"""


class Postgres:
    def __init__(self, address: Address, keys: Keys) -> None:
        self._address = address
        self._keys = keys

    def schema(self, job: Job) -> dict[str, str]:
        with self._reading(job) as connection:
            return dict(connection.execute(_DEFINITIONS))

    def concern(self, sql: str, job: Job) -> str:
        if not _QUERY.match(sql):
            raise ToolError(f"{CANNOT_WRITE} It starts with SELECT, WITH, VALUES, TABLE, SHOW or EXPLAIN.")
        with self._reading(job) as connection:
            return vet(connection, sql).concern

    def query(self, request: Request, rows: Rows, job: Job, *, approved: bool) -> None:
        sql, (values,) = numbered(_like_literals(request))
        with self._reading(job) as connection:
            if not approved and (concern := vet(connection, sql).concern):
                raise ToolError(f"{concern} It was not run, since nobody has approved that.")
            cursor = connection.cursor()
            with closing(streamed(cursor, sql, values)) as found:
                first = next(found, None)
                rows.columns = [column.name for column in cursor.description or ()]
                rows.take(chain([first], found) if first is not None else ())
            if first is None:  # a stream without rows has no description
                described = connection.pgconn.describe_prepared(b"")
                rows.columns = [(described.fname(x) or b"").decode() for x in range(described.nfields)]

    @contextmanager
    def trial(self, request: Request, job: Job, changing: Sequence[str] = ()) -> Iterator[Trial]:
        from sayso.tools.sql.postgres.trial import PostgresTrial

        with connect(self._address, self._keys, job, backend.WRITE_SECONDS, read_only=False) as connection:
            yield PostgresTrial(connection, _like_literals(request))

    def _reading(self, job: Job) -> AbstractContextManager[Connection]:
        return connect(self._address, self._keys, job, backend.QUERY_SECONDS, read_only=True)


def _like_literals(request: Request) -> Request:
    """1.1 in a statement is a numeric. Bound as a float, it would make money inexact and round(x, 2) fail."""
    rows = [
        {name: Decimal(repr(x)) if isinstance(x, float) else x for name, x in row.items()}
        for row in request.bindings
    ]
    return Request(request.sql, rows)
