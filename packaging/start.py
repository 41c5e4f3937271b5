"""Sets Sayso up if need be, and starts it: python3 packaging/start.py [sayso arguments]"""

from __future__ import annotations

import os
import sys

from environment import prepare


def opens_window(arguments: list[str]) -> bool:
    """The commands work without Qt's libraries, as on a server."""
    if not arguments:
        return True
    return os.path.isdir(arguments[0]) or (arguments[0].startswith("--") and arguments[0] != "--help")


def main(arguments: list[str]) -> int:
    python = str(prepare(for_checks=False, for_window=opens_window(arguments)))
    # -P keeps the current folder off the import path: a workspace's own json.py must never run.
    command = [python, "-P", "-m", "sayso", *arguments]
    if os.name == "posix":
        os.execv(python, command)
    import signal
    import subprocess

    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C reaches the app too, and is its to handle
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
