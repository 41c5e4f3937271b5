"""Timing an agent's command line, ours or another's, against the timing server."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from tests.bench.timing_server import ANSWER, TimingServer, write_notes
from tests.support.command import SAYSO

HERE = Path(__file__).parent
NOTES_SERVER = [sys.executable, "-I", str(HERE / "notes_server.py")]


@dataclass
class Timing:
    step_ms: float  # the median gap
    step_cpu_ms: float  # the mean, over all of the client's threads and children
    extending: float  # a share of the requests after the first
    wall_seconds: float
    cpu_seconds: float  # up to the last request
    memory_mib: float  # resident, at the last request
    disk_mb: float


def own_environment(home, address=None):
    return os.environ | {"SAYSO_HOME": str(home), "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}


@dataclass(frozen=True)
class Client:
    name: str
    command: Callable  # of the server's address, the number of steps and the workspace
    tool: str = "read_file"
    environment: Callable = own_environment  # of its home and the server's address


def sayso_command(address, steps, workspace):
    options = ["--base-url", address, "--model", "timing", "--max-steps", str(steps + 1), "--json"]
    return [*SAYSO, "run", "Read the notes.", *options]


def notes_config(workspace):
    entry = {"command": NOTES_SERVER[0], "args": NOTES_SERVER[1:], "cwd": str(workspace), "trusted": True}
    (config := workspace.with_name("mcp.json")).write_text(json.dumps({"mcpServers": {"notes": entry}}))
    return str(config)


def _through_mcp(address, steps, workspace):
    return [*sayso_command(address, steps, workspace), "--mcp-config", notes_config(workspace)]


OURS = Client("Sayso", sayso_command)
OURS_THROUGH_MCP = Client("Sayso through stdio MCP", _through_mcp, "notes__read")
FLOOR = Client("The floor", lambda address, *_: [sys.executable, "-P", str(HERE / "floor.py"), address])


@contextmanager
def scratch(notes=0):
    """An empty home, and a workspace with that many notes."""
    with tempfile.TemporaryDirectory() as name:
        home, workspace = (Path(name, part).resolve() for part in ("home", "workspace"))
        home.mkdir()
        workspace.mkdir()
        write_notes(workspace, notes)
        yield home, workspace


def time_run(client, steps, home, workspace):
    cpu, memory = [], []

    def note_use():
        parent = psutil.Process(process.pid)  # on Windows, only a launcher
        family = (parent, *parent.children(recursive=True))
        cpu.append(sum(sum(each.cpu_times()[:2]) for each in family))
        memory.append(sum(each.memory_info().rss for each in family))

    # Output goes to a file: a thread reading a pipe here would delay the server.
    with TimingServer(steps, client.tool, note_use) as server, tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            client.command(server.url, steps, workspace),
            cwd=workspace,
            env=client.environment(home, server.url),
            stdin=subprocess.DEVNULL,
            stdout=output,
        )
        status = process.wait()
        wall = time.perf_counter() - began
        output.seek(0)
        last_words = output.read()[-500:].decode(errors="replace")
    if status or server.wrong_results or len(server.gaps) != steps or ANSWER not in last_words:
        problem = f"{len(server.gaps)} of {steps} steps, {server.wrong_results} wrong results, exit {status}"
        raise RuntimeError(f"{client.name} did not do the work ({problem}): {last_words}")
    return Timing(
        step_ms=median(server.gaps or [0]) * 1000,
        step_cpu_ms=(cpu[-1] - cpu[0]) / max(steps, 1) * 1000,
        extending=server.extending / steps if steps else 1,
        wall_seconds=wall,
        cpu_seconds=cpu[-1],
        memory_mib=memory[-1] / 2**20,
        disk_mb=sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / 1e6,
    )


def time_afresh(client, steps):
    with scratch(steps) as folders:
        return time_run(client, steps, *folders)


def middle(timings):
    """The median of each field."""
    return Timing(*map(median, zip(*(vars(timing).values() for timing in timings), strict=True)))
