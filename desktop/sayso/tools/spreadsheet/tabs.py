"""Adding and renaming sheets."""

import re

from lxml import etree

from sayso.tools.contract import ToolError
from sayso.tools.formats.package import Element, local_name
from sayso.tools.formats.xlsx import ESCAPE, Book, Tab, unescaped
from sayso.tools.spreadsheet.draft import Draft, add_child
from sayso.tools.spreadsheet.references import with_sheet_renamed

# Where formulas are: in cells, names, charts, tables, checks, conditional formats, links and controls.
_FORMULA_TAGS = ["f", "formula", "formula1", "formula2", "definedName"]
_FORMULA_TAGS += ["calculatedColumnFormula", "totalsRowFormula"]
_FORMULA_ATTRIBUTES = {
    "hyperlink": ("location",),
    "cfvo": ("val",),
    "sp": ("textlink",),
    "formControlPr": ("fmlaLink", "fmlaRange"),
    "controlPr": ("linkedCell", "listFillRange"),
}
_PIVOT_SOURCES = ("worksheetSource", "rangeSet")
_MAY_REFER = re.compile(r"(?!.*(sharedStrings|externalLinks/|customXml/|CacheRecords|comments)).*\.xml", re.I)


def find_tab(book: Book, name: str) -> Tab | None:
    """Excel ignores case, and a space at the end of a name cannot be seen."""
    alike = [tab for tab in book.tabs if tab.name.strip().casefold() == name.strip().casefold()]
    return next((tab for tab in alike if tab.name == name), alike[0] if alike else None)


def _require_usable(book: Book, name: str, renamed: Tab | None = None) -> None:
    if (
        not name.strip()
        or not name.isprintable()
        or len(name.encode("utf-16-le")) > 62
        or re.search(r"[\\/?*:\[\]]|^'|'$", name)
        or ESCAPE.search(name)
        or name.casefold() == "history"
    ):
        raise ToolError(
            "A sheet's name has 1 to 31 characters, none of \\ / ? * : [ ], no ' at either end, "
            "and is not History."
        )
    if find_tab(book, name) not in (None, renamed):
        raise ToolError(f"There is a sheet {name} already.")


def _listed(draft: Draft, book: Book) -> Element:
    return draft.change(book.part).findall(f"{book.ns}sheets")[0]


def add_tab(draft: Draft, book: Book, name: str) -> None:
    _require_usable(book, name)
    listed = _listed(draft, book)
    links = book.ns.strip("{}").replace("spreadsheetml", "officeDocument").replace("main", "relationships")
    root = etree.fromstring(
        f'<worksheet xmlns="{book.ns[1:-1]}"><dimension ref="A1"/><sheetData/></worksheet>'
    )
    part, link = draft.add_sheet(root, links)
    number = max((int(sheet.attrib["sheetId"]) for sheet in listed), default=0) + 1
    add_child(listed, "sheet", name=name, sheetId=str(number), **{f"{{{links}}}id": link})
    book.tabs.append(Tab(name, part, hidden=False, has_cells=True))


def rename_tab(draft: Draft, book: Book, tab: Tab, name: str) -> bool:
    """Whether the old name is left as text in a formula, as INDIRECT takes it."""
    _require_usable(book, name, tab)
    for sheet in _listed(draft, book):
        if unescaped(sheet.get("name", "")) == tab.name:
            sheet.set("name", name)
    book.tabs[book.tabs.index(tab)] = tab._replace(name=name)
    in_text = False
    tags = [f"{{*}}{tag}" for tag in (*_FORMULA_TAGS, *_FORMULA_ATTRIBUTES, *_PIVOT_SOURCES)]
    for part in filter(_MAY_REFER.fullmatch, draft.names):
        for element in draft.tree(part).iter(*tags):
            if _rename_in(element, tab.name, name):
                draft.change(part)
            in_text = in_text or bool(re.search(r"INDIRECT\(|HYPERLINK\(\"#", element.text or "", re.I))
    return in_text


def _rename_in(element: Element, old: str, new: str) -> bool:
    before = (element.text, element.items())
    kind = local_name(element)
    is_outside = any(key.endswith("}id") for key in element.attrib)
    if kind in _FORMULA_TAGS and element.text:
        element.text = with_sheet_renamed(element.text, old, new)
    elif kind in _PIVOT_SOURCES and not is_outside and element.get("sheet", "").casefold() == old.casefold():
        element.set("sheet", new)
    for key in () if kind == "hyperlink" and is_outside else _FORMULA_ATTRIBUTES.get(kind, ()):
        if value := element.get(key):
            element.set(key, with_sheet_renamed(value, old, new))
    return before != (element.text, element.items())
