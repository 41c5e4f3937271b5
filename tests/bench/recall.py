"""How well tool search and document search find what was asked for, on the data in ../shared."""

from tests.bench import documents, tool_search
from tests.bench.figure import Missing


def measure():
    yield from tool_search.on_the_data(tool_search.recall)
    yield from documents.recall() if documents.DATA.is_dir() else [Missing("LoCoMo", "it needs ../shared")]
