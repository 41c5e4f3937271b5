"""The headless figures, from the real `sayso run` and the floor taking turns on one timing server."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from tests.bench.figure import Figure
from tests.bench.timing_server import ANSWER, TimingServer, write_notes


@dataclass
class Timing:
    step_ms: float  # the median gap
    step_cpu_ms: float  # the mean, over all of the client's threads
    extending: float  # a share of the requests after the first
    wall_seconds: float
    cpu_seconds: float  # up to the last request


def sayso(address, steps):
    options = ["--base-url", address, "--model", "timing", "--max-steps", str(steps + 1), "--json"]
    return [sys.executable, "-m", "sayso", "run", "Read the notes.", *options]


def floor(address, steps):
    return [sys.executable, "-P", str(Path(__file__).with_name("floor.py")), address]


@contextmanager
def scratch(notes):
    """An empty SAYSO_HOME, and a workspace with that many notes."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder, "workspace")
        workspace.mkdir()
        write_notes(workspace, notes)
        yield Path(folder, "home"), workspace


def time_run(client, steps, home, workspace):
    cpu = []

    def note_cpu():
        parent = psutil.Process(process.pid)  # on Windows, only a launcher
        cpu.append(sum(sum(each.cpu_times()[:2]) for each in (parent, *parent.children(recursive=True))))

    # Output goes to a file: a thread reading a pipe here would delay the server.
    with TimingServer(steps, note_cpu) as server, tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            client(server.url, steps),
            cwd=workspace,
            env=os.environ | {"SAYSO_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            stdout=output,
        )
        status = process.wait()
        wall = time.perf_counter() - began
        output.seek(0)
        last_words = output.read()[-500:].decode(errors="replace")
    if status or server.wrong_results or len(server.gaps) != steps or ANSWER not in last_words:
        problem = f"{len(server.gaps)} of {steps} steps, {server.wrong_results} wrong results, exit {status}"
        raise RuntimeError(f"{client.__name__} did not do the work ({problem}): {last_words}")
    if not steps:
        return Timing(0, 0, 1, wall, cpu[0])
    step_cpu = (cpu[-1] - cpu[0]) / steps
    return Timing(median(server.gaps) * 1000, step_cpu * 1000, server.extending / steps, wall, cpu[-1])


def middle(timings, field):
    return median(getattr(timing, field) for timing in timings)


def step_figures(steps, rounds, *, overhead_target=None, disk_target=None):
    ours, floors, disk = [], [], []
    for _ in range(rounds):
        with scratch(steps) as (home, workspace):
            ours.append(time_run(sayso, steps, home, workspace))
            floors.append(time_run(floor, steps, home, workspace))
            disk.append(sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / 1e6)
    run = f"{steps:,} steps"
    overhead, cpu = ([middle(each, field) for each in (ours, floors)] for field in ("step_ms", "step_cpu_ms"))
    extending = 100 * min(timing.extending for timing in ours)
    return [
        Figure(
            f"{run}: median overhead per step", overhead[0], "ms", at_most=overhead_target, floor=overhead[1]
        ),
        Figure(f"{run}: mean CPU per step", cpu[0], "ms", floor=cpu[1]),
        Figure(f"{run}: disk after a clean exit", max(disk), "MB", at_most=disk_target),
        Figure(f"{run}: requests that extend the previous one", extending, "%", at_least=100),
    ]


def short_run():
    return step_figures(200, rounds=5, overhead_target=2, disk_target=1.5)


def long_run():
    return step_figures(2000, rounds=1)


def one_step():
    with scratch(0) as folders:
        first = time_run(sayso, 0, *folders)
        rounds = [(time_run(sayso, 0, *folders), time_run(floor, 0, *folders)) for _ in range(5)]
    ours, floors = zip(*rounds, strict=True)
    return [
        *(
            Figure(f"One-step run: {name}", middle(ours, field), "s", floor=middle(floors, field))
            for name, field in (("wall time", "wall_seconds"), ("CPU until the request", "cpu_seconds"))
        ),
        Figure("One-step run: wall time when it creates the database", first.wall_seconds, "s"),
    ]
