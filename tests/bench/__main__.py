"""Prints speed figures beside their targets: python -m tests.bench [NAME ...] [--all] [--record]

Times drift between machines and with their load, so read each beside its floor or its peers.
"""

import argparse
import os
import platform
import re
import sys
import traceback
from importlib import import_module
from pathlib import Path

from tests.bench.figure import HEADING

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"


def record(name, table):
    """Replace the table that follows this benchmark's command on the page, if it is there."""
    command = "python -m tests.bench" + ("" if name == "targets" else f" {name}")
    place = re.compile(rf"(^`{re.escape(command)}`.*\n\n)(?:\|.*\n)+", re.MULTILINE)
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(place.sub(lambda found: f"{found[1]}{table}\n", page), encoding="utf-8")


def run(name):
    """A benchmark is a module whose `measure()` gives its figures."""
    print(f"\n{name}\n\n{HEADING}", flush=True)
    rows = [HEADING]
    for figure in import_module(f"tests.bench.{name}").measure():
        rows.append(figure.row())
        print(rows[-1], flush=True)
    return "\n".join(rows)


def main():
    sources = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    known = [path.stem for path in sources if "\ndef measure(" in path.read_text(encoding="utf-8")]
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)} (default: targets)")
    parser.add_argument("--all", action="store_true", help="run every benchmark")
    parser.add_argument("--record", action="store_true", help=f"write the tables into docs/{PAGE.name}")
    flags = parser.parse_args()
    if unknown := [name for name in flags.names if name not in known]:
        parser.error(f"there is no benchmark named {unknown[0]}; there are {', '.join(known)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every launch would be timed compiling its imports
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    failed = []
    for name in known if flags.all else flags.names or ["targets"]:
        try:
            table = run(name)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        else:
            if flags.record:
                record(name, table)
    return f"These failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
