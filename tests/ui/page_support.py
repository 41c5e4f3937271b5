"""What a person does on the pages that list and edit things."""

import asyncio

from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QPushButton, QTabBar

from sayso.ui.entry_list import EntryList


def run(window, work):
    task = asyncio.ensure_future(work)
    window.until(task.done)
    return task.result()


def rows(window, name):
    """As a screen reader hears them. None of a list that is hidden."""
    lists = [each for each in window.widgets(EntryList) if each.accessibleName() == name]
    return [each.describe(item) for each in lists for item in each.items]


def choose_row(window, name, words):
    window.click_row(window.find(name, EntryList), words)


def turn_to(window, title):
    def tabs():
        bars = window.widgets(QTabBar)
        return [(bar, n) for bar in bars for n in range(bar.count()) if bar.tabText(n).startswith(title)]

    bar, index = window.until(tabs)[0]
    bar.setCurrentIndex(index)


def from_menu(window, button, entry):
    menu = window.find(button, QPushButton).menu()
    next(action for action in menu.actions() if action.text() == entry).trigger()


def answer_file_dialog(window, path):
    dialog = window.until(lambda: window.widgets(QFileDialog))[0]
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()


def answer_dialog(window, text):
    """For a button whose text the page behind the dialog has too."""
    dialog = window.until(lambda: window.widgets(QDialog))[0]
    next(button for button in dialog.findChildren(QPushButton) if button.text() == text).click()
