"""Colours, fonts and icons, from resources/."""

import tomllib
from importlib.resources import files
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontInfo, QIcon, QPalette
from PySide6.QtWidgets import QApplication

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

        self.font = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
        size = max(14, QFontInfo(self.font).pixelSize())
        if QFontDatabase.hasFamily("Inter"):
            self.font.setFamily("Inter")
        self.font.setPixelSize(size)
        self.small = QFont(self.font)
        self.small.setPixelSize(size - 1)
        self.tiny = QFont(self.font)
        self.tiny.setPixelSize(size - 2)
        self.tiny.setWeight(QFont.Weight.DemiBold)
        self.mono = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        self.mono.setPixelSize(size - 1)

        app.setStyle("Fusion")
        app.setFont(self.font)
        self.choose(choice)
        app.styleHints().colorSchemeChanged.connect(self._apply)

    def color(self, name: str) -> QColor:
        return QColor(self.colors[name])

    def choose(self, choice: str) -> None:
        self._choice = choice
        self._app.styleHints().setColorScheme(_SCHEMES[choice])  # for the title bar and native dialogs
        self._apply()

    def _apply(self) -> None:
        system_is_dark = self._app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = system_is_dark if self._choice == "system" else self._choice == "dark"
        colors = {name: pair[dark] for name, pair in self._pairs.items()}
        if colors == self.colors:
            return
        self.colors = colors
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
            "large": self.font.pixelSize() + 6,
        }
        self.markdown_css = Template(_read("markdown.css")).substitute(values)
        self._app.setPalette(palette)
        self._app.setStyleSheet(Template(_stylesheet()).substitute(values))
        self.changed.emit()
