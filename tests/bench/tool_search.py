"""Tool search through the real command and real MCP servers, on the data in ../shared."""

import csv
import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median, quantiles

import psutil

from sayso.tools.naming import alias
from tests.bench.figure import Figure, Missing
from tests.knowledge.tool_server import configure, definitions
from tests.support.command import SAYSO

DATA = Path(__file__).parents[3] / "shared" / "data"


@contextmanager
def searching(home, servers, **variables):
    """Yields a function from a query to the names without their server's, and the process."""
    command = [*SAYSO, "tools", "search", "--mcp-config", configure(home, servers)]
    environment = os.environ | {"SAYSO_HOME": str(home / "home")} | variables
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, encoding="utf-8", **pipes) as process:

        def search(query):
            print(" ".join(query.split()), file=process.stdin, flush=True)
            return [name.split("__", 1)[-1] for name in json.loads(process.stdout.readline())]

        yield search, psutil.Process(process.pid)


def found(search, labelled):
    return [not set(names).isdisjoint(search(query)[:5]) for query, names in labelled]


def github_tools():
    return json.loads((DATA / "github-mcp/tools.json").read_text(encoding="utf-8"))


def github_requests():
    lines = Path(__file__).with_name("github_requests.tsv").read_text(encoding="utf-8").splitlines()[1:]
    return [(query, names.split()) for query, names in (line.split("\t") for line in lines)]


def recall(home, toole, queries, github):
    requests = github_requests()
    for mode, variables in (("", {}), (", keywords only", {"SAYSO_EMBEDDINGS": "off"})):
        with searching(home, {"toole": definitions(toole)}, **variables) as (search, _):
            hits = found(search, queries)
        yield Figure(f"ToolE: recall@5{mode}", 100 * mean(hits), "%", at_least=None if mode else 80)
        yield Figure(f"ToolE, held-out half: recall@5{mode}", 100 * mean(hits[1::2]), "%")
        with searching(home, {"github": github}, **variables) as (search, _):
            yield Figure(f"GitHub: recall@5{mode}", 100 * mean(found(search, requests)), "%")


def speed(home, toole, queries, github):
    """Each text is made distinct, so that none comes from the cache of vectors."""
    texts = [*toole.items(), *((tool["name"], tool["description"]) for tool in github)]
    many = {f"{name}_{n}": f"{text} Region {n}." for n in range(7) for name, text in texts}
    servers = {"many": definitions(many)[:2000]}
    for state in ("first", "later"):
        began = time.perf_counter()
        with searching(home, servers) as (search, process):
            search("hello")
            yield Figure(f"2,000 tools: launch to an answer, {state} time", time.perf_counter() - began, "s")
            if state == "later":
                yield from query_times(search, process, [query for query, _ in queries[::3]])


def query_times(search, process, queries):
    def cpu():
        return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children()))

    times, before = [], cpu()
    for query in queries:
        began = time.perf_counter()
        search(query)
        times.append(1000 * (time.perf_counter() - began))
    yield Figure("2,000 tools: a query, median", median(times), "ms", at_most=100)
    yield Figure("2,000 tools: a query, 99th percentile", quantiles(times, n=100)[-1], "ms", at_most=100)
    yield Figure("2,000 tools: a query, mean CPU", 1000 * (cpu() - before) / len(times), "ms")


def on_the_data(part):
    if not DATA.is_dir():
        return [Missing("Tool search", "it needs ../shared")]
    toole = json.loads((DATA / "toole/plugin_des.json").read_text(encoding="utf-8"))
    with (DATA / "toole/queries.csv").open(encoding="utf-8", newline="") as file:
        aliases = {name: alias("toole", name).removeprefix("toole__") for name in toole}
        queries = [(row["Query"], [aliases[row["Tool"]]]) for row in csv.DictReader(file)]
    with tempfile.TemporaryDirectory() as folder:
        return list(part(Path(folder), toole, queries, github_tools()))


def measure():
    return on_the_data(speed)
