"""sayso tools search: what find_tools would find, for each line of standard input."""

import json
import sys

from sayso.agent.catalog import FOUND_AT_ONCE
from sayso.agent.equipment import Outfitter
from sayso.cli.stdin import Lines
from sayso.journal.values import RunOptions
from sayso.knowledge.search.model import Status
from sayso.text import visible_line


async def search_tools(outfitter: Outfitter, options: RunOptions) -> int:
    tools, problems = await outfitter.searchable(options)
    for problem in problems:
        _say(problem)
    if problems and not any(tool.provider for tool in tools):
        return 1
    unsubscribe = outfitter.embedder.subscribe(_Progress().show)
    try:
        if not await outfitter.search.prepare(tools):
            _say(f"Searching by keywords, without the embedding model: {outfitter.embedder.status.reason}.")
    finally:
        unsubscribe()
    lines = Lines()
    while line := await lines.next():
        found = await outfitter.search.search(
            tools, line.decode("utf-8-sig", "replace").strip(), FOUND_AT_ONCE
        )
        print(json.dumps([tool.name for tool, _ in found]), flush=True)
    return 0


class _Progress:
    def __init__(self) -> None:
        self._shown = -1

    def show(self, status: Status) -> None:
        if status.state == "downloading" and (tenths := 10 * status.done // status.total) > self._shown:
            self._shown = tenths
            _say(f"Downloading the embedding model ({status.total / 1e6:.0f} MB): {tenths * 10}%")


def _say(text: str) -> None:
    print(f"sayso: {visible_line(text)}", file=sys.stderr, flush=True)
