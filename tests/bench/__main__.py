"""Prints the speed figures beside their targets: python -m tests.bench [NAME ...]

Times drift between machines and with their load, so read each beside its floor.
"""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path

from tests.bench import engine
from tests.bench.figure import row


def module_benchmark(module):
    """Such a module has a `measure()` that returns its Figures. It is imported only if it is run."""
    return lambda: import_module(f"tests.bench.{module}").measure()


def main():
    sources = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    modules = [path.stem for path in sources if "\ndef measure(" in path.read_text(encoding="utf-8")]
    benchmarks = {each.__name__: each for each in (engine.short_run, engine.long_run, engine.one_step)}
    benchmarks |= {name: module_benchmark(name) for name in modules}
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these of: {', '.join(benchmarks)}")
    chosen = parser.parse_args().names or benchmarks
    if unknown := [name for name in chosen if name not in benchmarks]:
        parser.error(f"there is no benchmark named {unknown[0]}; there are {', '.join(benchmarks)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every launch would be timed compiling its imports
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print(row("", "Sayso", "Floor", "Target"))
    for name in chosen:
        print("\n".join(figure.row() for figure in benchmarks[name]()), flush=True)


if __name__ == "__main__":
    main()
