"""Times the real command against a scripted model, approving whatever it asks."""

import json
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue

import psutil

from tests.bench.engine import own_environment, scratch
from tests.support.command import SAYSO
from tests.support.model import FakeModel, say


@dataclass
class Cost:
    seconds: float = 0  # from launch to exit
    cpu_seconds: float = 0  # without its children
    memory_mib: float = 0  # the most seen resident, without its children
    until_cards: float = 0  # seconds from launch to the last card
    id: str = ""
    statuses: set = field(default_factory=set)


@dataclass
class Bench:
    home: Path
    workspace: Path
    model: FakeModel
    variables: dict

    @classmethod
    @contextmanager
    def open(cls, **variables):
        with scratch() as folders, FakeModel() as model:
            yield cls(*folders, model, variables)

    def command(self, *arguments):
        with self._started(arguments) as (process, cost):
            process.stdout.read()
        return cost

    def run(self, *replies, options=(), prompt="Go on.", cards=1):
        """A run in which the model gives `replies`, then answers. Cards are approved `cards` at a time."""
        self.model.script(*replies, say("Done."))
        arguments = ["run", prompt, "--base-url", self.model.url, "--model", "scripted", "--json", *options]
        began, waiting, approvals = time.perf_counter(), [], SimpleQueue()
        with self._started(arguments) as (process, cost):
            threading.Thread(target=_approve, args=(approvals, process), daemon=True).start()
            for event in map(json.loads, process.stdout):
                match event["type"]:
                    case "run_started":
                        cost.id = event["conversation"]
                    case "tool_finished":
                        cost.statuses.add(event["status"])
                    case "approval_requested":
                        cost.until_cards = time.perf_counter() - began
                        waiting.append(event["call"])
                        if len(waiting) == cards:
                            approvals.put(waiting)
                            waiting = []
            approvals.put(None)
        assert cost.statuses <= {"ok"}, self.model.results()[-1][:500]
        return cost

    @contextmanager
    def _started(self, arguments):
        cost, began = Cost(), time.perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        environment = own_environment(self.home) | self.variables
        with subprocess.Popen(
            [*SAYSO, *map(str, arguments)], cwd=self.workspace, env=environment, **pipes
        ) as process:
            threading.Thread(target=_watch, args=(psutil.Process(process.pid), cost), daemon=True).start()
            yield process, cost
        cost.seconds = time.perf_counter() - began
        assert process.returncode == 0, f"sayso {arguments[0]} exited with {process.returncode}"


def _approve(approvals, process):
    """From a thread, so that neither side waits for the other to read."""
    for batch in iter(approvals.get, None):
        process.stdin.writelines(b'{"type":"approve","call":"%s"}\n' % call.encode() for call in batch)
        process.stdin.flush()


def _watch(process, cost):
    with suppress(psutil.Error):
        while True:
            cost.cpu_seconds = sum(process.cpu_times()[:2])
            cost.memory_mib = max(cost.memory_mib, process.memory_info().rss / 2**20)
            time.sleep(0.02)
