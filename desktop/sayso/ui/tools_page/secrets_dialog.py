"""Entering secrets, which are never shown again."""

from collections.abc import Awaitable, Callable, Mapping

from PySide6.QtWidgets import QLineEdit

from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.live_pane import LivePane
from sayso.ui.page_parts import line_edit
from sayso.ui.tools_page.section import ONLY_IN_MEMORY


def secret_edit(name: str, placeholder: str) -> QLineEdit:
    line = line_edit(name)
    line.setEchoMode(QLineEdit.EchoMode.Password)
    line.setPlaceholderText(placeholder)
    return line


class SecretsDialog(FormDialog):
    def __init__(
        self,
        pane: LivePane,
        title: str,
        known: Mapping[str, bool],
        store: Callable[[str, str], Awaitable[bool]],
    ) -> None:
        """`known` tells which have a value. `store` returns False when no keyring took one."""
        super().__init__(pane, title, "Save")
        self._notice = pane.notice
        self._store = store
        self._lines = {
            name: secret_edit(name, "Leave empty to keep the present one" if is_set else "Not set yet")
            for name, is_set in known.items()
        }
        self.add(*(titled(name, line) for name, line in self._lines.items()))

    async def submit(self) -> None:
        for name, line in self._lines.items():
            if line.text().strip() and not await self._store(name, line.text()):
                self._notice.say(ONLY_IN_MEMORY)
