"""What the benchmarks time inside the real window. Each scene prints its figures as JSON."""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from PySide6.QtCore import QAbstractEventDispatcher, QTimer
from PySide6.QtWidgets import QApplication

from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.store import Store
from sayso.journal.values import Reply, RequestChanges, RunOptions, Usage
from sayso.settings.schema import Limits
from sayso.ui.bridge import Bridge, Link
from sayso.ui.transcript.strip import Strip
from tests.ui.driver import Driver, pause, qt_loop


class Stalls:
    """The window thread's CPU time in each turn of the event loop."""

    def __init__(self):
        self.turns = []
        self._since = time.thread_time()
        QAbstractEventDispatcher.instance().awake.connect(self._note)

    def _note(self):
        now = time.thread_time()
        self.turns.append(now - self._since)
        self._since = now


def reply(app, address):
    with tempfile.TemporaryDirectory() as folder:
        window = Driver(app, base_url=address, model="scripted", workspace=folder, timeout=60)
        window.send("Are you there?")
        window.find("Copy answer")
        link = window.window.findChild(Link)
        began = time.process_time()
        window.send("Tell me everything.")
        stalls = Stalls()
        while link.running and not link.conversation.waiting:
            pause(0.25)
        pause(2 if link.conversation.waiting else 0.2)
        figures = {"cpu": time.process_time() - began, "stall": 1000 * max(stalls.turns)}
        if not link.conversation.waiting and link.conversation.last_run.finished.status != "answered":
            raise RuntimeError(window.text())
        window.close()
    return figures


class Freezes:
    """The wall time between ticks of a timer, so also that spent waiting for the disk or another thread."""

    def __init__(self):
        self.longest, self._last = 0, time.perf_counter()
        self._timer = QTimer(interval=5, timeout=self._tick)
        self._timer.start()

    def _tick(self):
        self.longest = max(self.longest, time.perf_counter() - self._last - 0.005)
        self._last = time.perf_counter()


def work(app, runs, options):
    """Start that many conversations and approve what they ask. Then open the last call's details."""
    options = json.loads(options)
    with Driver(app, timeout=60, **options) as window:
        window.settings.update(limits=Limits(tokens=10**9))
        window.send("Are you there?")
        window.find("Copy answer")
        bridge, link = window.window.findChild(Bridge), window.window.findChild(Link)
        window.until(lambda: not link.running)
        first, began, freezes = link.options, time.perf_counter(), Freezes()
        links = [link, *(bridge.create(first) for _ in range(int(runs) - 1))]
        for each in links:
            each.send("Go on.")
        while any(each.running for each in links):
            pause(0.05)
            if link.conversation.waiting:
                window.click("Approve")
        seconds = time.perf_counter() - began
        if unfinished := [x.conversation.last_run.finished for x in links if not _went_well(x.conversation)]:
            raise RuntimeError(unfinished[0])
        pause(0.5)
        for strip in window.widgets(Strip)[-1:]:
            strip.click()
        pause(2)
        return {"seconds": seconds, "freeze": 1000 * freezes.longest}


def _went_well(conversation):
    statuses = {call.finished.status for call in conversation.calls.values()}
    return conversation.last_run.finished.status == "answered" and statuses <= {"ok"}


def write_history(store, name, events):
    """Runs of two steps and a call, with 1 KB results."""
    head = '{"model":"scripted","messages":[{"role":"system","content":"Be brief."}'
    request = RequestChanges(head=head, add=(json.dumps({"role": "user", "content": "x" * 1000}),))
    log, options = Log(store, name), RunOptions()

    def add(event):
        log.append(event)
        return event.seq

    def step(run, text):
        seq = add(ev.StepStarted(parent=run, request=request, sizes={"conversation": 1000}))
        add(ev.StepFinished(parent=seq, reply=Reply(text, "A thought.", usage=Usage(100, 20))))
        return seq

    while (number := log.conversation.last_seq) < events:
        run = add(ev.RunStarted(text=f"{name}: question {number}", options=options))
        call = add(ev.CallRequested(parent=step(run, ""), call=str(run), tool="read_file", arguments="{}"))
        add(ev.CallDecided(parent=call, call=str(run), decision="allow", by="default"))
        add(ev.CallFinished(parent=call, call=str(run), status="ok", result="x" * 1000, title="Read a.txt"))
        step(run, f"Answer **{number}**, in a sentence or two. " * 6)
        add(ev.RunFinished(parent=run, status="answered"))


def history(app):
    store = Store(Path(os.environ["SAYSO_HOME"]))
    for number in range(10_000):
        Log(store, f"old{number}").append(ev.RunStarted(text="Old", options=RunOptions()))
        store.update(f"old{number}", updated_at=time.time() - 3000 * number)
    write_history(store, "long", 10_000)
    store.close()

    def timed(action):
        began = time.perf_counter()
        action()
        window.window.repaint()
        taken = 1000 * (time.perf_counter() - began)
        pause(0.3)
        return taken

    with Driver(app, timeout=60) as window:
        window.until(lambda: window.conversations.items)
        pause(2)
        openings = []
        for _ in range(21):
            window.click("New conversation")
            pause(0.6)
            openings.append(timed(lambda: window.conversations.chosen.emit("long")))
            window.see("Answer")
        bar, places = window.transcript.verticalScrollBar(), random.Random(1)
        jumps = [timed(lambda: bar.setValue(places.randrange(bar.maximum()))) for _ in range(10)]
        listing = [timed(window.window.findChild(Bridge).listed.emit) for _ in range(5)]
        palette = timed(lambda: window.command("Command palette"))
        palette = max(palette, timed(lambda: window.fill("Command palette", "question")))
    return {"open": median(openings), "jump": max(jumps), "list": median(listing), "palette": palette}


if __name__ == "__main__":
    application = QApplication([])
    application.setQuitOnLastWindowClosed(False)
    with qt_loop(application):
        scene = {"reply": reply, "history": history, "work": work}[sys.argv[1]]
        print(json.dumps(scene(application, *sys.argv[2:])))
