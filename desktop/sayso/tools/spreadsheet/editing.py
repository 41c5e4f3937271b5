"""From a workbook and a call's edits to the new workbook, and what the card must say about it."""

import io
from dataclasses import dataclass
from typing import Any

from sayso.journal.values import Json
from sayso.text import count, shorten
from sayso.tools.contract import ToolError
from sayso.tools.formats.document import Unreadable, encrypted
from sayso.tools.formats.grid import LAST_COLUMN, LAST_ROW
from sayso.tools.formats.package import Package, damage_explained, local_name
from sayso.tools.formats.xls import has_stream
from sayso.tools.formats.xlsx import Book, Tab
from sayso.tools.spreadsheet.draft import Draft, add_child, blank_workbook
from sayso.tools.spreadsheet.entries import entry_of
from sayso.tools.spreadsheet.formulas import reaches_outside
from sayso.tools.spreadsheet.references import Area, address, area_of, is_area
from sayso.tools.spreadsheet.results import Place, drop_outdated
from sayso.tools.spreadsheet.sheet import Sheet
from sayso.tools.spreadsheet.styles import Styles
from sayso.tools.spreadsheet.tabs import add_tab, find_tab, rename_tab

CELL_LIMIT = 200_000  # in one call

_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")

Difference = tuple[str, str, str, str]  # sheet, cell, before, after


@dataclass(frozen=True, slots=True)
class Edit:
    content: bytes
    rows: tuple[Difference, ...]
    warnings: tuple[str, ...]
    remarks: tuple[str, ...]  # for the model alone


def edited(old: bytes | None, requests: list[Json]) -> Edit:
    """Raises ToolError or Unreadable."""
    if old is not None and not old.startswith(b"PK"):
        if has_stream(old, "EncryptedPackage"):
            raise encrypted()
        raise Unreadable("damaged", "it is not an .xlsx workbook inside. Save it as one in Excel.")
    with damage_explained():
        package = Package(io.BytesIO(old or blank_workbook()))
        if package.main_kind() != "workbook":
            raise Unreadable("damaged", "there is no workbook in it.")
        return _Editor(package).apply(requests, is_new=old is None)


