"""Telling the model where the sandbox, and not the command, is behind what happened."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sayso.tools.shell.environment import within
from sayso.tools.shell.report import some_of
from sayso.tools.shell.sandbox import Aftermath, Scene

ASK_FOR_MORE = "If it needs more, call again with unconfined=true, which asks the user first."

_NO_RENAME = (
    "cannot rename an existing folder in one step, though plain `mv` works unless it is read-only "
    "(for git, then `git add -A`)"
)
_SIGNS = {
    "has no network, not even this machine's servers": (
        r"network is unreachable|could not resolve|name resolution|name or service not known|EAI_AGAIN"
        r"|ENOTFOUND|ENETUNREACH|ECONNREFUSED|connection refused|(failed to|couldn't|could not) connect"
        r"|dns error|network (connectivity is|was) disabled|no matching distribution|is the server running"
    ),
    "lets a command write only in the workspace": r"read-only file system|EROFS",
    _NO_RENAME: r"cross-device link|EXDEV|mv: cannot remove",
    "limits disk space": r"no space left on device|file too large|file size limit exceeded",
    "limits memory": r"MemoryError|cannot allocate|out of memory|memory exhausted|bad_alloc",
    "limits processes": r"fork: .*resource temporarily unavailable|can't start new thread",
    "gives no privileges, and cannot change files of other users or groups": (
        r"no new privileges|sudo: |value too large for defined data type|operation not permitted"
    ),
}
_MISSING = re.compile(
    r"no such file|not found|cannot (access|open|find)|ENOENT|does not exist", re.IGNORECASE
)
_REFUSED = re.compile(r"permission denied|EACCES", re.IGNORECASE)
_OUTSIDE_PATH = re.compile(r"(?<![\w.~/-])(?:~|\.\.|\.?[\w-]+(?=/bin/))?/[\w.@+/-]+")
_PROGRAMS_OWN = re.compile(r"\.(cache|npm|cargo|rustup|local|config|pyenv)|.*cache.*|hsperfdata.*|go")
_LOOKED_AT = 20_000  # characters at each end of the output


def sandbox_notes(aftermath: Aftermath, scene: Scene) -> list[str]:
    output = aftermath.ending.output
    if len(output) > 2 * _LOOKED_AT:
        output = output[:_LOOKED_AT] + output[-_LOOKED_AT:]
    causes = list(_masks_met(output, scene))
    # In a pipe or a list, a failure need not be the last word. But a long output may merely quote one.
    if aftermath.ending.code or output.count("\n") <= 10:
        causes += [cause for cause, signs in _SIGNS.items() if re.search(signs, output, re.IGNORECASE)]
        causes += _things_missed(output, scene)
    elif "Invalid cross-device link" in output:  # hardly ever quoted, and a baffling failure
        causes.append(_NO_RENAME)
    notes = [f"The sandbox may be the cause: it {'; it '.join(causes)}."] if causes else []
    if lost := list(islice(_written_elsewhere(aftermath, scene), 100)):
        notes.append(f"The sandbox discarded what was written outside the workspace: {some_of(lost)}.")
    return [*notes, ASK_FOR_MORE] if notes else []


def _masks_met(output: str, scene: Scene) -> Iterator[str]:
    refusals = "\n".join(filter(_REFUSED.search, output.splitlines()))
    met = (path for path in scene.masked if os.path.basename(path) in refusals)
    if names := sorted(os.path.relpath(path, scene.workspace) for path in met):
        yield f"masks secret and guarded files ({some_of(names)})"


def _things_missed(output: str, scene: Scene) -> Iterator[str]:
    """Judged without looking outside, since the answer would tell the model what exists there."""
    workspace = scene.workspace
    if "not a git repository" in output and any((x / ".git").exists() for x in Path(workspace, "x").parents):
        yield "does not show a git repository that lies outside the workspace"
    complaints = "\n".join(line[:500] for line in output.splitlines() if _MISSING.search(line))
    paths = (os.path.join(workspace, path.replace("~", "/~")) for path in _OUTSIDE_PATH.findall(complaints))
    places = (os.path.normpath(path) for path in paths)
    outside = (x for x in places if not within(x, "/usr") and not within(x, "/bin"))
    if any(not within(place, workspace) or _leads_outside(place, workspace) for place in outside):
        yield "shows only the workspace, the system's programs and the toolchains on PATH"


def _leads_outside(path: str, workspace: str) -> bool:
    return not within(os.path.realpath(path), workspace)


def _written_elsewhere(aftermath: Aftermath, scene: Scene) -> Iterator[str]:
    mount_points = set(scene.mounts)
    for place, stand_in in aftermath.elsewhere.items():
        if place in ("/var/tmp", "/dev/shm"):
            continue
        for folder, folders, files in os.walk(stand_in):
            if folder == stand_in:
                folders[:] = [name for name in folders if not _PROGRAMS_OWN.fullmatch(name)]
            paths = (place + os.path.join(folder, name)[len(stand_in) :] for name in files)
            yield from (path for path in paths if path not in mount_points)
