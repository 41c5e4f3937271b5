"""Running an approved command on the machine itself. Whatever it starts ends with it."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sayso.settings.shell import Shell
from sayso.tools.contract import ToolError
from sayso.tools.shell.environment import programs, unconfined_variables
from sayso.tools.shell.process import Audience, Ending, follow, guardian

LEFT_RUNNING = "[What the command left running in the background was ended.]"

# A daemon leaves the process group, but keeps the mark in its environment. Exits with 0 if any were left.
_END_TREE = """
read -r group; read -r _
marked() {
    if [ -e /proc/self/environ ]; then grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3
    else ps -axwwE -o pid= -o command= | awk -v id="${1#*=}" \\
        'index($0, "_RUN=" id) && !/-guardian/ {print $1}'
    fi
}
signal() {
    found=1
    for id in ${group:+-$group} $(marked "$2"); do kill -s "$1" -- "$id" && found=0; done
    return $found
}
signal TERM "$1" || exit 1
sleep 0.2
for _ in 1 2 3; do signal KILL "$1" || break; done
exit 0
"""
# Through a variable, the command's text meets no second round of quoting.
_POWERSHELL = (
    "$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); "
    "$ProgressPreference = 'SilentlyContinue'; Invoke-Expression $env:SAYSO_COMMAND; "
    "if ($LASTEXITCODE) { exit $LASTEXITCODE } elseif ($Error.Count) { exit 1 }"
)

# The process, and what ends its tree and says whether anything was still running.
Started = tuple["subprocess.Popen[bytes]", Callable[[], bool]]


def run_unconfined(
    command: str, workspace: str, environment: Mapping[str, str], limits: Shell, audience: Audience
) -> Ending:
    audience.watch.raise_if_cancelled()
    left: list[bool] = []
    with _started(command, workspace, unconfined_variables(environment)) as (process, end_tree):
        ending = follow(
            process,
            audience,
            seconds=limits.unconfined_seconds,
            output_megabytes=limits.output_megabytes,
            end_tree=lambda: left.append(end_tree()),
        )
    if any(left) and not ending.exceeded:
        return replace(ending, output=f"{ending.output}{LEFT_RUNNING}\n")
    return ending


def _spawn(
    words: list[str], workspace: str, variables: dict[str, str], **options: Any
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            words,
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=workspace,
            env=variables,
            **options,
        )
    except OSError as error:
        raise ToolError(f"The command could not be started: {error}.") from error


if sys.platform == "win32":

    @contextmanager
    def _started(command: str, workspace: str, variables: dict[str, str]) -> Iterator[Started]:
        from sayso.tools.shell.windows_job import SUSPENDED, Job

        system = os.environ.get("SYSTEMROOT", r"C:\Windows")
        shell = os.path.join(system, "System32", "WindowsPowerShell", "v1.0", "powershell.exe")
        words = [shell, "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]
        variables = variables | {"SAYSO_COMMAND": command, "PYTHONIOENCODING": "utf-8"}
        with Job() as job:
            process = _spawn(
                words, workspace, variables, creationflags=SUSPENDED | subprocess.CREATE_NO_WINDOW
            )
            job.adopt(process)
            yield process, job.end

else:

    @contextmanager
    def _started(command: str, workspace: str, variables: dict[str, str]) -> Iterator[Started]:
        shell = next(programs("bash", variables, workspace), "/bin/sh")
        mark = os.urandom(16).hex()
        with guardian(_END_TREE, f"SAYSO_RUN={mark}") as guard:
            leash = guard.stdin
            assert leash is not None
            variables = variables | {"SAYSO_RUN": mark, "PWD": workspace}
            process = _spawn([shell, "-c", "--", command], workspace, variables, start_new_session=True)
            leash.write(b"%d\n" % process.pid)

            def end_tree() -> bool:
                leash.close()
                return guard.wait() == 0

            yield process, end_tree
