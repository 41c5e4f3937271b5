"""Following a running command from a worker thread: its output, its limits and its end."""

import codecs
import re
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from sayso.tools.threads import Watch

MEGABYTE = 1_000_000

_TICK = 0.05
_KEPT = 500_000  # characters at the start of the output, and again at its end
_STREAMED = 8_000  # characters in one tick
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[mKGhl]")


@dataclass(frozen=True, slots=True)
class Ending:
    output: str
    code: int
    exceeded: str = ""  # the limit that ended it: "time limit of 120 s"


@dataclass(frozen=True, slots=True)
class Audience:
    """Whoever waits for the command."""

    watch: Watch
    show: Callable[[str], None]


def prompted(command: str) -> str:
    """As a terminal shows it, so that a second line cannot pass for output."""
    return "$ " + command.strip("\n").replace("\n", "\n> ")


class Output:
    """Drains a pipe in a thread of its own, keeping the start and the end."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.size = 0
        self._head = ""
        self._tail: deque[str] = deque()
        self._tail_size = self._dropped = 0
        self._fresh = ""
        self._lock = threading.Lock()
        self.reader = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self.reader.start()

    def _drain(self, pipe: IO[bytes]) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with pipe:
            while data := pipe.read(1 << 16):
                self.size += len(data)
                self._add(decoder.decode(data))
        self._add(decoder.decode(b"", final=True))

    def _add(self, text: str) -> None:
        with self._lock:
            self._fresh += text
            if len(self._fresh) > _STREAMED:
                self._fresh = f"\n…\n{self._fresh[-_STREAMED:]}"
            room = _KEPT - len(self._head)
            self._head += text[:room]
            if rest := text[room:]:
                self._tail.append(rest)
                self._tail_size += len(rest)
                while self._tail_size > _KEPT:
                    size = len(self._tail.popleft())
                    self._tail_size -= size
                    self._dropped += size

    def take_fresh(self) -> str:
        with self._lock:
            fresh, self._fresh = self._fresh, ""
        return _plain(fresh)

    def text(self) -> str:
        with self._lock:
            gap = f"\n[{self._dropped:,} characters of output are left out here.]\n" if self._dropped else ""
            return _plain("".join((self._head, gap, *self._tail)))


def _plain(text: str) -> str:
    return _COLOUR.sub("", text).replace("\r\n", "\n")


def follow(
    process: subprocess.Popen[bytes],
    audience: Audience,
    *,
    seconds: float,
    output_megabytes: int,
    end_tree: Callable[[], object],
    other_limit: Callable[[], str] = str,
) -> Ending:
    """`process` has an unbuffered stdout. However this ends, `end_tree` is called."""
    assert process.stdout is not None
    output = Output(process.stdout)
    deadline = time.monotonic() + seconds
    exceeded, streamed = "", 0
    try:
        while not exceeded and not _ends_within_tick(process, output):
            audience.watch.raise_if_cancelled()
            if streamed < _KEPT and (fresh := output.take_fresh()):
                streamed += len(fresh)
                audience.show(fresh)
            if time.monotonic() > deadline:
                exceeded = f"time limit of {seconds:g} s"
            elif output.size > output_megabytes * MEGABYTE:
                exceeded = f"output limit of {output_megabytes:,} MB"
            else:
                exceeded = other_limit()
    finally:
        end_tree()
        process.wait()
    output.reader.join(1)  # a process that could not be ended may hold the pipe open
    if fresh := output.take_fresh():
        audience.show(fresh)
    return Ending(output.text(), process.returncode, exceeded)


def _ends_within_tick(process: subprocess.Popen[bytes], output: Output) -> bool:
    if output.reader.is_alive():
        output.reader.join(_TICK)  # wakes at once, where `wait` would poll
    else:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_TICK)
    return process.poll() is not None


@contextmanager
def guardian(script: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """A POSIX shell that tidies up once its stdin closes, which Sayso's death brings about too."""
    with subprocess.Popen(
        ["/bin/sh", "-c", script, "sayso-guardian", *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": "/usr/bin:/bin:/run/current-system/sw/bin"},
        start_new_session=True,
    ) as process:
        yield process
