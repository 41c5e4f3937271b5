"""A command's rehearsal in a workspace of 10,000 files, through the real engine."""

import asyncio
import gc
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest import mock

from sayso.journal import events as ev
from tests.bench.figure import Figure
from tests.support.chat import Chat
from tests.support.model import FakeModel, say
from tests.support.sandbox import Terminal, path_with_bubblewrap

EDITS = "sed -i s/line/row/ part-1/*; rm -r part-2; mv part-3/0.txt moved.txt; echo new > new.txt"


def fill(workspace):
    for part in range(100):
        (folder := workspace / f"part-{part}").mkdir(parents=True)
        for number in range(100):
            (folder / f"{number}.txt").write_text(f"line {part} {number}\n" * 20)
    (workspace / ".env").write_text("MADE_UP=1\n")


async def time_call(chat, terminal, command):
    """Milliseconds from the model's call to its card or result, and the loop's longest stall in them."""
    asked, shown = [], asyncio.Event()

    def note(event):
        if isinstance(event, ev.CallRequested):
            asked.append(time.perf_counter())
        elif isinstance(event, ev.ApprovalRequested | ev.CallFinished):
            shown.set()

    unsubscribe = chat.session.subscribe(note)
    terminal.start(command)
    stall = 0.0
    while not shown.is_set():
        before = time.perf_counter()
        await asyncio.sleep(0.001)
        stall = max(stall, time.perf_counter() - max(before, asked[0])) if asked else 0.0
    took = time.perf_counter() - asked[0]
    unsubscribe()
    for call in list(chat.conversation.open_approvals.values()):
        assert call.approval.preview.shape == "diff", call.approval.preview.text
        chat.session.reject(call.id)
    await chat.ending()
    return took * 1000, stall * 1000


async def figures(workspace):
    with FakeModel() as model:
        chat = Chat(model, workspace)
        terminal = Terminal(chat, model)
        model.script(say("Hello."))
        await chat.ask()  # loads the model's libraries, after which the app freezes the heap too
        gc.freeze()
        first = await time_call(chat, terminal, EDITS)
        later = [await time_call(chat, terminal, EDITS.replace("row", f"row{n}")) for n in range(5)]
        looks = [await time_call(chat, terminal, "ls") for _ in range(5)]
        await chat.engine.close()
    return [
        Figure("Rehearsal, 10,000 files, 203 changed: the first", first[0], "ms", at_most=1000),
        Figure("  later ones, median", median(took for took, _ in later), "ms", at_most=1000),
        Figure("  one that changes nothing, median", median(took for took, _ in looks), "ms"),
        Figure("  longest stall of the event loop", max(stall for _, stall in (first, *later, *looks)), "ms"),
    ]


def measure():
    if sys.platform != "linux":
        return []
    with tempfile.TemporaryDirectory() as folder:
        fill(workspace := Path(folder, "workspace").resolve())
        with mock.patch.dict(os.environ, SAYSO_HOME=f"{folder}/home", PATH=path_with_bubblewrap()):
            return asyncio.run(figures(workspace))
