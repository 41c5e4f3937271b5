"""Ten times the usual size, through the real command. Inputs are made up, from a fixed seed.

python -m tests.bench.large [PART ...] runs single parts.
"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from msgspec.structs import replace as replace_fields

from sayso.journal import events as ev
from sayso.journal.store import Store
from sayso.knowledge.memory.memories import new_memory
from sayso.knowledge.memory.table import MemoryTable
from sayso.settings.folders import Folders
from tests.bench.commands import Bench
from tests.bench.engine import FLOOR, OURS, notes_config, scratch, time_afresh, time_run
from tests.bench.figure import Figure
from tests.knowledge.tool_server import configure, definitions
from tests.support.model import call, say
from tests.support.sandbox import path_with_bubblewrap


def sentences(count, length=12):
    chance = random.Random(count)
    words = ["".join(chance.choices("etaoinshrdlucmfwyp", k=chance.randint(2, 9))) for _ in range(5_000)]
    return [" ".join(chance.choices(words, k=length)) for _ in range(count)]


def costs(name, cost):
    """The whole command, launch included."""
    yield Figure(name, cost.seconds, "s")
    yield Figure("  CPU", cost.cpu_seconds, "s")
    yield Figure("  memory", cost.memory_mib, "MiB")


def store_of(bench):
    return Store(Folders.from_environment({"SAYSO_HOME": str(bench.home)}).data)


def small():
    with Bench.open() as bench:
        bench.run()
        yield from costs("For comparison, a run of one step", bench.run())


def steps():
    narrow = replace(OURS, command=lambda *given: [*OURS.command(*given), "--context-tokens", "8192"])
    for name, client, floor in (
        ("", OURS, time_afresh(FLOOR, 2_000).step_ms),
        (" in an 8k window", narrow, None),
    ):
        timing = time_afresh(client, 2_000)
        yield Figure(f"2,000 steps{name}: median overhead per step", timing.step_ms, "ms", floor=floor)
        yield Figure("  mean CPU per step", timing.step_cpu_ms, "ms")
        yield Figure("  memory", timing.memory_mib, "MiB")
        yield Figure("  disk", timing.disk_mb, "MB")


def conversations():
    with Bench.open() as bench:
        first = bench.run().id
        store = store_of(bench)
        events = store.events(first)
        for number, text in enumerate(sentences(10_000)):
            said = [replace_fields(x, text=text) if isinstance(x, ev.RunStarted) else x for x in events]
            store.append(f"copy{number}", said, (), durable=False)
        store.close()
        yield from costs("A run among 10,000 conversations", bench.run())
        yield Figure("  trace of one", bench.command("trace", first).seconds, "s")


def tools():
    described = {f"{text.split()[0]}_{n}": text for n, text in enumerate(sentences(2_000, 25))}
    with Bench.open(SAYSO_EMBEDDINGS="off") as bench:
        options = ["--mcp-config", configure(bench.workspace.parent, {"many": definitions(described)})]
        searches = [call("find_tools", query=text[:40]) for text in [*described.values()][::100]]
        yield from costs("2,000 tools: 20 searches by keyword", bench.run(*searches, options=options))


def memories():
    facts = sentences(10_000)
    with Bench.open(SAYSO_EMBEDDINGS="off") as bench:
        bench.run()
        store = store_of(bench)
        MemoryTable(store).put(*(replace_fields(new_memory(fact), status="kept") for fact in facts))
        store.close()
        yield Figure("10,000 memories: the run that indexes them", bench.run(prompt=facts[1]).seconds, "s")
        yield from costs("10,000 memories: a run that recalls by keyword", bench.run(prompt=facts[2][:50]))
        assert facts[2].encode() in bench.model.bodies[-1], "the memory was not recalled"


def diff():
    old = sentences(50_000, 6)
    new = [line.upper() if number % 3 == 0 else line for number, line in enumerate(old)]
    with Bench.open() as bench:
        (bench.workspace / "long.txt").write_text("\n".join(old))
        run = bench.run(
            call("read_file", path="long.txt"), call("write_file", path="long.txt", content="\n".join(new))
        )
        yield from costs("A 50,000-line diff, approved", run)
        yield Figure("  undo", bench.command("undo", run.id).seconds, "s")


def result():
    with Bench.open() as bench:
        (bench.workspace / "big.txt").write_text("\n".join(sentences(140_000))[:10_000_000])
        options = ["--mcp-config", notes_config(bench.workspace)]
        yield from costs(
            "A 10 MB result from an MCP tool", bench.run(call("notes__read", path="big.txt"), options=options)
        )


def line():
    text = " ".join(sentences(14_000))[:1_000_000]
    with Bench.open() as bench:
        (bench.workspace / "line.txt").write_text(f"{text} END")
        uses = [call("read_file", path="line.txt"), call("search_files", pattern="END")]
        uses.append(call("edit_file", path="line.txt", old="END", new="STOP"))
        yield from costs("A 1 MB line: read, searched and edited", bench.run(*uses))
        yield from costs("A 1 MB line as the answer, in 62,500 pieces", bench.run(say(text)))


def together():
    with scratch(200) as folders, ThreadPoolExecutor(10) as threads:
        time_run(OURS, 0, *folders)
        alone = time_run(OURS, 200, *folders)
        began = time.perf_counter()
        timings = list(threads.map(lambda _: time_run(OURS, 200, *folders), range(10)))
        yield Figure("Ten runs of 200 steps at once, on one database", time.perf_counter() - began, "s")
    yield Figure("  one alone", alone.wall_seconds, "s")
    yield Figure(
        "  the most CPU, as a multiple of one alone",
        max(x.cpu_seconds for x in timings) / alone.cpu_seconds,
        "x",
    )


def approved(name, bench, run):
    yield from costs(name, run)
    yield Figure("  from launch until the cards are shown", run.until_cards, "s")
    yield Figure("  from approval to the exit", run.seconds - run.until_cards, "s")
    yield Figure("  undo", bench.command("undo", run.id).seconds, "s")


def moves():
    code = "for path in list_files('.'):\n    move_file(path, 'paid ' + path)"
    with Bench.open() as bench:
        for number, text in enumerate(sentences(3_000, 100)):
            (bench.workspace / f"invoice {number}.txt").write_text(text)
        run = bench.run(call("run_python", code=code), cards=3_000)
        yield from approved("A script's 3,000 moves", bench, run)


def new_files():
    if sys.platform == "linux":
        with Bench.open(PATH=path_with_bubblewrap()) as bench:
            run = bench.run(call("run_command", command="for n in $(seq 5000); do echo $n > $n.txt; done"))
            assert len(list(bench.workspace.iterdir())) == 5_000
            yield from approved("A command that makes 5,000 files", bench, run)


PARTS = (small, steps, conversations, tools, memories, diff, result, line, together, moves, new_files)


def measure(names=()):
    for part in PARTS:
        if not names or part.__name__ in names:
            yield from part()


if __name__ == "__main__":
    for figure in measure(sys.argv[1:]):
        print(figure.row(), flush=True)
