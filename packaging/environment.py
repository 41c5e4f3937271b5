"""Sets up the checkout's .venv, with nothing but the standard library.

Sayso runs on the Python that .python-version names. The set-up gets that one if need be, so it
must itself run on whichever a system comes with.

Set-up reads no input and writes only to stderr, since the app's own streams may be piped.
"""

from __future__ import annotations

import os
import sys
import zlib
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(f"The set-up needs Python 3.11 or newer, and {sys.executable} is {sys.version.split()[0]}.")

CHECKOUT = Path(__file__).resolve().parent.parent
PYTHON = (CHECKOUT / ".python-version").read_text(encoding="utf-8").strip()
CONSTRAINTS = CHECKOUT / "packaging" / "constraints.txt"
VENV = CHECKOUT / ".venv"
TOOLS = CHECKOUT / ".tools"
# pip can leave a package half written and then take it for installed, so a set-up that has not
# finished is started afresh. The marker is outside .venv, to outlast the clearing of it.
UNFINISHED = TOOLS / "set-up-unfinished"


def program_in(venv: Path, name: str) -> Path:
    return venv / "Scripts" / f"{name}.exe" if os.name == "nt" else venv / "bin" / name


def prepare(*, for_checks: bool, for_window: bool) -> Path:
    """Install whatever is missing, and return the environment's Python."""
    python = program_in(VENV, "python")
    parts = ["app", *(["dev"] if for_checks else []), *(["qt"] if for_window else [])]
    if UNFINISHED.exists() or not (python.exists() and all(map(is_stamped, parts))):
        from installation import install  # late, because its imports would slow every start

        install(parts)
    return python


def is_stamped(part: str) -> bool:
    stamp = _stamp(part)
    return stamp.exists() and stamp.read_bytes() == _fingerprint()


def write_stamp(part: str) -> None:
    _stamp(part).write_bytes(_fingerprint())


def _stamp(part: str) -> Path:
    return VENV / f"{part}.stamp"


def _fingerprint() -> bytes:
    sources = ("pyproject.toml", "setup.py", "packaging/constraints.txt", "packaging/system_packages.py")
    checksums = [zlib.crc32((CHECKOUT / source).read_bytes()) for source in sources]
    return ascii([PYTHON, str(CHECKOUT), checksums]).encode()
