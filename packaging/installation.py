"""The slow half of the set-up, which runs only when a stamp is missing or out of date."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from environment import (
    CHECKOUT,
    CONSTRAINTS,
    PYTHON,
    TOOLS,
    UNFINISHED,
    VENV,
    is_stamped,
    program_in,
    write_stamp,
)
from system_packages import install_system_packages, run_aside, tell

# The base interpreter, because this script may be running from the folder that gets cleared.
_THIS_PYTHON: str = getattr(sys, "_base_executable", sys.executable)
_FETCHED = TOOLS / "python"
_FETCHED_PYTHON = _FETCHED / ("python.exe" if os.name == "nt" else "bin/python")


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
    return _is_wanted(program_in(venv, "python"), "pip")


def create_venv(venv: Path) -> None:
    install_system_packages()
    _create(venv, find_python() or _fetch_python())


def find_python() -> str | None:
    """One of the version that Sayso runs on: this one, one on PATH, or one that was fetched before."""
    fetched = str(_FETCHED_PYTHON) if (_FETCHED / "finished").exists() else None
    candidates = filter(None, (_THIS_PYTHON, shutil.which(f"python{PYTHON}"), fetched))
    return next((python for python in candidates if _is_wanted(Path(python), "ensurepip")), None)


def _is_wanted(python: Path, module: str) -> bool:
    """Asked of the program itself, since a version manager's stand-in may have nothing behind it."""
    if not python.exists():
        return False
    probe = [str(python), "-I", "-c", f"import sys, {module}; print(*sys.version_info[:2], sep='.')"]
    answer = subprocess.run(probe, cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True)
    return answer.stdout.split() == [PYTHON.encode()]


def _fetch_python() -> str:
    tell(f"Sayso runs on Python {PYTHON}. Installing it from conda-forge into {_FETCHED}.")
    fetcher, script = TOOLS / "fetcher", CHECKOUT / "packaging" / "interpreter.py"
    _create(fetcher, _THIS_PYTHON)
    pip_install(fetcher, "--constraint", CONSTRAINTS.as_uri(), "py-rattler")
    if not run_aside([str(program_in(fetcher, "python")), "-I", str(script), PYTHON, str(_FETCHED)]):
        sys.exit(f"That failed; the cause is above. Run this again, or put python{PYTHON} on your PATH.")
    shutil.rmtree(fetcher)
    return str(_FETCHED_PYTHON)


def _create(venv: Path, python: str) -> None:
    tell(f"Creating {venv}.")
    if not run_aside([python, "-I", "-m", "venv", "--clear", str(venv)], cwd=CHECKOUT):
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
