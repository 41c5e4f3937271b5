"""What the catalog says of the table that a statement writes to."""

from collections.abc import Collection
from dataclasses import dataclass

from sayso.tools.contract import ToolError
from sayso.tools.sql.postgres.connection import Connection

_TABLE = """
SELECT oid, oid::regclass::text, relname, relkind IN ('r', 'p'), has_table_privilege(oid, 'SELECT')
FROM pg_catalog.pg_class WHERE oid = to_regclass($1)
"""
_COLUMNS = """
SELECT a.attname, a.attidentity <> '', a.attgenerated <> '', a.atttypid::regtype::text,
    coalesce(pg_get_expr(d.adbin, d.adrelid), t.typdefault, ''),
    (SELECT array_position(conkey, a.attnum) FROM pg_catalog.pg_constraint
        WHERE conrelid = $1 AND contype = 'p')
FROM pg_catalog.pg_attribute AS a JOIN pg_catalog.pg_type AS t ON t.oid = a.atttypid
    LEFT JOIN pg_catalog.pg_attrdef AS d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""
# The table, its partitions, and all that foreign keys carry a deletion ($2) or a change of columns ($3) to.
_REACHED = """
WITH RECURSIVE edge AS (
    SELECT inhparent AS source, inhrelid AS id, false AS cascades, true AS at_first
    FROM pg_catalog.pg_inherits
    UNION ALL SELECT confrelid, conrelid, true, $2 AND confdeltype NOT IN ('a', 'r')
        OR confupdtype NOT IN ('a', 'r') AND EXISTS (
            SELECT FROM pg_catalog.pg_attribute
            WHERE attrelid = confrelid AND attnum = ANY (confkey) AND attname = ANY ($3::text[]))
    FROM pg_catalog.pg_constraint
    WHERE contype = 'f' AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))
), reached (id, cascaded) AS (
    SELECT $1::oid, false
    UNION SELECT edge.id, cascaded OR cascades FROM reached JOIN edge ON source = reached.id
    WHERE cascaded OR at_first
)
SELECT id::regclass::text, cascaded, relhasrules OR relkind = 'f' OR EXISTS (
        SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = id AND NOT tgisinternal AND tgenabled <> 'D'),
    concat(
        (SELECT string_agg(pg_get_expr(conbin, id), ' ')
            FROM pg_catalog.pg_constraint WHERE conrelid = id), ' ',
        (SELECT string_agg(concat(pg_get_expr(indexprs, id), ' ', pg_get_expr(indpred, id)), ' ')
            FROM pg_catalog.pg_index WHERE indrelid = id), ' ',
        (SELECT string_agg(pg_get_expr(adbin, id), ' ') FROM pg_catalog.pg_attrdef
            WHERE adrelid = id AND cascaded))
FROM reached JOIN pg_catalog.pg_class ON pg_class.oid = id ORDER BY 1
"""


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    identity: bool
    generated: bool
    type: str
    default: str  # or a generated column's expression
    key_position: int | None


@dataclass(frozen=True, slots=True)
class TargetTable:
    name: str  # as SQL, with quotes and its schema where it needs them
    bare_name: str
    columns: tuple[Column, ...]
    cascades: tuple[str, ...]
    expressions: str  # the checks and indexes that a write evaluates
    concern: str

    @property
    def primary_key(self) -> list[int]:
        ranked = ((x.key_position, index) for index, x in enumerate(self.columns) if x.key_position)
        return [index for _, index in sorted(ranked)]


def describe(connection: Connection, name: str, *, deletes: bool, assigned: Collection[str]) -> TargetTable:
    found = connection.execute(_TABLE, [name]).fetchone()
    if found is None:
        raise ToolError(f"PostgreSQL: there is no table {name}.")
    oid, spelled, bare_name, is_table, readable = found
    reached = connection.execute(_REACHED, [oid, deletes, list(assigned)]).fetchall()
    concern = ""
    if not is_table:
        concern = f"{spelled} is not a plain table."
    elif not readable:
        concern = f"This role may not read the rows of {spelled}."
    elif active := [table for table, _, runs_code, _ in reached if runs_code]:
        concern = f"A change to {active[0]} runs triggers, rules or remote code, which can do anything."
    return TargetTable(
        spelled,
        bare_name,
        tuple(Column(*row) for row in connection.execute(_COLUMNS, [oid])),
        tuple(dict.fromkeys(table for table, cascaded, _, _ in reached if cascaded)),
        " ".join(row[3] for row in reached),
        concern,
    )
