"""What a call gave back: text of any length, a table, images, and the files that it wrote."""

import mmap
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import msgspec
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QImageReader, QPixmap
from PySide6.QtWidgets import QWidget

from sayso.agent.attachments import IMAGE_TYPES
from sayso.journal.state import Call
from sayso.journal.values import Attachment, Table
from sayso.text import count, shorten
from sayso.tools.sql.results import csv_text
from sayso.ui.controls import STRETCH, Button, Label, across, down
from sayso.ui.page_parts import choose_where_to_save
from sayso.ui.text_view import TextView
from sayso.ui.transcript.context import RowContext
from sayso.ui.transcript.tables import ResultTable

_PAGE = 100_000  # bytes


class _Saving(QWidget):
    def __init__(self, context: RowContext) -> None:
        super().__init__()
        self._context = context
        self._saved = Label(look="success")

    def _save_as(self, title: str, name: str, write: Callable[[str], object]) -> None:
        def save(path: str) -> None:
            done = f"Saved {shorten(os.path.basename(path), 40)}"
            self._context.off_thread(
                self, f"save {path}", lambda: write(path), lambda _: self._saved.setText(done)
            )

        choose_where_to_save(self, title, name, save)


class StoredText(_Saving):
    """A UTF-8 file of any size, a page at a time."""

    def __init__(self, path: Path, name: str, context: RowContext, marked: str = "") -> None:
        super().__init__(context)
        self._path = path
        self._page = self._pages = 0
        self._text = TextView(context.theme, name)
        self._place = Label(look="small")
        self._turners = [
            Button("First", lambda: self._turn(0), "link", name="First page"),
            Button("Previous", lambda: self._turn(self._page - 1), "link", name="Previous page"),
            Button("Next", lambda: self._turn(self._page + 1), "link", name="Next page"),
            Button("Last", lambda: self._turn(self._pages - 1), "link", name="Last page"),
        ]
        save = Button("Save…", self._save, "link", name=f"Save: {name}")
        foot = across(self._place, *self._turners, STRETCH, self._saved, save, gap=4)
        self.setLayout(down(self._text, foot, gap=2))
        context.off_thread(self, "read it", lambda: _survey(path, marked), lambda x: self._open(*x, marked))

    def _open(self, pages: int, page: int, marked: str) -> None:
        self._pages = pages
        for part in (self._place, *self._turners):
            part.setVisible(pages > 1)
        self._turn(page, marked)

    def _turn(self, page: int, marked: str = "") -> None:
        def show(text: str) -> None:
            if page == self._page:
                self._place.setText(f"Page {page + 1:,} of {self._pages:,}")
                self._text.show_text(text)
                self._text.mark(marked)

        if 0 <= page < self._pages:
            self._page = page
            self._context.off_thread(self, "read it", lambda: _read_page(self._path, page), show)

    def _save(self) -> None:
        self._save_as("Save the text", "text.txt", lambda target: shutil.copyfile(self._path, target))


def _survey(path: Path, words: str) -> tuple[int, int]:
    """How many pages there are, and the first that has `words`."""
    size, found = path.stat().st_size, 0
    if words and size > _PAGE:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            found = max(data.find(words.encode()), 0)
    return max(-(-size // _PAGE), 1), found // _PAGE


def _read_page(path: Path, page: int) -> str:
    with path.open("rb") as file:
        file.seek(page * _PAGE)
        data = file.read(_PAGE + 3)

    def boundary(at: int) -> int:
        while at < len(data) and data[at] & 0xC0 == 0x80:  # inside a character
            at += 1
        return at

    return data[boundary(0) : boundary(_PAGE)].decode(errors="replace")


class StoredTable(_Saving):
    def __init__(self, call: Call, digest: str, context: RowContext) -> None:
        super().__init__(context)
        self._call = call
        self._layout = down(gap=2)
        self.setLayout(self._layout)
        path = context.link.blobs.path(digest)
        context.off_thread(
            self, "read the table", lambda: msgspec.json.decode(path.read_bytes(), type=Table), self._show
        )

    def _show(self, table: Table) -> None:
        view = ResultTable(self._context.theme, "Result table", table)
        buttons = [Button("Export as CSV…", lambda: self._export(view.as_sorted), "link")]
        if self._call.tool == "sql_query" and self._context.outlets.databases:
            buttons.append(Button("Save as tool…", self._save_as_tool, "link"))
        note = Label(table.note or count(len(table.rows), "row"), "small", wrap=True)
        foot = across(note, self._saved, *buttons, gap=4)
        foot.setStretchFactor(note, 1)
        self._layout.addWidget(view)
        self._layout.addLayout(foot)

    def _export(self, table: Table) -> None:
        self._save_as(
            "Export as CSV",
            "rows.csv",
            lambda path: Path(path).write_bytes(csv_text(table).encode("utf-8-sig")),
        )

    def _save_as_tool(self) -> None:
        from sayso.ui.tools_page.save_query import SaveQueryDialog

        context, call = self._context, self._call
        assert context.outlets.databases is not None
        options = call.step.run.options
        dialog = SaveQueryDialog(
            self.window(), context.theme, context.outlets.databases, call.arguments, options
        )
        dialog.saved.connect(self._say_saved)
        dialog.open()

    def _say_saved(self, name: str) -> None:
        self._saved.setText(f"Saved as {shorten(name, 40)}")


class Picture(Label):
    def __init__(self, image: Attachment, bounds: QSize, context: RowContext) -> None:
        super().__init__(look="small")
        self.setAccessibleName(f"Image: {shorten(image.name, 80)}")
        self._scale = self.devicePixelRatio()
        path, most = context.link.blobs.path(image.digest), bounds * self._scale
        context.off_thread(self, "read the image", lambda: _decoded(path, image.media_type, most), self._show)

    def _show(self, image: QImage) -> None:
        if image.isNull():
            self.setText("This image cannot be shown.")
        else:
            image.setDevicePixelRatio(self._scale)
            self.setPixmap(QPixmap.fromImage(image))


def _decoded(path: Path, media_type: str, most: QSize) -> QImage:
    """Only as the bitmap that it claims to be: Qt would also take SVG, which can name other files."""
    if media_type not in IMAGE_TYPES:
        return QImage()
    reader = QImageReader(str(path), media_type.removeprefix("image/").encode())
    reader.setAutoDetectImageFormat(False)
    reader.setAutoTransform(True)
    image = reader.read()
    if image.width() <= most.width() and image.height() <= most.height():
        return image
    return image.scaled(most, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)
