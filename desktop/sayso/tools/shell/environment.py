"""What a command gets of Sayso's environment, and which programs Sayso may start for it."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import PurePath

_CREDENTIAL = re.compile(
    r"KEYS?($|_)|TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|(^|_)(PASS|PAT|AUTH(?!_SOCK)|DSN)($|_)|_PWD$|CREDENTIAL"
    r"|^SAYSO_|^BASH_(ENV|FUNC_)|^GIT_CONFIG_(COUNT|VALUE_)",
    re.IGNORECASE,
)
_PASSWORD_IN_ADDRESS = re.compile(r"://[^/\s:]*:[^/\s]*@")
_FOR_THE_SANDBOX = re.compile(
    r"PATH|USER|LOGNAME|LANG(UAGE)?|LC_\w+|TZ|EMAIL|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|VIRTUAL_ENV|CONDA_PREFIX"
    r"|(PYENV|RBENV)_(ROOT|VERSION)|(JAVA|CARGO|RUSTUP|VOLTA|XDG_DATA)_HOME|RUSTUP_TOOLCHAIN"
    r"|GO(ROOT|PATH)|UV_PYTHON_INSTALL_DIR"
)
# Nobody is there to page, edit or type a password.
_UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
}
_SYSTEM_PATH = ("/usr/bin", "/bin", "/usr/local/bin")
_MOST_LINKS = 40


def unconfined_variables(environment: Mapping[str, str]) -> dict[str, str]:
    kept = {
        name: value
        for name, value in environment.items()
        if not _CREDENTIAL.search(name) and not _PASSWORD_IN_ADDRESS.search(value)
    }
    return kept | _UNATTENDED


def sandbox_variables(environment: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in environment.items() if _FOR_THE_SANDBOX.fullmatch(name)}
    defaults = {"PATH": os.pathsep.join(_SYSTEM_PATH), "LANG": "C.UTF-8"}
    return defaults | kept | _UNATTENDED | {"HOME": home_of(environment), "UV_OFFLINE": "1"}


def home_of(environment: Mapping[str, str]) -> str:
    return os.path.realpath(environment.get("HOME") or os.path.expanduser("~"))


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def route(path: str, workspace: str) -> tuple[str, dict[str, str]] | None:
    """The real path, and the links on the way there.

    None if nothing is there, or if the way leads through the workspace, where anything can be planted.
    """
    if not os.path.isabs(path):
        return None
    real, links, hops = "/", {}, 0
    waiting = list(reversed(PurePath(path).parts))
    while waiting:
        step = os.path.normpath(os.path.join(real, waiting.pop().replace("//", "/")))
        if within(step, workspace) or hops > _MOST_LINKS:
            return None
        if os.path.islink(step):
            links[step], hops = os.readlink(step), hops + 1
            waiting += reversed(PurePath(links[step]).parts)
        else:
            real = step
    return (real, links) if os.path.exists(real) else None


def search_path(environment: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys(environment.get("PATH", "").split(os.pathsep)))


def programs(name: str, environment: Mapping[str, str], workspace: str) -> Iterator[str]:
    """The system's first, and none that the workspace could have supplied."""
    for folder in dict.fromkeys((*_SYSTEM_PATH, *search_path(environment))):
        path = os.path.join(folder, name)
        if os.path.isabs(path) and shutil.which(path) and (folder in _SYSTEM_PATH or route(path, workspace)):
            yield path
