"""Scripts: many lookups in one step, and a loop of moves as one batch."""

import asyncio
import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from sayso.agent.decisions import Decision
from tests.bench.figure import Figure
from tests.support.chat import Chat, eventually
from tests.support.model import FakeModel, call, say

LOOKUPS = "sum(len(read_file(path)) for path in list_files('.'))"
MOVES = "for path in list_files('.'):\n    move_file(path, 'paid ' + path)"


def measure():
    figures = []
    for code, files in ((LOOKUPS, 50), (MOVES, 300), (MOVES, 3_000)):
        with tempfile.TemporaryDirectory() as folder, FakeModel() as model:
            own = {"SAYSO_HOME": f"{folder}/home", "SAYSO_EMBEDDINGS": "off"}
            with patch.dict(os.environ, own, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring"):
                figures += asyncio.run(_time(code, files, Path(folder).resolve() / "workspace", model))
    return figures


async def _time(code, files, workspace, model):
    workspace.mkdir()
    for number in range(files):
        (workspace / f"invoice {number}.txt").write_text(f"Invoice {number}\n" * 80)
    chat = Chat(model, workspace)
    model.script(call("run_python", code="1"), say("Warm."), call("run_python", code=code), say("Done."))
    await chat.ask()
    began = time.perf_counter()
    chat.send()
    if code == LOOKUPS:
        await chat.ending()
        figures = [Figure(f"Script: {files} lookups", time.perf_counter() - began, "s")]
    else:
        pending = chat.conversation.open_approvals
        await eventually(lambda: len(pending) == files, 300)
        shown = time.perf_counter()
        chat.session.decide([Decision(card, "approve") for card in pending])
        await chat.session.settled()
        figures = [
            Figure(f"Script: {files:,} moves, until all cards show", shown - began, "s"),
            Figure(f"Script: {files:,} moves, from approval to the answer", time.perf_counter() - shown, "s"),
        ]
    await chat.engine.close()
    assert set(chat.statuses) == {"ok"}
    return figures
