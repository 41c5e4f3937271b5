"""The slow half of the set-up, which runs only when a stamp is missing or out of date."""

import sqlite3
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from environment import CHECKOUT, CONSTRAINTS, TOOLS, UNFINISHED, VENV, is_stamped, program_in, write_stamp
from system_packages import install_system_packages, run_aside, tell


def install(parts: Sequence[str]) -> None:
    """`parts` are "app", "dev" (the checks' tools) and "qt" (system libraries)."""
    try:
        with _one_at_a_time():
            programs = ["git"] if "dev" in parts else []  # the tests fetch the others from conda-forge
            has_libraries = install_system_packages(for_window="qt" in parts, programs=programs)
            if UNFINISHED.exists() or not is_usable(VENV):
                UNFINISHED.touch()
                create_venv(VENV)
            if missing := [part for part in parts if part != "qt" and not is_stamped(part)]:
                UNFINISHED.touch()
                tell("Installing Sayso's dependencies. The first time, this takes a minute or two.")
                pip_install(
                    VENV, "--constraint", CONSTRAINTS.as_uri(), "-e", ".[dev]" if "dev" in missing else "."
                )
                UNFINISHED.unlink()
                if sys.platform == "linux":  # Sayso works without it, so a failure is only reported
                    run_aside([str(program_in(VENV, "python")), "-I", str(CHECKOUT / "packaging/sandbox.py")])
                for part in missing:
                    write_stamp(part)
            if "qt" in parts and has_libraries:
                write_stamp("qt")
    except KeyboardInterrupt:
        sys.exit("Set-up was interrupted. Run the same command to finish it.")
    except (OSError, sqlite3.Error) as error:
        sys.exit(f"Sayso cannot be set up in {CHECKOUT}: {error}")


def is_usable(venv: Path) -> bool:
    """Whether it has pip and runs the same Python as this script."""
    python = program_in(venv, "python")
    if not python.exists():
        return False
    probe = [str(python), "-I", "-c", "import pip, sys; sys.exit(sys.version != sys.argv[1])", sys.version]
    return subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def create_venv(venv: Path) -> None:
    install_system_packages()
    # The base interpreter, because this script may be running from the folder that gets cleared.
    python = getattr(sys, "_base_executable", sys.executable)
    tell(f"Creating {venv}.")
    if not run_aside([python, "-I", "-m", "venv", "--clear", str(venv)]):
        sys.exit(f"{venv} could not be created; the cause is above.")


def pip_install(venv: Path, *arguments: str) -> None:
    pip = [str(program_in(venv, "python")), "-P", "-m", "pip", "--disable-pip-version-check"]
    if not run_aside([*pip, "install", "--quiet", "--prefer-binary", *arguments], cwd=CHECKOUT):
        sys.exit("The dependencies could not be installed; pip's reason is above. Run this again to retry.")


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """SQLite's is the one file lock that the standard library has on every system."""
    TOOLS.mkdir(exist_ok=True)
    with closing(sqlite3.connect(TOOLS / "set-up.lock", timeout=0.5)) as lock:
        if not _take(lock):
            tell("Waiting for another set-up of this folder to finish.")
            while not _take(lock):
                pass
        yield


def _take(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