class _Editor:
    def __init__(self, package: Package) -> None:
        self._draft = Draft(package)
        self._book = Book(package)
        self._styles = Styles(self._draft, self._book)
        self._rows: list[Difference] = []
        self._warnings: list[str] = []
        self._remarks: list[str] = []
        self._edited: list[Place] = []
        self._room = CELL_LIMIT
        self._tables = {tab.part: package.linked(tab.part, "table") for tab in self._book.tabs}

    def apply(self, requests: list[Json], *, is_new: bool) -> Edit:
        # All sheets get their names first, so that a formula can use any of them.
        for request in requests:
            if request.get("new") or (is_new and not find_tab(self._book, request["name"])):
                add_tab(self._draft, self._book, request["name"])
                self._rows.append((request["name"], "", "", "new sheet"))
        parts = [self._tab(request["name"]).part for request in requests]
        for request, part in zip(requests, parts, strict=True):
            self._rename(part, request.get("rename_to"))
        for request, part in zip(requests, parts, strict=True):
            if request.get("cells") or request.get("append"):
                self._fill(self._tab_in(part), request)
        if not self._rows:
            raise ToolError("That changes nothing: the workbook is like that already.")
        if self._edited:
            self._recalculate()
        if self._draft.package.linked("", "origin"):
            self._warnings.append("The workbook's digital signature will no longer be valid.")
        warnings = tuple(dict.fromkeys(self._warnings))
        content = self._draft.content()
        self._draft.discard()
        return Edit(content, tuple(self._rows), warnings, tuple(self._remarks))

    def _tab(self, name: str) -> Tab:
        if tab := find_tab(self._book, name):
            return tab
        names = shorten(", ".join(tab.name for tab in self._book.tabs), 1000)
        raise ToolError(f"There is no sheet {shorten(name, 60)}, only: {names}. Set new to add it.")

    def _tab_in(self, part: str) -> Tab:
        return next(tab for tab in self._book.tabs if tab.part == part)

    def _rename(self, part: str, name: str | None) -> None:
        tab = self._tab_in(part)
        if name is None or name == tab.name:
            return
        if rename_tab(self._draft, self._book, tab, name):
            self._warnings.append(
                f"A formula that names {tab.name} as text (INDIRECT, HYPERLINK) is not updated."
            )
        if self._draft.package.linked(self._book.part, "vbaProject"):
            self._warnings.append(f"Macros that name the sheet {tab.name} are not updated.")
        self._rows.append((name, "", f"named {tab.name}", f"named {name}"))

    def _fill(self, tab: Tab, request: Json) -> None:
        if not tab.has_cells:
            raise ToolError(f"Sheet {tab.name} is a chart, and has no cells.")
        root = self._draft.change(tab.part)
        if any(
            item.get("sheet") in ("1", "true") for item in root.iterfind(f"{self._book.ns}sheetProtection")
        ):
            self._warnings.append(f"Sheet {tab.name} is protected against changes in Excel.")
        sheet = Sheet(root, self._book, self._styles)
        written = []
        for key, given in request.get("cells", {}).items():
            for row, column in self._range(key, given).cells():
                self._put(tab, sheet, row, column, given, sheet.style(row, column))
                written.append((row, column))
        if request.get("append"):
            written += self._append(tab, sheet, request["append"])
        if written:
            rows, columns = zip(*written, strict=True)
            sheet.finish(Area(min(rows), min(columns), max(rows), max(columns)))

    def _spend(self, cells: int) -> None:
        self._room -= cells
        if self._room < 0:
            raise ToolError(f"One call can set {CELL_LIMIT:,} cells. Give bounded ranges, or several calls.")

    def _range(self, key: str, given: Any) -> Area:
        if not is_area(key):
            raise ToolError(f"{shorten(key, 40)} is not a cell such as B2, or a range such as B2:C9.")
        area = area_of(key)
        if area.size > 1 and isinstance(given, dict) and "formula" in given:
            raise ToolError(f"{key}: give each cell its own formula.")
        self._spend(area.size)
        return area

    def _append(self, tab: Tab, sheet: Sheet, rows: list[list[Any]]) -> list[tuple[int, int]]:
        self._spend(sum(map(len, rows)))
        last, width = sheet.last_row(), max(map(len, rows))
        if last + len(rows) > LAST_ROW or width > LAST_COLUMN:
            raise ToolError(
                f"A sheet has {LAST_ROW:,} rows and {LAST_COLUMN:,} columns, and that is past them."
            )
        continued = [sheet.continued_style(last, column) for column in range(1, width + 1)]
        written = []
        for row, values in enumerate(rows, last + 1):
            for column, given in enumerate(values, 1):
                self._put(tab, sheet, row, column, given, sheet.style(row, column) or continued[column - 1])
                written.append((row, column))
        self._remarks.append(f"Appended to {tab.name} as rows {last + 1}-{last + len(rows)}.")
        self._extend_ranges(tab, last, len(rows))
        return written

    def _extend_ranges(self, tab: Tab, last: int, added: int) -> None:
        """A table or filter that ended in the last row takes in the new ones, as it does in Excel."""
        ns = self._book.ns
        for part in (tab.part, *self._tables.get(tab.part, ())):
            root = self._draft.tree(part)
            if int(root.get("totalsRowCount", 0)):
                self._warnings.append(
                    f"The new rows are below the totals of table {root.get('displayName')}."
                )
                continue
            for element in (root, *root.iterfind(f"{ns}autoFilter")):
                if (
                    element.get("ref")
                    and last <= (area := area_of(element.attrib["ref"])).bottom < last + added
                ):
                    element.set("ref", str(area._replace(bottom=last + added)))
                    self._draft.change(part)

    def _put(self, tab: Tab, sheet: Sheet, row: int, column: int, given: Any, style: int) -> None:
        place = address(row, column)
        before, old_code = sheet.shown(row, column), self._styles.code(sheet.style(row, column))
        try:
            names = (each.name.casefold() for each in self._book.tabs)
            entry = entry_of(given, list(names), from_1904=self._book.from_1904)
            sheet.put(row, column, entry, style)
            after, code = sheet.shown(row, column), self._styles.code(sheet.style(row, column))
            if entry.kind != "unchanged" and (before != after or entry.kind == "formula"):
                self._edited.append((tab.part, row, column))
            if before != after:
                self._require_no_table_header(tab, row, column)
        except ToolError as error:
            raise ToolError(f"{tab.name}!{place}: {error}") from None
        if entry.kind == "formula" and reaches_outside(entry.stored):
            self._warnings.append(
                f"A new formula in {tab.name} links to or contacts something outside the file."
            )
        if entry.kind == "text" and entry.stored.startswith("="):
            self._warnings.append(
                "Text that starts with = is written as text, since it was not given as a formula."
            )
        if entry.format and code != old_code:
            before, after = before and f"{before} [format {old_code}]", f"{after} [format {code}]".strip()
        if before != after:
            self._rows.append((tab.name, place, before, after))

    def _require_no_table_header(self, tab: Tab, row: int, column: int) -> None:
        for table in map(self._draft.tree, self._tables.get(tab.part, ())):
            area = area_of(table.attrib["ref"])
            if row == area.top and area.holds(row, column) and table.get("headerRowCount") != "0":
                raise ToolError(f"It names a column of table {table.get('displayName')}. Rename it in Excel.")

    def _recalculate(self) -> None:
        draft, book = self._draft, self._book
        tables = {
            table.get("displayName", "").casefold(): (part, table.attrib["ref"])
            for part, names in self._tables.items()
            for table in map(draft.tree, names)
        }
        if dropped := drop_outdated(draft, book, tables, self._edited):
            self._warnings.append(
                f"{count(dropped, 'formula')} may depend on these cells, and will show no result until "
                "the workbook is opened and saved in Excel or LibreOffice."
            )
        if draft.package.linked(book.part, "pivotCacheDefinition"):
            self._warnings.append("Pivot tables are kept, and show the old figures until they are refreshed.")
        draft.drop_calculation_order()
        root = draft.change(book.part)
        if (settings := root.find(f"{book.ns}calcPr")) is None:
            settings = add_child(root, "calcPr")
            [child for child in root if local_name(child) in _BEFORE_CALCULATION][-1].addnext(settings)
        settings.set("fullCalcOnLoad", "1")
