"""Finding a server's program, and the environment that it gets. Everything here blocks."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sayso.errors import SaysoError
from sayso.settings.servers import Launch
from sayso.tools.login_path import login_path

_INHERITED = frozenset(
    """HOME LOGNAME PATH SHELL TERM USER LANG LC_ALL LC_CTYPE TZ TMPDIR DISPLAY WAYLAND_DISPLAY XAUTHORITY
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR
    HTTP_PROXY HTTPS_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
    APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES
    PROGRAMFILES(X86) PROGRAMW6432 SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Program:
    command: list[str] = field(repr=False)
    folder: str
    environment: dict[str, str] = field(repr=False)


def find_program(launch: Launch, environment: Mapping[str, str], *, ask_login_shell: bool = False) -> Program:
    inherited = {name: value for name, value in environment.items() if name.upper() in _INHERITED}
    variables = inherited | launch.env
    folder = os.path.expanduser(launch.cwd or "~")
    if not os.path.isdir(folder):
        raise SaysoError(f"Its folder {folder} does not exist.")
    name = os.path.expanduser(launch.command)
    name = str(Path(folder, name)) if os.path.dirname(name) else name
    places = _folders_in(variables.get("PATH", os.defpath))
    if ask_login_shell or not shutil.which(name, path=os.pathsep.join(places)):
        places = list(dict.fromkeys(places + _folders_in(login_path(inherited))))
    variables["PATH"] = os.pathsep.join(places)
    if found := shutil.which(name, path=variables["PATH"]):
        return Program([found, *launch.args], folder, variables)
    advice = " Its arguments belong in `args`." if " " in launch.command else ""
    if os.path.dirname(name):
        raise SaysoError(f"{name} is not a program that can be run.{advice}")
    raise SaysoError(f"The program {name} was not found.{advice} Sayso looked in {', '.join(places)}.")


def _folders_in(path: str) -> list[str]:
    # A relative one would be looked up in the current folder, which may be a workspace.
    return [folder for folder in path.split(os.pathsep) if os.path.isabs(folder)]
