"""One script's run in a pydantic-monty process. Slow to import, so loaded on first use."""

import asyncio
import secrets
import shutil
import sys
from contextlib import AsyncExitStack
from datetime import datetime

import pydantic_monty as monty

from sayso.text import count, shorten
from sayso.tools.contract import CallContext, Result, ToolError
from sayso.tools.python import report
from sayso.tools.python.broker import Broker, QueueNeeded
from sayso.tools.python.calls import bind
from sayso.tools.python.source import PRELUDE, Source

SECONDS = 30.0  # of its own work, and as many of sleep
MEMORY = 500_000_000
MAX_OUTPUT = 5_000_000

_STREAMED_OUTPUT = 100_000
_SCRIPT = "<python-input-1>"  # the interpreter's name for what follows the prelude
_NO_SYSTEM = (
    "A script has no direct access to files or the environment. Call read_file(path), list_files(path), "
    "write_file(path, content), move_file(path, to) or another tool."
)


class Execution:
    def __init__(self, source: Source, context: CallContext) -> None:
        self._source = source
        self._context = context
        self._broker = Broker(source, context)
        self._checkout = AsyncExitStack()
        self._printed: list[str] = []
        self._printed_size = 0
        self._printed_ahead: list[str] = []
        self._slept = 0.0
        # With the clock and the seed fixed, a script that goes back takes the same way again.
        self._policy: monty.OSPolicy = {
            "datetime": datetime.now().astimezone(),
            "random_start": {"seed": secrets.token_bytes(16)},
            "sleep": "call_host",
        }

    async def result(self) -> Result:
        """Raises ToolError if the script fails, with all that it did until then."""
        failure = value = ""
        # A frozen app has no scripts folder, where the library would look.
        worker = shutil.which("monty", path=sys.prefix) if getattr(sys, "frozen", False) else None
        try:
            async with monty.AsyncMonty(binary_path=worker, max_processes=1) as self._pool, self._checkout:
                output = await self._drive()
            value = "" if output is None else output if isinstance(output, str) else repr(output)
        except monty.MontyError as error:
            failure = self._explain(error)
        except (ToolError, OSError, RuntimeError, ValueError) as error:
            failure = str(error)
        broker = self._broker
        if failure and broker.queue:
            queued = count(len(broker.queue.calls), "call")
            failure += f"\nWhatever it printed, the {queued} that it had queued did not run."
        printed = "".join((*self._printed, *self._printed_ahead)).removesuffix("\n")
        shown = "\n".join(filter(None, (printed, value, *list(broker.notes)[:10])))
        # What matters most comes first, since a long result is cut.
        parts = (failure, report.surprises(broker.made), shown, report.done(broker.made))
        text = "\n\n".join(filter(None, parts))
        if failure:
            raise ToolError(text)
        detail = report.tally(broker.made) or (count(broker.calls, "call") if broker.calls else "")
        return Result(text or "[It ran, and printed nothing.]", "Ran a script", detail or shorten(shown, 40))

    async def _drive(self) -> object:
        step = self._start()
        while True:
            try:
                pause = await step
            except QueueNeeded:
                step = self._settle()
            except monty.MontyRuntimeError as error:
                if not self._broker.may_have_misled(_lines_of(error)):
                    raise
                step = self._settle()
            else:
                if self._printed_size > MAX_OUTPUT:
                    raise ToolError(
                        f"Stopped: a script can print {MAX_OUTPUT:,} characters. Print a summary."
                    )
                if not isinstance(pause, monty.MontyComplete):
                    step = self._answer(pause)
                elif self._broker.queue:
                    step = self._settle()
                else:
                    return pause.output

    async def _start(self) -> monty.AsyncSnapshot:
        await self._open_session()
        await self._session.feed_run(PRELUDE)
        return await self._session.feed_start(self._source.text, print_callback=self._on_print)

    async def _settle(self) -> monty.AsyncSnapshot:
        self._printed_size -= sum(map(len, self._printed_ahead))
        self._printed_ahead.clear()
        checkpoint = await self._broker.settle()
        await self._open_session()
        return await self._session.load_snapshot(checkpoint, print_callback=self._on_print)

    async def _open_session(self) -> None:
        await self._checkout.aclose()
        limits: monty.ResourceLimits = {
            "max_feed_duration_secs": SECONDS,
            "max_memory": MEMORY,
            "max_suspensions": 100_000,
        }
        checkout = self._pool.checkout(limits=limits, os_policy=self._policy)
        self._session = await self._checkout.enter_async_context(checkout)

    async def _answer(self, pause: monty.AsyncSnapshot) -> monty.AsyncSnapshot:
        if isinstance(pause, monty.AsyncNameLookupSnapshot):
            name = pause.variable_name
            return await (
                pause.resume(value=_function(name)) if self._broker.is_tool(name) else pause.resume()
            )
        if not isinstance(pause, monty.AsyncFunctionSnapshot):
            raise ToolError("Tools are plain functions here. Call them without asyncio.")
        if pause.is_os_function and pause.function_name == "import":
            return await pause.resume_not_handled()
        value = await (self._ask_system(pause) if pause.is_os_function else self._call_tool(pause))
        if isinstance(value, Exception):
            return await pause.resume({"exception": value})
        return await pause.resume({"return_value": value})

    async def _call_tool(self, pause: monty.AsyncFunctionSnapshot) -> object:
        try:
            call = bind(pause.function_name, pause.args, pause.kwargs, self._context)
        except (NameError, TypeError) as error:
            return error
        if call.tool.name == "run_python":
            return RuntimeError("A script cannot run another. Put that code in this one.")
        place = pause.position
        site = (place.start, place.end) if place.filename == _SCRIPT else (0, 0)
        return await self._broker.answer(call, site, self._session.dump)

    async def _ask_system(self, pause: monty.AsyncFunctionSnapshot) -> Exception | None:
        if pause.function_name != "time.sleep":
            return PermissionError(_NO_SYSTEM)
        if self._broker.in_step:
            self._slept += pause.args[0]
            if self._slept > SECONDS:
                raise ToolError(f"A script can sleep for {SECONDS:g} s in all.")
            await asyncio.sleep(pause.args[0])
        return None

    def _on_print(self, stream: str, text: str) -> None:
        self._printed_size += len(text)
        if self._printed_size > MAX_OUTPUT:
            return  # it is stopped at its next pause
        (self._printed_ahead if self._broker.queue else self._printed).append(text)
        if not self._broker.queue and self._printed_size <= _STREAMED_OUTPUT:
            self._context.report_progress(output=text)

    def _explain(self, error: monty.MontyError) -> str:
        cause = str(error)[:3000]
        lines: list[int] = []
        if isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
            cause, lines = error.display("type-msg")[:3000], _lines_of(error)
        if cause.startswith("TimeoutError: feed time limit") or getattr(error, "timed_out", False):
            cause = f"Stopped: a script can compute for {SECONDS:g} s. Its clock does not advance."
        elif cause.startswith("MemoryError"):
            cause = f"Stopped: a script can use {MEMORY / 1e6:g} MB of memory."
        places = [f"Line {number}: {self._source.line(number)[:200]}" for number in dict.fromkeys(lines)]
        return "\n".join(filter(None, (*places[-5:], cause, report.advice_for(cause))))


def _lines_of(error: monty.MontyRuntimeError | monty.MontySyntaxError) -> list[int]:
    return [frame.line for frame in error.traceback() if frame.filename == _SCRIPT]


def _function(name: str) -> object:
    """A tool as a value. The interpreter takes only its name, and pauses when it is called."""

    def function() -> None: ...

    function.__name__ = name
    return function
