"""The file tools on small and very large inputs."""

import asyncio
import random
import tempfile
import time
from pathlib import Path
from statistics import median

from sayso.tools.files.diff import unified_diff
from tests.bench.figure import Figure
from tests.tools.files.support import Desk


async def timed(name, work):
    began = time.perf_counter()
    await work
    return Figure(name, time.perf_counter() - began, "s")


async def small_read(desk):
    desk.put("small.txt", "a line of twenty b.\n" * 50)
    tool, arguments, times = desk.tools["read_file"], {"path": "small.txt"}, []
    for _ in range(2000):
        began = time.perf_counter()
        await tool.targets(arguments, desk)
        await tool.run(arguments, desk, None)
        times.append(time.perf_counter() - began)
    yield Figure("read_file, 1 KB", median(times) * 1000, "ms", at_most=0.15)


async def huge_log(desk):
    chance = random.Random(1)
    levels = chance.choices(["INFO", "WARN", "ERROR"], [980, 15, 5], k=10_000)
    line = "2026-01-01T10:00:00Z {} worker-7 GET /api/orders/{} status=200 took={}ms ".format
    lines = (line(level, chance.randrange(10**6), chance.randrange(999)) for level in levels)
    megabyte = "".join(f"{text:.<99}\n" for text in lines).encode()
    with (desk.workspace / "huge.log").open("wb") as log:
        log.writelines([megabyte] * 1000)
    for pattern in ("ERROR", "worker", "ERROR|WARN", r"took=99\dms", r"ERROR [^ ]+ GET", r"took=\d+"):
        search = desk.call("search_files", pattern=pattern, path="huge.log")
        yield await timed(f"search_files, 1 GB, {pattern}", search)
    search = desk.call("search_files", pattern="error", path="huge.log", ignore_case=True)
    yield await timed("search_files, 1 GB, error in any case", search)
    yield await timed("read_file, 1 GB, first page", desk.call("read_file", path="huge.log"))
    yield await timed("read_file, 1 GB, last page", desk.call("read_file", path="huge.log", start_line=-50))


async def long_edits(desk):
    lines = [f"line number {number}\n" for number in range(50_000)]
    desk.put("long.txt", "".join(lines))
    edit = desk.plan("edit_file", path="long.txt", old="number 25000\n", new="edited\n")
    yield await timed("preview, 50,000 lines, one edited", edit)
    chance = random.Random(1)
    shuffle = desk.plan("write_file", path="long.txt", content="".join(chance.sample(lines, len(lines))))
    yield await timed("preview, 50,000 lines, shuffled", shuffle)
    old, new = ("".join(chance.choices(["0\n", "1\n"], k=50_000)) for _ in range(2))
    yield await timed(
        "diff, 50,000 random lines of two kinds", asyncio.to_thread(unified_diff, "f", old, new)
    )


async def many_files(desk):
    for number in range(5000):
        desk.put(f"tree/{number % 50}/{number}.txt", f"file {number}\n" * 100)
    yield await timed("search_files, 5,000 files", desk.call("search_files", pattern="file 42", path="tree"))
    yield await timed("delete_file, 5,000 files", desk.call("delete_file", path="tree"))
    yield await timed("undo of that", asyncio.to_thread(desk.undo))


async def figures():
    for benchmark in (small_read, long_edits, many_files, huge_log):
        with tempfile.TemporaryDirectory() as name:
            workspace = Path(name, "workspace").resolve()
            workspace.mkdir()
            async for figure in benchmark(Desk(workspace, Path(name, "blobs"))):
                yield figure


def measure():
    async def collect():
        return [figure async for figure in figures()]

    return asyncio.run(collect())
