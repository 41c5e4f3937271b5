"""Both ends of a child process that takes and gives lines of JSON, and lives while its input is open."""

import asyncio
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue

import msgspec

# What Python needs to start, and the hub's client to find its cache and its way out. No key is among them.
_PASSED_ON = """
    PATH HOME USERPROFILE APPDATA LOCALAPPDATA SYSTEMROOT TEMP TMP TMPDIR LANG LC_ALL LC_CTYPE LD_LIBRARY_PATH
    PYTHONHOME PYTHONUTF8 XDG_CACHE_HOME HF_HOME HF_ENDPOINT HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
    SSL_CERT_FILE SSL_CERT_DIR PYTHONPATH
"""
_NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}


async def start_worker(module: str, flag: str, *arguments: str) -> asyncio.subprocess.Process:
    """A frozen app has no `python -m`, so it starts itself with `flag` as its first argument."""
    # -P: the current folder may be a workspace, whose Python files must not be imported.
    start = [flag] if getattr(sys, "frozen", False) else ["-P", "-m", module]
    passed_on = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in _PASSED_ON.split() or name.startswith("HF_HUB_")
    }
    return await asyncio.create_subprocess_exec(
        *(sys.executable, *start, *arguments),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=passed_on | _NO_TELEMETRY | {"OPENBLAS_NUM_THREADS": "1"},
        limit=1 << 24,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def open_channel() -> tuple[SimpleQueue[bytes], Callable[[object], None]]:
    """In the child: the lines that come in, and a function that sends one."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what a library prints must not pass for a reply
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    def tell(message: object) -> None:
        output.write(msgspec.json.encode(message) + b"\n")
        output.flush()

    return requests, tell


def _listen(requests: SimpleQueue[bytes]) -> None:
    for line in os.fdopen(0, "rb", closefd=False):
        requests.put(line)
    os._exit(0)  # the parent has closed the pipe or died, perhaps in the middle of the work
