"""From a query that worked to a tool: which of its literals could be parameters. Call it from a thread."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from sayso.journal.values import Json
from sayso.settings.databases import Parameter, ParameterType
from sayso.tools.sql.statements import edited, parse, placeholders, tokens_of

_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike, exp.Glob, exp.In)
_TYPES: dict[type, ParameterType] = {bool: "boolean", int: "integer", float: "number"}


@dataclass(frozen=True, slots=True)
class Suggestion:
    parameter: Parameter
    example: Any  # the value that the query had
    spans: tuple[tuple[int, int], ...]  # where it is in the text
    required: bool = False  # a placeholder already, so it cannot stay a literal


def suggest(sql: str, dialect: str, bound: Json) -> list[Suggestion]:
    """Its placeholders, and the literals that it compares a column with or limits the rows by."""
    spans: dict[str, list[tuple[int, int]]] = {}
    for start, end, name in placeholders(sql, tokens_of(sql, dialect) or []):
        spans.setdefault(name, []).append((start, end))
    found = [_suggestion(name, bound.get(name, ""), tuple(at), required=True) for name, at in spans.items()]
    for span, name, value in sorted(_literals(sql, dialect), key=lambda literal: literal[0]):
        taken = {suggestion.parameter.name for suggestion in found}
        free = next(
            x for n in range(1, len(taken) + 2) if (x := f"{name}_{n}" if n > 1 else name) not in taken
        )
        found.append(_suggestion(free, value, (span,)))
    return found


def with_placeholders(sql: str, chosen: Sequence[Suggestion]) -> str:
    return edited(
        sql,
        [(*span, f" :{x.parameter.name}"[sql[span[0] - 1].isspace() :]) for x in chosen for span in x.spans],
    )


def _suggestion(
    name: str, value: Any, spans: tuple[tuple[int, int], ...], *, required: bool = False
) -> Suggestion:
    return Suggestion(Parameter(name, _TYPES.get(type(value), "string")), value, spans, required)


def _literals(sql: str, dialect: str) -> Iterator[tuple[tuple[int, int], str, Any]]:
    for statement in parse(sql, dialect) or ():
        for literal in statement.find_all(exp.Literal):
            negative = isinstance(literal.parent, exp.Neg)
            name = _name_for(literal.parent if negative and literal.parent else literal)
            place: Mapping[str, int] = literal.meta
            if not name or "start" not in place:
                continue
            start, end = place["start"], place["end"] + 1
            if literal.is_string:
                yield (start, end), name, literal.name
            elif re.fullmatch(r"\d+(\.\d+)?", sql[start:end]):
                value = float(literal.name) if "." in literal.name else int(literal.name)
                yield (
                    (sql.rindex("-", 0, start) if negative else start, end),
                    name,
                    -value if negative else value,
                )


def _name_for(value: exp.Expr) -> str:
    user = value.parent
    if isinstance(user, exp.Limit | exp.Offset):
        return user.key
    if not isinstance(user, (*_COMPARISONS, exp.Between)):
        return ""
    column = user.find(exp.Column)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])| ", "_", column.name) if column else ""
    name = re.sub(r"^[^a-z]+|[^a-z0-9_]", "", words.lower())[:40]
    ending = {"low": "_from", "high": "_to"}.get(value.arg_key or "", "")
    return f"{name or 'value'}{ending}"
