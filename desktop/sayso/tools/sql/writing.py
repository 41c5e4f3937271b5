"""sql_execute: previewed in a transaction that is rolled back, committed only if it does the same again."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from sayso.journal.values import Json, RowChanges
from sayso.tools.changes.names import stored
from sayso.tools.contract import CallContext, Plan, Result, Stale, Target, Tool, object_schema
from sayso.tools.sql.backend import Request, Trial
from sayso.tools.sql.cards import card, outcome
from sayso.tools.sql.effects import Effect, Pin
from sayso.tools.sql.jobs import Job, Jobs
from sayso.tools.sql.link import Link


@dataclass(frozen=True, slots=True)
class Rehearsed(Plan):
    effect_fingerprint: str = ""
    tables: tuple[str, ...] = ()


class SqlExecute(Tool):
    name = "sql_execute"
    description = (
        "Change a database, in one transaction. The user sees the rows first. "
        "`parameters` fills :name placeholders; a list runs it once for each."
    )
    effect = "write"

    def __init__(self, links: Mapping[str, Link], jobs: Jobs) -> None:
        self._links = links
        self._jobs = jobs
        self._turns = {name: asyncio.Lock() for name in links}
        required = {"database": {"enum": list(links)}, "sql": {"type": "string"}}
        rows = {"anyOf": [{"type": "object"}, {"type": "array", "items": {"type": "object"}}]}
        self.schema = object_schema(required, {"parameters": rows})

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        link = self._links[arguments["database"]]

        def read(job: Job) -> list[Target]:
            from sayso.tools.sql.statements import statement_targets

            return statement_targets(Request.of(arguments["sql"], None).sql, link.dialect)

        return [*link.targets, *await self._jobs.run(read)]

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        link, shown = self._links[arguments["database"]], context.shown(arguments)
        pin = Pin.from_memo(shown.memo) if shown and shown.memo else None
        # Hundreds of a script's previews at once would time out on each other's locks.
        async with self._turns[link.name] if context.nested else nullcontext():
            return await self._jobs.run(lambda job: _rehearse(link, _request(arguments), pin, job))

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        assert isinstance(plan, Rehearsed), "a write is always planned first"
        link, loop = self._links[arguments["database"]], asyncio.get_running_loop()

        async def restate(record: str) -> None:
            context.restate_changes((RowChanges(stored(link.address.path), record),))

        def keep(record: bytes) -> None:
            asyncio.run_coroutine_threadsafe(restate(context.blobs.put(record)), loop).result()

        def carry_out(job: Job) -> Result:
            effect = _commit(link, _request(arguments), plan, keep, job)
            return outcome(effect, link.name, nested=context.nested)

        return await self._jobs.run(carry_out)


def _request(arguments: Json) -> Request:
    return Request.of(arguments["sql"], arguments.get("parameters"))


def _rehearse(link: Link, request: Request, shown: Pin | None, job: Job) -> Rehearsed:
    with link.backend().trial(request, job) as trial:
        pin = shown or Pin.new()
        effect = trial.attempt(pin)
        if shown and not _holds_now(trial, effect, pin):
            pin = Pin.new()
            effect = trial.attempt(pin)
    touches = [Target("statement", f"{verb} {table.name}") for table in effect.tables for verb in table.verbs]
    if effect.unseen:
        touches.append(Target("statement", "SQL", opaque=True))
    return Rehearsed(
        card(effect, request, link.name, link.address.place, pin),
        (RowChanges(stored(link.address.path)),) if effect.undoable and not effect.is_idle else (),
        touches=tuple(touches),
        effect_fingerprint=effect.fingerprint(),
        tables=tuple(table.name for table in effect.tables),
    )


def _commit(link: Link, request: Request, plan: Rehearsed, keep: Callable[[bytes], None], job: Job) -> Effect:
    pin = Pin.from_memo(plan.preview.memo)
    with link.backend().trial(request, job, plan.tables) as trial:
        effect = trial.attempt(pin)
        if effect.fingerprint() != plan.effect_fingerprint or not _holds_now(trial, effect, pin):
            raise Stale(f"The rows in {link.name} have changed since the preview.")
        job.raise_if_cancelled()
        return trial.commit(keep)


def _holds_now(trial: Trial, pinned: Effect, pin: Pin) -> bool:
    """Whether the time that has passed changes nothing but times. Leaves the real attempt in `trial`."""
    if not pinned.reads_clock:
        return True
    age = pin.age
    return pinned.same_but_for_time(trial.attempt(pin.with_real_clock), age)
