"""A document as one text for a model, with a marker before each page or sheet."""

from bisect import bisect_left
from collections.abc import Iterator

from sayso.text import shorten
from sayso.tools.formats.document import Document, Part
from sayso.tools.reading.decoding import CHUNK


class Transcript:
    def __init__(self, document: Document) -> None:
        pieces = [f"[{note}]\n" for note in document.notes]
        self._starts: list[int] = []  # the line of each part
        self._reminders: list[str] = []
        line = len(pieces) + 1
        for index, part in enumerate(document):
            is_heading = part.page is None and part.label and part.text.startswith("#")
            marker = "" if is_heading or not (part.label or index) else f"[{part.label or 'body'}]\n"
            pieces.append(f"{marker}{part.text or '[It is empty.]'}\n")
            self._starts.append(line)
            self._reminders.append(_reminder(part))
            line += pieces[-1].count("\n")
        self.text = "".join(pieces)
        self._lines = line - 1

    def chunks(self) -> Iterator[str]:
        return (self.text[start : start + CHUNK] for start in range(0, len(self.text), CHUNK))

    def place_of(self, line: int) -> str:
        """A line to put before an excerpt that starts there, inside a part. Negative: from the end."""
        line = line if line >= 0 else self._lines + 1 + line
        index = bisect_left(self._starts, line)
        return "" if index == 0 or line in self._starts[index : index + 1] else self._reminders[index - 1]


def _reminder(part: Part) -> str:
    letters = part.text[:150].partition("\n")[0]
    columns = f". Columns: {letters} / {shorten(part.header, 250)}" if part.header else ""
    return f"[In {part.label}{columns}]\n" if part.label else ""
