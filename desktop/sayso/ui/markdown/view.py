"""One segment as selectable text that is as tall as it needs to be."""

import math

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QCursor, QTextCursor, QTextOption, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QTextBrowser, QToolTip

from sayso.ui.controls import COLUMN, tooltip
from sayso.ui.markdown.render import CITED, DOUBTFUL, Renderer
from sayso.ui.markdown.segments import Segment
from sayso.ui.opening import offer_address, whole_address

_OPENABLE = ("http", "https", "mailto")


class SegmentView(QTextBrowser):
    def __init__(self, renderer: Renderer, name: str, color: str = "") -> None:
        super().__init__()
        self._renderer = renderer
        self._color = color
        self._segment: Segment | None = None
        self._html = ""
        self.setAccessibleName(name)
        self.setOpenLinks(False)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        # The text is laid out once, for the width that is asked about, and not again on resizing.
        self.setLineWrapMode(QTextBrowser.LineWrapMode.FixedPixelWidth)
        self.setLineWrapColumnOrWidth(COLUMN)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.document().setDocumentMargin(0)
        self.document().setIndentWidth(24)
        self.anchorClicked.connect(self._offer_link)
        self.highlighted.connect(self._show_address)
        renderer.changed.connect(self._render)

    def show_segment(self, segment: Segment) -> None:
        if segment != self._segment:
            self._segment = segment
            self._render()

    def natural_width(self) -> int:
        self.heightForWidth(COLUMN)
        return math.ceil(self.document().idealWidth())

    def heightForWidth(self, width: int) -> int:
        if width != self.lineWrapColumnOrWidth():
            self.setLineWrapColumnOrWidth(width)
        return math.ceil(self.document().size().height())

    def sizeHint(self) -> QSize:
        return QSize(self.lineWrapColumnOrWidth(), 0)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def _render(self) -> None:
        if self._segment is None:
            return
        theme = self._renderer.theme
        body = self._renderer.html(self._segment)
        color = theme.colors[self._color or "text"]
        html = f'<body style="color: {color}">{body}</body>'
        if html == self._html:
            return
        if self.document().defaultStyleSheet() != theme.markdown_css:
            self.document().setDefaultStyleSheet(theme.markdown_css)
        self._html = html
        cursor = self.textCursor()
        anchor, position = cursor.anchor(), cursor.position()
        self.document().setHtml(html)
        if anchor != position and max(anchor, position) < self.document().characterCount():
            cursor.setPosition(anchor)
            cursor.setPosition(position, QTextCursor.MoveMode.KeepAnchor)
            self.setTextCursor(cursor)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus if "<a " in body else Qt.FocusPolicy.ClickFocus)
        self.updateGeometry()

    def _show_address(self, url: QUrl) -> None:
        own = {CITED: "Open the source", DOUBTFUL: "The model was given nothing by this name"}
        QToolTip.showText(QCursor.pos(), tooltip(own.get(url.scheme()) or whole_address(url)), self)

    def _offer_link(self, url: QUrl) -> None:
        if url.scheme() in _OPENABLE:
            offer_address(self, url)
