"""What pip cannot supply: Qt's system libraries, a font, programs, and Debian's venv module."""

import ctypes
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

# What QtCore, QtGui, QtDBus and the xcb platform plugin link to, each with its Debian package.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libX11.so.6": "libx11-6",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libfreetype.so.6": "libfreetype6",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgthread-2.0.so.0": "libglib2.0-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxcb.so.1": "libxcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libz.so.1": "zlib1g",
    "libzstd.so.1": "libzstd1",
}
_PROGRAMS = {"git": "git", "objdump": "binutils"}


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run_aside(command: Sequence[str], cwd: Path | None = None) -> bool:
    """Run it clear of stdin and stdout, and say whether it succeeded."""
    return subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0


def install_system_packages(*, for_window: bool = False, programs: Sequence[str] = ()) -> bool:
    """All at once, so that a user without root gets one line to run. False if a library is still missing."""
    has_venv = importlib.util.find_spec("ensurepip") is not None
    absent = [program for program in programs if not shutil.which(program)]
    wanted = QT_LIBRARIES if for_window and sys.platform == "linux" else ()
    libraries = [library for library in wanted if not _loads(library)]
    if not _is_debian():
        if not has_venv:
            sys.exit("This Python comes without ensurepip. Install it, then run this again.")
        if absent:
            sys.exit(f"Install {' and '.join(absent)}, then run this again.")
        if libraries:
            tell(f"If the window does not open, install the packages that provide: {' '.join(libraries)}")
        return not libraries
    packages = {QT_LIBRARIES[library] for library in libraries} | {_PROGRAMS[name] for name in absent}
    if not has_venv:
        packages.add(f"python3.{sys.version_info.minor}-venv")
    if for_window and not any(Path("/usr/share/fonts").rglob("*.[ot]t[fc]")):
        packages.add("fonts-dejavu-core")
    if packages:
        _apt_install(sorted(packages), "Sayso needs some system packages.")
    return True


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _is_debian() -> bool:
    return Path("/etc/debian_version").exists()


def _apt_install(packages: Sequence[str], reason: str) -> None:
    """Install them if that needs no password. Otherwise exit, with the line to run."""
    install = ["install", "-y", "--no-install-recommends", *packages]
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not sudo or _has_passwordless_sudo():
        tell(f"{reason} Installing {' '.join(packages)}.")
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-oDPkg::Lock::Timeout=120"]
        run_aside([*apt, "update"])  # one broken source fails this, yet the install may still work
        if run_aside([*apt, *install]):
            return
    line = " ".join([*sudo, "apt-get", "update;", *sudo, "apt-get", *install])
    sys.exit(f"{reason} Run this line, then try again:\n\n    {line}\n")


def _has_passwordless_sudo() -> bool:
    probe = ["sudo", "--non-interactive", "true"]
    return bool(shutil.which("sudo")) and subprocess.run(probe, capture_output=True).returncode == 0
