import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QTabBar

from tests.support.model import call, say
from tests.ui.driver import pause

PAGES = ("Changes", "Tools and rules", "Documents", "Memory", "Assistants", "Usage", "Evals", "Settings")


def faults_along_the_tab_order(sayso, page):
    faults, reached = [], []
    page.setFocus()
    sayso.press(Qt.Key.Key_Tab)
    while page.isAncestorOf(control := sayso.window.focusWidget()) and control not in reached:
        reached.append(control)
        name = control.accessibleName() or (isinstance(control, QAbstractButton) and control.text())
        with_focus = control.grab().toImage()
        sayso.press(Qt.Key.Key_Tab)
        if not name:
            faults.append(f"{control} has no name")
        if control.grab().toImage() == with_focus:
            faults.append(f"{name} does not show the focus")
    return faults


@pytest.mark.parametrize("title", PAGES)
def test_each_control_of_a_page_has_a_name_and_shows_the_focus(sayso, model, title):
    model.script(call("write_file", path="a.txt", content="x"), say("Written."))
    sayso.send("Write it")
    sayso.click("Approve")
    sayso.see("Written.")
    page = sayso.window.show_page(title)
    sayso.window.activateWindow()
    sayso.until(sayso.window.isActiveWindow)

    tabs = page.findChild(QTabBar)
    faults = []
    for index in range(tabs.count() if tabs else 1):
        if tabs:
            tabs.setCurrentIndex(index)
        pause(0.1)
        faults += faults_along_the_tab_order(sayso, page)
    assert not faults, "\n".join(faults)


def test_every_page_takes_the_focus_and_has_the_same_way_back(sayso):
    for title in PAGES:
        sayso.command(title)
        sayso.press(Qt.Key.Key_Tab)
        assert sayso.window.focusWidget().accessibleName() == "Back to the conversation", title
        sayso.press(Qt.Key.Key_Space)
        assert sayso.window.composer.isVisible()


def test_a_button_that_goes_away_leaves_the_focus_nearby_and_on_no_other_button(sayso, model):
    model.script(say("Hello."))
    sayso.send("Hi")
    sayso.find("Regenerate")
    sayso.window.activateWindow()
    sayso.until(sayso.window.isActiveWindow)
    sayso.find("Save as eval").setFocus()  # it is disabled while the files are copied
    sayso.press(Qt.Key.Key_Space)
    sayso.click("Save the case")
    sayso.see("is on the Evals page")
    assert sayso.window.focusWidget() is sayso.find("Save as eval").parentWidget()

    page = sayso.window.show_page("Evals")
    sayso.window.activateWindow()
    sayso.until(lambda: sayso.window.isActiveWindow() and sayso.find("Run").isEnabled())
    sayso.find("Run").setFocus()  # it is hidden when the results come up
    sayso.press(Qt.Key.Key_Space)
    assert page.isAncestorOf(focused := sayso.window.focusWidget())
    assert not isinstance(focused, QAbstractButton)
