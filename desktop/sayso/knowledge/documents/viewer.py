"""A cited passage in its source, as that is now."""

from collections.abc import Iterable
from pathlib import Path

from sayso.errors import SaysoError
from sayso.journal.values import Reference, Table
from sayso.knowledge.documents.rows import Queries
from sayso.knowledge.documents.scan import stamp_now
from sayso.knowledge.documents.sources import scope_of
from sayso.knowledge.documents.values import View
from sayso.settings.documents import Source
from sayso.text import well_formed
from sayso.tools.changes.names import from_stored
from sayso.tools.formats import Unreadable, read_document
from sayso.tools.threads import Watch, in_thread

_AROUND = 20_000  # characters that are shown on each side of a passage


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
        part = document[place["part"]]
        text, span = excerpt(well_formed(part.text), place["start"], place["end"])
        return View(reference.label, path, text, span, part.page)
    for part in sorted(document, key=lambda part: part.label != place["label"]):
        if (start := (text := well_formed(part.text)).find(reference.text)) >= 0:
            notice = "The file has changed since it was cited. The passage is still in it."
            return View(
                reference.label,
                path,
                *excerpt(text, start, start + len(reference.text)),
                part.page,
                notice=notice,
            )
    return _as_cited(
        reference, path, "The file has changed since it was cited, and no longer has this passage."
    )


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
