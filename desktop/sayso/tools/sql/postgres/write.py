"""One INSERT, UPDATE or DELETE, extended so that it returns each row as it was and as it is."""

from collections.abc import Iterator
from datetime import UTC, datetime

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from sayso.tools.sql.backend import quoted
from sayso.tools.sql.postgres.target import Column, TargetTable
from sayso.tools.sql.statements import WRITES, Edit, edited, parse, tokens_of, written_table

OWN_COLUMNS = "sayso_"  # the start of the name of each column that this adds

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
        """Its last two columns are the row before and after, each an array of text or NULL."""
        target = self._alias
        row = _array(target, table)
        edits = list(self._pins(clock))
        end = self._tokens[-1].end + 1
        if self.verb == "UPDATE":
            edits += self._join_old_rows(table)
            before, after = "sayso_old.sayso_row", row
        elif self.verb == "DELETE":
            before, after = row, "NULL"
        else:
            before, after = self._row_in_the_way(table), row
        returning = (
            f"{',' if self.has_returning else ' RETURNING'} {before} sayso_before, {after} sayso_after"
        )
        return edited(self._sql[:end], edits) + returning

    def _join_old_rows(self, table: TargetTable) -> list[Edit]:
        """Joined by their place on disk, which also serves when there is no key or the key changes."""
        old = (
            f"(SELECT tableoid, ctid, {_array('sayso_source', table)} FROM {table.name} sayso_source) "
            "sayso_old (sayso_table, sayso_place, sayso_row)"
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
        return f"(SELECT {_array('sayso_old', table)} FROM {table.name} sayso_old WHERE {same})"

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


def _array(alias: str, table: TargetTable) -> str:
    return f"ARRAY[{', '.join(f'{alias}.{quoted(column.name)}::text' for column in table.columns)}]::text[]"


def _is_default(node: exp.Expr) -> bool:
    named = isinstance(node, exp.Var) or (isinstance(node, exp.Identifier) and not node.quoted)
    return named and node.name.upper() == "DEFAULT"


def _folded(name: exp.Expr) -> str:
    """The server folds only the letters A to Z."""
    return name.name if name.args.get("quoted") else name.name.encode().lower().decode()


def _spelled(name: exp.Expr) -> str:
    return quoted(_folded(name))
