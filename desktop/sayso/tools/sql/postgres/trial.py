"""A statement tried in a transaction, if a rollback would take it all back."""

import re
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial

import psycopg
from sqlglot.tokenizer_core import TokenType

from sayso.text import shorten
from sayso.tools.contract import OutcomeUnknown, ToolError
from sayso.tools.sql.backend import NO_STATEMENT, NO_TRANSACTIONS, Request
from sayso.tools.sql.effects import (
    AUTOMATIC,
    MAX_CHANGED_BYTES,
    MAX_CHANGED_ROWS,
    TOO_MANY,
    Effect,
    Pin,
    Row,
    TableEffect,
    Values,
)
from sayso.tools.sql.postgres.connection import Connection, numbered, streamed
from sayso.tools.sql.postgres.target import describe
from sayso.tools.sql.postgres.vetting import vet
from sayso.tools.sql.postgres.write import MOVING_WORDS, OWN_COLUMNS, NoPreview, Write
from sayso.tools.sql.statements import tokens_of

_MOVES = re.compile(rf"\b({'|'.join(MOVING_WORDS)}|nextval|random)\b", re.IGNORECASE)
_SEQUENCE = re.compile(r"nextval\('[^']*'::regclass\)")
_TRANSACTION_WORDS = ("begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release")
_SCHEMA_WORDS = ("create", "alter", "drop")


