"""What the sandbox shows of the machine, read-only.

It follows from Sayso's environment and settings alone. The workspace has no say, because the output
of a command that changes nothing reaches the model unasked.
"""

import glob
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sayso.tools.shell.environment import home_of, route, search_path, within

_SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store"
_SYSTEM_SETTINGS = """
    alternatives ld.so.* passwd group nsswitch.conf hosts localtime timezone os-release debian_version
    services protocols mime.types magic locale.alias terminfo fonts ssl/certs ssl/openssl.cnf
    pki/ca-trust pki/tls/certs crypto-policies java* python3* perl R ImageMagick-* texmf papersize
"""
_SETTINGS_IN_SYSTEM = ("/usr/local/etc", "/usr/etc/npmrc")
# Of the folder above a `bin`, only the code: tokens live in its `etc` and its dot files.
_BESIDE_PROGRAMS = "lib lib64 libexec include share pyvenv.cfg jmods release conf/security *-linux-gnu"
_PARTS_OF_GO = "pkg src api go.env VERSION"
# Version managers: the variable that moves each, its usual place, and its parts that hold code.
_MANAGERS = (
    ("PYENV_ROOT", "~/.pyenv", "bin libexec shims versions version plugins pyenv.d"),
    ("RBENV_ROOT", "~/.rbenv", "bin libexec shims versions version plugins rbenv.d"),
    ("RUSTUP_HOME", "~/.rustup", "toolchains settings.toml"),
    ("CARGO_HOME", "~/.cargo", "registry"),
    ("GOPATH", "~/go", "pkg/mod"),
    ("VOLTA_HOME", "~/.volta", "tools"),
    ("ASDF_DATA_DIR", "~/.asdf", "installs plugins"),
    ("UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python", "."),
    ("XDG_DATA_HOME", "~/.local/share", "uv/python uv/tools pipx/venvs pipx/shared mise/installs"),
)
# Where else a virtualenv's interpreter is commonly from.
_OTHER_PYTHONS = (
    "~/*conda*/bin ~/*conda*/envs/*/bin ~/miniforge3/bin ~/miniforge3/envs/*/bin ~/.conda/envs/*/bin"
)
_SHARED_PLACES = ("/tmp", "/var/tmp", "/run", "/dev", "/proc", "/sys", "/etc", "/var", "/opt", "/mnt")


class Toolchains:
    def __init__(
        self, environment: Mapping[str, str], workspace: str, may_scan: Callable[[Path], bool]
    ) -> None:
        self._environment = environment
        self._workspace = workspace
        self._may_scan = may_scan
        self._home = home_of(environment)
        self._shown: set[str] = set()
        self._links: dict[str, str] = {}
        self._hidden: set[str] = set()
        self._program_folders: set[str] = set()

    def mounts(self, readable: Sequence[str], private: Sequence[str]) -> list[str]:
        """Arguments for bubblewrap. `private` folders stay hidden, wherever they are."""
        for path in (*_SYSTEM.split(), *_matching("/etc", _SYSTEM_SETTINGS)):
            self._show(path)
        for variable, usual, parts in _MANAGERS:
            for path in _matching(self._environment.get(variable) or self._expanded(usual), parts):
                self._show(path)
        pythons = _matching(self._home, _OTHER_PYTHONS.replace("~/", ""))
        for folder in (*search_path(self._environment), os.path.join(sys.base_prefix, "bin"), *pythons):
            self._show_programs(folder, follow_links=True)
        for path in readable:
            self._show(self._expanded(path))
        self._hidden.update(filter(os.path.exists, (*private, *_SETTINGS_IN_SYSTEM)))
        return list(self._arguments())

    def _arguments(self) -> Iterator[str]:
        shown = _outermost(self._shown)
        for path in shown:
            yield from ("--ro-bind", path, path)
        for path, target in self._links.items():
            if not any(within(path, folder) for folder in shown):
                yield from ("--symlink", target, path)
        for path in _outermost(self._hidden):
            if any(within(path, folder) for folder in shown):
                yield from ("--tmpfs", path) if os.path.isdir(path) else ("--ro-bind", "/dev/null", path)

    def _expanded(self, path: str) -> str:
        return self._home + path[1:] if path.startswith("~/") else path

    def _show(self, path: str) -> str | None:
        """Its real path, if it may be shown."""
        found = route(path, self._workspace)
        if found is None:
            return None
        real, links = found
        # A folder around the workspace, unless it is the system's, holds the user's other work.
        too_wide = within(self._home, real) or within(self._workspace, real) or real in _SHARED_PLACES
        if (too_wide and real not in _SYSTEM.split()) or not self._may_scan(Path(real)):
            return None
        if within(self._home, real):
            self._hidden.add(self._home)
        self._shown.add(real)
        self._links |= links
        return real

    def _show_programs(self, folder: str, *, follow_links: bool) -> None:
        real = self._show(folder)
        if real is None or real in self._program_folders or real in ("/usr/bin", "/usr/sbin"):
            return
        self._program_folders.add(real)
        for path in self._code_beside(real):
            self._show(path)
        with suppress(OSError), os.scandir(real) as entries:
            for entry in entries:
                if not entry.is_symlink():
                    if not (entry.is_file() or entry.is_dir()) or not self._may_scan(Path(entry.path)):
                        self._hidden.add(entry.path)
                elif follow_links and entry.is_file() and os.access(entry.path, os.X_OK):
                    program = self._show(entry.path)
                    if program and os.path.basename(os.path.dirname(program)) == "bin":
                        self._show_programs(os.path.dirname(program), follow_links=False)

    def _code_beside(self, folder: str) -> list[str]:
        prefix, name = os.path.split(folder)
        if name != "bin" or within(self._home, prefix):
            return []
        if prefix == os.path.join(self._home, ".local"):  # its `share` is every program's private data
            return _matching(prefix, "lib")
        is_go = os.path.isdir(os.path.join(prefix, "pkg", "tool"))
        return _matching(prefix, f"{_BESIDE_PROGRAMS} {_PARTS_OF_GO if is_go else ''}")


def _matching(folder: str, patterns: str) -> list[str]:
    start = glob.escape(folder)
    return [path for pattern in patterns.split() for path in glob.glob(os.path.join(start, pattern))]


def _outermost(paths: set[str]) -> list[str]:
    outer: list[str] = []
    for path in sorted(paths, key=lambda path: path.split("/")):
        if not outer or not within(path, outer[-1]):
            outer.append(path)
    return outer
