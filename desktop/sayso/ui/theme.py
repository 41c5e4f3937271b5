"""Colours, fonts and icons, from resources/."""

import tomllib
from importlib.resources import files
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontInfo, QIcon, QPalette
from PySide6.QtWidgets import QApplication

BASE_SIZE = 14  # pixels
_ZOOMS = range(-3, 11)
_Role = QPalette.ColorRole
_PALETTE = {
    "page": (_Role.Window, _Role.Base),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText),
    "raised": (_Role.Button, _Role.ToolTipBase, _Role.AlternateBase),
    "muted": (_Role.PlaceholderText,),
    "accent": (_Role.Highlight, _Role.Accent),
    "on_accent": (_Role.HighlightedText,),
    "link": (_Role.Link,),
}
_SCHEMES = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark, "system": Qt.ColorScheme.Unknown}


def _icon_folder() -> str:
    return str(files("sayso_resources") / "icons").replace("\\", "/")


def icon(name: str) -> QIcon:
    """Icons are drawn in mid tones, so one file serves both themes."""
    return QIcon(f"{_icon_folder()}/{name}.svg")


def _read(name: str) -> str:
    return (files("sayso_resources") / "themes" / name).read_text(encoding="utf-8")


def _stylesheet() -> str:
    """window.qss, then each part's own file, which so has the last word."""
    names = (each.name for each in (files("sayso_resources") / "themes").iterdir())
    parts = sorted(name for name in names if name.endswith(".qss") and name != "window.qss")
    return "\n".join(map(_read, ["window.qss", *parts]))


class Theme(QObject):
    """Styles the application, and tells widgets that paint themselves what to paint with."""

    changed = Signal()

    def __init__(self, app: QApplication, choice: str) -> None:
        super().__init__()
        self._app = app
        self._pairs = tomllib.loads(_read("colors.toml"))
        self._choice = choice
        self.colors: dict[str, str] = {}
        self.markdown_css = ""
        self._applied: object = None

        self.zoom = 0  # pixels of text size, either way
        self._general = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
        self._usual_size = max(BASE_SIZE, QFontInfo(self._general).pixelSize())
        if QFontDatabase.hasFamily("Inter"):
            self._general.setFamily("Inter")
        self.font, self.small, self.tiny, self.mono = self._fonts()

        app.setStyle("Fusion")
        app.setFont(self.font)
        self.choose(choice)
        app.styleHints().colorSchemeChanged.connect(self._apply)

    def scaled(self, pixels: int) -> int:
        """A length that suits text of the base size, for the present size."""
        return round(pixels * self.font.pixelSize() / BASE_SIZE)

    def zoom_to(self, zoom: int) -> None:
        zoom = min(max(zoom, _ZOOMS.start), _ZOOMS.stop - 1)
        if zoom == self.zoom:
            return
        # Restyling undoes a later setFont, so the stylesheet takes over the size of each font that was set.
        faces = {"font": self.font, "small": self.small, "mono": self.mono}
        names = {(font.family(), font.pixelSize()): name for name, font in faces.items()}
        for widget in self._app.allWidgets():
            if widget.testAttribute(Qt.WidgetAttribute.WA_SetFont) and not widget.property("face"):
                widget.setProperty("face", names.get((widget.font().family(), widget.font().pixelSize())))
        self.zoom = zoom
        self.font, self.small, self.tiny, self.mono = self._fonts()
        self._app.setFont(self.font)
        self._apply()

    def color(self, name: str) -> QColor:
        return QColor(self.colors[name])

    def choose(self, choice: str) -> None:
        self._choice = choice
        self._app.styleHints().setColorScheme(_SCHEMES[choice])  # for the title bar and native dialogs
        self._apply()

    def _fonts(self) -> tuple[QFont, QFont, QFont, QFont]:
        font, small, tiny = (QFont(self._general) for _ in range(3))
        tiny.setWeight(QFont.Weight.DemiBold)
        mono = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        for each, smaller in ((font, 0), (small, 1), (tiny, 2), (mono, 1)):
            each.setPixelSize(self._usual_size + self.zoom - smaller)
        return font, small, tiny, mono

    def _apply(self) -> None:
        system_is_dark = self._app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = system_is_dark if self._choice == "system" else self._choice == "dark"
        colors = {name: pair[dark] for name, pair in self._pairs.items()}
        if (colors, self.zoom) == self._applied:
            return
        self.colors, self._applied = colors, (colors, self.zoom)
        palette = QPalette(self.color("raised"), self.color("page"))
        for name, roles in _PALETTE.items():
            for role in roles:
                palette.setColor(role, self.color(name))
        values = colors | {
            "icons": _icon_folder(),
            "mono": self.mono.family(),
            "code_size": self.mono.pixelSize(),
            "tiny": self.tiny.pixelSize(),
            "small": self.small.pixelSize(),
            "normal": self.font.pixelSize(),
            "large": self.font.pixelSize() + 6,
        }
        self.markdown_css = Template(_read("markdown.css")).substitute(values)
        self._app.setStyleSheet("")  # replacing one directly restyles each widget once for every ancestor
        self._app.setPalette(palette)
        self._app.setStyleSheet(Template(_stylesheet()).substitute(values))
        self.changed.emit()
