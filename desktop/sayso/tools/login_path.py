"""An app launched from the desktop lacks what the user's shell profile adds to PATH."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

_MARK = "sayso-path"


def login_path(environment: Mapping[str, str]) -> str:
    """Blocks while the shell starts with `environment`, which must hold no credentials."""
    if os.name == "nt":
        return ""
    try:
        shell = subprocess.run(
            [environment.get("SHELL") or "/bin/sh", "-i", "-l", "-c", f"echo {_MARK}; printenv PATH"],
            env=environment,
            cwd=Path.home().anchor,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,  # an interactive shell would take over our terminal
            timeout=10,
        )
    except OSError, subprocess.TimeoutExpired:
        return ""
    return os.fsdecode(shell.stdout).partition(f"{_MARK}\n")[2].partition("\n")[0]
