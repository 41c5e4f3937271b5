"""A file stores each formula's last result. Those that an edit outdates are removed, never left wrong."""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sayso.tools.formats.package import Element
from sayso.tools.formats.xlsx import Book, Tab
from sayso.tools.spreadsheet.draft import Draft
from sayso.tools.spreadsheet.references import TOKEN, Area, area_of, sheets_named
from sayso.tools.spreadsheet.sheet import clear_value, place_of

_HAS_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_UNTRACEABLE = ("INDIRECT", "OFFSET")
_MOST_PASSES = 12

Place = tuple[str, int, int]  # a sheet's part, a row and a column
Source = tuple[str, str]  # a sheet's part and a range in it
# A part and an area's edges. There are so many that any but a plain tuple would stall the collector.
_Read = tuple[str, int, int, int, int]


class _Formula(NamedTuple):
    part: str
    element: Element
    reads: tuple[_Read, ...] | None  # None: it may read anything


class _Changed:
    def __init__(self) -> None:
        self._rows: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))

    def add(self, part: str, row: int, column: int) -> None:
        insort(self._rows[part][column], row)

    def touches(self, reads: Iterable[_Read]) -> bool:
        for part, top, left, bottom, right in reads:
            for column, rows in self._rows[part].items():
                if left <= column <= right and rows[-1] >= top and rows[bisect_left(rows, top)] <= bottom:
                    return True
        return False


def drop_outdated(draft: Draft, book: Book, tables: Mapping[str, Source], edited: Iterable[Place]) -> int:
    """Returns how many stored results were removed."""
    changed = _Changed()
    for place in edited:
        changed.add(*place)
    tracer = _Tracer(draft, book, tables)
    waiting = [formula for tab in book.tabs if tab.has_cells for formula in tracer.formulas(tab)]
    dropped = passes = 0
    while True:
        passes += 1
        unaffected = []
        for formula in waiting:
            reads = None if passes > _MOST_PASSES else formula.reads
            if reads is None or changed.touches(reads):
                dropped += _drop(formula, draft, book.ns, changed)
            else:
                unaffected.append(formula)
        if len(unaffected) == len(waiting):
            return dropped
        waiting = unaffected[::-1]  # a chain of formulas may run either way


def _drop(formula: _Formula, draft: Draft, ns: str, changed: _Changed) -> bool:
    element, own = formula.element, next(formula.element.iterancestors())
    fills = area_of(
        element.attrib["ref"] if element.get("t") in ("array", "dataTable") else place_of(element)
    )
    had_result = bool(own.findtext(f"{ns}v"))
    root = draft.change(formula.part)
    clear_value(own, ns)
    changed.add(formula.part, *fills[:2])
    for cell in root.iter(f"{ns}c") if fills.size > 1 else ():
        row, column = area_of(cell.get("r") or "A:A")[:2]
        if cell.get("r") and fills.holds(row, column):
            clear_value(cell, ns)
            changed.add(formula.part, row, column)
    return had_result


class _Tracer:
    def __init__(self, draft: Draft, book: Book, tables: Mapping[str, Source]) -> None:
        self._draft = draft
        self._ns = book.ns
        self._tables = tables
        self._parts = {tab.name.casefold(): tab.part for tab in book.tabs}
        self._names: dict[str, list[str]] = defaultdict(list)  # each sheet may define its own
        for name in draft.tree(book.part).iter(f"{book.ns}definedName"):
            self._names[name.get("name", "").casefold()].append(name.text or "")

    def formulas(self, tab: Tab) -> Iterator[_Formula]:
        if not self._draft.is_changed(tab.part) and not _HAS_FORMULA.search(
            self._draft.package.read(tab.part)
        ):
            return
        shared: dict[str, tuple[Area, list[Source] | None]] = {}
        for formula in self._draft.tree(tab.part).iter(f"{self._ns}f"):
            text, down, across = formula.text, 0, 0
            sources = self._sources(text, tab.part) if text else None
            if (group := formula.get("si")) is not None:
                own = area_of(place_of(formula))
                if text:
                    shared[group] = (own, sources)
                origin, sources = shared.get(group, (own, None))
                down, across = own.top - origin.top, own.left - origin.left
            reads = tuple([(part, *area_of(area, down, across)) for part, area in sources or ()])
            yield _Formula(tab.part, formula, None if sources is None else reads)

    def _sources(self, formula: str, part: str, *, in_name: bool = False) -> list[Source] | None:
        sources: list[Source] = []
        if ":" in formula and ":" in TOKEN.sub("", formula):  # a range whose end is computed
            return None
        for token in TOKEN.finditer(formula):
            if token[0] == token["area"] and not in_name:  # the commonest by far
                sources.append((part, token[0]))
                continue
            word = (token["word"] or "").casefold()
            sheets = sheets_named(token["sheet"]) if token["sheet"] else None
            if token["columns"] or word.upper() in _UNTRACEABLE or (sheets and len(sheets) > 1):
                return None
            if area := token["area"]:
                if in_name and area.count("$") < 2 + 2 * area.count(":"):  # relative to where it is used
                    return None
                if sheets != []:
                    sources.append((self._parts.get(sheets[0].casefold(), "") if sheets else part, area))
            elif word in self._tables:
                sources.append(self._tables[word])
            for meaning in self._names.get(word, ()):
                if in_name or (named := self._sources(meaning, part, in_name=True)) is None:
                    return None
                sources += named
        return sources
