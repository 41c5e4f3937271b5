"""Input past a limit is refused in plain words, in a process that is capped in memory and CPU time."""

import asyncio
import sqlite3

import psutil
import pytest

from sayso.agent.attachments import Enclosure
from sayso.errors import SaysoError
from sayso.journal import events as ev
from tests.faults.lives import in_a_process
from tests.support.chat import Chat
from tests.support.model import FakeModel, Stream, call, calls, chunk, say

MORE_MEMORY, CPU_SECONDS = 700 << 20, 10


def nested(levels):
    value = {}
    for _ in range(levels):
        value = {"a": value}
    return value


def asking(reply):
    """The model sends what `reply` makes."""

    async def case(chat, model):
        model.script(reply(), say("Done."))
        chat.session.subscribe(lambda x: isinstance(x, ev.ApprovalRequested) and chat.session.reject(x.call))
        ending = await chat.ask(databases={"shop": f"sqlite:///{chat.options.workspace}/shop.db"})
        return chat.results[0] if chat.calls else ending.text

    return case


def deciding(decide):
    async def case(chat, model):
        model.script(calls(("write_file", {"path": "a", "content": "x"}), ("ask_user", {"question": "?"})))
        chat.send()
        decide(chat.session, (await chat.card()).id, (await chat.question()).id)

    return case


def with_file(name, content):
    async def case(chat, model):
        (path := chat.folders.settings / name).write_text(content())
        return (await chat.ask(mcp_config=str(path) if name == "mcp.json" else None)).text

    return case


async def long_message(chat, model):
    chat.send("x" * 10_000_001)


async def large_attachment(chat, model):
    chat.session.send("Look", chat.options, [Enclosure("a.txt", "x" * (21 << 20))])


def brackets(depth, inside="1", pair="()"):
    return pair[0] * depth + inside + pair[1] * depth


CASES = {
    "message": (long_message, "10,000,000 characters"),
    "attachment": (large_attachment, "20 MB"),
    "reply": (asking(lambda: Stream([chunk(content="x" * 1_000_000)] * 21)), "20,000,000 characters"),
    "endless line": (asking(lambda: Stream([b"data: ", *[b"x" * 2**20] * 900])), "16 MB in one piece"),
    "endless events": (asking(lambda: Stream([b": %s\n\n" % (b"x" * 2**18)] * 9000)), "256 MB in all"),
    "calls": (asking(lambda: calls(*[("current_time", {})] * 1001)), "1,000 calls"),
    "deep event": (asking(lambda: Stream([b"data: " + b"[" * 10**6 + b"\n\n"])), "not in the expected form"),
    "deep arguments": (asking(lambda: calls(("read_file", brackets(10**5, pair="[]")))), "64 levels"),
    "deep edit": (deciding(lambda s, card, _: s.approve(card, nested(10**5))), "64 levels"),
    "deep answer": (
        deciding(lambda s, _, id: s.answer(id, "accept", nested(10**5))),
        "64 levels",
    ),
    "large edit": (deciding(lambda s, card, _: s.approve(card, {"content": "x" * 10**8})), "40 MB"),
    "large answer": (deciding(lambda s, _, id: s.answer(id, "accept", {"answer": "x" * 10**8})), "40 MB"),
    "long note": (deciding(lambda s, card, _: s.reject(card, "x" * 10**8)), "100,000 characters"),
    "file to edit": (asking(lambda: call("edit_file", path="huge", old="a", new="b")), "32 MB"),
    "path": (asking(lambda: call("write_file", path="a/" * 10**5 + "b", content="")), "4,096 characters"),
    "pattern": (asking(lambda: call("search_files", pattern="a" * 2001)), "2,000"),
    "repeats": (asking(lambda: call("search_files", pattern="((a{999}){999}){999}")), "repeat"),
    "deep pattern": (asking(lambda: call("search_files", pattern=brackets(990))), "pattern"),
    "sql": (asking(lambda: call("sql_query", database="shop", sql="SELECT 1" + " " * 10**6)), "1,000,000"),
    "deep sql": (
        asking(lambda: call("sql_query", database="shop", sql=f"SELECT {brackets(10**5)}")),
        "Recursion limit",
    ),
    "command": (asking(lambda: call("run_command", command="echo " + "x" * 10**6)), "120,000 bytes"),
    "script": (asking(lambda: call("run_python", code="#" * 200_001)), "200,000"),
    "deep script": (asking(lambda: call("run_python", code=brackets(50_000))), "nested"),
    "memory": (asking(lambda: call("remember", fact="x" * 2001)), "long"),
    "settings": (with_file("settings.toml", lambda: "# x\n" * 10**7), "5 MB"),
    "deep settings": (with_file("settings.toml", lambda: f"a = {brackets(10**5, pair='[]')}"), "nested"),
    "mcp config": (with_file("mcp.json", lambda: " " * 6_000_000), "5 MB"),
    "deep mcp config": (with_file("mcp.json", lambda: brackets(10**5, pair="[]")), "nest"),
}


async def refusal(name, workspace):
    with FakeModel() as model:
        chat = Chat(model, workspace)
        try:
            return await CASES[name][0](chat, model)
        except SaysoError as error:
            return str(error)
        finally:
            await chat.engine.close()


def capped_refusal(name, workspace):
    import resource

    memory = psutil.Process().memory_info().data + MORE_MEMORY
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    return asyncio.run(refusal(name, workspace))


@pytest.mark.parametrize("name", CASES)
def test_past_a_limit(workspace, name):
    sqlite3.connect(workspace / "shop.db").execute("CREATE TABLE orders (item)").connection.close()
    with (workspace / "huge").open("w") as file:
        file.truncate(4 << 30 if name == "file to edit" else 0)

    told = in_a_process(capped_refusal, name, workspace)

    assert CASES[name][1] in (told or "")[:1000]
    assert "fault of its own" not in told
    assert len(told) < 1000
