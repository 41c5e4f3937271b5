"""A cited source, opened at the passage."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, QUrl
from PySide6.QtWidgets import QApplication, QDialog, QStackedWidget, QWidget

from sayso.errors import SaysoError
from sayso.journal.values import Reference
from sayso.knowledge.documents.values import View
from sayso.text import visible_line
from sayso.tools.formats import Unreadable
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, Label, Line, across, box, down, reading_area
from sayso.ui.opening import offer_address, open_file, show_in_folder
from sayso.ui.source_forms import PageImage, PassageText, SheetGrid, row_values
from sayso.ui.theme import Theme

if TYPE_CHECKING:
    from sayso.tools.formats.pdf import PageView

_PAGE_WIDTH = 1100
_SHORT = 600  # characters that a small window holds


def open_source(
    parent: QWidget, theme: Theme, reference: Reference, view: Callable[[Reference], Awaitable[View]]
) -> None:
    SourceViewer(parent, theme, reference, view).show()


class SourceViewer(QDialog):
    def __init__(
        self,
        parent: QWidget,
        theme: Theme,
        reference: Reference,
        view: Callable[[Reference], Awaitable[View]],
    ) -> None:
        super().__init__(parent.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._theme = theme
        self._view = View(reference.label, "", "")
        self._number = self._pages = 0
        self._jobs = Jobs(self)
        self._title, self._location = Line(look="title"), Line(look="small")
        self._notice = Label(look="warning", wrap=True)
        self._notice.hide()
        self._jobs.failed.connect(self._notice.say)
        self._waiting = Label("Opening…", "muted")
        self._waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._page = PageImage()
        self._paper = reading_area(down(self._page, STRETCH, gap=0, pad=(16, 12, 8, 12)), "The page")
        self._paper.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._text: QWidget = self._waiting
        self._body = QStackedWidget()
        self._body.addWidget(self._waiting)
        self._body.addWidget(self._paper)
        self._earlier = Button("‹ Previous", lambda: self._turn(-1), "quiet", name="Previous page")
        self._later = Button("Next ›", lambda: self._turn(1), "quiet", name="Next page")
        self._position = Label(look="small")
        self._as_text = Button("Show as text", self._switch_form, "link")
        self._paging = box(across(self._earlier, self._position, self._later, gap=2))
        self._open = Button("Open", lambda: self._jobs.attempt(self._open_original))
        self._reveal = Button(
            "Show in folder", lambda: self._jobs.attempt(lambda: show_in_folder(self._view.location))
        )
        head = down(down(self._title, self._location, gap=2), self._notice, pad=(20, 14, 20, 12))
        buttons = (
            self._paging,
            self._as_text,
            STRETCH,
            self._open,
            self._reveal,
            Button("Close", self.reject),
        )
        layout = down(
            box(head, "bar"), self._body, box(across(*buttons, pad=(16, 10, 16, 12)), "inspector"), gap=0
        )
        layout.setStretchFactor(self._body, 1)
        self.setLayout(layout)
        for control in (self._paging, self._as_text, self._open, self._reveal):
            control.hide()
        self._show_heading()
        self.resize((parent.window().size() * 0.92).boundedTo(QSize(820, 860)))
        jobs = self._jobs
        self.destroyed.connect(lambda: jobs.cancel())  # also when it goes with the window
        jobs.start(self._load(lambda: view(reference)))

    async def _load(self, fetch: Callable[[], Awaitable[View]]) -> None:
        try:
            self._view = view = await fetch()
        except OSError as error:
            raise SaysoError(f"The source cannot be read: {error.strerror}.") from error
        finally:
            self._waiting.setText("")
        self._show_heading()
        self._notice.say(view.notice)
        if view.table:
            self._text = row_values(self._theme, view.table)
        else:
            self._text = SheetGrid(view.cells) if view.cells else PassageText(view)
        if not view.page and not view.cells and len(view.text) < _SHORT:
            self.resize(self.size().boundedTo(QSize(640, 400)))
        self._body.addWidget(self._text)
        is_file = os.path.isabs(view.location) and await asyncio.to_thread(os.path.isfile, view.location)
        self._open.setVisible(is_file or QUrl(view.location).scheme() in ("http", "https"))
        self._reveal.setVisible(is_file)
        if is_file and view.page:
            self._number = view.page
            with self._jobs.reporting():
                await self._draw()
        # The text shows the passage when the drawing cannot.
        self._show_form(self._paper if self._page.highlights else self._text)

    def _show_heading(self) -> None:
        self.setWindowTitle(visible_line(self._view.title))
        self._title.setText(self._view.title)
        self._location.say("" if self._view.location == self._view.title else self._view.location)

    async def _draw(self) -> None:
        view, number = self._view, self._number
        passage = view.text[slice(*view.highlight)] if view.highlight and number == view.page else ""
        width = round(_PAGE_WIDTH * self.devicePixelRatio())

        def draw() -> PageView:
            from sayso.tools.formats.pdf import view_page

            return view_page(Path(view.location), number, passage, width)

        try:
            page = await asyncio.to_thread(draw)
        except (Unreadable, OSError) as error:
            raise SaysoError(f"Page {number} cannot be shown: {error}") from error
        if number == self._number:
            self._pages = page.pages
            self._page.show_page(page)
            self._page.setAccessibleName(f"Page {number}")
            self._position.setText(f"Page {number:,} of {page.pages:,}")
            self._earlier.setEnabled(number > 1)
            self._later.setEnabled(number < page.pages)
            QTimer.singleShot(0, self, self._go_to_highlight)

    def _go_to_highlight(self) -> None:
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # or there is nothing to scroll yet
        top = min((area.top() for area in self._page.highlights), default=0) * self._page.scale
        self._paper.verticalScrollBar().setValue(round(top) - self._paper.height() // 4)

    def _turn(self, by: int) -> None:
        self._number = min(max(self._number + by, 1), self._pages)
        self._jobs.start(self._draw())

    def _switch_form(self) -> None:
        self._show_form(self._text if self._body.currentWidget() is self._paper else self._paper)

    def _show_form(self, form: QWidget) -> None:
        self._body.setCurrentWidget(form)
        self._paging.setVisible(form is self._paper)
        self._as_text.setVisible(self._pages > 0)
        self._as_text.setText("Show as text" if form is self._paper else "Show the page")
        form.setFocus()
        QTimer.singleShot(0, self, self._go_to_highlight)

    def _open_original(self) -> None:
        if os.path.isabs(location := self._view.location):
            open_file(self, location)
        else:
            offer_address(self, QUrl(location))
