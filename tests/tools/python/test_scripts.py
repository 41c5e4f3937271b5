import asyncio

import psutil
import pytest

from sayso.tools.contract import Result, Tool, object_schema
from sayso.tools.python import execution
from tests.support.chat import eventually


class Echo(Tool):
    name = "my-server__get-echo"
    description = "Returns its arguments."
    schema = object_schema({"value": {}}, {"note": {"type": "string"}})
    effect = "read"

    async def run(self, arguments, context, plan):
        return Result("Echoed.", data=arguments)


def interpreters():
    return [x for x in psutil.Process().children() if "monty" in x.name() and x.status() != "zombie"]


async def test_the_result_is_what_it_printed_and_its_last_expression(script, chat):
    assert await script("import statistics\nprint('mean')\nstatistics.mean([1, 2, 6])") == "mean\n3"
    assert chat.calls[0].approval is None


@pytest.mark.parametrize(
    ("code", "hints"),
    [
        ("print('so far')\nx = 1 / 0", ["Line 2: x = 1 / 0", "ZeroDivisionError", "so far"]),
        ("x = 1\ny = (", ["Line 2", "SyntaxError"]),
        ("import pandas as pd", ["No module named 'pandas'", "statistics"]),
        ("def f():\n    yield 1\nf()", ["Line 2", "yield", "another way"]),
        ("open('a.txt').read()", ["PermissionError", "read_file(path)"]),
        ("import os\nos.environ", ["Line 2", "no direct access"]),
        ("read_fiel('a')", ["'read_fiel' is not defined"]),
        ("read_file(file='a')", ["lacks path", "Call it as read_file(path"]),
        ("read_file('missing.txt')", ["Line 1", "read_file: missing.txt does not exist"]),
        ("write_file('a', b'bytes')", ["TypeError", "Convert"]),
        ("list(map(read_file, ['a']))", ["comprehension"]),
        ("run_python('1')", ["cannot run another"]),
        ("x = 'a' * 10**10", ["500 MB"]),
        ("for _ in range(6):\n    print('x ' * 500_000)", ["Print a summary"]),
        ("def f():\n    return f()\nf()", ["RecursionError"]),
        ("import time\ntime.sleep(3600)", ["sleep for 30 s"]),
        ("(" * 5_000 + ")" * 5_000, ["nested"]),
        ("1" + "+1" * 90_000, ["nested"]),
        ("#" * 200_001, ["200,000 characters"]),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_an_error_says_what_to_fix(script, chat, code, hints):
    await script(code)

    assert chat.statuses[0] == "error"
    assert [hint for hint in hints if hint not in chat.results[0]] == [], chat.results[0][:500]


async def test_only_its_own_work_counts_against_the_time_limit(script, chat, monkeypatch):
    class Slow(Echo):
        async def run(self, arguments, context, plan):
            await asyncio.sleep(0.4)
            return Result("waited")

    monkeypatch.setattr(execution, "SECONDS", 0.3)
    chat.connect(Slow())

    text = await script("print(my_server__get_echo(1))\nwhile True: pass")

    assert "waited" in text
    assert "can compute for 0.3 s" in text


async def test_stop_ends_the_interpreter(script, chat):
    script.start("print('going')\ncurrent_time()\nwhile True: pass")
    await eventually(lambda: chat.statuses == [None, "ok"])
    [interpreter] = interpreters()
    assert interpreter.environ() == {}

    chat.session.stop()

    assert (await chat.ending()).status == "stopped"
    await eventually(lambda: not interpreters())


@pytest.mark.parametrize(
    "code",
    [
        "read_file('a.txt')",
        "read_file(path='a.txt', start_line=None)",
        "read_file({'path': 'a.txt'})",
        "from pathlib import Path\nread = read_file\nread(Path('a.txt'))",
        "call_tool('read_file', 'a.txt')",
        "é = 1\r\nawait read_file('a.txt')",
        "f\"{await read_file('a.txt')}\"",
        "import asyncio\nasync def main():\n    await asyncio.sleep(0.01)\n"
        "    return (await asyncio.gather(*[read_file(x) for x in ['a.txt']]))[0]\nasyncio.run(main())",
    ],
)
async def test_tools_are_called_however_a_model_writes_it(script, chat, workspace, code):
    (workspace / "a.txt").write_text("hello")

    assert await script(code) == "hello"
    assert chat.calls[1].caller is chat.calls[0]


async def test_values_cross_with_their_types(script, chat):
    chat.connect(Echo())
    code = "import datetime\nmy_server__get_echo([1, 2.5, None, (True,), datetime.date(2030, 1, 2)])['value']"

    assert await script(code) == "[1, 2.5, None, [True], '2030-01-02']"


async def test_a_guarded_read_asks_and_a_rejection_raises(script, chat, workspace):
    (workspace / ".env").write_text("SECRET=1")
    script.start("try:\n    print(read_file('.env'))\nexcept PermissionError as error:\n    print(error)")

    chat.session.reject((await chat.card()).id, "Not that")

    text = await script.result()
    assert "Not that" in text
    assert "SECRET" not in text
