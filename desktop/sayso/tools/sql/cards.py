"""An effect as its approval card shows it, and as the model hears of it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import Any

import msgspec

from sayso.journal.values import Preview, Table
from sayso.text import count, shorten, visible_line
from sayso.tools.contract import Result
from sayso.tools.sql.backend import Request
from sayso.tools.sql.effects import AUTOMATIC, Effect, Pin, Row, TableEffect, Values, digest, identical
from sayso.tools.sql.results import Cell, cell

CARD_ROWS = 200
CARD_LINES = 2_000
CELL_LENGTH = 400

_COLUMNS = ("Table", "Row", "Column", "Before", "After")
_PAST = {"INSERT": "added", "UPDATE": "updated", "DELETE": "deleted"}
_ABSENT = ""
_ALWAYS_IN_VIEW = 4  # lines; a small window scrolls the rest away
_NAMING = re.compile(r"(name|title|subject|label)$", re.IGNORECASE)
# What a card proposes, and what was done.
_WORDS = {"INSERT": ("Add", "Added", "to"), "DELETE": ("Delete", "Deleted", "from")}

Line = tuple[str, str, str, Cell, Cell]


def card(effect: Effect, request: Request, name: str, place: str, pin: Pin) -> Preview:
    lines: list[Line] = []
    basis: dict[str, str] = {}
    shown = 0
    for table in effect.tables:  # each gets its share, so that a long one hides no other
        listed, own_lines = _listing(table, len(effect.tables))
        lines += own_lines
        basis |= _basis(table, listed, place)
        shown += listed
    if effect.unseen:
        # What the card cannot show is vouched for by the statement alone.
        basis["statement"] = digest([place, request.sql, repr(request.bindings)])
    notes = []
    if shown < effect.row_count:
        notes.append(f"Showing {shown:,} of {count(effect.row_count, 'row')}.")
    mixed = sum(len(table.verbs) for table in effect.tables) > 1
    if notes or (mixed and len(lines) > _ALWAYS_IN_VIEW):
        notes.append(f"{_tally(effect)}.")
    if effect.reads_clock and lines:
        notes.append("Values made from the time are set when it runs.")
    note = " ".join(notes)
    text = "\n".join((*_plain(lines), note)).strip()
    if not lines:
        text = "No row would change." if effect.is_idle else "No rows can be shown for this."
    return Preview(
        summary=_headline(effect, name, done=False),
        text=text,
        shape="table" if lines else "text",
        lead=lead_of(request),
        table=Table(_COLUMNS, tuple(lines), note) if lines else None,
        undoable=effect.undoable,
        warnings=tuple(effect.unseen),
        fingerprint=digest([place, effect.fingerprint()]),
        basis=basis,
        memo=pin.memo,
    )


def outcome(effect: Effect, name: str, *, nested: bool) -> Result:
    title = _headline(effect, name, done=True)
    sentences = [title, _tally(effect), shorten("; ".join(effect.reports), 500)]
    text = " ".join(f"{sentence}." for sentence in sentences if sentence)
    if not effect.returned.columns:
        return Result(text, title, data={"changed": effect.row_count if effect.counted else None})
    effect.returned.complete = nested and not effect.returned.cut
    returned = effect.returned.result(title)
    data = {"changed": effect.row_count if effect.counted else None, "returned": returned.data}
    return Result(f"{text} It returned:\n{returned.text}", title, data=data, table=returned.table)


def lead_of(request: Request) -> str:
    first, *others = request.bindings
    if not first:
        return request.sql
    values = ", ".join(f":{name} = {_literal(value)}" for name, value in first.items())
    more = f", and {count(len(others), 'more row')}" if others else ""
    return f"{request.sql}\n-- with {values}{more}"


def _literal(value: Any) -> str:
    shown = cell(value)
    return msgspec.json.encode(_excerpt(shown, 0) if isinstance(shown, str) else shown).decode()


def _headline(effect: Effect, name: str, *, done: bool) -> str:
    change, run = ("Changed", "Ran") if done else ("Change", "Run")
    rows = count(effect.row_count, "row")
    if effect.changes_schema:
        return f"{change} the schema{f' and {rows}' if effect.tables else ''} of {name}"
    verbs = {verb for table in effect.tables for verb in table.verbs}
    if effect.counted and len(verbs) == 1 and (words := _WORDS.get(verbs.pop())):
        return f"{words[done]} {rows} {words[2]} {name}"
    if effect.tables:
        return f"{change} {'' if effect.counted else 'at least '}{rows} in {name}"
    if effect.is_idle:
        return f"{run} a statement that changes no rows in {name}"
    return f"{run} a statement in {name} without a preview"


def _tally(effect: Effect) -> str:
    parts = []
    for table in effect.tables:
        parts.append(f"{table.name}: " + ", ".join(f"{n:,} {_PAST[verb]}" for verb, n in table.verbs.items()))
    return "; ".join(parts)


def _listing(table: TableEffect, tables: int) -> tuple[int, list[Line]]:
    """How many of its rows fit, and their lines. A label is not repeated on the next line."""
    lines: list[Line] = []
    listed, above = 0, ""
    for row in table.rows[: max(CARD_ROWS // tables, 1)]:
        if len(lines) > CARD_LINES // tables:
            break
        listed += 1
        heading = f"{table.name} (by {table.cause})" if row[3] else table.name
        label = _label(table, row)
        for column, before, after in _differences(table.columns, row):
            lines.append(("" if heading == above else heading, label, column, before, after))
            above, label = heading, ""
    return listed, lines


def _label(table: TableEffect, row: Row) -> str:
    key, before, after, _ = row
    values = before or after or ()
    parts = [values[index] for index in table.key] or ([f"#{key}"] if isinstance(key, int) else [])
    name = shorten(", ".join("NULL" if x is None else str(cell(x)) for x in parts if x != AUTOMATIC), 80)
    if before and after:
        return " · ".join(filter(None, (name, _known_as(table, before)))) or "row"
    state = "new" if after else "deleted"
    return f"{name} ({state})" if name else f"{state} row"


def _known_as(table: TableEffect, values: Values) -> str:
    """Nobody knows a track or a customer by its key."""
    naming = (x for n, x in enumerate(values) if n not in table.key and _NAMING.search(table.columns[n]))
    return shorten(" ".join([x for x in naming if isinstance(x, str)][:2]), 60)


def _differences(columns: Sequence[str], row: Row) -> list[tuple[str, Cell, Cell]]:
    _, before, after, _ = row
    if before and after:
        triples = zip(columns, before, after, strict=True)
        changed = [
            (column, *_pair(old, new)) for column, old, new in triples if not identical((old,), (new,))
        ]
        return changed or [("(no value differs)", _ABSENT, _ABSENT)]
    values = list(zip(columns, before or after or (), strict=True))
    filled = [(column, _shown(value)) for column, value in values if value is not None] or values[:1]
    return [(column, x, _ABSENT) if before else (column, _ABSENT, x) for column, x in filled]


def _pair(old: Any, new: Any) -> tuple[Cell, Cell]:
    """Long texts are shown from where they start to differ."""
    start = 0
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > CELL_LENGTH:
        alike = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new, strict=False)))
        start = max(alike - 40, 0)
    before, after = _shown(old, start), _shown(new, start)
    if str(before) == str(after) and type(old) is not type(new):
        return repr(old), repr(new)
    return before, after


def _shown(value: Any, start: int = 0) -> Cell:
    if value == AUTOMATIC:
        return "(automatic)"
    if not isinstance(value, str):
        return cell(value)
    text = _excerpt(value, start)
    return text if text and text == text.strip() else f'"{text}"'


def _excerpt(text: str, start: int) -> str:
    end = start + CELL_LENGTH
    more = f"… ({len(text):,} characters)" if len(text) > end else ""
    return f"{'…' if start else ''}{text[start:end]}{more}"


def _plain(lines: Sequence[Line]) -> Iterator[str]:
    for table, row, column, before, after in lines:
        if table:
            yield visible_line(table)
        if row:
            yield visible_line(f"  {row}")
        sides = ["NULL" if side is None else str(side) for side in (before, after) if side != _ABSENT]
        yield visible_line(f"    {column}: {' → '.join(sides)}" if sides else f"    {column}")


def _basis(table: TableEffect, listed: int, place: str) -> dict[str, str]:
    """A new row counts by its number, so that an edit may change its values but not add another."""
    marks = ((None if row[1] is None else row[0], row[1], row[2] is None) for row in table.steady)
    seen: Counter[str] = Counter()
    basis = {}
    for mark in islice(marks, listed):
        name = digest([place, table.name, mark])[:16]
        seen[name] += 1
        basis[f"{name} {seen[name]}"] = ""
    if listed < len(table.steady):
        basis[f"{table.name}, not shown"] = digest(marks)
    return basis
