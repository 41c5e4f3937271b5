"""Builds Sayso into dist/: python3 packaging/build.py [--frozen]

It works in an environment of its own, so that no tool of the checks can end up in the frozen app.
"""

import argparse
import platform
import shutil
import sys
import tomllib
from pathlib import Path

from environment import CHECKOUT, CONSTRAINTS, TOOLS, program_in
from installation import create_venv, is_usable, pip_install
from system_packages import install_system_packages, run_aside, tell

DIST = CHECKOUT / "dist"
_VENV = TOOLS / "build"
_FROZEN = CHECKOUT / "packaging" / "frozen"
_PINNED = ("--constraint", CONSTRAINTS.as_uri())


def build_packages(version: str) -> Path:
    """Returns the wheel. It is made from the sdist, which shows that the sdist is whole."""
    pip_install(_VENV, *_PINNED, "build", "setuptools")
    tell("Building the sdist and the wheel.")
    _python("-m", "build", "--quiet", "--no-isolation", "--outdir", str(DIST))
    return DIST / f"sayso-{version}-py3-none-any.whl"


def freeze(wheel: Path, version: str) -> None:
    install_system_packages(for_window=True, programs=["objdump"] if sys.platform == "linux" else [])
    tell("Installing the wheel and PyInstaller.")
    pip_install(_VENV, *_PINNED, f"{wheel}[freeze]")
    pip_install(_VENV, "--force-reinstall", "--no-deps", str(wheel))  # its version may not have changed
    if sys.platform == "linux":
        _python(str(CHECKOUT / "packaging" / "sandbox.py"), "--always")
    tell("Freezing. This takes a few minutes.")
    places = ["--distpath", str(DIST), "--workpath", str(TOOLS / "pyinstaller")]
    _python("-m", "PyInstaller", "--noconfirm", "--log-level=WARN", *places, str(_FROZEN / "sayso.spec"))
    if sys.platform == "linux":
        for path in (_FROZEN / "install.sh", _FROZEN / "sayso.desktop", CHECKOUT / "LICENSE"):
            shutil.copy(path, DIST / "sayso")
    archive = DIST / f"sayso-{version}-{platform.system()}-{platform.machine()}".lower()
    folder = "Sayso.app" if sys.platform == "darwin" else "sayso"
    shutil.make_archive(str(archive), "zip" if sys.platform == "win32" else "gztar", DIST, folder)


def _python(*arguments: str) -> None:
    if not run_aside([str(program_in(_VENV, "python")), "-P", *arguments], cwd=CHECKOUT):
        sys.exit("The build failed; the cause is above.")


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the wheel and the sdist into dist/.")
    parser.add_argument("--frozen", action="store_true", help="also build the app that needs no Python")
    frozen = parser.parse_args().frozen
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    if not is_usable(_VENV):
        create_venv(_VENV)
    wheel = build_packages(version)
    if frozen:
        freeze(wheel, version)
    print(*sorted(DIST.iterdir()), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
