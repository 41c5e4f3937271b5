"""The window's figures: python -m tests.bench.window

Without a display it uses Qt's offscreen platform, which paints but shows nothing.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

import psutil

from tests.bench.figure import Figure, row
from tests.support.model import FakeModel, Stream, call, chunk, ending, pieces

# Runs a program, and says when its first window has been painted and its event loop is turning.
_WATCH = """
import os, sys
from PySide6 import QtCore, QtWidgets
def show(window, show=QtWidgets.QWidget.show):
    show(window)
    del QtWidgets.QMainWindow.show
    def look():
        if not window.windowHandle().isExposed():
            return QtCore.QTimer.singleShot(1, look)
        window.repaint()
        print(flush=True)
    QtCore.QTimer.singleShot(0, look)
QtWidgets.QMainWindow.show = show
"""
_EMPTY = "app = QtWidgets.QApplication([]); window = QtWidgets.QMainWindow(); window.show(); app.exec()"
_SAYSO = "from sayso.main import main; main([])"

_SECTION = """## Part {n}

Some **bold** and *slanted* words, `code` and a [link](https://example.com/{n}), in a paragraph that is \
long enough to wrap once or twice in the transcript, as the answers of a real model usually do.

- The first point about part {n}
- The second, with a little more to say

```python
def part_{n}(rows: list[int]) -> int:
    # Keep the even ones.
    return sum(row * {n} for row in rows if row % 2 == 0)
```

| Name | Count | Share |
|---|--:|--:|
| North | {n} | 40% |
| South | 12 | 60% |

"""


def environment(home):
    shown = sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    added = {
        "SAYSO_HOME": home,
        "SAYSO_LOCAL_SERVERS": "",
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return inherited | added | ({} if shown else {"QT_QPA_PLATFORM": "offscreen"})


def start_once(program, home, idle=0):
    """Seconds to the first paint, and MiB of memory `idle` seconds later."""
    began = time.perf_counter()
    command = [sys.executable, "-c", _WATCH + program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(home)) as process:
        try:
            if not process.stdout.readline():
                raise RuntimeError("The window did not open.")
            seconds = time.perf_counter() - began
            time.sleep(idle)
            memory = psutil.Process(process.pid).memory_full_info()
            return seconds, getattr(memory, "pss", memory.uss) / 2**20
        finally:
            process.kill()


def launch():
    with tempfile.TemporaryDirectory() as home:
        rounds = [(start_once(_SAYSO, home)[0], start_once(_EMPTY, home)[0]) for _ in range(9)]
    ours, floor = map(median, zip(*rounds, strict=True))
    return [
        Figure("Launch to a window that takes typing", ours, "s", floor=floor),
        Figure("  as a multiple of an empty Qt window", ours / floor, "x", at_most=3),
    ]


def idle_memory():
    with tempfile.TemporaryDirectory() as home:
        ours, floor = start_once(_SAYSO, home, idle=8)[1], start_once(_EMPTY, home, idle=1)[1]
    return [Figure("Idle memory (PSS)", ours, "MiB", at_most=200, floor=floor)]


def in_window(scene, *arguments):
    """Play a scene of window_scenes.py in a process of its own, so that the model's CPU is not counted."""
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "tests.bench.window_scenes", scene, *arguments]
        root = Path(__file__).parents[2]
        done = subprocess.run(command, env=environment(home), cwd=root, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


class Paced(Stream):
    """Sends its text evenly over `seconds`."""

    def __init__(self, text, seconds, size):
        self._pieces, self._seconds = pieces(text, size), seconds

    @property
    def parts(self):
        gates = (_Until(self._seconds * n / len(self._pieces), time.monotonic()) for n in range(10**9))
        return [x for piece in self._pieces for x in (next(gates), chunk(content=piece))] + ending("stop")


class _Until(threading.Event):
    def __init__(self, delay, start):
        self._moment = start + delay

    def wait(self, timeout):
        time.sleep(max(0, self._moment - time.monotonic()))
        return True


def reply_costs(reply):
    with FakeModel() as model:
        model.script(Paced("Ready.", 0, 16), reply)
        return in_window("reply", model.url)


def streaming():
    text = "".join(_SECTION.format(n=n) for n in range(200))[:50_000]
    costs = reply_costs(Paced(text, 16, 16))
    return [
        Figure("Stream 50 KB of Markdown over 16 s: CPU", costs["cpu"], "s", at_most=2.5),
        Figure("  longest stall (CPU)", costs["stall"], "ms", at_most=16),
    ]


def hard_replies():
    lines = "".join(f"line {number}\n" for number in range(50_000))
    replies = {
        "a 1 MB line": Paced("x" * 1_000_000, 3, 2000),
        "a 2,000-line fence": Paced("```python\n" + "total += f(x, 'y')  # more\n" * 2000, 3, 100),
        "a runaway table": Paced("| a | b |\n|---|---|\n" + "| 1 | 2 |\n" * 2000 + "|---" * 20_000, 3, 200),
        "a 50,000-line diff": call("write_file", path="long.txt", content=lines),
    }
    return [
        Figure(f"Longest stall (CPU): {name}", reply_costs(x)["stall"], "ms") for name, x in replies.items()
    ]


def opening():
    times = in_window("history")
    return [
        Figure("Open a conversation of 10,000 events", times["open"], "ms", at_most=100),
        Figure("  longest jump of its scroll bar", times["jump"], "ms"),
        Figure("Refresh a sidebar of 10,000 conversations", times["list"], "ms"),
        Figure("  open or filter the command palette", times["palette"], "ms"),
    ]


_PARTS = (launch, idle_memory, streaming, hard_replies, opening)


def measure():
    return [figure for part in _PARTS for figure in part()]


if __name__ == "__main__":
    print(row("", "Sayso", "Floor", "Target"))
    for part in _PARTS:
        print("\n".join(figure.row() for figure in part()), flush=True)
