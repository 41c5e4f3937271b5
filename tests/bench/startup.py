"""The wall time of the shortest commands, which is mostly loading."""

import itertools
from statistics import median

from tests.bench.commands import Bench
from tests.bench.engine import FLOOR, OURS, middle, scratch, time_run
from tests.bench.figure import Figure
from tests.support.model import call

ROUNDS = 5


def one_step():
    with scratch() as folders:
        first = time_run(OURS, 0, *folders)
        rounds = [[time_run(client, 0, *folders) for client in (OURS, FLOOR)] for _ in range(ROUNDS)]
    ours, floor = map(middle, zip(*rounds, strict=True))
    yield Figure("A run of one step", ours.wall_seconds, "s", floor=floor.wall_seconds)
    yield Figure("  when it creates the database", first.wall_seconds, "s")


def afterwards():
    with Bench.open() as bench:
        runs = [bench.run(call("write_file", path=f"{n}.txt", content="Hello")) for n in range(ROUNDS)]
        for command in ("trace", "undo"):
            yield Figure(
                f"sayso {command}", median(bench.command(command, run.id).seconds for run in runs), "s"
            )
        yield Figure("sayso --help", median(bench.command("--help").seconds for _ in runs), "s")


def measure():
    return itertools.chain(one_step(), afterwards())
