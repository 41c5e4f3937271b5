"""Styles are only ever added, since any number of cells may share one."""

from copy import deepcopy

from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_REVERSE

from sayso.tools.contract import ToolError
from sayso.tools.formats.xlsx import Book
from sayso.tools.spreadsheet.draft import Draft, add_child

_FIRST_CUSTOM = 164


class Styles:
    def __init__(self, draft: Draft, book: Book) -> None:
        self._draft = draft
        self._book = book
        self._part = next(iter(draft.package.linked(book.part, "styles")), "")
        self._styles = draft.tree(self._part).findall(f"{book.ns}cellXfs/{book.ns}xf") if self._part else []
        self._derived: dict[tuple[int, str, bool], int] = {}

    def code(self, style: int) -> str:
        if style >= len(self._styles):
            return "General"
        number = int(self._styles[style].get("numFmtId", 0))
        return self._book.formats[style] or BUILTIN_FORMATS.get(number, "General")

    def derive(self, style: int, code: str, *, quoted: bool) -> int:
        """`style` with another number format. `quoted` keeps text from turning into a formula when edited."""
        if code == self.code(style) and not (quoted and self._styles):
            return style
        if style >= len(self._styles):
            raise ToolError("The workbook has no styles to add a format to. Save it in Excel once.")
        if (style, code, quoted) not in self._derived:
            self._derived[style, code, quoted] = self._add(style, code, quoted=quoted)
        return self._derived[style, code, quoted]

    def _add(self, style: int, code: str, *, quoted: bool) -> int:
        new = deepcopy(self._styles[style])
        if code != self.code(style):
            new.set("numFmtId", str(self._number_of(code)))
            new.set("applyNumberFormat", "1")
        if quoted:
            new.set("quotePrefix", "1")
        for number, old in enumerate(self._styles):
            if [dict(item.attrib) for item in old.iter()] == [dict(item.attrib) for item in new.iter()]:
                return number
        self._styles.append(new)
        for holder in self._draft.change(self._part).iterfind(f"{self._book.ns}cellXfs"):
            holder.append(new)
            holder.set("count", str(len(holder)))
        self._book.add_format(code)
        return len(self._styles) - 1

    def _number_of(self, code: str) -> int:
        if BUILTIN_FORMATS_REVERSE.get(code, _FIRST_CUSTOM) in (0, 1, 2, 3, 4, 9, 10, 49):  # alike everywhere
            return BUILTIN_FORMATS_REVERSE[code]
        root, ns = self._draft.change(self._part), self._book.ns
        if (formats := root.find(f"{ns}numFmts")) is None:
            root.insert(0, formats := add_child(root, "numFmts"))
        for item in formats:
            if item.get("formatCode") == code:
                return int(item.attrib["numFmtId"])
        number = (
            max([_FIRST_CUSTOM - 1, *(int(item.attrib["numFmtId"]) for item in root.iter(f"{ns}numFmt"))]) + 1
        )
        add_child(formats, "numFmt", numFmtId=str(number), formatCode=code)
        formats.set("count", str(len(formats)))
        return number
