import asyncio

from PySide6.QtCore import QAbstractEventDispatcher, QTimer

from tests.ui.driver import pause, qt_loop


def test_a_cancelled_timer_is_gone_at_once_and_the_others_fire_in_order(qapp):
    heard = []
    with qt_loop(qapp) as loop:
        timers = QAbstractEventDispatcher.instance().registeredTimers
        before = len(timers(loop._alarms))
        for _ in range(100):
            loop.call_later(600, heard.append, "cancelled").cancel()
        assert len(timers(loop._alarms)) == before

        loop.call_later(0.02, heard.append, "later")
        loop.call_soon(heard.append, "cancelled").cancel()
        loop.call_soon(heard.append, "first")
        loop.call_soon(heard.append, "second")
        while "later" not in heard:
            pause(0.01)

    assert heard == ["first", "second", "later"]


def test_a_task_that_only_yields_lets_the_window_have_its_turn(qapp):
    turns = []

    async def spin():
        QTimer.singleShot(5, lambda: turns.append("window"))
        while not turns:
            await asyncio.sleep(0)
        return turns

    with qt_loop(qapp) as loop:
        task = loop.create_task(spin())
        while not task.done():
            pause(0.01)

    assert task.result() == ["window"]
