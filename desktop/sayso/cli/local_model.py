"""Getting `--model local` ready before its run."""

import asyncio
import sys

from sayso.errors import SaysoError
from sayso.models.local.local_models import LocalModels, Progress
from sayso.models.local.weights import size_text
from sayso.text import visible_line


async def prepare_local_model(local: LocalModels, model: str, may_prompt: bool) -> None:
    needs = await local.needs(model)
    if not needs.description:
        return
    _say(f"{needs.description} It goes into {local.folder}.")
    if may_prompt and sys.stdin and sys.stdin.isatty():
        _say("Go on? [y]es, [n]o: ", end="")
        if (await asyncio.to_thread(sys.stdin.readline)).strip().lower() not in ("y", "yes"):
            raise SaysoError("Nothing was downloaded.")
    shown: tuple[str, int] | None = None

    def report(progress: Progress) -> None:
        nonlocal shown
        twentieths = 20 * progress.done // progress.total if progress.total else 0
        if shown != (shown := (progress.what, twentieths)):
            share = f": {twentieths * 5}% of {size_text(progress.total)}" if progress.total else ""
            _say(f"{progress.what}{share}")

    await local.fetch(needs, report)


def _say(text: str, end: str = "\n") -> None:
    print(visible_line(text), end=end, file=sys.stderr, flush=True)
