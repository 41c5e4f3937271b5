"""The figures that have targets. Sayso, its peers and the floor take turns on the same job."""

import json
from statistics import mean

from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.servers import Server
from tests.bench import tool_search, window
from tests.bench.engine import (
    FLOOR,
    NOTES_SERVER,
    OURS,
    OURS_THROUGH_MCP,
    middle,
    own_environment,
    scratch,
    time_afresh,
)
from tests.bench.figure import Figure, Missing
from tests.bench.peers import GOOSE, LANGGRAPH, PEERS, NotInstalled
from tests.knowledge.tool_server import configure
from tests.support.command import sayso
from tests.support.model import FakeModel, say

STEPS, ROUNDS = 200, 5


def step_figures():
    peers, missing = [], []
    for name, install in PEERS.items():
        try:
            peers.append(install())
        except NotInstalled as error:
            missing.append(Missing(name, str(error)))
    clients = [OURS, OURS_THROUGH_MCP, FLOOR, *peers]
    rounds = [[time_afresh(client, STEPS) for client in clients] for _ in range(ROUNDS)]
    ours, through_mcp, floor, *others = map(middle, zip(*rounds, strict=True))
    theirs = {peer.name: timing for peer, timing in zip(peers, others, strict=True)}

    def share(timing, peer, **target):
        if peer in theirs:
            yield Figure(
                f"  as a share of {peer}'s", 100 * timing.step_ms / theirs[peer].step_ms, "%", **target
            )

    def of_peers(field, unit):
        return (Figure(f"  {name}", getattr(timing, field), unit) for name, timing in theirs.items())

    return [
        Figure(
            "Median overhead per step, with read_file", ours.step_ms, "ms", at_most=2, floor=floor.step_ms
        ),
        *share(ours, LANGGRAPH, at_most=25),
        Figure("Median overhead per step, through stdio MCP", through_mcp.step_ms, "ms", at_most=3),
        *share(through_mcp, GOOSE),
        *(Figure(f"Median overhead per step in {name}", x.step_ms, "ms") for name, x in theirs.items()),
        *missing,
        Figure("Mean CPU per step, with read_file", ours.step_cpu_ms, "ms", floor=floor.step_cpu_ms),
        Figure("  through stdio MCP, with the server's", through_mcp.step_cpu_ms, "ms"),
        *of_peers("step_cpu_ms", "ms"),
        Figure(f"Disk after those {STEPS} steps and a clean exit", ours.disk_mb, "MB", at_most=1.5),
        *of_peers("disk_mb", "MB"),
        Figure("Steps whose request extends the previous one", 100 * ours.extending, "%", at_least=100),
    ]


def memory_with_mcp():
    with scratch() as (home, workspace):
        connected = workspace / "connected"
        server = Server(name="notes", command=NOTES_SERVER[0], args=(*NOTES_SERVER[1:], str(connected)))
        SettingsFile(Folders.from_environment({"SAYSO_HOME": str(home)}).settings).update(servers=(server,))
        memory = window.start_once("from sayso.main import main; main([])", str(home), idle=12)[1]
        name = "  with an MCP connection"
        if not connected.exists():
            return [Missing(name, "it had not connected")]
    return [Figure(name, memory, "MiB", at_most=260)]


def tool_definitions():
    name = "Tool definitions sent, with GitHub's 117 tools connected"
    if not tool_search.DATA.is_dir():
        return [Missing(name, "it needs ../shared")]
    tools = tool_search.github_tools()
    with scratch() as (home, workspace), FakeModel() as model:
        options = ["--base-url", model.url, "--model", "scripted", "--json"]
        options += ["--mcp-config", configure(workspace.parent, {"github": tools})]
        for request, _ in tool_search.github_requests()[::8]:
            model.script(say("Done."))
            sayso("run", request, *options, cwd=workspace, env=own_environment(home), check=True)
        sent = [request["tools"] for request in model.requests]
    assert any("github__" in json.dumps(each) for each in sent), "the server's tools were never offered"
    every = [
        {
            "type": "function",
            "function": {"name": x["name"], "description": x["description"], "parameters": x["inputSchema"]},
        }
        for x in tools
    ]
    shares = [100 * len(json.dumps(each)) / len(json.dumps(every)) for each in sent]
    return [Figure(name, mean(shares), "%", at_most=15), Figure("  at most", max(shares), "%", at_most=15)]


def measure():
    in_window = (window.launch, window.idle_memory, memory_with_mcp, window.streaming, window.opening)
    for part in (step_figures, *in_window, tool_definitions):
        yield from part()
