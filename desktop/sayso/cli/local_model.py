"""Getting `--model local` ready before its run."""

import sys

from sayso.cli.stdin import agrees, is_terminal
from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.models.local.local_models import LocalModels, Progress
from sayso.models.presets import OWN_SERVER
from sayso.text import size_text, visible_line


async def prepare_local_model(local: LocalModels, options: RunOptions, may_prompt: bool) -> None:
    if options.base_url != OWN_SERVER:
        return
    needs = await local.needs(options.model)
    if not needs.description:
        return
    _say(f"{needs.description} It goes into {local.folder}.")
    if may_prompt and is_terminal() and not await agrees("Go on?"):
        raise SaysoError("Nothing was downloaded.")
    shown: tuple[str, int] | None = None

    def report(progress: Progress) -> None:
        nonlocal shown
        twentieths = 20 * progress.done // progress.total if progress.total else 0
        if shown != (shown := (progress.what, twentieths)):
            share = f": {twentieths * 5}% of {size_text(progress.total)}" if progress.total else ""
            _say(f"{progress.what}{share}")

    await local.fetch(needs, report)


def _say(text: str) -> None:
    print(visible_line(text), file=sys.stderr, flush=True)
