"""One INSERT, UPDATE or DELETE, extended so that it returns each row as it was and as it is."""

from collections.abc import Iterator
from datetime import UTC, datetime

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from sayso.tools.sql.backend import quoted
from sayso.tools.sql.effects import Values
from sayso.tools.sql.postgres.target import Column, TargetTable
from sayso.tools.sql.statements import WRITES, Edit, edited, parse, tokens_of, written_table

OWN_COLUMNS = "sayso_"  # the start of the name of each column that this adds
MAX_COLUMNS = 400  # a result holds at most 1,664, and with RETURNING * it needs four for each

_CLOCK_CALLS = {
    **dict.fromkeys(
        ("now", "transaction_timestamp", "statement_timestamp", "clock_timestamp"), "timestamptz"
    ),
    "timeofday": "text",
}
_CLOCK_WORDS = {
    "current_timestamp": "timestamptz",
    "localtimestamp": "timestamp",
    "current_time": "timetz",
    "localtime": "time",
}
_UUID_CALLS = ("gen_random_uuid", "uuid_generate_v4", "uuidv4", "uuidv7")
MOVING_WORDS = (*_CLOCK_CALLS, *_CLOCK_WORDS, *_UUID_CALLS)


class NoPreview(Exception):
    """Its message says why, for the card."""


