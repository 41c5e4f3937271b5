import pytest

from sayso.agent.decisions import Decision
from sayso.settings.rules import Rule
from sayso.tools.contract import Result, Target, Tool, ToolError, object_schema
from sayso.tools.python import broker
from tests.support.model import call, say
from tests.support.site import Page, Site

FILES = ["a.txt", "b.txt", "c.txt"]
EACH = f"for name in {FILES}:\n"


class Tracker(Tool):
    name = "tracker__create"
    description = "Makes a ticket."
    schema = object_schema({"title": {"type": "string"}})
    effect = "write"

    def __init__(self):
        self.titles = []

    async def targets(self, arguments, context):
        return [Target("service", "tracker")]

    async def run(self, arguments, context, plan):
        if arguments["title"] == "bad":
            raise ToolError("That title is refused.")
        self.titles.append(arguments["title"])
        return Result("Made.", data={"id": len(self.titles)})


@pytest.fixture(autouse=True)
def files(workspace):
    for name in FILES:
        (workspace / name).write_text(name[0].upper())


@pytest.fixture
def tracker(chat):
    chat.connect(tool := Tracker())
    return tool


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    "code",
    [
        EACH + "    move_file(name, 'x' + name)",
        EACH + "    print(name.upper(), await move_file(path=name, to='x' + name))",
        EACH + "    text = read_file(name)\n    move_file(name, 'x' + text.lower() + '.txt')",
        EACH + "    try:\n        r = move_file(name, 'x' + name)\n        print(f'{name}: {r}')\n"
        "    except Exception as e:\n        print(e)\n        continue",
        "n = 0\n" + EACH + "    r = move_file(name, 'x' + name)\n    if 'Renamed' in r:\n        n += 1\nn",
        "log = []\n" + EACH + "    log.append((name, move_file(name, 'x' + name)))\n"
        "for name, r in log:\n    assert r.startswith('Renamed')",
        "def rename(name):\n    return move_file(name, 'x' + name)\n" + f"[rename(x) for x in {FILES}]",
        f"import asyncio\nawait asyncio.gather(*(move_file(x, 'x' + x) for x in {FILES}))",
        "import time\n" + EACH + "    move_file(name, 'x' + name)\n    time.sleep(0.01)",
        "\n".join(f"move_file('{name}', 'x{name}')" for name in FILES),
    ],
)
async def test_a_loop_of_writes_is_one_batch_with_one_undo(script, chat, workspace, code):
    script.start(code)
    await chat.cards(3)
    assert names(workspace) == FILES

    await script.approve(3)
    text = await script.result()

    assert chat.statuses[0] == "ok", text
    assert "3 done" in text
    assert "pending" not in text
    assert names(workspace) == ["xa.txt", "xb.txt", "xc.txt"]
    await chat.session.undo()
    assert names(workspace) == FILES


async def test_the_script_and_the_model_learn_how_each_call_ended(script, chat, workspace):
    script.start(
        f"for name in {[*FILES, 'gone.txt']}:\n    try:\n        move_file(name, 'x' + name)\n"
        "        print('moved', name)\n    except Exception:\n        print('kept', name)"
    )
    a, b, c = await chat.cards(3)

    chat.session.decide(
        [
            Decision(a.id, "approve"),
            Decision(b.id, "reject", note="Keep it"),
            Decision(c.id, "approve", {"path": "c.txt", "to": "mine.txt"}),
        ]
    )

    text = await script.result()
    assert names(workspace) == ["b.txt", "mine.txt", "xa.txt"]
    assert "1 done, 1 rejected, 1 done with the user's edit, 1 failed" in text
    assert "Keep it\n- move_file(path='b.txt', to='xb.txt')" in text
    assert "which ran as move_file(path='c.txt', to='mine.txt')" in text
    assert "gone.txt does not exist" in text
    assert "moved a.txt\nkept b.txt\nmoved c.txt\nkept gone.txt" in text


async def test_an_uncaught_rejection_still_reports_the_rest_of_its_batch(script, chat):
    script.start(EACH + "    move_file(name, 'x' + name)\nprint('all moved')")
    a, *others = await chat.cards(3)

    chat.session.decide([Decision(a.id, "reject"), *(Decision(x.id, "approve") for x in others)])

    text = await script.result()
    assert "PermissionError" in text
    assert "all moved" not in text
    assert "not to be repeated:\n- move_file(path='b.txt', to='xb.txt')" in text


@pytest.mark.parametrize("ending", ["1 / 0", "read_file('gone.txt')", "move_file('a.txt')"])
async def test_a_script_that_fails_proposes_nothing(script, chat, workspace, ending):
    text = await script(EACH + f"    print(move_file(name, 'x' + name))\n{ending}")

    assert "the 3 calls that it had queued did not run" in text
    assert [call for call in chat.calls if call.tool == "move_file"] == []


