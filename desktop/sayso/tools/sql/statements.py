"""Reading SQL text with sqlglot, which is slow to import and to run: call this from a thread."""

import logging
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from sayso.tools.contract import Target

# It warns, quoting the statement, of each one that it does not know. Here those are simply opaque.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

Edit = tuple[int, int, str]  # what takes the place of text[start:end]

WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge)
_SCHEMA_VERBS: dict[type, str] = {
    exp.Create: "CREATE",
    exp.Drop: "DROP",
    exp.Alter: "ALTER",
    exp.TruncateTable: "TRUNCATE",
}
_REPLACE_INTO = re.compile(r"(^|;)\s*(?=replace\s+into\b)", re.IGNORECASE)


def tokens_of(sql: str, dialect: str) -> list[Token] | None:
    try:
        return sqlglot.tokenize(sql, dialect)
    except SqlglotError:
        return None


@lru_cache(maxsize=4)  # the gate asks about one call several times
def parse(sql: str, dialect: str) -> tuple[exp.Expr, ...] | None:
    if dialect == "sqlite":
        sql = _REPLACE_INTO.sub(r"\1 INSERT OR ", sql)
    try:
        return tuple(x for x in sqlglot.parse(sql, dialect) if x and not isinstance(x, exp.Semicolon))
    except SqlglotError, RecursionError:
        return None


def statement_targets(sql: str, dialect: str) -> list[Target]:
    """A verb and a table for everything that the statements say they change."""
    statements = parse(sql, dialect)
    if not statements:
        return [_opaque(sql)]
    return list(dict.fromkeys(target for statement in statements for target in _targets(statement)))


def written_table(statement: exp.Expr) -> exp.Table | None:
    table = statement.this.this if isinstance(statement.this, exp.Schema) else statement.this
    return table if isinstance(table, exp.Table) else None


def _targets(statement: exp.Expr) -> Iterator[Target]:
    if verb := _SCHEMA_VERBS.get(type(statement)):
        tables = [table] if (table := written_table(statement)) else list(statement.find_all(exp.Table))
        # What a schema change does shows in no preview, so no rule may let it through.
        yield from (Target("statement", f"{verb} {_name(table)}", opaque=True) for table in tables)
        yield Target("statement", verb, opaque=True)
        return
    if not isinstance(statement, WRITES):
        yield _opaque(statement.name if isinstance(statement, exp.Command) else statement.key)
    for write in statement.find_all(*WRITES):
        if (table := written_table(write)) is None:
            yield _opaque(write.key)
            continue
        for verb in _verbs(write):
            yield Target("statement", f"{verb} {_name(table)}")


def _verbs(write: exp.Expr) -> Iterator[str]:
    if isinstance(write, exp.Merge):
        yield from ("INSERT", "UPDATE", "DELETE")
        return
    yield write.key.upper()
    if (conflict := write.args.get("conflict")) and conflict.expressions:
        yield "UPDATE"
    if str(write.args.get("alternative")).lower() == "replace":
        yield "DELETE"


def _name(table: exp.Table) -> str:
    return table.name if table.db.lower() in ("", "main", "public") else f"{table.db}.{table.name}"


def _opaque(text: str) -> Target:
    word = re.search("[A-Za-z]{1,20}", text)
    return Target("statement", word[0].upper() if word else "SQL", opaque=True)


def placeholders(sql: str, tokens: list[Token]) -> Iterator[Edit]:
    """Where each :name is, and the name. In a slice, a[from:to], the colon follows a value."""
    for colon, word in pairwise(tokens):
        name = sql[word.start : word.end + 1]
        follows_value = colon.start > 0 and sql[colon.start - 1].isalnum()
        adjacent = colon.token_type == TokenType.COLON and word.start == colon.end + 1
        if adjacent and name.isidentifier() and not follows_value:
            yield colon.start, word.end + 1, name


def edited(sql: str, edits: Iterable[Edit]) -> str:
    parts, position = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [sql[position:start], text]
        position = end
    return "".join((*parts, sql[position:]))
