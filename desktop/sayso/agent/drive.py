"""One stretch of a run, from its start or resume to its next ending."""

import asyncio
import logging
from collections.abc import Callable

from sayso.agent.endings import Ending
from sayso.agent.limits import WorkClock, summarise
from sayso.agent.loop import Agent
from sayso.consent.outcomes import close_unfinished
from sayso.consent.waits import Waits
from sayso.errors import SaysoError, StorageError
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Run
from sayso.models.failures import ModelError


class Drive:
    """Owns the run's task, and writes its ending however the task ends."""

    def __init__(self, agent: Agent, log: Log, run: Run, on_over: Callable[[], None]) -> None:
        self.active = True
        self.over = asyncio.Event()
        self._log = log
        self._run = run
        self._on_over = on_over
        self._unattended = False
        self._interruption = Ending("stopped")
        self._halted = asyncio.Event()
        self._waits = Waits(self._on_idle_changed)
        self._clock = WorkClock(run, lambda reason: self.halt(Ending("limit", reason)))
        self._unsubscribe = log.subscribe(self._waits.notice)
        self._task = asyncio.ensure_future(self._drive(agent))
        self._task.add_done_callback(self._conclude)

    @property
    def ending_now(self) -> bool:
        """Too late for a note to reach the model."""
        return self._halted.is_set() or self._task.done()

    def halt(self, ending: Ending) -> None:
        if not self._halted.is_set():
            self._interruption = ending
            self._halted.set()
            self._task.cancel()

    def leave_unattended(self) -> None:
        """Nobody will answer: end as "waiting" once nothing else can be done."""
        self._unattended = True
        self._leave_if_idle()

    async def _drive(self, agent: Agent) -> Ending:
        self._clock.allow(agent.staffing.role(self._run).limits.minutes)
        self._clock.start()
        return await agent.drive(self._log, self._run, self._waits, self._halted)

    def _leave_if_idle(self) -> None:
        if self._unattended and self._waits.idle:
            self.halt(Ending("waiting"))

    def _on_idle_changed(self, idle: bool) -> None:
        if idle:
            self._clock.pause()
            asyncio.get_running_loop().call_soon(self._leave_if_idle)
        else:
            self._clock.start()

    def _conclude(self, task: asyncio.Future[Ending]) -> None:
        self._clock.pause()
        self._unsubscribe()
        ending = self._interruption if task.cancelled() else _outcome_of(task)
        try:
            # After a wait or a failure, cards stay pending for when the run goes on.
            if why := _WHY_CLOSED.get(ending.status):
                close_open_calls(self._log, self._run, why)
            self.active = False
            text = summarise(self._run, ending.text) if ending.status == "limit" else ending.text
            if ending.status == "waiting":
                text = _lost_by_leaving(self._run)
            self._log.append(self._finished(Ending(ending.status, text, ending.failure)))
        except StorageError as error:
            self.active = False
            self._log.report_unsaved(self._finished(Ending("failed", str(error))))
        finally:
            self.active = False
            self.over.set()
            self._on_over()

    def _finished(self, ending: Ending) -> ev.RunFinished:
        return ev.RunFinished(
            parent=self._run.seq,
            status=ending.status,
            text=ending.text,
            failure=ending.failure,
            seconds=self._clock.seconds,
        )


_WHY_CLOSED = {"stopped": "the user stopped the run", "limit": "the run reached its time limit"}


def _lost_by_leaving(run: Run) -> str:
    """A script and a server's question live only in this process."""
    unfinished = [call for call in run.calls if call.finished is None]
    if any(call.started and call.questions for call in unfinished):
        return "A server's question cannot wait for a later process, so its call's outcome will be unknown."
    if any(call.children and not call.started for call in unfinished):
        return "The script's waiting calls stay pending, but the rest of the script will not run."
    return ""


def close_open_calls(log: Log, run: Run, why: str) -> None:
    for call in run.calls:
        if call.finished is None:
            close_unfinished(log, call, why)


def _outcome_of(task: asyncio.Future[Ending]) -> Ending:
    try:
        return task.result()
    except ModelError as error:
        return Ending("failed", str(error), error.kind)
    except SaysoError as error:
        return Ending("failed", str(error))
    except Exception as error:
        logging.getLogger(__name__).exception("A run failed")
        return Ending("failed", f"Sayso ran into a fault of its own: {type(error).__name__}: {error}")
