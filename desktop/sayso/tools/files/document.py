"""A text file as plain text, and changes to that text as changes to as few bytes as can be."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from sayso.tools.contract import ToolError
from sayso.tools.files.diff import differences, lines_of
from sayso.tools.reading.decoding import CHUNK, encoding_of, ends_lines_with_cr, with_plain_ends

_UNDECODED = re.compile("[\ud800-\udfff]")


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def splices_between(old: str, new: str) -> list[Splice]:
    """Lines that stay are left out, and so are the ends of lines that are replaced one for one."""
    old_lines, new_lines = lines_of(old), lines_of(new)
    starts = list(accumulate(map(len, old_lines), initial=0))
    splices = []
    for a, a_end, b, b_end in differences(old_lines, new_lines):
        while a < a_end and b < b_end and old_lines[a][-1] == new_lines[b][-1] == "\n":
            splices.append(Splice(starts[a], starts[a + 1] - 1, new_lines[b][:-1]))
            a, b = a + 1, b + 1
        if a < a_end or b < b_end:
            splices.append(Splice(starts[a], starts[a_end], "".join(new_lines[b:b_end])))
    return splices


class Document:
    """Raises NotText."""

    def __init__(self, name: str, data: bytes) -> None:
        self._name = name
        self._data = data
        self.encoding = encoding_of(data)
        # Bytes that the encoding has no character for are carried through unchanged.
        self._errors = "surrogatepass" if self.encoding.codec[:5] in ("utf-1", "utf-3") else "surrogateescape"
        try:
            self._exact = data[len(self.encoding.bom) :].decode(self.encoding.codec, self._errors)
        except UnicodeDecodeError as error:
            raise ToolError(f"{name} is damaged {self.encoding.label} text: {error.reason}.") from None
        self._has_cr = "\r" in self._exact
        text = with_plain_ends(self._exact, ends_lines_with_cr(self._exact[:CHUNK]))
        self.text = text if text.isascii() else _UNDECODED.sub("\ufffd", text)

    def plain(self, text: str) -> str:
        """The model's text in the form of `self.text`. A file with no line end yet takes any."""
        return text.replace("\r\n", "\n") if "\n" in self.text else text

    def changed(self, splices: Iterable[Splice]) -> bytes:
        """The file's bytes after `splices`, which are in order and refer to `self.text`."""
        parts = [self.encoding.bom]
        expected = []
        position, offset = 0, len(self.encoding.bom)
        for start, end, text in self._as_exact(splices):
            # Copied, not encoded again: some characters have two codes in one code page.
            kept = self._exact[position:start]
            size = self._size(kept)
            parts += [self._data[offset : offset + size], self._encode(text)]
            expected += [kept, text]
            position, offset = end, offset + size + self._size(self._exact[start:end])
        data = b"".join([*parts, self._data[offset:]])
        reread = data[len(self.encoding.bom) :].decode(self.encoding.codec, self._errors)
        if reread != "".join([*expected, self._exact[position:]]):
            raise ToolError(
                f"{self._name} is saved as {self.encoding.label}, which would alter the new text. "
                "Use plainer characters, or write a new file, which is UTF-8."
            )
        return data

    def _as_exact(self, splices: Iterable[Splice]) -> Iterator[Splice]:
        """With the file's own positions, and the line end of the line that each splice starts in."""
        if not self._has_cr:
            yield from splices
            return
        pairs = [match.start() - number for number, match in enumerate(re.finditer("\r\n", self._exact))]
        last = self.text.rfind("\n")

        def exact(position: int) -> int:
            return position + bisect_left(pairs, position)

        for start, end, text in splices:
            if "\n" in text:
                near = last if start > last else self.text.find("\n", start)
                text = text.replace("\n", self._exact[exact(near) : exact(near + 1)])
            yield Splice(exact(start), exact(end), text)

    def _size(self, text: str) -> int:
        return len(text.encode(self.encoding.codec, self._errors))

    def _encode(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding.codec)
        except UnicodeEncodeError as error:
            character = text[error.start]
            raise ToolError(
                f"{self._name} is saved as {self.encoding.label}, which cannot hold {character!r} "
                f"(U+{ord(character):04X}). Use another character, or write a new file, which is UTF-8."
            ) from None
