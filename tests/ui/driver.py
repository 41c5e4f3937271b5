"""Uses the real window and engine as a person would: by what controls say, with keys and clicks.

    with qt_loop(app), Driver(app, base_url=model.url, model="scripted", workspace=folder) as window:
        window.send("Write a note")
        window.click("Approve")
        window.see("You approved")

Settings and data are in SAYSO_HOME. Each method waits for what it needs.
"""

import asyncio
import atexit
import gc
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from PySide6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QTextEdit,
    QWidget,
)

from sayso.journal.values import RunOptions
from sayso.main import build_engine
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.ui.app import Application
from sayso.ui.collector import Collector
from sayso.ui.event_loop import EventLoop
from sayso.ui.sidebar import ConversationList
from sayso.ui.theme import Theme
from sayso.ui.transcript.view import Transcript

os.environ.setdefault("SAYSO_LOCAL_SERVERS", "")  # the first-run page asks only servers that a test names


@cache
def _loop_of(app):
    """Never started or stopped: stopping it would end Qt's own loops for good."""
    loop = EventLoop()
    loop.set_default_executor(ThreadPoolExecutor())
    atexit.register(loop.close)
    return loop


@contextmanager
def qt_loop(app):
    """An asyncio loop that runs whenever Qt's events are processed."""
    collector = Collector(app)
    asyncio.events._set_running_loop(_loop_of(app))
    try:
        yield _loop_of(app)
    finally:
        collector.deleteLater()
        pause(0)
        asyncio.events._set_running_loop(None)
        gc.collect()
        gc.enable()


def pause(seconds):
    """Let the window run. Unlike QTest.qWait, this leaves the interpreter to other threads."""
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def text_of(widget):
    if isinstance(widget, QLabel | QAbstractButton | QLineEdit):
        return widget.text().replace("\u200b", "")
    return widget.toPlainText() if isinstance(widget, QPlainTextEdit | QTextEdit) else ""


