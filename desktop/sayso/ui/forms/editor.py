"""A text editor that gives back the line ends it was given, which Qt's does not."""

import re
from collections import Counter, defaultdict, deque

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from sayso.ui.text_view import SlicedText
from sayso.ui.theme import Theme

_BREAK = re.compile("(\r\n|[\n\r\u2029\ufdd0\ufdd1])")  # all that Qt turns into a new paragraph
_BOM = "\ufeff"
LONGEST_LINE = 20_000


def is_editable(text: str) -> bool:
    """Qt lays out a whole line at every keystroke."""
    return len(text) <= LONGEST_LINE or max(map(len, text.split("\n"))) <= LONGEST_LINE


class TextEditor(SlicedText):
    def __init__(self, theme: Theme, name: str, text: str) -> None:
        super().__init__(name, max_lines=14, min_lines=3)
        self.setObjectName("editor")
        self.setFont(theme.mono)
        self._original = text
        self._mark = _BOM if text.startswith(_BOM) else ""
        self.setReadOnly(True)
        self.setUndoRedoEnabled(False)
        self.loaded.connect(self._unlock)
        self.load(iter(self._parts()[::2]))

    def value(self) -> str:
        if self.loading or not self.document().isModified():
            return self._original
        parts = self._parts()
        endings: defaultdict[str, deque[str]] = defaultdict(deque)
        for line, ending in zip(parts[::2], parts[1::2], strict=False):
            endings[line].append(ending)
        usual = Counter(parts[1::2])
        newline = "\r\n" if usual["\r\n"] > usual["\n"] else "\n"
        *lines, last = self.document().toRawText().split("\u2029")
        ended = (line + (endings[line].popleft() if endings[line] else newline) for line in lines)
        return self._mark + "".join(ended) + last

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            event.setModifiers(Qt.KeyboardModifier.NoModifier)  # with Shift, Qt would insert U+2028
        super().keyPressEvent(event)

    def _parts(self) -> list[str]:
        """Lines at the even places, and between them what ended each."""
        return _BREAK.split(self._original.removeprefix(self._mark))

    def _unlock(self) -> None:
        self.setReadOnly(False)
        self.setUndoRedoEnabled(True)
        self.document().setModified(False)
