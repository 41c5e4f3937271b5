"""The zip of XML parts that Word, Excel and OpenDocument files are."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

from lxml import etree

from sayso.tools.formats.document import Unreadable, corrupt, encrypted

UNPACKED_LIMIT = 1_000_000_000  # all parts together
TREE_LIMIT = 100_000_000  # one part that is held as a tree, which takes some ten times as much
_MOST_PACKED = 500  # real XML shrinks some twentyfold; a zip bomb a thousandfold

type Element = etree._Element


class Link(NamedTuple):
    id: str
    kind: str  # "worksheet"
    target: str  # a part's name, or an outside address


@contextmanager
def damage_explained() -> Iterator[None]:
    try:
        yield
    except zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError:
        raise corrupt() from None
    except etree.LxmlError, LookupError, ValueError, OverflowError:
        raise Unreadable("damaged", "a part of it is missing or malformed. Save it again.") from None


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def namespace(element: Element) -> str:
    """With its braces. Strict and transitional files differ in it."""
    return str(element.tag).removesuffix(local_name(element))


def link_id(element: Element) -> str:
    return next((value for key, value in element.items() if key.endswith("relationships}id")), "")


def links_part(source: str) -> str:
    folder, name = posixpath.split(source)
    return posixpath.join(folder, "_rels", f"{name}.rels")


class Package:
    def __init__(self, file: BinaryIO) -> None:
        self.zip = zipfile.ZipFile(file)
        self._entries = {_key(entry.filename): entry for entry in self.zip.infolist()}
        entries = self.zip.infolist()
        if any(entry.flag_bits & 1 for entry in entries):
            raise encrypted()
        size = sum(entry.file_size for entry in entries)
        packed = sum(entry.compress_size for entry in entries)
        if size > min(UNPACKED_LIMIT, max(packed * _MOST_PACKED, 20_000_000)):
            raise Unreadable("too large", f"it unpacks to {size // 10**6:,} MB.")

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._entries

    def entry(self, name: str) -> zipfile.ZipInfo:
        return self._entries[_key(name)]

    def read(self, name: str) -> bytes:
        entry = self.entry(name)
        if entry.file_size > TREE_LIMIT:
            raise Unreadable("too large", f"a part of it unpacks to over {TREE_LIMIT // 10**6} MB.")
        with self.zip.open(entry) as part:
            return part.read(entry.file_size)  # whatever more the data would inflate to

    def tree(self, name: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(self.read(name), parser)

    def stream(self, name: str, *tags: str) -> Iterator[Element]:
        """Each element of these tags when it is complete. It is dropped afterwards."""
        with self.zip.open(self.entry(name)) as part:
            for _, element in etree.iterparse(part, tag=tags, resolve_entities=False, remove_comments=True):
                yield element
                element.clear()
                previous, parent = element.getprevious(), element.getparent()
                if previous is not None and parent is not None:
                    parent.remove(previous)

    def links(self, source: str) -> list[Link]:
        if links_part(source) not in self:
            return []
        found = []
        for link in self.tree(links_part(source)):
            target = link.get("Target", "")
            if link.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(posixpath.dirname(source), target)).lstrip("/")
            found.append(Link(link.get("Id", ""), link.get("Type", "").rpartition("/")[2], target))
        return found

    def linked(self, source: str, kind: str) -> list[str]:
        return [link.target for link in self.links(source) if link.kind == kind and link.target in self]

    @property
    def main(self) -> str:
        return next((link.target for link in self.links("") if link.kind == "officeDocument"), "")

    def main_kind(self) -> str:
        """The name of the main part's root: "document" or "workbook", if it is one of those."""
        if not self.main.endswith(".xml"):
            return ""
        with self.zip.open(self.entry(self.main)) as part:
            return local_name(next(etree.iterparse(part, ("start",), resolve_entities=False))[1])


def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lower()
