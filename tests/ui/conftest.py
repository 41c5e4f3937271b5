import traceback

import pytest

from sayso.ui.theme import Theme
from tests.ui.driver import Driver, qt_loop


@pytest.fixture(scope="session")
def theme(qapp):
    qapp.setQuitOnLastWindowClosed(False)
    return Theme(qapp, "light")


@pytest.fixture
def start(qapp, qtbot, theme, model, workspace):
    """Opens Sayso, and after `close()` opens it again. `qtbot` fails a test on an error in a slot."""
    opened = []

    def start(**options):
        defaults = {"base_url": model.url, "model": "scripted", "workspace": workspace}
        opened.append(Driver(qapp, theme=theme, **defaults | options))
        return opened[-1]

    with qt_loop(qapp) as loop:
        faults = []
        loop.set_exception_handler(lambda loop, context: faults.append(context))
        yield start
        for driver in opened:
            driver.close()
    assert faults == [], "".join(traceback.format_exception(faults[0].get("exception")))


@pytest.fixture
def sayso(start):
    return start()
