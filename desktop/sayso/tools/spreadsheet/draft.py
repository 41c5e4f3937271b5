"""A package being changed. Parts that are not touched keep their bytes."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from itertools import count

from lxml import etree

from sayso.tools.formats.package import Element, Package, links_part

_TYPES = "[Content_Types].xml"
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f"{_SCHEMAS}/spreadsheetml/2006/main"
_MEDIA = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_LINKS = f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{{}}</Relationships>'
_LINK = f'<Relationship Id="rId1" Type="{_SCHEMAS}/officeDocument/2006/relationships/{{}}" Target="{{}}"/>'
_BLANK = {
    _TYPES: f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="xml" ContentType="application/xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_MEDIA}.sheet.main+xml"/>'
    f'<Override PartName="/xl/styles.xml" ContentType="{_MEDIA}.styles+xml"/></Types>',
    "_rels/.rels": _LINKS.format(_LINK.format("officeDocument", "xl/workbook.xml")),
    "xl/_rels/workbook.xml.rels": _LINKS.format(_LINK.format("styles", "styles.xml")),
    "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_SCHEMAS}/officeDocument/2006/relationships">'
    "<bookViews><workbookView/></bookViews><sheets/></workbook>",
    "xl/styles.xml": f'<styleSheet xmlns="{_MAIN}">'
    '<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
}


def blank_workbook() -> bytes:
    return _zipped((name, text.encode()) for name, text in _BLANK.items())


def _zipped(parts: Iterator[tuple[str, bytes]]) -> bytes:
    """With no time or system in it: the same edit always gives the same bytes, which the approval binds."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in parts:
            entry = zipfile.ZipInfo(name)
            entry.create_system = 0
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, 3)
    return data.getvalue()


class Draft:
    def __init__(self, package: Package) -> None:
        self.package = package
        self.names = list(dict.fromkeys(package.zip.namelist()))
        self._trees: dict[str, Element] = {}
        self._changed: set[str] = set()

    def _stored(self, name: str) -> str:
        return self.package.entry(name).filename if name in self.package else name

    def tree(self, name: str) -> Element:
        if (name := self._stored(name)) not in self._trees:
            self._trees[name] = self.package.tree(name)
        return self._trees[name]

    def change(self, name: str) -> Element:
        """The tree, which will be saved."""
        self._changed.add(self._stored(name))
        return self.tree(name)

    def is_changed(self, name: str) -> bool:
        return self._stored(name) in self._changed

    def add_sheet(self, root: Element, link_namespace: str) -> tuple[str, str]:
        """Its part's name, and the id of the workbook's link to it."""
        folder = posixpath.dirname(self.package.main)
        candidates = (posixpath.join(folder, f"worksheets/sheet{number}.xml") for number in count(1))
        name = next(name for name in candidates if self._stored(name) not in self.names)
        self.names.append(name)
        self._trees[name] = root
        self._changed.add(name)
        links = self.change(links_part(self.package.main))
        taken = {link.get("Id") for link in links}
        link_id = next(f"rId{number}" for number in count(1) if f"rId{number}" not in taken)
        target = posixpath.relpath(name, folder or ".")
        add_child(links, "Relationship", Id=link_id, Type=f"{link_namespace}/worksheet", Target=target)
        add_child(self.change(_TYPES), "Override", PartName=f"/{name}", ContentType=f"{_MEDIA}.worksheet+xml")
        return name, link_id

    def drop_calculation_order(self) -> None:
        """Excel rebuilds it, but calls a file corrupt where it lists a cell that has no formula."""
        for name in self.package.linked(self.package.main, "calcChain"):
            self.names.remove(self._stored(name))
            links, types = self.change(links_part(self.package.main)), self.change(_TYPES)
            links[:] = [link for link in links if not link.get("Type", "").endswith("/calcChain")]
            types[:] = [item for item in types if item.get("PartName", "").lower() != f"/{name}".lower()]

    def content(self) -> bytes:
        return _zipped((name, self._bytes(name)) for name in self.names)

    def discard(self) -> None:
        """Row by row, since freeing a large sheet in one go keeps every other thread waiting."""
        for root in self._trees.values():
            for row in root.iterfind("{*}sheetData/*"):
                row.clear()
                bytearray(2048)  # glibc puts off the work of freeing until a block this large is asked for

    def _bytes(self, name: str) -> bytes:
        if name in self._changed:
            return etree.tostring(self._trees[name], xml_declaration=True, encoding="UTF-8", standalone=True)
        return self.package.read(name)


def add_child(parent: Element, tag: str, /, **attributes: str) -> Element:
    """In the parent's namespace."""
    return etree.SubElement(parent, f"{str(parent.tag).partition('}')[0]}}}{tag}", attributes)
