"""Handing changed items to the process that reads them.

A thread would starve the window of the interpreter, could not be stopped inside a library, and would
take Sayso down with a reader that crashes.
"""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from sayso.errors import SaysoError
from sayso.knowledge.documents.ledger import Ledger
from sayso.knowledge.documents.scan import Item
from sayso.knowledge.search.process import start_worker

WORKER_FLAG = "--indexing-worker"
FILE_SECONDS = 600.0


class Change(Struct, array_like=True):
    scope: str
    name: str
    item: Item | None  # None: it is gone


class Work(Struct):
    """One line of JSON. The worker tells the number of each change as it begins it, then an `Ending`."""

    index: str
    changes: list[Change]


class Ending(Struct):
    problem: str = ""
    damaged: bool = False  # the index is


def is_damage(error: BaseException) -> bool:
    """Rather than a full disk or a busy database, say."""
    return type(error) is sqlite3.DatabaseError


async def carry_out(changes: list[Change], index: Path, report: Callable[[Change, int], None]) -> None:
    """`report` hears of each change, and how many are left. A file that ends the process is unreadable."""
    while (culprit := await _attempt(changes, index, report)) is not None:
        change = changes[culprit] if culprit < len(changes) else None
        if not (change and change.item) or change.item.problem:
            raise SaysoError("The indexing process ended unexpectedly.")
        problem = "damaged: reading it crashed, or took too much time or memory."
        change.item = Item(change.name, change.item.stamp, problem=problem)
        changes = await asyncio.to_thread(_unfinished, changes, index)


def _unfinished(changes: list[Change], index: Path) -> list[Change]:
    stamps = Ledger(index).stamps()
    return [x for x in changes if stamps.get(x.scope, {}).get(x.name) != (x.item.stamp if x.item else None)]


async def _attempt(changes: list[Change], index: Path, report: Callable[[Change, int], None]) -> int | None:
    """None when all is done, or else the number of the change at which the process died or hung."""
    request = await asyncio.to_thread(msgspec.json.encode, Work(str(index), changes))
    process = await start_worker(f"{__package__}.worker", WORKER_FLAG)
    assert process.stdin is not None and process.stdout is not None
    number = len(changes)
    try:
        process.stdin.write(request + b"\n")
        with suppress(TimeoutError):
            while line := await asyncio.wait_for(process.stdout.readline(), FILE_SECONDS):
                message = msgspec.json.decode(line, type=int | Ending)
                if isinstance(message, int):
                    number = message
                    report(changes[number], len(changes) - number)
                elif message.problem:
                    raise (sqlite3.DatabaseError if message.damaged else SaysoError)(message.problem)
                else:
                    return None
        return number
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()
