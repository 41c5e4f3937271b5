import os
import shutil
from contextlib import suppress

import psutil
import pytest

from sayso.settings.shell import Shell
from tests.support.sandbox import Terminal, path_with_bubblewrap


@pytest.fixture
def user_home(tmp_path, monkeypatch):
    folder = tmp_path / "user"
    folder.mkdir()
    (folder / ".gitconfig").write_text('[user]\nname = "Sample \\"Sam\\" User"\nemail = sam@example.com\n')
    monkeypatch.setenv("HOME", str(folder))
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    return folder.resolve()


@pytest.fixture
def terminal(monkeypatch, request, chat, model):
    monkeypatch.setenv("PATH", path_with_bubblewrap())
    request.getfixturevalue("user_home")
    return Terminal(chat, model)


@pytest.fixture
def sleepers(workspace):
    """Finds the processes that run ./nap, which sleeps under a name of this test's own."""
    if os.name == "nt":
        pytest.skip("the commands are written for bash")
    name = f"nap{os.urandom(4).hex()}"
    script = workspace / "nap"
    script.write_text(f'#!/bin/bash\nexec -a {name} "{shutil.which("bash")}" -c "sleep 60; :"\n')
    script.chmod(0o755)

    def find():
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] * (process.cmdline()[:1] == [name])
        return found

    return find


@pytest.fixture
def without_nesting(terminal, chat, tmp_path):
    """A bubblewrap that refuses the outer namespace, so that scratch space must go on disk."""
    wrapper = tmp_path / "bwrap"
    real = shutil.which("bwrap")
    wrapper.write_text(f'#!/bin/sh\n[ "$1" = --unshare-user ] && exit 1\nexec "{real}" "$@"\n')
    wrapper.chmod(0o755)
    chat.settings.update(shell=Shell(bubblewrap=str(wrapper)))
    return str(wrapper)
