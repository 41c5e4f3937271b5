"""Whether a transaction contains all that a statement might do.

A function can end sessions, write files or reach other servers, whatever becomes of the transaction. So
the text is searched for the name of everything in the catalog that is not known to be safe, and so is
the definition of each view, policy and domain that it names. Searching the raw text errs toward
asking, and does not depend on reading quotes and comments exactly as the server does.
"""

import re
from dataclasses import dataclass

from sayso.tools.sql.postgres.connection import Connection

# Volatile, which is the catalog's word for "may have effects", yet they have none.
_HARMLESS = [
    "random", "random_normal", "gen_random_uuid", "uuidv4", "uuidv7", "uuid_generate_v4", "clock_timestamp",
    "timeofday", "pg_relation_size", "pg_total_relation_size", "pg_table_size", "pg_indexes_size",
    "pg_database_size",
]  # fmt: skip

# 16384 is the first id that is not built in. Only a superuser can add a function in C.
_NAMED = """
WITH unsafe AS NOT MATERIALIZED (
    SELECT p.oid, p.proname, p.pronargs - p.pronargdefaults <= 1 AS unary
    FROM pg_catalog.pg_proc AS p JOIN pg_catalog.pg_language AS l ON l.oid = p.prolang
    WHERE NOT 'internal'::regtype = ANY (p.proargtypes) AND CASE
        WHEN p.oid < 16384 THEN p.proname ~ '_to_xml' OR p.provolatile = 'v' AND p.proname <> ALL ($2)
        WHEN l.lanname NOT IN ('c', 'internal') THEN true
        ELSE p.provolatile = 'v' AND p.proname <> ALL ($2) OR NOT EXISTS (
            SELECT FROM pg_catalog.pg_depend AS d
            WHERE d.classid = 'pg_catalog.pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e')
    END
), named (kind, name, id) AS (
    SELECT CASE WHEN unary THEN 'unary' ELSE 'function' END, proname::text, oid FROM unsafe
    UNION ALL SELECT 'operator', o.oprname, o.oid
    FROM pg_catalog.pg_operator AS o JOIN unsafe ON unsafe.oid = o.oprcode WHERE o.oid >= 16384
    UNION ALL SELECT 'cast', CASE c.castcontext WHEN 'e' THEN t.typname ELSE '' END, c.oid
    FROM pg_catalog.pg_cast AS c JOIN unsafe ON unsafe.oid = c.castfunc
        JOIN pg_catalog.pg_type AS t ON t.oid = c.casttarget WHERE c.oid >= 16384
    UNION ALL SELECT CASE relkind WHEN 'v' THEN 'view' WHEN 'f' THEN 'foreign' ELSE 'policy' END, relname, oid
    FROM pg_catalog.pg_class WHERE oid >= 16384 AND (relkind IN ('v', 'f') OR relrowsecurity)
    UNION ALL SELECT 'foreign', parent.relname, parent.oid
    FROM pg_catalog.pg_foreign_table AS f, pg_catalog.pg_partition_ancestors(f.ftrelid) AS a
        JOIN pg_catalog.pg_class AS parent ON parent.oid = a.relid
    UNION ALL SELECT 'domain', typname, oid FROM pg_catalog.pg_type WHERE oid >= 16384 AND typtype = 'd'
)
SELECT kind, name, CASE kind
    WHEN 'view' THEN pg_catalog.pg_get_viewdef(id)
    WHEN 'policy' THEN (
        SELECT string_agg(concat(pg_get_expr(polqual, id), ' ', pg_get_expr(polwithcheck, id)), ' ')
        FROM pg_catalog.pg_policy WHERE polrelid = id)
    WHEN 'domain' THEN (
        SELECT concat(typbasetype::regtype, ' ', typdefault, ' ', (
            SELECT string_agg(pg_get_constraintdef(oid), ' ')
            FROM pg_catalog.pg_constraint WHERE contypid = id))
        FROM pg_catalog.pg_type WHERE oid = id)
END
FROM named WHERE strpos(lower($1), lower(replace(name, '"', '""'))) > 0 ORDER BY 1, 2
"""

_CONCERNS = {
    "unary": "It calls {}(), which is not known to be safe.",
    "function": "It calls {}(), which is not known to be safe.",
    "operator": "It may use a custom operator, {}, which is not known to be safe.",
    "cast": "It may use a custom cast, which is not known to be safe.",
    "foreign": "It reaches another server through {}.",
}


@dataclass(frozen=True, slots=True)
class Vetted:
    concern: str = ""
    definitions: str = ""  # of the views, policies and domains that it uses


def vet(connection: Connection, text: str) -> Vetted:
    if re.search(r'u&"', text, re.IGNORECASE):
        return Vetted("It spells a name with escapes, which could hide a function.")
    seen: dict[str, None] = {}
    while text:
        found = []
        for kind, name, definition in connection.execute(_NAMED, [text, _HARMLESS]).fetchall():
            if not _is_used(kind, name, text):
                continue
            if kind in _CONCERNS:
                return Vetted(_CONCERNS[kind].format(name))
            if definition and definition not in seen:
                seen[definition] = None
                found.append(definition)
        text = "\n".join(found)
    return Vetted(definitions="\n".join(seen))


def _is_used(kind: str, name: str, text: str) -> bool:
    if kind == "operator" or not name:
        return True
    word = re.escape(name.replace('"', '""'))
    # The server cuts a name to 63 bytes, so a longer word is the same name.
    word = rf"(?<![a-z_]){word}" + (r"[\w$]*" if len(name.encode()) >= 60 else r"(?![a-z0-9_])")
    if kind in ("unary", "function") and "--" not in text and "/*" not in text:
        # value.name calls a function of one argument.
        word = rf'{word}"?\s*\(' + (rf'|\.\s*"?{word}' if kind == "unary" else "")
    return re.search(word, text, re.IGNORECASE) is not None
