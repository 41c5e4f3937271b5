"""Rewrites constraints.txt from pyproject.toml: python3 packaging/pin.py [--upgrade | -P NAME]

Pins that still fit are kept, unless the arguments (which go to `uv pip compile`) upgrade them.
It then checks that every supported system has a wheel for each pin. .venv is not touched.
"""

import os
import subprocess
import sys
from collections import Counter

from environment import CHECKOUT, CONSTRAINTS, PYTHON, TOOLS, program_in
from installation import create_venv, is_usable, pip_install

# Not Intel Macs, for which cryptography and onnxruntime have no wheels.
SYSTEMS = (
    "x86_64-manylinux_2_34",
    "aarch64-manylinux_2_39",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
)
OLDEST_MACOS = "14.0"  # this and the glibc versions above are what PySide6 needs
_UV = TOOLS / "uv"


def resolve(*arguments: str) -> subprocess.CompletedProcess[str]:
    uv = [str(program_in(_UV, "uv")), "pip", "compile", "--quiet", "--no-header", "--no-annotate"]
    command = [*uv, "--python", str(program_in(_UV, "python")), "pyproject.toml", *arguments]
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    return subprocess.run(command, cwd=CHECKOUT, env=variables, capture_output=True, encoding="utf-8")


def plain_pins(resolved: str) -> str:
    """A constraint installs nothing, so it needs its marker only where a name has several versions."""
    lines = resolved.splitlines()
    versions = Counter(line.partition("==")[0] for line in lines)
    pins = (line if versions[line.partition("==")[0]] > 1 else line.partition(" ;")[0] for line in lines)
    return "".join(f"{pin}\n" for pin in pins)


def main(arguments: list[str]) -> int:
    if not (is_usable(_UV) and program_in(_UV, "uv").exists()):
        create_venv(_UV)
        pip_install(_UV, "uv")
    everywhere = ["--universal", "--python-version", PYTHON, "--fork-strategy=fewest", "--all-extras"]
    resolved = resolve(*everywhere, "--output-file", str(CONSTRAINTS), *arguments)
    if resolved.returncode:
        sys.exit(resolved.stderr)
    CONSTRAINTS.write_bytes(plain_pins(CONSTRAINTS.read_text(encoding="utf-8")).encode())
    print(f"Wrote {CONSTRAINTS}.")
    pinned_wheels = ["--extra=dev", "--extra=freeze", "--only-binary=:all:", "-c", CONSTRAINTS.as_uri()]
    status = 0
    for system in SYSTEMS:
        result = resolve(*pinned_wheels, "--python-platform", system, "--python-version", PYTHON)
        if result.returncode:
            print(f"Python {PYTHON} on {system} cannot install it:\n{result.stderr}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
