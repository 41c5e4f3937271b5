"""Telling the keys that SQLite generated, which move whenever anybody else adds a row."""

from collections.abc import Sequence

import apsw

from sayso.tools.sql.backend import quoted
from sayso.tools.sql.effects import AUTOMATIC, Row
from sayso.tools.sql.sqlite.layout import Counters, Layout, Tally


def without_generated_keys(
    connection: apsw.Connection, changed: Sequence[tuple[Layout, list[Row]]], counters: Counters
) -> list[list[Row]]:
    """Each table's rows, with AUTOMATIC for those keys and for the values that refer to them."""
    made = {x.name.lower(): _generated(connection, x, rows, counters.get(x.name)) for x, rows in changed}
    if not any(made.values()):
        return [rows for _, rows in changed]
    return [_masked(connection, layout, rows, made) for layout, rows in changed]


def _generated(
    connection: apsw.Connection, layout: Layout, rows: list[Row], counter: Tally | None
) -> set[int]:
    added = [] if layout.without_rowid else [row[0] for row in rows if row[1] is None]
    if not added:
        return set()
    highest = connection.execute(
        f"SELECT {layout.rowid} FROM main.{quoted(layout.name)} ORDER BY 1 DESC LIMIT 1 OFFSET {len(added)}"
    ).get
    upcoming = max(highest or 0, counter[1] if counter and isinstance(counter[1], int) else 0) + 1
    generated = set()
    for key in added:
        if key == upcoming:
            generated.add(key)
            upcoming += 1
    return generated


def _masked(
    connection: apsw.Connection, layout: Layout, rows: list[Row], made: dict[str, set[int]]
) -> list[Row]:
    own = made[layout.name.lower()]
    links = 'SELECT lower("from"), lower("table") FROM pragma_foreign_key_list(?)'
    parents = dict(connection.execute(links, [layout.name]))
    references = {
        index: keys
        for index, column in enumerate(layout.columns)
        if (keys := made.get(parents.get(column.lower(), "")))
    }
    # A trigger passes NEW.id on with no foreign key to say so.
    others = {key for name, keys in made.items() if name != layout.name.lower() for key in keys}
    by_trigger = dict.fromkeys(range(len(layout.columns)), others) | references if others else references
    masked: list[Row] = []
    for key, before, after, indirect in rows:
        if after is None:
            masked.append((key, before, after, indirect))
            continue
        values = list(after)
        for index, keys in (by_trigger if indirect else references).items():
            if values[index] in keys and (before is None or before[index] != values[index]):
                values[index] = AUTOMATIC
        if before is None and layout.key_is_rowid:
            values[layout.primary_key[0]] = AUTOMATIC if key in own else key
        masked.append((None if before is None else key, before, tuple(values), indirect))
    return masked
