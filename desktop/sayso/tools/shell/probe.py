"""Finding a sandbox that works on this machine, by trying it."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

from sayso.settings.shell import Shell
from sayso.tools.contract import ToolError
from sayso.tools.shell import seccomp
from sayso.tools.shell.environment import programs, sandbox_variables
from sayso.tools.shell.process import Audience
from sayso.tools.shell.sandbox import Sandbox, Scene
from sayso.tools.shell.toolchains import Toolchains
from sayso.tools.threads import Watch

# Replacing a folder and masking one both need extended attributes, which not every file system has.
_TRIAL = "rm -r folder && mkdir folder && chmod 700 masked && ! test -e masked/file"


class Probe:
    """Each bubblewrap is tried once. Safe to use from worker threads."""

    def __init__(self, environment: Mapping[str, str], disk_folder: Path) -> None:
        self._environment = environment
        self._disk_folder = disk_folder
        self._tried: dict[str, Sandbox | str] = {}
        self._lock = threading.Lock()

    def sandbox(self, settings: Shell, workspace: str) -> Sandbox | str:
        """A sandbox, or why there is none."""
        if not seccomp.is_supported():
            return "there is none for this kind of processor"
        if workspace == "/":
            return "it cannot hold the whole file system"
        if mount := _mount_inside(workspace):
            return f"it cannot hold a workspace with another drive mounted inside, as {mount} is"
        bash = next(programs("bash", self._environment, workspace), None)
        if bash is None:
            return "bash is not installed"
        reason = "bubblewrap is not installed"
        own = os.path.join(sys.prefix, "bubblewrap", "bin", "bwrap")  # where the set-up puts one
        usual = [*programs("bwrap", self._environment, workspace), own]
        for bwrap in filter(shutil.which, [settings.bubblewrap] if settings.bubblewrap else usual):
            with self._lock:
                if bwrap not in self._tried:
                    self._tried[bwrap] = self._try(bwrap, os.path.realpath(bash))
            if isinstance(found := self._tried[bwrap], Sandbox):
                return found
            reason = found
        return reason

    def _try(self, bwrap: str, bash: str) -> Sandbox | str:
        for sandbox in (Sandbox(bwrap, bash), Sandbox(bwrap, bash, self._disk_folder)):
            if not (failure := self._failure_of(sandbox)):
                return sandbox
        if "Unknown option" in failure:
            return f"{bwrap} is older than version 0.11"
        return f"{bwrap} does not work here ({failure})"

    def _failure_of(self, sandbox: Sandbox) -> str:
        try:
            with tempfile.TemporaryDirectory(prefix="sayso-probe-") as temporary:
                workspace = os.path.realpath(temporary)
                for name in ("folder", "masked"):
                    Path(workspace, name).mkdir()
                    Path(workspace, name, "file").touch()
                mounts = Toolchains(self._environment, workspace, lambda _: True).mounts((), ())
                variables = sandbox_variables(self._environment)
                variables["PATH"] = f"/usr/bin:/bin:{variables['PATH']}"
                scene = Scene(workspace, mounts, variables, frozenset({f"{workspace}/masked"}))
                with sandbox.run(_TRIAL, scene, Shell(seconds=20), Audience(Watch(), lambda _: None)) as run:
                    return (run.ending.output.strip() or "its trial failed") if run.ending.code else ""
        except (OSError, ToolError) as error:
            return str(error)


def _mount_inside(workspace: str) -> str:
    """An overlay does not reach into other mounts, and the kernel refuses one that would uncover them."""
    start = os.fsencode(workspace).replace(b"\\", rb"\134").replace(b" ", rb"\040") + b"/"
    with open("/proc/self/mounts", "rb") as mounts:
        places = (line.split()[1] for line in mounts)
        return next((place.decode(errors="replace") for place in places if place.startswith(start)), "")
