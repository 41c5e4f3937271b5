"""One commit of a git repository as a zip file. Nothing is checked out, so nothing in it can run."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sayso.knowledge.skills.format import SkillError
from sayso.text import shorten

MOST_BYTES = 300_000_000
MOST_SECONDS = 300

_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*(://|::)|[\w.-]+@[\w.-]+:", re.IGNORECASE)
_ALLOWED_ADDRESS = re.compile(r"(https|ssh)://\w\S*|file://.+|\w[\w.-]*@\w[\w.-]*:[^\s-]\S*")
_WITH_PASSWORD = re.compile(r"https://[^/]*@|ssh://[^/]*:[^/]*@")
_REVISION = re.compile(r"\w[\w./+-]*")
# What git needs to find the user's own set-up for private repositories. No key of Sayso's is among them.
_PASSED_ON = """
    PATH HOME USERPROFILE HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA PROGRAMDATA SYSTEMROOT TEMP TMP TMPDIR
    XDG_CONFIG_HOME DBUS_SESSION_BUS_ADDRESS SSH_AUTH_SOCK GIT_SSH_COMMAND GIT_SSL_CAINFO SSL_CERT_FILE
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
"""


def is_git_address(source: str) -> bool:
    return bool(_ADDRESS.match(source))


async def export(source: str, revision: str, archive: Path, environment: Mapping[str, str]) -> str:
    """Write `archive`, using its folder to work in. Returns the commit that `revision` stood for."""
    if not is_git_address(source):
        source = Path(os.path.expanduser(source)).resolve().as_uri()
    if _WITH_PASSWORD.match(source):
        raise SkillError("Leave the user name and password out of the address. Git's own sign-in is used.")
    if not _ALLOWED_ADDRESS.fullmatch(source):
        raise SkillError("A git address must start with https://, ssh://, file:// or user@host:.")
    if revision and not _REVISION.fullmatch(revision):
        raise SkillError(f"{shorten(revision, 80)} is not the name of a commit, a tag or a branch.")
    git = _Git(archive.parent, environment)
    await git.run("init", "--bare", "--template=")
    try:
        await git.run("fetch", "--depth=1", "--no-tags", "--no-auto-gc", "--", source, revision or "HEAD")
    except SkillError as error:
        if re.fullmatch(r"[0-9a-f]{6,39}", revision):
            raise SkillError(f"{error} A commit must be given with all its 40 characters.") from None
        raise
    commit = await git.run("rev-parse", "--verify", "FETCH_HEAD^{commit}")
    # The repository's own attributes could name a filter program, or change and hide files.
    (git.folder / "info").mkdir(exist_ok=True)
    (git.folder / "info/attributes").write_text("* -filter -text -ident -export-ignore -export-subst\n")
    await git.run("archive", "--format=zip", "-0", f"--output={archive}", commit)
    return commit


class _Git:
    def __init__(self, staging: Path, environment: Mapping[str, str]) -> None:
        self.folder = staging / "repository"
        self._staging = staging
        self._deadline = time.monotonic() + MOST_SECONDS
        self._environment = {x: value for x, value in environment.items() if x.upper() in _PASSED_ON.split()}
        self._environment |= {"GIT_ALLOW_PROTOCOL": "https:ssh:file", "GIT_TERMINAL_PROMPT": "0"}
        program = shutil.which("git", path=environment.get("PATH"))
        if program is None or not os.path.isabs(program):
            raise SkillError("Git is not installed. Install it, or download the skill as a zip file.")
        self._program = program

    async def run(self, *arguments: str) -> str:
        process = await asyncio.create_subprocess_exec(
            *(self._program, f"--git-dir={self.folder}", "-c", f"core.hooksPath={os.devnull}", *arguments),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self._staging,
            env=self._environment,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        talking = asyncio.ensure_future(process.communicate())
        try:
            while not talking.done():
                await asyncio.wait([talking], timeout=0.25)
                if await asyncio.to_thread(_size_of, self._staging) > MOST_BYTES:
                    advice = "Download the skill's folder, and install that."
                    raise SkillError(f"The repository is over {MOST_BYTES // 10**6} MB. {advice}")
                if time.monotonic() > self._deadline:
                    raise SkillError(f"Git did not finish within {MOST_SECONDS // 60} minutes.")
        finally:
            if not talking.done():
                _end(process)
                await asyncio.wait([talking], timeout=5)
        output, errors = (stream.decode(errors="replace").strip() for stream in talking.result())
        if process.returncode:
            raise SkillError(f"Git could not get it: {shorten(errors, 400).rstrip('.')}.")
        return output


def _end(process: asyncio.subprocess.Process) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)  # with the helper that does the downloading


def _size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # git renames its files as it goes
                total += os.path.getsize(os.path.join(parent, name))
    return total