class Driver:
    def __init__(self, app, *, theme=None, timeout=20, before_loading=lambda: None, wait=True, **options):
        """`options` are the run options that the command line would give."""
        folders = Folders.from_environment(os.environ)
        self.settings = SettingsFile(folders.settings)
        self.theme = theme or Theme(app, "light")
        self.timeout = timeout
        self.engine = None
        self.application = Application(self.theme, self.settings, folders)
        self.window = self.application.window
        if options.get("workspace"):
            options["workspace"] = str(options["workspace"])

        def load():
            before_loading()
            self.engine = build_engine(folders, self.settings, os.environ)
            return self.engine

        self.window.resize(1440, 900)
        self.window.show()
        self._task = asyncio.ensure_future(
            self.application.run(load, lambda engine: RunOptions(**options), notify=False)
        )
        if wait:
            self.until(lambda: self.application.ready or self._task.done())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        """Returns the exit code."""
        if self.window:
            self.window.quit()
            self.until(self._task.done)
            self.window.deleteLater()
            self.window = None
            pause(0)
        return self._task.result()

    def until(self, condition):
        """Returns the condition's value once it is true."""
        deadline = time.monotonic() + self.timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, f"Timed out. The window shows:\n{self.text()[-3000:]}"
            pause(0.01)
        return value

    def widgets(self, kind=QWidget):
        """The visible ones, dialogs included, from the top down."""
        found = [widget for widget in self.window.findChildren(kind) if widget.isVisible()]
        return sorted(found, key=lambda widget: widget.mapToGlobal(widget.rect().topLeft()).y())

    def text(self):
        return "\n".join(filter(None, map(text_of, self.widgets())))

    def see(self, words):
        self.until(lambda: words in self.text())

    def find(self, name, kind=QWidget, index=0):
        """The control with this accessible name or text."""

        def matches():
            controls = (widget for widget in self.widgets(kind) if not isinstance(widget, QLabel))
            return [widget for widget in controls if name in (widget.accessibleName(), text_of(widget))][
                index:
            ]

        return self.until(matches)[0]

    def ready_button(self, name, index=0):
        """A button, once it has stopped ignoring input."""
        self.until(lambda: not self.find(name, QAbstractButton, index).property("settling"))
        self.until(lambda: not self.find(name, QAbstractButton, index).rect().isEmpty())  # laid out
        return self.find(name, QAbstractButton, index)

    def click(self, name, index=0):
        button = self.ready_button(name, index)
        spot = button.rect().center()
        spot.setX(min(spot.x(), 10))  # a check box answers only on its mark and text
        QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=spot)

    def fill(self, name, text):
        """Replace a field's text, as by selecting all and pasting."""
        field = self.find(name, QPlainTextEdit if self._has_editor(name) else QLineEdit)
        self.until(lambda: not field.isReadOnly())
        field.setFocus()
        field.selectAll()
        field.insertPlainText(text) if isinstance(field, QPlainTextEdit) else field.insert(text)
        return field

    def send(self, text):
        QTest.keyClick(self.fill("Message", text), Qt.Key.Key_Return)

    def press(self, key, modifiers=Qt.KeyboardModifier.NoModifier):
        """A key for whatever has the focus."""
        QTest.keyClick(QApplication.focusWidget() or self.window.focusWidget(), key, modifiers)

    def pick(self, chip, entry):
        """Choose the entry that starts with `entry` in the menu of the chip whose name starts with `chip`."""
        button = next(
            each for each in self.widgets(QAbstractButton) if each.accessibleName().startswith(chip)
        )
        menu: QMenu = button.menu()

        def matches():
            menu.aboutToShow.emit()  # a chip offers no choice until its run has ended
            return [action for action in menu.actions() if action.text().startswith(entry)]

        self.until(matches)[0].trigger()

    def command(self, title):
        """Choose an entry of the menu bar."""
        next(action for action in self.window.menus.commands if action.text() == title).trigger()

    def choose(self, name, text):
        """Choose the entry that starts with `text` in a drop-down list."""
        choice = self.find(name, QComboBox)
        index = choice.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0, f"{name} offers no {text}"
        choice.setCurrentIndex(index)
        choice.activated.emit(choice.currentIndex())

    def settings_tab(self, title):
        self.window.show_page("Settings").show_section(title)

    def give_files(self, *paths):
        """Answer the file dialog that is open."""
        dialog = self.until(lambda: self.widgets(QFileDialog))[0]
        dialog.fileSelected.emit(str(paths[0]))
        dialog.filesSelected.emit([*map(str, paths)])
        dialog.close()

    @property
    def transcript(self):
        return self.until(lambda: self.widgets(Transcript))[0]

    @property
    def conversations(self):
        return self.window.findChild(ConversationList)

    def listed(self):
        """The sidebar's rows, as a screen reader hears them."""
        return [*map(self.conversations.describe, self.conversations.items)]

    def click_row(self, rows, words):
        """Click the first row of a list that starts with `words`."""

        def matches():
            return [row for row, item in enumerate(rows.items) if rows.describe(item).startswith(words)]

        index = rows.model().index(self.until(matches)[0])
        rows.scrollTo(index)
        QTest.mouseClick(rows.viewport(), Qt.MouseButton.LeftButton, pos=rows.visualRect(index).center())

    def open(self, title):
        self.click_row(self.conversations, title)

    def traced(self, words, tab):
        """What the trace shows under `tab` (0 to 2) for the row that starts with `words`."""
        self.click_row(self.find("Steps and calls"), words)
        self.find("Details").setCurrentIndex(tab)
        if tab == 0:
            return self.text()
        self.click("Copy exactly")
        return QApplication.clipboard().text()

    def _has_editor(self, name):
        self.find(name)
        return any(editor.accessibleName() == name for editor in self.widgets(QPlainTextEdit))
