"""Where a run's calls wait, for the user or for each other, and so when the whole run is idle."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from sayso.journal import events as ev
from sayso.journal.state import Call

Condition = Callable[[], object]


class Waits:
    def __init__(self, on_idle_changed: Callable[[bool], None]) -> None:
        self._on_idle_changed = on_idle_changed
        self._working = 1  # tasks that are not waiting here
        self._parked: defaultdict[str, dict[asyncio.Future[None], Condition]] = defaultdict(dict)

    @property
    def idle(self) -> bool:
        """Nothing can happen until the user acts."""
        return self._working <= 0

    async def until(self, call: Call, condition: Condition) -> None:
        """Return once `condition` holds. It is checked after each of `call`'s events."""
        if condition():
            return
        woken = asyncio.get_running_loop().create_future()
        self._parked[call.id][woken] = condition
        self._count(-1)
        try:
            await woken
        finally:
            if self._parked[call.id].pop(woken, None):
                self._count(+1)

    def notice(self, event: ev.Event | ev.Delta) -> None:
        if isinstance(event, ev.CallEvent) and (parked := self._parked.get(event.call)):
            for woken in [woken for woken, condition in parked.items() if condition() and not woken.done()]:
                # Counted here, not when it runs, so the run never looks idle in between.
                del parked[woken]
                self._count(+1)
                woken.set_result(None)

    async def together(self, jobs: Sequence[Callable[[], Coroutine[Any, Any, None]]]) -> None:
        """Run `jobs` concurrently in the caller's place. One's failure cancels the rest."""
        if len(jobs) == 1:
            return await jobs[0]()
        unfinished = len(jobs)

        def on_done(_: object) -> None:
            nonlocal unfinished
            unfinished -= 1
            if unfinished:  # the last one hands its place back to the caller
                self._count(-1)

        self._count(max(unfinished - 1, 0))
        try:
            async with asyncio.TaskGroup() as group:
                for number, job in enumerate(jobs, 1):
                    group.create_task(job()).add_done_callback(on_done)
                    if number % 20 == 0:
                        await asyncio.sleep(0)  # or a large batch would all start before the window draws
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return None

    def _count(self, change: int) -> None:
        was_idle = self.idle
        self._working += change
        if self.idle != was_idle:
            self._on_idle_changed(self.idle)
