"""Word documents as they read with all tracked changes accepted."""

import re
from collections.abc import Iterator

from sayso.tools.formats.document import Check, Document, Part, sections
from sayso.tools.formats.package import Element, Package, local_name, namespace
from sayso.tools.formats.word_lists import Lists, setting

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_LEFT_OUT = frozenset({"del", "moveFrom", "pPr", "rPr", "sdtPr", "rt"})
_NOTE_MARKS = {"footnote": "^", "endnote": "^end", "comment": "^comment"}
_BOXES = {"F0FE": "☑", "F052": "☑", "F0FD": "☒", "F0A8": "☐", "F06F": "☐", "F0FC": "✓", "F0FB": "✗"}
_JOINT = re.compile("(?<!~)~~~~(?!~)")  # between two runs that are struck out

Block = tuple[str, str]  # its heading if it is one, and its text


def read_word(package: Package, check: Check) -> Document:
    root = package.tree(package.main)
    reader = _Reader(package, namespace(root), check)
    parts = [*reader.margins("header"), *sections(reader.blocks(root))]
    for kind in _NOTE_MARKS:
        parts += reader.notes(kind)
    parts += reader.margins("footer")
    unread = {"aFChunk": "embedded documents", "chart": "charts", "diagramData": "SmartArt"}
    kinds = sorted({unread[link.kind] for link in package.links(package.main) if link.kind in unread})
    return Document(tuple(parts), (f"Not read: {', '.join(kinds)}.",) if kinds else ())


class _Reader:
    def __init__(self, package: Package, w: str, check: Check) -> None:
        self._package = package
        self._w = w
        self._check = check
        self._lists = Lists(next(self._trees("numbering"), None), w)
        styles = {
            style.get(f"{w}styleId", ""): style
            for root in self._trees("styles")
            for style in root.iterfind(f"{w}style")
        }
        self._styles = {name: self._inherited(name, styles) for name in styles}
        self._cited: dict[str, dict[str, int]] = {kind: {} for kind in _NOTE_MARKS}

    def _trees(self, kind: str) -> Iterator[Element]:
        return map(self._package.tree, self._package.linked(self._package.main, kind))

    def _properties(self, element: Element) -> dict[str, str]:
        paths = ("outlineLvl", "numPr/numId", "numPr/ilvl")
        return {path: value for path in paths if (value := setting(element, f"pPr/{path}", self._w))}

    def _inherited(self, name: str, styles: dict[str, Element]) -> dict[str, str]:
        found: dict[str, str] = {}
        for _ in range(20):  # styles may be based on each other in a ring
            if (style := styles.get(name)) is None:
                break
            found = self._properties(style) | found
            if heading := re.fullmatch(r"title|heading ([1-9])", setting(style, "name", self._w).lower()):
                found.setdefault("outlineLvl", str(int(heading[1] or 1) - 1))
            name = setting(style, "basedOn", self._w)
        return found

    def margins(self, kind: str) -> list[Part]:
        texts = dict.fromkeys(self._joined(root, "\n") for root in self._trees(kind))
        return [Part(kind, text) for text in ["\n".join(filter(None, texts))] if text]

    def notes(self, kind: str) -> list[Part]:
        """Those that the text refers to, numbered in its order."""
        notes = {note.get(f"{self._w}id"): note for root in self._trees(f"{kind}s") for note in root}
        lines = [
            f"[{_NOTE_MARKS[kind]}{number}]: {self._joined(notes[key], ' ')}"
            for key, number in list(self._cited[kind].items())
            if key in notes
        ]
        return [Part(f"{kind}s", "\n".join(lines))] if lines else []

    def _joined(self, container: Element, joiner: str) -> str:
        return joiner.join(text for _, text in self.blocks(container))

    def blocks(self, container: Element) -> Iterator[Block]:
        for name, child in _children(container):
            if name == "p":
                yield from self._paragraph(child)
            elif name == "tr":
                if child.find(f"{self._w}trPr/{self._w}del") is None:
                    yield "", f"| {' | '.join(self._cells(child))} |"
            else:
                yield from self.blocks(child)

    def _cells(self, row: Element) -> Iterator[str]:
        yield from [""] * min(int(setting(row, "trPr/gridBefore", self._w) or 0), 63)
        for name, child in _children(row):
            if name == "tc":
                yield self._joined(child, " ").replace("\n", " ")
                yield from [""] * min(int(setting(child, "tcPr/gridSpan", self._w) or 1) - 1, 63)
            else:
                yield from self._cells(child)

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        self._check()
        w = self._w
        boxes: list[Element] = []
        text = _JOINT.sub("", "".join(self._pieces(paragraph, boxes))).strip()
        if text or paragraph.find(f"{w}pPr/{w}rPr/{w}del") is None:
            found = self._styles.get(setting(paragraph, "pPr/pStyle", w), {}) | self._properties(paragraph)
            mark = self._lists.next_mark(
                found.get("numPr/numId", ""), min(int(found.get("numPr/ilvl", 0)), 8)
            )
            level = int(found.get("outlineLvl", 9)) + 1
            if text:
                yield (mark + text, f"{'#' * level} {mark}{text}") if level < 10 else ("", mark + text)
        for box in boxes:
            yield from self.blocks(box)

    def _pieces(self, element: Element, boxes: list[Element]) -> Iterator[str]:
        w = self._w
        for name, child in _children(element):
            if name == "t":
                text = child.text or ""
                if text.lstrip("-−").isdigit() and _is_raised(element, w):
                    text = f"^{text}"  # 10² is not 102
                yield f"~~{text}~~" if text and _is_struck(element, w) else text
            elif name in _CHARACTERS:
                yield _CHARACTERS[name]
            elif name == "sym":
                yield _BOXES.get(child.get(f"{w}char", "").upper(), "\ufffd")
            elif name == "txbxContent":
                boxes.append(child)
            elif (kind := name.removesuffix("Reference")) in self._cited:
                cited = self._cited[kind]
                yield f"[{_NOTE_MARKS[kind]}{cited.setdefault(child.get(f'{w}id', ''), len(cited) + 1)}]"
            else:
                yield from self._pieces(child, boxes)


def _is_raised(run: Element, w: str) -> bool:
    lift = setting(run, "rPr/position", w)
    return setting(run, "rPr/vertAlign", w) == "superscript" or (lift.isdigit() and int(lift) > 4)


def _is_struck(run: Element, w: str) -> bool:
    lines = (
        x for style in run.iterchildren(f"{w}rPr") for x in style.iterchildren(f"{w}strike", f"{w}dstrike")
    )
    return any(line.get(f"{w}val") not in ("0", "false", "off") for line in lines)


def _children(element: Element) -> Iterator[tuple[str, Element]]:
    for child in element:
        name = local_name(child)
        # A drawing is stored twice, the second time for older programs.
        if name not in _LEFT_OUT and not (name == "Fallback" and child.getprevious() is not None):
            yield name, child
