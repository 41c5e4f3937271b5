"""The line at the top of something that can be opened."""

from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtGui import QPixmap, QPixmapCache
from PySide6.QtWidgets import QLabel, QLayout, QWidget

from sayso.ui.controls import Button, Margins, across
from sayso.ui.theme import icon


def glyph_pixmap(name: str, scale: float) -> QPixmap:
    pixmap = QPixmap()
    if not QPixmapCache.find(key := f"glyph {name} {scale}", pixmap):
        QPixmapCache.insert(key, pixmap := icon(name).pixmap(QSize(16, 16), scale))
    return pixmap


class Glyph(QLabel):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = ""
        self.setFixedSize(16, 16)
        self.show_icon(name)

    def show_icon(self, name: str) -> None:
        if name != self._name:
            self._name = name
            self.setPixmap(glyph_pixmap(name, self.devicePixelRatio()))


class Strip(Button):
    def __init__(self, toggle: Callable[[], None], *parts: QWidget | QLayout | None, pad: Margins) -> None:
        super().__init__("", toggle, "strip")
        self._arrow = Glyph("right")
        self._parts = across(*parts, self._arrow, pad=pad)
        self.setLayout(self._parts)

    def describe(self, name: str, *, expanded: bool) -> None:
        self.setAccessibleName(name)
        self.setAccessibleDescription("Hide details" if expanded else "Show details")
        self._arrow.show_icon("down" if expanded else "right")

    def sizeHint(self) -> QSize:
        return self._parts.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.sizeHint().height())
