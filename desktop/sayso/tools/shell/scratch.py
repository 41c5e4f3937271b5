"""Where a rehearsal writes. It is gone afterwards, even if Sayso is killed."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sayso.settings.folders import make_private
from sayso.tools.changes.disk import entries_under
from sayso.tools.contract import ToolError
from sayso.tools.shell.process import guardian

_MOUNT_POINT = "/sys"  # it always exists, and the sandbox takes nothing from it
_ENTRY_COST = 4096  # so that empty files count too
_REMOVE = 'read -r _; for _ in 1 2 3; do chmod -R u+rwx "$1"; rm -rf "$1" && break; sleep 1; done'
_HOLD = 'echo $$; read -r _ && exec "$@"'


class NoStart(ToolError):
    """bubblewrap could not set the sandbox up."""


@dataclass(frozen=True, slots=True)
class Scratch:
    path: str  # as Sayso reaches it
    process: subprocess.Popen[bytes]  # waits for `proceed`, and then becomes the sandbox
    is_full: Callable[[], bool]


# The sandbox's command line, given the scratch folder as bubblewrap reaches it.
Launch = Callable[[str], list[str]]


@contextmanager
def in_memory(bwrap: str, size: int, launch: Launch, descriptors: Sequence[int]) -> Iterator[Scratch]:
    """A tmpfs in an outer namespace. The kernel enforces its size, and frees it with its last user."""
    outer = [bwrap, "--unshare-user", "--die-with-parent", "--dev-bind", "/", "/"]
    outer += ["--size", str(size), "--tmpfs", _MOUNT_POINT]
    with _held(outer, launch(_MOUNT_POINT), descriptors) as (process, pid), ExitStack() as stack:
        folder = os.open(f"/proc/{pid}/root{_MOUNT_POINT}", os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, folder)

        def is_full() -> bool:
            space = os.statvfs(folder)
            return space.f_bavail == 0 or (space.f_files - space.f_ffree) * _ENTRY_COST > size

        yield Scratch(f"/proc/self/fd/{folder}", process, is_full)


@contextmanager
def on_disk(parent: Path, size: int, launch: Launch, descriptors: Sequence[int]) -> Iterator[Scratch]:
    """For kernels before 6.6, whose tmpfs cannot carry an overlay, and where namespaces cannot nest."""
    make_private(parent)
    folder = tempfile.mkdtemp(dir=parent)
    next_look = 0.0

    def is_full() -> bool:
        nonlocal next_look
        if (began := time.monotonic()) < next_look and process.poll() is None:
            return False
        used = _space_used(folder)
        next_look = began + 5 * (time.monotonic() - began)
        return used >= size

    with guardian(_REMOVE, folder), _held([], launch(folder), descriptors) as (process, _):
        yield Scratch(folder, process, is_full)


def _space_used(folder: str) -> int:
    used = 0
    for part in set(os.listdir(folder)) - {"work", "masks"}:
        with suppress(OSError):  # the command is at work in there
            for _, info in entries_under(os.path.join(folder, part)):
                used += max(info.st_blocks * 512, _ENTRY_COST)
    return used


@contextmanager
def _held(
    outer: list[str], sandbox: list[str], descriptors: Sequence[int]
) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    with subprocess.Popen(
        [*outer, "/bin/sh", "-c", _HOLD, "sh", *sandbox],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=descriptors,
        cwd="/",
        env={},
        start_new_session=True,
    ) as process:
        try:
            yield process, await_ready(process)
        finally:
            process.kill()


def await_ready(process: subprocess.Popen[bytes]) -> int:
    """Each stage prints its process id and waits, so none goes on once Sayso is dead."""
    assert process.stdout is not None
    said = b""
    for line in iter(process.stdout.readline, b""):
        if line.strip().isdigit():
            return int(line)
        said += line
    raise NoStart(said.decode(errors="replace").strip() or "bubblewrap ended without a word")


def proceed(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin is not None
    process.stdin.write(b"\n")
