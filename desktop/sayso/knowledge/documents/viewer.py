"""A cited passage in its source, as that is now."""

import csv
import io
from collections import deque
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from sayso.errors import SaysoError
from sayso.journal.values import Reference, Table
from sayso.knowledge.documents.rows import Queries
from sayso.knowledge.documents.scan import stamp_now
from sayso.knowledge.documents.sources import scope_of
from sayso.knowledge.documents.values import Cells, View
from sayso.settings.documents import Source
from sayso.text import well_formed
from sayso.tools.changes.names import from_stored
from sayso.tools.formats import Unreadable, read_document
from sayso.tools.formats.document import Part
from sayso.tools.threads import Watch, in_thread

_AROUND = 20_000  # characters that are shown on each side of a passage
_ROWS_AROUND = 100


def excerpt(text: str, start: int, end: int) -> tuple[str, tuple[int, int]]:
    """As much around the span as a viewer can take, and the span within that."""
    first = max(start - _AROUND, 0)
    before, after = "…" * (first > 0), "…" * (end + _AROUND < len(text))
    shift = len(before) - first
    return before + text[first : end + _AROUND] + after, (start + shift, end + shift)


def _as_cited(reference: Reference, location: str, notice: str) -> View:
    notice = f"{notice} This is the passage as it was."
    return View(reference.label, location, reference.text, (0, len(reference.text)), notice=notice)


async def view_file(reference: Reference) -> View:
    return await in_thread(lambda watch: _view_file(reference, watch))


def _view_file(reference: Reference, watch: Watch) -> View:
    path, place = from_stored(reference.location), reference.place
    if not stamp_now(path):
        return _as_cited(reference, path, "The file has been moved or deleted since it was cited.")
    try:
        document = read_document(Path(path), watch.raise_if_cancelled)
    except (Unreadable, OSError) as error:
        return _as_cited(reference, path, f"The file cannot be read now ({str(error).rstrip('.')}).")
    if stamp_now(path) == place["stamp"] and place["part"] < len(document):
        return _at(reference, path, document[place["part"]], place["start"])
    for part in sorted(document, key=lambda part: part.label != place["label"]):
        if (start := well_formed(part.text).find(reference.text)) >= 0:
            notice = "The file has changed since it was cited. The passage is still in it."
            return _at(reference, path, part, start, notice)
    return _as_cited(
        reference, path, "The file has changed since it was cited, and no longer has this passage."
    )


def _at(reference: Reference, path: str, part: Part, start: int, notice: str = "") -> View:
    text, end = well_formed(part.text), start + len(reference.text)
    is_sheet = part.label.startswith("sheet ") and text.startswith("row,")
    cells = _cells(text, start, end) if is_sheet else None
    return View(reference.label, path, *excerpt(text, start, end), part.page, notice=notice, cells=cells)


def _cells(sheet: str, start: int, end: int) -> Cells | None:
    lines = io.StringIO(sheet, newline="\n")
    reader = csv.reader(lines)
    before: deque[list[str]] = deque(maxlen=_ROWS_AROUND)
    marked: list[list[str]] = []
    try:
        letters = next(reader)
        for row in reader:
            (marked if lines.tell() > start else before).append(row)
            if lines.tell() >= end:
                break
        rows = [letters, *before, *marked, *islice(reader, _ROWS_AROUND)]
    except csv.Error:  # a cell that is too long for a grid
        return None
    return Cells(rows, range(1 + len(before), 1 + len(before) + len(marked)))


async def view_row(reference: Reference, sources: Iterable[Source], queries: Queries) -> View:
    place, database = reference.place, reference.location
    source = next((source for source in sources if scope_of(source) == place["scope"]), None)
    if source is None:
        return _as_cited(reference, database, "The query is no longer among the sources.")
    try:
        row = (await queries.rows_now(source, [place["item"]])).get(place["item"])
    except SaysoError as error:
        return _as_cited(reference, database, f"The row cannot be looked up. {error}")
    if row is None:
        return _as_cited(reference, database, "The query no longer gives this row.")
    text, table = row.item.text or "", Table(row.columns, (row.values,))
    if row.item.stamp == place["stamp"]:
        return View(reference.label, database, *excerpt(text, place["start"], place["end"]), table=table)
    notice = "The row has changed since it was cited. These are its values now."
    return View(reference.label, database, excerpt(text, 0, 0)[0], table=table, notice=notice)