class PostgresTrial:
    def __init__(self, connection: Connection, request: Request) -> None:
        self._connection = connection
        self._sql, self._bindings = numbered(request)
        self._verbs = _verbs(self._sql)
        self._effect = Effect()
        self._obstacle = ""  # to a preview
        try:
            self._examine()
        except NoPreview as reason:
            self._obstacle = str(reason)
        connection.execute("SAVEPOINT attempt")

    def attempt(self, pin: Pin) -> Effect:
        self._connection.execute("ROLLBACK TO attempt")
        if not self._obstacle:
            try:
                self._effect = self._observe(pin)
            except NoPreview as reason:
                self._connection.execute("ROLLBACK TO attempt")
                self._obstacle = str(reason)
        if self._obstacle:
            alters = any(verb in _SCHEMA_WORDS for verb in self._verbs)
            why = "A preview cannot show a schema change." if alters else self._obstacle
            unseen = f"{why} So there is no preview, and how many rows it would change is unknown."
            self._effect = Effect(unseen=[unseen], counted=False, changes_schema=alters)
        return self._effect

    def commit(self, keep: Callable[[bytes], None]) -> Effect:
        if self._obstacle:
            self._run_unobserved()
        try:
            self._connection.commit()
        except psycopg.Error as error:
            if self._connection.broken:
                raise OutcomeUnknown("The connection was lost while committing.") from error
            raise
        return self._effect

    def _examine(self) -> None:
        self._write = write = Write(self._sql)
        deletes = write.verb == "DELETE"
        self._table = table = describe(
            self._connection, write.table, deletes=deletes, assigned=write.assigned
        )
        if table.concern:
            raise NoPreview(table.concern)
        defaulted = write.defaulted(table.columns)
        evaluated = [x.default for x in table.columns if x.name in defaulted or x.generated]
        # A sequence is not rolled back, but all that a preview leaves is a gap in the generated keys.
        parts = [
            table.expressions,
            *(_SEQUENCE.sub("", x) for x in evaluated),
            *(x.type for x in table.columns),
        ]
        vetted = vet(self._connection, "\n".join([self._sql, *parts]))
        if vetted.concern:
            raise NoPreview(vetted.concern)
        self._confirm_target()
        # The clock of a default or a view cannot be pinned, so what it fills is left out of the comparison.
        unpinned = bool(_MOVES.search(vetted.definitions)) or "'now'" in self._sql.lower()
        self._automatic = [
            index
            for index, x in enumerate(table.columns)
            if (x.name in defaulted and (x.identity or _MOVES.search(x.default)) and not x.generated)
            or (
                unpinned
                and x.type.startswith("time")
                and (write.verb == "INSERT" or x.name in write.assigned)
            )
        ]
        if self._automatic:
            self._automatic += [index for index, column in enumerate(table.columns) if column.generated]

    def _confirm_target(self) -> None:
        """The server, not the parser here, has the last word on what the statement writes to."""
        explain = f"EXPLAIN (COSTS OFF) {self._write.instrumented(self._table, None)}"
        plan = [line for (line,) in streamed(self._connection.cursor(), explain, self._bindings[0])]
        writes = [line for line in plan if re.match(r"(\s*->\s*)?(Insert|Update|Delete|Merge) on ", line)]
        name = self._table.bare_name.replace('"', '""')
        if len(writes) != 1 or not re.match(rf'\w+ on "?{re.escape(name)}"?( |$)', writes[0]):
            raise NoPreview("Sayso could not read this SQL.")

    def _observe(self, pin: Pin) -> Effect:
        table, effect = self._table, Effect(reads_clock=self._write.reads_clock)
        self._connection.execute("SELECT setseed($1)", [int(pin.seed[:12], 16) / 16**12])
        key, width = table.primary_key, len(table.columns)
        cursor = self._connection.cursor()
        results = self._in_fixed_order(self._fetch(cursor, self._write.instrumented(table, pin.clock)))
        pairs = (self._write.split(result, width) for result in results)
        rows: list[Row] = [
            (None, old, self._masked(old, new) if new and self._automatic else new, False)
            for old, new in pairs
        ]
        if results and self._write.has_returning:
            theirs = {
                i: x.name
                for i, x in enumerate(cursor.description or ())
                if not x.name.startswith(OWN_COLUMNS)
            }
            effect.returned.columns = list(theirs.values())
            effect.returned.take([row[index] for index in theirs] for row in results)
        self._connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
        if rows:
            effect.tables = [TableEffect(table.name, [x.name for x in table.columns], key, rows, rows)]
            if table.cascades:
                others = shorten(", ".join(table.cascades), 300)
                effect.unseen = [f"Foreign keys may carry this on to rows in {others}, which are not shown."]
                effect.counted = False
        return effect

    def _fetch(self, cursor: psycopg.Cursor[Values], sql: str) -> list[Values]:
        fetched, size, last_row = [], 0, slice(-len(self._table.columns), None)
        with closing(self._results(cursor, sql)) as results:
            for result in results:
                fetched.append(result)
                size += sum(map(len, filter(None, result[last_row])))
                if len(fetched) > MAX_CHANGED_ROWS or size > MAX_CHANGED_BYTES:
                    raise NoPreview(TOO_MANY)
        return fetched

    def _in_fixed_order(self, results: list[Values]) -> list[Values]:
        """The server may choose another plan, and so another order, each time."""
        write, width = self._write, len(self._table.columns)
        indexes = self._table.primary_key or range(width)
        if write.verb == "INSERT":
            if not write.inserts_from_query or write.reads_clock:
                return results
            indexes = indexes if set(indexes).isdisjoint(self._automatic) else range(width)
            indexes = [index for index in indexes if index not in self._automatic]
        start = -width * (2 if write.verb == "UPDATE" else 1)  # of the row before, where there is one
        for index in reversed(indexes):
            results.sort(key=partial(_padded, start + index))
        return results

    def _masked(self, old: Values | None, new: Values) -> Values:
        masked = list(new)
        for index in self._automatic:
            if old is None or old[index] != new[index]:
                masked[index] = AUTOMATIC
        return tuple(masked)

    def _results(self, cursor: psycopg.Cursor[Values], sql: str) -> Generator[Values]:
        if len(self._bindings) == 1:
            yield from streamed(cursor, sql, self._bindings[0])
            return
        cursor.executemany(sql, self._bindings, returning=True)
        for result in cursor.results():
            yield from result

    def _run_unobserved(self) -> None:
        cursor, effect = self._connection.cursor(), self._effect
        if any(self._bindings) or len(self._bindings) > 1:
            cursor.executemany(self._sql, self._bindings, returning=True)
        else:
            cursor.execute(self._sql)
        for result in cursor.results():
            effect.reports.append(result.statusmessage or "")
            if result.description:
                effect.returned.columns = [column.name for column in result.description]
                if len(self._verbs) > 1:
                    effect.returned.rows = []
                effect.returned.take(result)


def _padded(place: int, result: Values) -> str:
    """So that 9 sorts before 10. No text of PostgreSQL's holds a NUL."""
    text: str | None = result[place]
    return "" if text is None else text.rjust(20, "\0")


def _verbs(sql: str) -> list[str]:
    """The first word of each statement. Raises ToolError for those that would end the transaction."""
    tokens = tokens_of(sql, "postgres")
    if tokens is None:
        raise ToolError("The SQL has a quote or a comment that is never closed.")
    starts = [
        token
        for previous, token in zip([None, *tokens], tokens, strict=False)
        if token.token_type != TokenType.SEMICOLON
        and (not previous or previous.token_type == TokenType.SEMICOLON)
    ]
    verbs = [token.text.lower() for token in starts]
    if not verbs:
        raise ToolError(NO_STATEMENT)
    inside_function = re.search(r"\bbegin\s+atomic\b", sql, re.IGNORECASE)  # its body closes with END
    if any(verb in _TRANSACTION_WORDS and not (inside_function and verb == "end") for verb in verbs):
        raise ToolError(NO_TRANSACTIONS)
    return verbs
