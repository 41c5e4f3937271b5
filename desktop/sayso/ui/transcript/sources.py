"""What an answer was given, and what it cites."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QWidget

from sayso.journal.values import Reference
from sayso.knowledge.citations import Citation, Citations
from sayso.text import count, shorten
from sayso.ui.controls import STRETCH, Button, Label, across, box, down
from sayso.ui.markdown.render import CITED, DOUBTFUL
from sayso.ui.markdown.segments import Segment
from sayso.ui.markdown.view import SegmentView
from sayso.ui.transcript.context import RowContext

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_MOST_LISTED = 30


class CitingView(SegmentView):
    """Prose whose citations are links to their sources."""

    def __init__(self, citations: Citations, context: RowContext) -> None:
        super().__init__(context.renderer, "Answer")
        self._citations = citations
        self._context = context
        self._source: Segment | None = None
        self._linked: dict[str, Citation] = {}
        self._token = secrets.token_hex(
            4
        )  # so that a link which the model wrote cannot pass for one of these
        self.anchorClicked.connect(self._open)

    def show_segment(self, segment: Segment) -> None:
        if segment == self._source:
            return
        self._source, self._linked = segment, {}
        text, end = segment.text, 0
        pieces: list[str] = []
        for citation in self._citations.find(text) if "[" in text or "【" in text or "://" in text else ():
            address = f"{CITED if citation.matched else DOUBTFUL}:{self._token}-{citation.start}"
            self._linked[address] = citation
            words = citation.label if text[citation.end - 1] == ")" else text[citation.start : citation.end]
            words = words.replace("\\_", "_") + " (not among its sources)" * (not citation.matched)
            escaped = _PUNCTUATION.sub(r"\\\g<0>", words)
            pieces += (text[end : citation.start], f"[{escaped}]({address})")
            end = citation.end
        super().show_segment(replace(segment, text="".join(pieces) + text[end:]))

    def _open(self, url: QUrl) -> None:
        citation, context = self._linked.get(url.toString()), self._context
        if citation and (documents := context.outlets.documents):
            from sayso.knowledge.cited import open_citation
            from sayso.ui.source_viewer import open_source

            cited = citation.references[-1] if citation.matched else Reference("page", citation.label, "")
            view = partial(open_citation, citation, documents, context.link.blobs)
            open_source(self.window(), context.theme, cited, lambda reference: view())


def reference_views(references: Sequence[Reference], context: RowContext) -> list[QWidget]:
    views = [_reference_view(reference, context) for reference in references[:_MOST_LISTED]]
    more = len(references) - len(views)
    return [*views, Label(f"And {count(more, 'other')}", "small")] if more else views


def _reference_view(reference: Reference, context: RowContext) -> QWidget:
    documents, show_memory = context.outlets.documents, context.outlets.show_memory
    layout = down(Label(shorten(reference.text, 300), "small", wrap=True), gap=0)
    view = box(layout)

    def open_passage() -> None:
        from sayso.ui.source_viewer import open_source

        assert documents is not None
        open_source(view.window(), context.theme, reference, documents.view)

    if reference.kind == "memory":
        link = Button(
            "Memory",
            show_memory and partial(show_memory, reference.location),
            "link",
            name=f"Memory: {shorten(reference.text, 60)}",
        )
    else:
        link = Button(shorten(reference.label, 60), open_passage, "link")
    link.setObjectName("flush")
    link.setEnabled((show_memory if reference.kind == "memory" else documents) is not None)
    layout.insertLayout(0, across(link, STRETCH))
    return view
