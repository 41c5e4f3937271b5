"""Real `sayso` processes that start at once: each is forked from one that has imported everything."""

import gc
import json
import multiprocessing
import os
import pkgutil
import select
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import pytest

import sayso
from sayso.main import main

_LIBRARIES = ["pytest", "openai", "aiohttp", "mcp", "jsonschema", "sqlglot", "alembic.config", __name__]
_LATE = ("sayso.__main__", "sayso.ui", "sayso.journal.migrations", "sayso.knowledge.search.")


def _modules(folders, prefix):
    for module in pkgutil.iter_modules(folders, prefix):
        if not module.name.startswith(_LATE) and "windows" not in module.name:
            yield module.name
            if module.ispkg:
                folder = os.path.join(folders[0], module.name.removeprefix(prefix))
                yield from _modules([folder], f"{module.name}.")


def _forks():
    if sys.platform != "linux":
        pytest.skip("these tests fork")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*_LIBRARIES, *_modules(sayso.__path__, "sayso.")])
    return context


def _adopt(environment):
    gc.freeze()  # collecting would copy every inherited page
    os.environ.clear()
    os.environ.update(environment)


def in_a_process(function, *arguments):
    """For what mounts a disk or caps its memory. NotImplementedError there skips the test."""
    with ProcessPoolExecutor(1, _forks(), _adopt, (dict(os.environ),)) as pool:
        try:
            return pool.submit(function, *arguments).result()
        except NotImplementedError as lack:
            pytest.skip(str(lack))


def _be_sayso(arguments, environment, commands, events):
    _adopt(environment)
    for pipe, standard in ((commands, 0), (events, 1), (events, 2)):
        os.dup2(pipe.fileno(), standard)
    commands.close()
    events.close()
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    sys.exit(main(arguments))


class Life:
    """One run of the command."""

    def __init__(self, *arguments):
        context = _forks()
        (commands, self._commands), (self._events, events) = context.Pipe(False), context.Pipe(False)
        given = ([*map(str, arguments)], dict(os.environ), commands, events)
        self.process = context.Process(target=_be_sayso, args=given)
        self.process.start()
        commands.close()
        events.close()
        self.over = False
        self.printed = ""  # all that is no event
        self._unfinished = b""

    def read(self, seconds):
        """The events that come next, or none if that takes longer."""
        if not select.select([self._events], [], [], max(0, seconds))[0]:
            return []
        data = os.read(self._events.fileno(), 1 << 16)
        self.over = not data
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        self.printed += "".join(f"{line.decode()}\n" for line in lines if not line.startswith(b"{"))
        return [json.loads(line) for line in lines if line.startswith(b"{")]

    def send(self, kind, **fields):
        line = json.dumps({"type": kind, **fields}).encode() + b"\n"
        with suppress(BrokenPipeError):
            os.write(self._commands.fileno(), line)

    def finish(self, seconds=60):
        """End its input, and return the rest of its events."""
        self._commands.close()
        events, deadline = [], time.monotonic() + seconds
        while not self.over:
            assert time.monotonic() < deadline, f"it hangs: {events} {self.printed}"
            events += self.read(1)
        self.process.join()
        return events

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.join()
        self._commands.close()
        self._events.close()
