"""Running saved prompts and scripts as /name."""

from collections.abc import Sequence
from functools import partial

import msgspec

from sayso.agent.slash import split_command
from sayso.journal import events as ev
from sayso.journal.log import Log, new_id
from sayso.journal.state import Run, Step
from sayso.journal.values import Reply, RequestChanges, RunOptions, RunStatus
from sayso.settings.recipe import Recipe
from sayso.settings.shelf import Shelf
from sayso.tools.contract import SlashCommand


class Recipes:
    """A `SlashSource`."""

    def __init__(self, shelf: Shelf[Recipe]) -> None:
        self._shelf = shelf

    async def slash_commands(self, options: RunOptions) -> Sequence[SlashCommand]:
        recipes = (each.item for each in self._shelf.all())
        return [SlashCommand(x.name, x.description, x.usage, partial(_expand, x)) for x in recipes]

    def start_script(self, log: Log, run: Run) -> None:
        """If the run's message names a saved script, make that its one step, with no model request."""
        if not _may_start(run) or (named := named_script(run.started.text, self._shelf)) is None:
            return
        recipe, typed = named
        arguments = msgspec.json.encode({"code": recipe.filled(typed)}).decode()
        last = run.thread.steps[-1].started.request if run.thread.steps else RequestChanges()
        unchanged = RequestChanges(keep=last.keep + len(last.add))
        step, call = log.conversation.last_seq + 1, new_id()
        log.append(
            ev.StepStarted(parent=run.seq, request=unchanged, sizes={}, recipe=recipe.name),
            ev.StepFinished(parent=step, reply=Reply(), cost=0.0),
            ev.CallRequested(parent=step, call=call, tool="run_python", arguments=arguments, wire_id=call),
        )


def named_script(message: str, shelf: Shelf[Recipe]) -> tuple[Recipe, str] | None:
    """The saved script that `message` starts with, and the rest of the message."""
    command = split_command(message)
    recipe = shelf.find(command[0]) if command else None
    return (recipe, command[1]) if command and recipe and recipe.script else None


def ending_of_script(run: Run, name: str, outcome: ev.CallFinished) -> tuple[RunStatus, str]:
    if outcome.status == "ok":
        return "answered", outcome.result
    if outcome.status == "invalid":  # its arguments are Sayso's own, so it is the tool that is missing
        return "failed", f"/{name} is a script, and this assistant may not use run_python. Choose another."
    if _has_written(run):
        return (
            "failed",
            f"{outcome.result}\n\nIt has made changes, so it runs again only if you send /{name} anew.",
        )
    return "failed", outcome.result


def _may_start(run: Run) -> bool:
    """At first, and on Retry after a try that changed nothing."""
    if run.caller or not run.entries:
        return not run.caller
    step = run.entries[-1]
    outcome = step.calls[0].finished if isinstance(step, Step) and step.started.recipe else None
    return bool(outcome and run.endings and run.endings[-1].seq > outcome.seq) and not _has_written(run)


def _has_written(run: Run) -> bool:
    return any(call.started and call.started.writes for call in run.calls)


async def _expand(recipe: Recipe, typed: str) -> str:
    filled = recipe.filled(typed)
    return f"Run this saved script with run_python, as it is:\n{filled}" if recipe.script else filled
