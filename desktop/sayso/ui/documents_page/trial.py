"""A box to try a search."""

from PySide6.QtWidgets import QWidget

from sayso.knowledge.documents.documents import RELEVANT, Documents
from sayso.knowledge.documents.values import Passage
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, across, down
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.page_parts import Refresher, line_edit
from sayso.ui.source_viewer import open_source
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme

_INVITATION = "Ask as you would in a conversation, to see which passages are found."


def _face(passage: Passage) -> Face:
    return Face(
        passage.reference.label, passage.text, [("Close match", "good")] * (passage.relevance >= RELEVANT)
    )


class Trial(QWidget):
    def __init__(self, theme: Theme, documents: Documents, jobs: Jobs) -> None:
        super().__init__()
        self._theme, self._documents = theme, documents
        self._asked = ""
        self._query = line_edit("Search documents", placeholder="A question, or a few words")
        self._query.setClearButtonEnabled(True)
        self._found = EntryList(theme, "Passages", _face, lambda x: (x.reference.label, x.text))
        self._text = TextView(theme, "The passage", max_lines=6)
        self._text.setFont(theme.font)
        self._open = Button("Open at the passage", self._open_source)
        self.setLayout(
            down(self._query, self._found, self._text, across(self._open, STRETCH), pad=(12, 10, 12, 10))
        )
        self.setFocusProxy(self._query)
        self.searcher = Refresher(self, jobs, self._search, delay=200)
        self._query.textChanged.connect(self.searcher.request)
        self._found.picked.connect(self._show_passage)
        self._found.opened.connect(self._open_source)
        self._found.when_empty = _INVITATION
        self._show_passage()

    async def _search(self) -> None:
        query = self._query.text().strip()
        found = await self._documents.search(query) if query else []
        self._found.when_empty = "No passage matches." if query else _INVITATION
        if query != self._asked:  # start from the best
            self._found.fill_with([])
        self._asked = query
        self._found.fill_with(found)
        self._show_passage()

    def _show_passage(self) -> None:
        passage = self._found.current
        self._text.setVisible(passage is not None)
        self._open.setVisible(passage is not None)
        self._text.show_text(passage.text.replace("\r\n", "\n") if passage else "")

    def _open_source(self) -> None:
        if passage := self._found.current:
            open_source(self, self._theme, passage.reference, self._documents.view)
