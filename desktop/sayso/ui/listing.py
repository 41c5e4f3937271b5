"""Keeps the sidebar's list in step with the conversations and the search box."""

from PySide6.QtCore import QObject, QTimer

from sayso.ui.bridge import Bridge, Jobs
from sayso.ui.sidebar import Sidebar


class Listing(QObject):
    def __init__(self, sidebar: Sidebar, bridge: Bridge, chores: Jobs) -> None:
        super().__init__(sidebar)
        self._sidebar = sidebar
        self._bridge = bridge
        self._chores = chores
        typing_pause = QTimer(self, singleShot=True, interval=120)
        typing_pause.timeout.connect(self._show)
        sidebar.search.textChanged.connect(lambda: typing_pause.start())
        bridge.listed.connect(self._show)

    def _show(self) -> None:
        if not (text := self._sidebar.search.text().strip()):
            self._sidebar.conversations.show_listing(self._bridge.listing, self._bridge.running)
            self._sidebar.nothing_found.hide()
        else:
            self._chores.start(self._search(text))

    async def _search(self, text: str) -> None:
        found = await self._bridge.search(text)
        if self._sidebar.search.text().strip() == text:
            self._sidebar.conversations.show_listing(found, self._bridge.running)
            self._sidebar.nothing_found.setVisible(not found)
