"""Using the lists and tabs of a page through a Driver."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QTabBar

from sayso.ui.entry_list import EntryList
from sayso.ui.form_dialog import FormDialog


def choose_tab(sayso, bar, title):
    tabs = sayso.find(bar, QTabBar)
    index = [tabs.tabText(index) for index in range(tabs.count())].index(title)
    QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(index).center())


def open_section(sayso, title):
    sayso.window.show_page("Tools and rules")
    choose_tab(sayso, "Sections", title)


def rows(sayso, name):
    listed = sayso.find(name, EntryList)
    return [*map(listed.describe, listed.items)]


def see_row(sayso, name, words):
    return sayso.until(lambda: next((row for row in rows(sayso, name) if words in row), None))


def click_row(sayso, name, words):
    sayso.click_row(sayso.find(name, EntryList), words)


def tick(sayso, name, words):
    click_row(sayso, name, words)
    listed = sayso.find(name, EntryList)
    spot = QPoint(18, listed.visualRect(listed.currentIndex()).center().y())
    QTest.mouseClick(listed.viewport(), Qt.MouseButton.LeftButton, pos=spot)


def submit(sayso, verb):
    sayso.click(verb)
    sayso.until(lambda: not sayso.widgets(FormDialog))


def refused(sayso, verb):
    """Why the dialog stays open."""
    (dialog,) = sayso.until(lambda: sayso.widgets(FormDialog))
    sayso.click(verb)
    sayso.until(lambda: dialog.status.isVisible() and dialog.status.property("look") == "problem")
    return dialog.status.text()


def ask(sayso, text):
    sayso.window.show_conversation()
    sayso.send(text)
