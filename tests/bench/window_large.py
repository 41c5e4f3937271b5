"""Ten times the usual size, through the real window. The model is served from another process.

python -m tests.bench.window_large [PART ...] runs single parts.
"""

import json
import subprocess
import sys
from itertools import repeat
from pathlib import Path

from tests.bench.commands import Bench
from tests.bench.engine import notes_config
from tests.bench.figure import Figure
from tests.bench.large import sentences
from tests.bench.timing_server import write_notes
from tests.bench.window import environment
from tests.knowledge.tool_server import configure, definitions
from tests.support.model import call, say
from tests.support.sandbox import path_with_bubblewrap


def played(name, bench, *replies, runs=1, **options):
    bench.model.script(say("Ready."), *replies, say("Done."))
    options |= {"base_url": bench.model.url, "model": "scripted", "workspace": str(bench.workspace)}
    command = [sys.executable, "-m", "tests.bench.window_scenes", "work", str(runs), json.dumps(options)]
    variables = environment(str(bench.home)) | bench.variables
    done = subprocess.run(
        command, env=variables, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, check=True
    )
    figures = json.loads(done.stdout)
    yield Figure(name, figures["seconds"], "s")
    yield Figure("  longest freeze", figures["freeze"], "ms")


def reading(notes):
    """A model that reads one note after another, in however many conversations."""

    def reply(request):
        read = sum(message["role"] == "tool" for message in request["messages"])
        return call("read_file", path=notes[read].name) if read < len(notes) else say("Done.")

    return reply


def steps():
    for name, runs, number in (("2,000 steps", 1, 2_000), ("Ten runs of 200 steps at once", 10, 200)):
        with Bench.open() as bench:
            write_notes(bench.workspace, number)
            replies = repeat(reading(sorted(bench.workspace.iterdir())), runs * (number + 1))
            yield from played(name, bench, *replies, runs=runs, max_steps=number + 1)


def tools():
    described = {f"{text.split()[0]}_{n}": text for n, text in enumerate(sentences(2_000, 25))}
    with Bench.open(SAYSO_EMBEDDINGS="off") as bench:
        config = configure(bench.workspace.parent, {"many": definitions(described)})
        searches = [call("find_tools", query=text[:40]) for text in [*described.values()][::100]]
        yield from played("2,000 tools: 20 searches by keyword", bench, *searches, mcp_config=str(config))


def diff():
    old = sentences(50_000, 6)
    new = [line.upper() if number % 3 == 0 else line for number, line in enumerate(old)]
    with Bench.open() as bench:
        (bench.workspace / "long.txt").write_text("\n".join(old))
        uses = (
            call("read_file", path="long.txt"),
            call("write_file", path="long.txt", content="\n".join(new)),
        )
        yield from played("A 50,000-line diff, approved", bench, *uses)


def result():
    with Bench.open() as bench:
        (bench.workspace / "big.txt").write_text("\n".join(sentences(140_000))[:10_000_000])
        use, config = call("notes__read", path="big.txt"), notes_config(bench.workspace)
        yield from played("A 10 MB result from an MCP tool", bench, use, mcp_config=config)


def line():
    text = " ".join(sentences(14_000))[:1_000_000]
    with Bench.open() as bench:
        (bench.workspace / "line.txt").write_text(f"{text} END")
        uses = [call("read_file", path="line.txt"), call("search_files", pattern="END")]
        uses.append(call("edit_file", path="line.txt", old="END", new="STOP"))
        yield from played("A 1 MB line: read, searched and edited", bench, *uses)
    with Bench.open() as bench:
        yield from played("A 1 MB line as the answer, in 62,500 pieces", bench, say(text))


def new_files():
    if sys.platform == "linux":
        with Bench.open(PATH=path_with_bubblewrap()) as bench:
            use = call("run_command", command="for n in $(seq 5000); do echo $n > $n.txt; done")
            yield from played("A command that makes 5,000 files, approved", bench, use)


PARTS = (steps, tools, diff, result, line, new_files)


def measure(names=()):
    for part in PARTS:
        if not names or part.__name__ in names:
            yield from part()


if __name__ == "__main__":
    for figure in measure(sys.argv[1:]):
        print(figure.row(), flush=True)
