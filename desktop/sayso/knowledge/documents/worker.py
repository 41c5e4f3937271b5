"""The child process that reads files into the index. It may be killed at any moment."""

import os
import sqlite3
import time
from pathlib import Path

import msgspec

from sayso.knowledge.documents.ledger import Ledger, Record
from sayso.knowledge.documents.passages import Place, spans, under_header
from sayso.knowledge.documents.scan import Item
from sayso.knowledge.documents.sources import digest
from sayso.knowledge.documents.work import Change, Ending, Work, is_damage
from sayso.knowledge.search.process import open_channel
from sayso.knowledge.search.store import Entry, Store
from sayso.text import shorten, well_formed
from sayso.tools.changes.names import from_stored
from sayso.tools.formats import Document, Part, Unreadable, read_document

_SAVE_SECONDS = 0.5
_SAVE_PASSAGES = 2_000
_RETRY_SECONDS = 600.0

_Done = tuple[Change, Record | None, list[Entry]]


def serve() -> int:
    requests, tell = open_channel()
    work = msgspec.json.decode(requests.get(), type=Work)
    try:
        store, ledger = Store(Path(work.index)), Ledger(Path(work.index))
        batch: list[_Done] = []
        saved_at, passages = time.monotonic(), 0
        for number, change in enumerate(work.changes):
            tell(number)
            batch.append(
                (change, *_digested(change.scope, change.item)) if change.item else (change, None, [])
            )
            passages += len(batch[-1][2])
            if passages > _SAVE_PASSAGES or time.monotonic() - saved_at > _SAVE_SECONDS:
                _save(batch, store, ledger)
                batch, saved_at, passages = [], time.monotonic(), 0
        _save(batch, store, ledger)
        store.close()
    except (sqlite3.Error, OSError) as error:
        tell(Ending(f"The index cannot be written: {error}.", is_damage(error)))
        return 1
    tell(Ending())
    return 0


def _key(scope: str, name: str, number: int) -> str:
    return f"{digest(scope + name)} {number}"


def _save(batch: list[_Done], store: Store, ledger: Ledger) -> None:
    """The ledger first says that these are in flux, so that after a crash they are done again."""
    items = [(change.scope, change.name) for change, _, _ in batch]
    sizes = [max(old, len(new)) for old, (_, _, new) in zip(ledger.sizes(items), batch, strict=True)]
    ledger.write(Record(*item, "", size) for item, size in zip(items, sizes, strict=True))
    store.change(
        [entry for _, _, entries in batch for entry in entries],
        [_key(*item, number) for item, size in zip(items, sizes, strict=True) for number in range(size)],
    )
    ledger.write(
        (record for _, record, _ in batch if record),
        gone=((change.scope, change.name) for change, record, _ in batch if not record),
    )


def _digested(scope: str, item: Item) -> tuple[Record, list[Entry]]:
    problem, retry_at, entries = item.problem, None, []
    try:
        if not problem:
            document = Document((Part("", item.text),)) if item.text is not None else _read(item)
            entries, problem = _entries(scope, item, document), " ".join(document.notes)
    except Unreadable as error:
        problem = error.reason
    except OSError as error:
        problem, retry_at = f"closed: {error.strerror or error}.", time.time() + _RETRY_SECONDS
    except Exception as error:  # one odd file must not keep the others out
        problem = f"damaged: {shorten(str(error), 200) or type(error).__name__}"
    return Record(scope, item.name, item.stamp, len(entries), well_formed(problem), retry_at), entries


def _read(item: Item) -> Document:
    path = from_stored(item.name)
    if os.path.realpath(path) != path:
        raise OSError("it has become a link")
    return read_document(Path(path))


def _entries(scope: str, item: Item, document: Document) -> list[Entry]:
    title = "" if item.text is not None else Path(item.name).stem
    entries: list[Entry] = []
    for number, part in enumerate(document):
        text, label, header = map(well_formed, (part.text, part.label, part.header))
        keywords = title if part.page else f"{title}\n{label}"
        for start, end in spans(text):
            place = Place(scope, item.name, item.stamp, number, label, part.page, start, end)
            key, passage = _key(scope, item.name, len(entries)), under_header(header, text[start:end])
            entries.append(Entry(key, passage, keywords, scope, msgspec.json.encode(place)))
    return entries


if __name__ == "__main__":
    raise SystemExit(serve())
