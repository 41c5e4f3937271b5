"""Sets Sayso up if need be, and runs every check: python3 packaging/check.py [pytest arguments]"""

from __future__ import annotations

import subprocess
import sys

from environment import CHECKOUT, prepare

# import-linter has no __main__, and its launcher script stops working when the checkout moves.
_IMPORT_LINTER = "from importlinter.cli import lint_imports_command; lint_imports_command()"


def main(pytest_arguments: list[str]) -> int:
    python = str(prepare(for_checks=True, for_window=True))
    checks = {
        "ruff check": ["-m", "ruff", "check"],
        "ruff format": ["-m", "ruff", "format", "--check"],
        "mypy": ["-m", "mypy", "desktop", "packaging"],
        "import-linter": ["-c", _IMPORT_LINTER],
        "pytest": ["-m", "pytest", "--numprocesses=2", *pytest_arguments],
    }
    failed = []
    for name, arguments in checks.items():
        print(f"\n== {name}", flush=True)
        if subprocess.call([python, "-P", *arguments], cwd=CHECKOUT):
            failed.append(name)
    print(f"\nFailed: {', '.join(failed)}." if failed else "\nAll checks passed.")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