async def test_an_endless_loop_of_writes_proposes_nothing(script, chat, monkeypatch):
    monkeypatch.setattr(broker, "MAX_CALLS", 20)

    assert "can make 20 calls" in await script("while True:\n    write_file('a.txt', '')")
    assert len(chat.calls) == 1


@pytest.mark.parametrize(
    ("reading", "seen"), [("read_file('new/d.txt')", "fresh"), ("list_files('.')", "new/")]
)
async def test_a_read_waits_for_the_writes_that_it_could_see(script, reading, seen):
    script.start(f"write_file('new/d.txt', 'fresh')\nprint('saw', {reading})")

    await script.approve(1)

    assert seen in (await script.result()).partition("saw")[2].splitlines()[0]


@pytest.mark.parametrize(
    ("sequel", "written"),
    [
        ("write_file('n.txt', str(made['id']))", "1"),
        ("write_file('n.txt', str(len(str(made))))", "9"),
        ("if made != {'id': 1}:\n    delete_file('a.txt')\nwrite_file('n.txt', 'same')", "same"),
        ("def note(x):\n    write_file('n.txt', str(len(x)))\nnote(made)", "1"),
        ("try:\n    n = made['id']\nexcept TypeError:\n    n = 0\nwrite_file('n.txt', str(n))", "1"),
        ("box = []\nsame = box\nbox.append(made)\nwrite_file('n.txt', str(same))", "[{'id': 1}]"),
        (
            "for n in range(3):\n    if isinstance(made, dict):\n        break\nwrite_file('n.txt', str(n))",
            "0",
        ),
        (
            "def n():\n    if len(made) == 1:\n        return 'one'\n    return ''\nwrite_file('n.txt', n())",
            "one",
        ),
    ],
)
async def test_a_call_that_depends_on_an_outcome_waits_for_it(
    script, chat, workspace, tracker, sequel, written
):
    script.start(f"made = tracker__create('first')\n{sequel}")

    await script.approve(1)
    await script.approve(1)
    await script.result()

    assert [call.tool for call in chat.calls[1:]] == ["tracker__create", "write_file"]
    assert (workspace / "n.txt").read_text() == written


async def test_what_cannot_be_undone_waits_to_see_the_step_before_it_succeed(script, chat, tracker):
    script.start("tracker__create('bad')\ntracker__create('follows')")

    await script.approve(1)

    assert "That title is refused" in await script.result()
    assert len(chat.calls) == 2


async def test_going_back_repeats_nothing(script, chat, workspace, tracker):
    script.start(
        "import random, time\nprint('start')\n"
        "ids = [tracker__create(f'{random.random()} {time.time()}' if n < 2 else 'same') for n in range(4)]\n"
        "[x['id'] for x in ids]"
    )

    await script.approve(4)

    assert "\n\nstart\n[1, 2, 3, 4]\n\n" in await script.result()
    assert len(tracker.titles) == 4


async def test_two_moves_to_one_name_lose_nothing(script, workspace):
    script.start("move_file('a.txt', 'same.txt')\nmove_file('b.txt', 'same.txt')")

    await script.approve(1)

    assert "same.txt exists" in await script.result()
    assert names(workspace) == ["b.txt", "c.txt", "same.txt"]


async def test_a_batch_outlives_a_restart(script, chat, workspace):
    script.start(EACH + "    move_file(name, 'x' + name)")
    await chat.cards(3)
    await chat.restart()

    chat.session.resume()
    await script.approve(3)

    assert "3 × move_file ok" in await script.result()
    assert names(workspace) == ["xa.txt", "xb.txt", "xc.txt"]


async def test_a_loop_of_fetches_asks_once(script):
    with Site() as site:
        site.otherwise = lambda visit: Page(visit.target)
        script.start(f"[fetch_url(f'{site.url}/{{n}}').upper() for n in 'abc']")

        await script.approve(3)

        assert "['/A', '/B', '/C']" in await script.result()
        assert len(site.visits) == 3


async def test_a_later_line_does_not_run_once_the_line_before_it_is_rejected(chat, model, workspace):
    for name in "ab":
        (workspace / name).write_text(name)
    code = "for name in 'ab':\n    write_file(name + '2', name)\n    delete_file(name)"
    chat.settings.update(rules=(Rule("allow", "delete_file"),))
    model.script(call("run_python", code=code), say("Done."))
    chat.send()
    first, second = await chat.cards(2)

    chat.session.reject(first.id)
    chat.session.approve(second.id)
    await chat.ending()

    assert sorted(path.name for path in workspace.iterdir() if not path.suffix) == ["a", "b2"]
