"""Document search: recall on LoCoMo through the real commands, and speed on made-up folders."""

import asyncio
import json
import os
import random
import re
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager
from itertools import accumulate
from pathlib import Path
from statistics import mean, median, quantiles

import numpy as np

from sayso.knowledge.documents.ledger import FILE_NAME
from sayso.knowledge.search.model import DIMENSIONS
from sayso.knowledge.search.store import Store
from sayso.main import build_engine
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from tests.bench.figure import Figure
from tests.support.command import SAYSO

DATA = Path(__file__).parents[3] / "shared" / "data" / "locomo"
CHOSEN_ON = "26"
LAYOUTS = {
    "turn": lambda turn: turn.replace(":", "-"),
    "session": lambda turn: turn.split(":")[0],
    "conversation": lambda turn: "conversation",
}


def conversation(path):
    """Its turns by id, and the questions of categories 1 to 4 with the turns that answer them."""
    data = json.loads(path.read_text(encoding="utf-8"))
    sessions = (data[name] for name in data if re.fullmatch(r"session_\d+", name))
    turns = {x["dia_id"]: " ".join(f"{x['speaker']}: {x['text']}".split()) for each in sessions for x in each}
    asked = (
        (x["question"], [y for y in x["evidence"] if y in turns]) for x in data["qa"] if x["category"] < 5
    )
    return turns, [(" ".join(question.split()), evidence) for question, evidence in asked if evidence]


def recalls(path, layout, **variables):
    """For each question, the share of its evidence that stands whole in the five best passages."""
    turns, questions = conversation(path)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "documents")
        folder.mkdir()
        for turn, line in turns.items():
            with (folder / f"{LAYOUTS[layout](turn)}.txt").open("a", encoding="utf-8") as file:
                print(line, file=file)
        environment = os.environ | {"SAYSO_HOME": str(Path(scratch, "home"))} | variables
        options = {"env": environment, "capture_output": True, "encoding": "utf-8", "check": True}
        subprocess.run([*SAYSO, "docs", "add", folder], **options)
        queries = "".join(f"{question}\n" for question, _ in questions)
        answers = subprocess.run([*SAYSO, "docs", "search"], input=queries, **options).stdout.splitlines()
    for (_, evidence), answer in zip(questions, answers, strict=True):
        found = {
            (Path(x["path"]).stem, line) for x in json.loads(answer)[:5] for line in x["text"].split("\n")
        }
        yield mean((LAYOUTS[layout](turn), turns[turn]) in found for turn in evidence)


def recall():
    paths = sorted(DATA.glob("*.json"))
    for layout in LAYOUTS:
        for mode, variables in (("", {}), (", keywords", {"SAYSO_EMBEDDINGS": "off"})):
            shares = {path.stem: list(recalls(path, layout, **variables)) for path in paths}
            name = f"Recall@5, a file a {layout}{mode}"
            yield Figure(f"{name}, tuned", 100 * mean(shares.pop(CHOSEN_ON)), "%")
            held_out = mean(share for each in shares.values() for share in each)
            yield Figure(f"{name}, held out", 100 * held_out, "%", at_least=None if mode else 62)


class Prose:
    """Made-up words, as unevenly frequent as real ones."""

    def __init__(self):
        self._random = random.Random(5)
        syllables = [a + b for a in "bdfgklmnprtv" for b in "aeiou"]
        self._words = ["".join(self._random.choices(syllables, k=3)) for _ in range(50_000)]
        self._weights = list(accumulate(1 / rank for rank in range(30, 50_030)))

    def sentence(self, length):
        return " ".join(self._random.choices(self._words, cum_weights=self._weights, k=length)) + "."


@asynccontextmanager
async def opened(home):
    folders = Folders.from_environment({"SAYSO_HOME": str(home)})
    engine = build_engine(folders, SettingsFile(folders.settings), {})
    try:
        yield engine.documents
    finally:
        await engine.close()


async def timed(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def longest_stall(work):
    """The most processor time that this process used between two turns of its event loop."""
    task, longest = asyncio.ensure_future(work), 0
    while not task.done():
        before = time.thread_time()
        await asyncio.sleep(0.002)
        longest = max(longest, time.thread_time() - before)
    return longest, await task


def give_random_vectors(path):
    store, generator = Store(path), np.random.default_rng(5)
    while texts := store.lacking_vectors(5_000):
        store.set_vectors(texts, generator.normal(0, DIMENSIONS**-0.5, (len(texts), DIMENSIONS)))
    store.close()


async def speed(scratch, files):
    """Ten passages a file. Their vectors are random; those of the queries come from the model."""
    prose, home, folder = Prose(), scratch / "home", scratch / "documents"
    for number in range(files):
        path = folder / str(number // 100) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(prose.sentence(100) for _ in range(10)))
    os.environ["SAYSO_EMBEDDINGS"] = "off"
    async with opened(home) as documents:
        await documents.add(str(folder))
        stall, seconds = await longest_stall(timed(documents.finish()))
        [status] = await documents.statuses()
    del os.environ["SAYSO_EMBEDDINGS"]
    yield Figure(f"{files:,} files: reading into the index", seconds, "s")
    yield Figure(f"{files:,} files: the event loop's longest turn", 1000 * stall, "ms", at_most=16)
    give_random_vectors(home / "documents" / FILE_NAME)
    began = time.perf_counter()
    environment = os.environ | {"SAYSO_HOME": str(home)}
    subprocess.run([*SAYSO, "docs", "add", folder], env=environment, capture_output=True, check=True)
    yield Figure(
        f"{files:,} files: all of `docs add`, unchanged", time.perf_counter() - began, "s", at_most=2
    )
    name = f"{status.passages:,} passages"
    async with opened(home) as documents:
        yield Figure(f"{name}: the first search", await timed(documents.search("what is it about")), "s")
        await documents.finish()
        yield Figure(f"{files:,} files: a rescan", await timed(documents.finish()), "s", at_most=2)
        queries = [f"What is the {prose.sentence(3 + number % 10)}" for number in range(200)]
        times = [1000 * await timed(documents.search(query)) for query in queries]
    yield Figure(f"{name}: a search, median", median(times), "ms", at_most=100)
    yield Figure(f"{name}: a search, 95th percentile", quantiles(times, n=20)[-1], "ms", at_most=100)


def measure():
    async def collect(files):
        with tempfile.TemporaryDirectory() as scratch:
            return [figure async for figure in speed(Path(scratch).resolve(), files)]

    return [*asyncio.run(collect(1_000)), *asyncio.run(collect(10_000))]
