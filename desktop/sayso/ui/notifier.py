"""System notifications."""

import shutil

from PySide6.QtCore import QObject, QProcess
from PySide6.QtWidgets import QApplication, QSystemTrayIcon, QWidget

from sayso.text import shorten, visible_line

# Notification servers read markup in the body, so the title goes in the summary, where they do not.
_BODY = "Sayso is waiting for you."


class Notifier(QObject):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._tray: QSystemTrayIcon | None = None

    def notify(self, title: str) -> None:
        QApplication.alert(self._window)
        summary = visible_line(shorten(title, 60))
        if program := shutil.which("notify-send"):  # many Linux desktops have no tray
            QProcess.startDetached(program, ["--app-name=Sayso", "--", summary, _BODY])
        elif QSystemTrayIcon.isSystemTrayAvailable():
            if self._tray is None:
                self._tray = QSystemTrayIcon(self._window.windowIcon(), self)
                self._tray.activated.connect(self._window.activateWindow)
                self._tray.messageClicked.connect(self._window.activateWindow)
                self._tray.show()
            self._tray.showMessage(summary, _BODY)
