"""One run of a command in bubblewrap, on a copy-on-write view of the workspace. Linux only."""

import json
import os
import signal
import stat
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from sayso.settings.shell import Shell
from sayso.tools.shell import seccomp
from sayso.tools.shell.masks import lay_masks
from sayso.tools.shell.process import MEGABYTE, Audience, Ending, follow
from sayso.tools.shell.scratch import Scratch, await_ready, in_memory, on_disk, proceed
from sayso.tools.shell.unconfined import LEFT_RUNNING

_THREADS_PER_PROCESS = 4  # the kernel's limit counts threads
_FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE, which file times are taken from

# The sandbox's first process. When it ends, the kernel ends all the others.
_FIRST_PROCESS = f"""
ulimit -c 0 -d "$2" -f "$3" -u "$4" 2>/dev/null
echo $$; read -r _ || exit
exec </dev/null 3>&2 2>/dev/null
"$BASH" -c -- "$1" bash 2>&3 3>&-
code=$?
kill -0 -1 && echo '{LEFT_RUNNING}'
exit $code
"""


@dataclass(frozen=True, slots=True)
class Scene:
    """What a command finds around it."""

    workspace: str
    mounts: Sequence[str]
    variables: Mapping[str, str]
    masked: frozenset[str] = frozenset()
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Aftermath:
    ending: Ending
    began_ns: int  # comparable with the times of files
    layer: str  # the overlay's upper folder: all that the command changed in the workspace
    elsewhere: dict[str, str]  # the other writable places, each with the folder that stood in for it


@dataclass(frozen=True, slots=True)
class Sandbox:
    bwrap: str
    bash: str
    disk_folder: Path | None = None  # None: the scratch space is in memory

    @contextmanager
    def run(self, command: str, scene: Scene, limits: Shell, audience: Audience) -> Iterator[Aftermath]:
        """Raises NoStart. The scratch space lasts as long as the context."""
        size = limits.disk_megabytes * MEGABYTE
        stand_ins = {"/tmp": "tmp", "/var/tmp": "var-tmp", "/dev/shm": "shm"}
        if scene.variables["HOME"] != "/":
            stand_ins.setdefault(scene.variables["HOME"], "home")
        with ExitStack() as stack:
            info, rules = (stack.enter_context(_passed(data)) for data in (b"", seccomp.program()))
            files = {path: stack.enter_context(_passed(data)).fileno() for path, data in scene.files.items()}
            descriptors = [info.fileno(), rules.fileno(), *files.values()]

            def launch(folder: str) -> list[str]:
                kernel_limits = (
                    limits.memory_megabytes * MEGABYTE // 1024,
                    size // 1024 + 1,
                    limits.processes * _THREADS_PER_PROCESS,
                )
                return [
                    *(self.bwrap, "--info-fd", str(info.fileno()), "--seccomp", str(rules.fileno())),
                    *_walls(scene, folder, stand_ins, files),
                    *(self.bash, "-c", _FIRST_PROCESS, "bash", command, *map(str, kernel_limits)),
                ]

            scratch = stack.enter_context(
                on_disk(self.disk_folder, size, launch, descriptors)
                if self.disk_folder
                else in_memory(self.bwrap, size, launch, descriptors)
            )
            for name in ("upper", "work", "masks", *stand_ins.values()):
                os.mkdir(f"{scratch.path}/{name}")
            os.chmod(f"{scratch.path}/upper", stat.S_IMODE(os.stat(scene.workspace).st_mode))
            lay_masks(scene.masked, scene.workspace, f"{scratch.path}/masks")
            proceed(scratch.process)
            await_ready(scratch.process)
            info.seek(0)
            began = time.clock_gettime_ns(_FILE_CLOCK)
            ending = _supervise(scratch, json.load(info)["child-pid"], limits, audience)
            elsewhere = {place: f"{scratch.path}/{name}" for place, name in stand_ins.items()}
            yield Aftermath(ending, began, f"{scratch.path}/upper", elsewhere)


@contextmanager
def _passed(data: bytes) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(data)
        file.seek(0)
        yield file


def _walls(scene: Scene, scratch: str, stand_ins: dict[str, str], files: dict[str, int]) -> Iterator[str]:
    yield from ("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL")
    yield from ("--die-with-parent", "--new-session", "--as-pid-1", "--proc", "/proc", "--dev", "/dev")
    for place, name in sorted(stand_ins.items()):
        yield from ("--bind", f"{scratch}/{name}", place)
    yield from scene.mounts
    for path, descriptor in files.items():
        yield from ("--ro-bind-data", str(descriptor), path)
    yield from ("--overlay-src", scene.workspace, "--overlay-src", f"{scratch}/masks")
    yield from ("--overlay", f"{scratch}/upper", f"{scratch}/work", scene.workspace)
    yield from ("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", scene.workspace)
    # Programs' own temporary files go apart from /tmp, where a file is more likely meant to be kept.
    for name, value in {**scene.variables, "TMPDIR": "/var/tmp"}.items():
        yield from ("--setenv", name, value)


def _supervise(scratch: Scratch, first_pid: int, limits: Shell, audience: Audience) -> Ending:
    process = scratch.process
    disk_limit = f"disk limit of {limits.disk_megabytes:,} MB"

    def other_limit() -> str:
        # The kernel's own limits are for each process, and do not bind root at all in number.
        count, memory = _usage(f"/proc/{first_pid}/root/proc")
        if count > limits.processes:
            return f"limit of {limits.processes:,} processes"
        if memory > limits.memory_megabytes * MEGABYTE:
            return f"memory limit of {limits.memory_megabytes:,} MB"
        return disk_limit if scratch.is_full() else ""

    audience.watch.raise_if_cancelled()
    proceed(process)
    ending = follow(
        process,
        audience,
        seconds=limits.seconds,
        output_megabytes=limits.output_megabytes,
        end_tree=lambda: _end(process, first_pid),
        other_limit=other_limit,
    )
    return replace(ending, exceeded=disk_limit) if not ending.exceeded and scratch.is_full() else ending


def _end(process: subprocess.Popen[bytes], first_pid: int) -> None:
    """bubblewrap outlasts the first process, which outlasts the rest, so waiting for it waits for all."""
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.kill(first_pid, signal.SIGKILL)


def _usage(proc: str) -> tuple[int, int]:
    """The number of processes, and the bytes of memory that they hold apart from mapped files."""
    try:
        pids = [name for name in os.listdir(proc) if name.isdigit()]
    except OSError:  # it has just ended
        return 0, 0
    kilobytes = 0
    for pid in pids:
        with suppress(OSError), open(f"{proc}/{pid}/status", "rb") as status:
            kilobytes += sum(int(x.split()[1]) for x in status if x.startswith((b"RssAnon", b"RssShmem")))
    return len(pids), kilobytes * 1024
