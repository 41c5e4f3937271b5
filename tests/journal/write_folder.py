"""Writes this version's data folder for test_old_folders.py. All that is in it is made up.

    python -m tests.journal.write_folder

Run it once for each new revision of the schema, and keep the older folders as they are.
"""

import asyncio
import hashlib
import json
import os
import shutil
import sqlite3
import threading
from pathlib import Path

from sayso.agent.branches import BranchPoint
from sayso.journal import events as ev
from sayso.journal.tables import REVISION
from sayso.settings.rules import Rule
from sayso.upkeep.backup import back_up
from tests.support.chat import Chat, eventually
from tests.support.model import Failure, FakeModel, Stream, call, chunk, ending, say

FOLDERS = Path(__file__).with_name("folders")
SCRATCH = Path("/tmp/sayso-sample")  # events name the workspace, so its path tells nothing about anybody


async def approved(chat, model, tool, **arguments):
    model.script(call(tool, **arguments), say("Done."))
    chat.send(f"Please use {tool}.")
    chat.session.approve((await chat.card()).id)
    await chat.ending()


async def a_day_of_work(chat, model):
    await approved(chat, model, "remember", fact="The made-up shop closes at six.")
    await approved(chat, model, "edit_file", path="prices.txt", old="tea 2", new="tea 3")
    await approved(chat, model, "move_file", path="prices.txt", to="old/prices.txt")
    await chat.session.undo()
    chat.session.rate(chat.conversation.last_run, good=True)
    await approved(chat, model, "sql_execute", database="shop", sql="INSERT INTO orders VALUES ('tea')")

    model.script(call("ask_user", question="Which day?"), Failure(503), say("Monday, then."))
    chat.send("Plan a delivery.")
    chat.session.answer((await chat.question()).id, "accept", {"answer": "Monday"})
    await chat.ending()

    slow = Stream([chunk(content="Thé "), go_on := threading.Event(), chunk(content="☕"), *ending("stop")])
    model.script(call("find_tools", query="delegate a task"), call("delegate", task="Name a drink."), slow)
    model.script(say("Tea."))
    chat.send("Ask a colleague.")
    await eventually(lambda: chat.told(ev.DraftSaved))
    go_on.set()
    await chat.ending()

    model.script(say('{"route": "direct"}'), Failure(400, {"error": {"message": "prompt is too long"}}))
    model.script(*[say("Hello.")] * 3)
    await chat.ask("Say hello.", assistant="auto")


async def a_long_read(chat, model):
    pages = iter(range(8))

    def read_on(request):
        page = next(pages, None) if "tools" in request else None
        return say("Read.") if page is None else call("read_file", path=f"page-{page}.txt")

    model.replies = iter([read_on] * 20)
    await chat.ask("Read every page.", assistant="", context_tokens=8192)


async def write(model, workspace):
    (workspace / "prices.txt").write_text("tea 2\n")
    for page in range(8):
        (workspace / f"page-{page}.txt").write_text(f"Page {page} of a made-up book.\n" * 250)
    sqlite3.connect(shop := SCRATCH / "shop.db").execute("CREATE TABLE orders (item)").connection.close()
    chat = Chat(model, workspace)
    chat.settings.update(rules=(Rule("deny", "delete_file", path="old/**"),))
    model.script(say("Good morning."))
    await chat.ask("Good morning.", databases={"shop": f"sqlite:///{shop}"})
    await a_day_of_work(chat, model)
    first = chat.conversation

    chat.start_another()
    await a_long_read(chat, model)

    model.replies = iter([call("write_file", path="note.txt", content="Order more tea.\n")])
    chat.use(chat.engine.conversations.branch(first.id, BranchPoint(first.runs[1].seq, "Write a note.")))
    await chat.card()
    sessions = [chat.engine.conversations.open(info.id) for info in chat.engine.conversations.list()]
    await chat.engine.close()

    back_up(chat.folders, FOLDERS / f"{REVISION}.zip")
    facts = {
        "events": {x.conversation.id: x.conversation.last_seq for x in sessions},
        "waiting": chat.conversation.id,
        "requests": sorted({hashlib.sha256(body).hexdigest()[:16] for body in model.bodies}),
    }
    (FOLDERS / f"{REVISION}.json").write_text(json.dumps(facts, indent=1) + "\n")


if __name__ == "__main__":
    SCRATCH.mkdir()
    os.environ.update(
        SAYSO_HOME=str(SCRATCH / "home"),
        SAYSO_EMBEDDINGS="off",
        SAYSO_LOCAL_SERVERS="",
        PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring",
    )
    try:
        (SCRATCH / "workspace").mkdir()
        with FakeModel() as scripted:
            asyncio.run(write(scripted, (SCRATCH / "workspace").resolve()))
    finally:
        shutil.rmtree(SCRATCH)
