"""Sets Sayso up if need be, and starts it: python3 packaging/start.py [sayso arguments]"""

from __future__ import annotations

import os
import sys

from environment import prepare


def needs_qt_libraries(arguments: list[str]) -> bool:
    """Only the window on Linux does, so that the commands work on a server."""
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    if not has_display or {"--help", "--json"} & set(arguments):
        return False
    return not arguments or os.path.isdir(arguments[0]) or arguments[0].startswith("--")


def main(arguments: list[str]) -> int:
    python = str(prepare(for_checks=False, for_window=needs_qt_libraries(arguments)))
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
