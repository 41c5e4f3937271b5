"""The Memory page with many memories: python -m tests.bench.window_memory

Each figure is the CPU time of the whole process, threads included, until the page shows the result.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.figure import Figure
from tests.bench.window import environment


def scene(size):
    from msgspec.structs import replace
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication
    from shiboken6 import isValid

    from sayso.knowledge.memory.memories import new_memory
    from sayso.ui.entry_list import EntryList
    from tests.ui.driver import Driver, pause, qt_loop
    from tests.ui.page_support import run

    chance, figures = random.Random(1), {}
    words = ["".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(3_000)]
    app = QApplication([])

    def timed(name, action, done=lambda: True):
        pause(0.5)
        began = time.process_time()
        action()
        sayso.until(done)
        app.processEvents()
        figures[name] = 1000 * (time.process_time() - began)

    with qt_loop(app), Driver(app, timeout=120) as sayso:
        memories = sayso.engine.memories
        made = (new_memory(" ".join(chance.choices(words, k=14))) for _ in range(size))
        memories.table.put(*(replace(memory, status="kept") for memory in made))
        run(sayso, memories.search("index"))
        timed("open", lambda: sayso.click("Memory"), lambda: sayso.widgets(EntryList))
        rows, search = sayso.find("Memories"), sayso.find("Search memories")
        timed("go to the next", lambda: QTest.keyClick(rows, Qt.Key.Key_Down))
        timed("a key in the search", lambda: search.setText("ab"))
        search.clear()
        sayso.fill("Memory", "Edited")
        save = sayso.find("Save memory")
        timed("save an edit", save.click, lambda: not isValid(save))  # its editor goes when all is done
    return figures


def measure():
    figures = []
    for size in (1_000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", __spec__.name, str(size)]
            variables = environment(Path(folder)) | {"SAYSO_EMBEDDINGS": "off"}
            output = subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout
        figures += (Figure(f"{size:,} memories: {name}", x, "ms") for name, x in json.loads(output).items())
    return figures


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(scene(int(sys.argv[1]))))
    else:
        print("\n".join(figure.row() for figure in measure()))
