"""Files, images and MCP resources that go with a message."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QEvent, QMimeData, QObject, Qt, Signal
from PySide6.QtGui import QDropEvent, QImage
from PySide6.QtWidgets import QMenu, QScrollArea, QWidget

from sayso.agent.attachments import MAX_BYTES, Enclosure
from sayso.errors import SaysoError
from sayso.text import shorten
from sayso.ui.bridge import Jobs
from sayso.ui.composer import Composer
from sayso.ui.controls import STRETCH, Button, Pill, across, box, refill, tooltip
from sayso.ui.page_parts import choose_paths, paths_in
from sayso.ui.theme import icon
from sayso.ui.unsent import Unsent

MOST = 30
_DRAGS = (QEvent.Type.DragEnter, QEvent.Type.DragMove, QEvent.Type.Drop)


class Attachments(QScrollArea):
    """The row of chips in the composer. A slow file joins the message that it was chosen for."""

    changed = Signal(Unsent)
    resource_wanted = Signal()

    def __init__(self, composer: Composer, drop_area: QWidget, chores: Jobs) -> None:
        super().__init__(widgetResizable=True)
        self._chores = chores
        self._unsent = Unsent()
        self._composer = composer
        self._chips = across(gap=6)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        row = across(self._chips, STRETCH, pad=(4, 2, 0, 0))
        row.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setWidget(box(row, "scrolled"))
        self.hide()

        self.button = Button("", look="round", name="Attach")
        self.button.setIcon(icon("attach"))
        self.button.setToolTip(tooltip("Attach files, images or MCP resources"))
        menu = QMenu(self.button)
        menu.addAction("Files or images…", self.browse)
        menu.addAction("An MCP resource…", self.resource_wanted.emit)
        self.button.setMenu(menu)
        composer.input.take_paste = self._take
        for widget in (drop_area, composer.input.viewport()):
            widget.setAcceptDrops(True)
            widget.installEventFilter(self)

    def show_unsent(self, unsent: Unsent) -> None:
        self._unsent = unsent
        waiting = [Pill(f"Reading {shorten(name, 30)}…") for name in unsent.reading]
        chips = [*map(self._chip, unsent.enclosures), *waiting]
        refill(self._chips, chips)
        self.setVisible(bool(chips))
        if chips:
            self.setFixedHeight(max(chip.sizeHint().height() for chip in chips) + 13)

    def browse(self) -> None:
        choose_paths(self._composer, "Attach files", self.add_files)

    def add_files(self, paths: Sequence[str]) -> None:
        if self._has_room(len(paths)):
            for path in map(Path, paths):
                self.add(path.name, partial(asyncio.to_thread, _read_file, path))

    def add(self, name: str, read: Callable[[], Awaitable[Sequence[Enclosure]]]) -> None:
        unsent = self._unsent

        async def attach() -> None:
            try:
                enclosures = await read()
                if any(len(each.content) > MAX_BYTES for each in enclosures):
                    raise SaysoError(f"{name} is too large to attach. Add it on the Documents page instead.")
                unsent.enclosures += [each for each in enclosures if each not in unsent.enclosures]
            finally:
                unsent.reading.remove(name)
                self._on_changed(unsent)

        if self._has_room(1):
            unsent.reading.append(name)
            self.show_unsent(unsent)
            self._chores.start(attach())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (event.type() in _DRAGS and isinstance(event, QDropEvent) and _attachable(event.mimeData())):
            return super().eventFilter(watched, event)
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the source would delete its file
        event.accept()
        if event.type() == QEvent.Type.Drop:
            self._take(event.mimeData())
        return True

    def _take(self, data: QMimeData) -> bool:
        if not _attachable(data):
            return False
        if paths := paths_in(data):
            self.add_files(paths)
        else:
            self.add("the image", partial(asyncio.to_thread, _read_image, QImage(data.imageData())))
        return True

    def _has_room(self, more: int) -> bool:
        if full := len(self._unsent.enclosures) + len(self._unsent.reading) + more > MOST:
            advice = "Put more in the workspace, or add them on the Documents page."
            self._chores.failed.emit(f"A message can have {MOST} attachments. {advice}")
        return not full

    def _chip(self, enclosure: Enclosure) -> Button:
        def remove() -> None:
            self._unsent.enclosures.remove(enclosure)
            self._composer.setFocus()
            self._on_changed(self._unsent)

        chip = Button(shorten(enclosure.name, 30), remove, "chip", name=f"Remove {enclosure.name}")
        chip.setIcon(icon("remove"))
        chip.setLayoutDirection(Qt.LayoutDirection.RightToLeft)  # puts the cross after the name
        chip.setText(f"\u200e{chip.text()}\u200e ")
        size = f"{len(enclosure.content):,} characters" if isinstance(enclosure.content, str) else "An image"
        chip.setToolTip(tooltip(f"{enclosure.name}\n{size}. Click to remove it."))
        return chip

    def _on_changed(self, unsent: Unsent) -> None:
        self.changed.emit(unsent)
        if unsent is self._unsent:
            self.show_unsent(unsent)


def _attachable(data: QMimeData) -> bool:
    """Spreadsheets and word processors copy a picture of their text too, and the text is what is meant."""
    return bool(paths_in(data)) or (data.hasImage() and (data.hasUrls() or not data.hasText()))


def _read_file(path: Path) -> list[Enclosure]:
    from sayso.tools.formats.enclosure import enclosure_content

    if path.is_dir():
        raise SaysoError(f"{path.name} is a folder. Choose it as the workspace, or attach the files in it.")
    return [Enclosure(path.name, *enclosure_content(path))]


def _read_image(image: QImage) -> list[Enclosure]:
    from sayso.tools.formats.images import read_picture

    buffer = QBuffer()
    if not image.save(buffer, "PNG"):  # type: ignore[call-overload]
        raise SaysoError("The clipboard's image cannot be read. Save it as a file and attach that.")
    picture = read_picture(io.BytesIO(buffer.data().data())).image
    return [Enclosure("Pasted image", picture.content, picture.media_type)]
