"""The trace pane on 10,000 events: python -m tests.bench.window_trace

Stalls are the window thread's CPU time in one turn of the event loop.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.bench.figure import Figure
from tests.bench.window import environment

EVENTS = 10_000
_SHAPES = {"in short runs": 2, "in one run": EVENTS}  # steps in each run


def write_history(store, steps_in_a_run):
    """Each step makes one call with a 1 KB result, and each request holds all that came before."""
    from sayso.journal import events as ev
    from sayso.journal.log import Log
    from sayso.journal.values import Reply, RequestChanges, RunOptions, Usage

    log, items = Log(store, "long"), []

    def add(event):
        log.append(event)
        return event.seq

    def step(run):
        number = len(log.conversation.steps)
        head = None if number else '{"messages":[{"role":"system","content":"Help."}'
        request = RequestChanges(head, max(0, 2 * number - 2), tuple(map(json.dumps, items)))
        sizes = {"instructions": 5, "results": 1000 * number, "conversation": 80 * number}
        seq = add(ev.StepStarted(parent=run, request=request, sizes=sizes))
        add(ev.StepFinished(parent=seq, reply=Reply("", "A thought.", usage=Usage(270 * number, 20))))
        name, function = f"c{number}", {"name": "read_file", "arguments": f'{{"path": "{number}.txt"}}'}
        call = add(
            ev.CallRequested(
                parent=seq, call=name, wire_id=name, tool="read_file", arguments=function["arguments"]
            )
        )
        add(ev.CallDecided(parent=call, call=name, decision="allow", by="default"))
        add(ev.CallFinished(parent=call, call=name, status="ok", result=(result := f"{number:9} " * 100)))
        items[:] = [{"role": "assistant", "tool_calls": [{"id": name, "function": function}]}]
        items.append({"role": "tool", "tool_call_id": name, "content": result})

    while log.conversation.last_seq < EVENTS:
        run = add(ev.RunStarted(text="Read on", options=RunOptions()))
        for _ in range(min(steps_in_a_run, (EVENTS - run) // 5 + 1)):
            step(run)
        add(ev.RunFinished(parent=run, status="answered"))


def scene(app, steps_in_a_run):
    from sayso.journal.store import Store
    from sayso.ui.bridge import Link
    from sayso.ui.trace.pane import TracePane
    from sayso.ui.trace.waterfall import Waterfall
    from tests.bench.window_scenes import Stalls
    from tests.ui.driver import Driver, pause

    store = Store(Path(os.environ["SAYSO_HOME"]))
    write_history(store, steps_in_a_run)
    store.update("long", title="Long")
    store.close()
    with Driver(app, timeout=60) as window:
        window.open("Long")
        pause(3)
        pane, rows = window.window.findChild(TracePane), window.window.findChild(Waterfall)
        link = next(link for link in window.window.findChildren(Link) if link.id == "long")
        stalls, places, everything = Stalls(), random.Random(1), len(rows.items)

        def timed(action, done=lambda: True):
            """Milliseconds until it is done, and of the longest stall until all is quiet again."""
            pause(0.05)
            stalls.turns.clear()
            began = time.perf_counter()
            action()
            while not done():
                pause(0.002)
            taken = time.perf_counter() - began
            pause(0.45)
            return 1000 * taken, 1000 * max(stalls.turns)

        def typical(action, done=lambda: True, before=lambda: None):
            rounds = [(before(), timed(action, done))[1] for _ in range(5)]
            return [*map(median, zip(*rounds, strict=True))]

        def choose(place):
            rows.setCurrentIndex(rows.model().index(place))

        def clear_search():
            search.clear()
            window.until(lambda: len(rows.items) == everything)

        search, bar = window.find("Search the trace"), rows.verticalScrollBar()
        steps = [place for place, row in enumerate(rows.items) if row.kind == "model"]
        figures = {"fill": typical(lambda: pane.follow(link), lambda: rows.items)}
        figures["news"] = typical(link.recorded.emit)
        figures["scroll"] = typical(lambda: bar.setValue(places.randrange(bar.maximum())))
        figures["choose"] = typical(lambda: choose(places.choice(steps)))
        figures["search"] = typical(
            lambda: search.setText("1234.txt"), lambda: len(rows.items) == 1, clear_search
        )
        clear_search()
        window.find("Details").setCurrentIndex(1)
        figures["request"] = typical(lambda: choose(steps.pop()))
    return figures


def measure():
    figures = []
    for shape, steps in _SHAPES.items():
        with tempfile.TemporaryDirectory() as home:
            command = [sys.executable, "-m", "tests.bench.window_trace", str(steps)]
            root = Path(__file__).parents[2]
            done = subprocess.run(
                command, env=environment(home), cwd=root, stdout=subprocess.PIPE, check=True
            )
        times = json.loads(done.stdout)
        figures += [
            Figure(f"Trace of 10,000 events {shape}: filled", times["fill"][0], "ms"),
            Figure("  searched", times["search"][0], "ms"),
            Figure("  stall while it fills", times["fill"][1], "ms", at_most=16),
            Figure("  stall while it searches", times["search"][1], "ms", at_most=16),
            Figure("  stall at a new event", times["news"][1], "ms", at_most=16),
            Figure("  stall at a jump of its scroll bar", times["scroll"][1], "ms", at_most=16),
            Figure("  stall when a step is chosen", times["choose"][1], "ms", at_most=16),
            Figure("  stall while a 2 MB request is shown", times["request"][1], "ms"),
        ]
    return figures


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print("\n".join(figure.row() for figure in measure()))
    else:
        from PySide6.QtWidgets import QApplication

        from tests.ui.driver import qt_loop

        application = QApplication([])
        application.setQuitOnLastWindowClosed(False)
        with qt_loop(application):
            print(json.dumps(scene(application, int(sys.argv[1]))))
