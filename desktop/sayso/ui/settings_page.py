"""The Settings page: sections under tabs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QLayout, QStackedWidget, QWidget

from sayso.ui.controls import STRETCH, Label, across, box, centred, down, scrolled
from sayso.ui.page_bar import PageBar
from sayso.ui.page_parts import tab_bar

BACKUP, CHECK = "Back up and restore", "Check set-up"
_WIDTH = 640


class Section(NamedTuple):
    title: str
    about: str
    body: QWidget


class SettingsPage(QWidget):
    def __init__(self, tabs: Mapping[str, Sequence[Section]]) -> None:
        super().__init__()
        self._titles = [*tabs]
        self._tabs = tab_bar("Settings sections", *tabs)
        stack = QStackedWidget()
        for sections in tabs.values():
            stack.addWidget(scrolled(centred(down(*map(_laid_out, sections), STRETCH, gap=28), _WIDTH)))
        self._tabs.currentChanged.connect(stack.setCurrentIndex)
        tabs_row = centred(across(self._tabs, STRETCH), _WIDTH)
        tabs_row.setContentsMargins(24, 6, 24, 0)
        self.setLayout(down(PageBar(Label("Settings", "title"), STRETCH), box(tabs_row, "bar"), stack, gap=0))

    def show_section(self, title: str) -> None:
        self._tabs.setCurrentIndex(self._titles.index(title))

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._tabs.setCurrentIndex(0)  # a failed run sends the user here for its provider


def _laid_out(section: Section) -> QLayout:
    about = [Label(section.about, "muted", wrap=True)] if section.about else []
    return down(down(Label(section.title, "heading"), *about, gap=4), section.body, gap=12)