class Write:
    def __init__(self, sql: str) -> None:
        statements, tokens = parse(sql, "postgres"), tokens_of(sql, "postgres")
        if not statements or not tokens:
            raise NoPreview("Sayso could not read this SQL.")
        if len(statements) > 1:
            raise NoPreview("It is several statements.")
        tree = statements[0]
        table = written_table(tree)
        plain = (
            isinstance(tree, exp.Insert | exp.Update | exp.Delete) and len(list(tree.find_all(*WRITES))) == 1
        )
        if table is None or not plain:
            raise NoPreview("It is not a single INSERT, UPDATE or DELETE.")
        self._sql = sql
        self._tree = tree
        self._tokens = [token for token in tokens if token.token_type != TokenType.SEMICOLON]
        self._conflict: exp.Expr | None = tree.args.get("conflict")
        self._alias = _spelled(table.args["alias"].this if table.alias else table.this)
        self.verb = tree.key.upper()
        self.table = ".".join(map(_spelled, table.parts))
        self.has_returning = bool(tree.args.get("returning"))
        self.inserts_from_query = isinstance(tree.expression, exp.Query)
        self.reads_clock = any(self._pins(0.0))
        setter = self._conflict or tree
        self._assignments = setter.expressions if isinstance(setter, exp.Update | exp.OnConflict) else []
        self.assigned = {_folded(x) for one in self._assignments for x in one.this.find_all(exp.Identifier)}

    def defaulted(self, columns: tuple[Column, ...]) -> set[str]:
        """The columns to which it may give their default."""
        names = [column.name for column in columns]
        found = {
            _folded(name)
            for assignment in self._assignments
            if any(map(_is_default, assignment.expression.walk()))
            for name in assignment.this.find_all(exp.Identifier)
        }
        if self.verb != "INSERT":
            return found
        source, schema = self._tree.expression, self._tree.this
        if source is None:  # DEFAULT VALUES
            return set(names)
        listed = [_folded(x) for x in schema.expressions] if isinstance(schema, exp.Schema) else names
        if isinstance(source, exp.Values):
            for row in source.expressions:
                found.update(name for name, x in zip(listed, row.expressions, strict=False) if _is_default(x))
                found.update(listed[len(row.expressions) :])
        elif isinstance(source, exp.Query) and not source.is_star:
            found.update(listed[len(source.selects) :])
        return found | (set(names) - set(listed))

    def instrumented(self, table: TargetTable, clock: float | None) -> str:
        """Its last columns are the row before and after, as text. `split` tells them apart."""
        if not 0 < len(table.columns) <= MAX_COLUMNS:
            raise NoPreview(f"Only a table of 1 to {MAX_COLUMNS} columns can be shown.")
        row = _values(self._alias, table)
        edits = list(self._pins(clock))
        if self.verb == "UPDATE":
            edits += self._join_old_rows(table)
            added = [*_named("before", [f"sayso_{n}" for n in range(len(row))]), *_named("after", row)]
        elif self.verb == "DELETE":
            added = _named("before", row)
        else:
            added = [f"{self._row_in_the_way(table)} sayso_replaced", *_named("after", row)]
        statement = edited(self._sql[: self._tokens[-1].end + 1], edits)
        return f"{statement}{',' if self.has_returning else ' RETURNING'} {', '.join(added)}"

    def split(self, result: Values, width: int) -> tuple[Values | None, Values | None]:
        """One of the statement's results, as the row before and after."""
        if self.verb == "UPDATE":
            return result[-2 * width : -width], result[-width:]
        if self.verb == "DELETE":
            return result[-width:], None
        replaced = result[-width - 1]
        return replaced and tuple(replaced), result[-width:]

    def _join_old_rows(self, table: TargetTable) -> list[Edit]:
        """Joined by their place on disk, which also serves when there is no key or the key changes."""
        values = ", ".join(f"{x} sayso_{n}" for n, x in enumerate(_values("sayso_source", table)))
        old = (
            f"(SELECT tableoid sayso_table, ctid sayso_place, {values} FROM {table.name} sayso_source) "
            "sayso_old"
        )
        same = f"{self._alias}.ctid = sayso_place AND {self._alias}.tableoid = sayso_table"
        clauses = self._clauses()
        where, source = clauses.get(TokenType.WHERE), clauses.get(TokenType.FROM)
        returning = clauses.get(TokenType.RETURNING)
        end = returning.start if returning else self._tokens[-1].end + 1
        join = f"{',' if source else ' FROM'} {old} WHERE {same} "
        if where is None:
            return [(end, end, join)]
        return [(where.start, where.end + 1, f"{join}AND ("), (end, end, ") ")]

    def _clauses(self) -> dict[TokenType, Token]:
        found: dict[TokenType, Token] = {}
        depth = 0
        for previous, token in zip(self._tokens[:1] + self._tokens, self._tokens, strict=False):
            depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
            if depth == 0 and previous.token_type not in (TokenType.DISTINCT, TokenType.DOT):
                found.setdefault(token.token_type, token)
        return found

    def _row_in_the_way(self, table: TargetTable) -> str:
        """A subquery in RETURNING sees the table as it was before the statement."""
        if not self._conflict or not self._assignments:
            return "NULL"
        keys = [
            x.this if isinstance(x, exp.Ordered) else x
            for x in self._conflict.args.get("conflict_keys") or ()
        ]
        if (
            not keys
            or self._conflict.args.get("index_predicate")
            or any(type(x) is not exp.Column for x in keys)
        ):
            raise NoPreview("Its ON CONFLICT does not name plain columns.")
        for assignment in self._assignments:
            changes_key = {_folded(x) for x in assignment.this.find_all(exp.Identifier)} & {
                _folded(key.this) for key in keys
            }
            value = assignment.expression
            if changes_key and not (isinstance(value, exp.Column) and value.name == assignment.this.name):
                raise NoPreview("Its ON CONFLICT changes the columns by which the row is found.")
        same = " AND ".join(
            f"sayso_old.{x} = {self._alias}.{x}" for x in (_spelled(key.this) for key in keys)
        )
        values = ", ".join(f"{x}::text" for x in _values("sayso_old", table))
        return f"(SELECT ARRAY[{values}] FROM {table.name} sayso_old WHERE {same})"

    def _pins(self, clock: float | None) -> Iterator[Edit]:
        """With a clock, edits that fix the time and draw UUIDs from the seeded random numbers."""
        tokens = self._tokens
        words = [self._sql[token.start : token.end + 1].lower() for token in tokens] + ["", ""]
        for index, token in enumerate(tokens):
            word, after = words[index], words[index + 1 : index + 4]
            if word not in MOVING_WORDS or words[index - 1] == ".":
                continue
            called = after[:2] == ["(", ")"]
            end = tokens[index + 2].end + 1 if called else token.end + 1
            if word in _UUID_CALLS and called:
                real = f"CASE WHEN random() >= 0 THEN {word}() END"  # it too must draw one number
                yield token.start, end, real if clock is None else "md5(random()::text)::uuid"
            elif clock is not None and (kind := (_CLOCK_CALLS if called else _CLOCK_WORDS).get(word)):
                if after[0] == "(" and not called:  # a precision
                    kind, end = f"{kind}({after[1]})", tokens[index + 3].end + 1
                moment = datetime.fromtimestamp(clock, UTC).isoformat()
                yield token.start, end, f"(SELECT '{moment}'::timestamptz::{kind} AS \"{word}\")"


def _values(alias: str, table: TargetTable) -> list[str]:
    return [f"{alias}.{quoted(column.name)}" for column in table.columns]


def _named(side: str, values: list[str]) -> list[str]:
    """A column each: arrays would take as long to write and parse as the statement takes to run."""
    return [f"{value}::text sayso_{side}_{n}" for n, value in enumerate(values)]


def _is_default(node: exp.Expr) -> bool:
    named = isinstance(node, exp.Var) or (isinstance(node, exp.Identifier) and not node.quoted)
    return named and node.name.upper() == "DEFAULT"


def _folded(name: exp.Expr) -> str:
    """The server folds only the letters A to Z."""
    return name.name if name.args.get("quoted") else name.name.encode().lower().decode()


def _spelled(name: exp.Expr) -> str:
    return quoted(_folded(name))
