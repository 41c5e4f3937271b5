import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.programs import conda_programs


def outside(workspace, command):
    return subprocess.run(
        command, shell=True, cwd=workspace, check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture
def uv():
    return conda_programs("uv")


@pytest.fixture
def repository(terminal, workspace):
    (workspace / "a.txt").write_text("one\n")
    (workspace / "test.key").write_text("made-up key\n")
    outside(workspace, "touch -d yesterday *; git init -qb main && git add . && git commit -qm First")
    return workspace


@pytest.mark.timeout(600)
async def test_pytest_runs_in_a_uv_virtualenv(uv, terminal, workspace, user_home, monkeypatch):
    # An interpreter where uv keeps those that it downloads: in the home folder, and not on PATH.
    managed = user_home / ".local/share/uv/python/cpython"
    (managed / "bin").mkdir(parents=True)
    python = shutil.copy(os.path.realpath(sys.executable), managed / "bin/python3")
    (managed / "lib").symlink_to(Path(sys.base_prefix, "lib"))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{uv}")
    outside(workspace, f"uv venv --no-config --offline --python {python}")
    packages = next(workspace.glob(".venv/lib/*/site-packages"))
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        shutil.copytree(Path(sysconfig.get_path("purelib"), name), packages / name)
    shutil.copy(Path(sysconfig.get_path("purelib"), "py.py"), packages)
    (workspace / "test_it.py").write_text("def test_it(tmp_path):\n    (tmp_path / 'a').touch()\n")

    direct = await terminal.unasked(".venv/bin/python -m pytest -q")
    through_uv = await terminal.unasked("uv run python -m pytest -q")

    assert "1 passed" in direct and "1 passed" in through_uv
    assert "sandbox" not in direct
    assert sorted(os.listdir(workspace)) == [".venv", "test_it.py"]


async def test_a_commit_has_the_users_name_and_is_summarised(terminal, chat, repository, user_home):
    (repository / "a.txt").write_text("two\n")
    (repository / "mine.swp").touch()
    (user_home / ".config/git").mkdir(parents=True)
    (user_home / ".config/git/ignore").write_text("*.swp\n")

    card = await terminal.card("git add -A && git commit -m Second")

    preview = card.approval.preview
    assert "Git's own data" in preview.text and "refs/heads/main" in preview.text and "@@" not in preview.text
    assert not preview.warnings
    await terminal.approve(card)
    shown = outside(repository, "git fsck --strict; git status --short; git show --name-only --format=%an")
    assert shown.split("\n") == ['Sample "Sam" User', "", "a.txt", ""]

    await chat.session.undo()
    assert outside(repository, "git log --format=%s; git status --short") == "First\n M a.txt\n"


@pytest.mark.parametrize("version", [2, 4])
async def test_looking_at_a_repository_asks_nobody_but_staging_does(terminal, repository, version):
    outside(repository, f"git update-index --index-version {version}; touch a.txt")
    index = (repository / ".git/index").read_bytes()

    assert (
        await terminal.unasked("git status --short; git diff; git log --format=%s") == "Exit code 0.\nFirst"
    )
    assert (repository / ".git/index").read_bytes() == index
    await terminal.card("git update-index --chmod=+x a.txt")


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("git config core.pager evil", "+\tpager = evil"),
        ("echo evil > .git/hooks/pre-commit", "+evil"),
        ("mkdir -p .git/modules/a/refs; echo evil > .git/modules/a/refs/config", "+evil"),
        ("rm -r .git/hooks; ln -s ../tools .git/hooks", "a link to ../tools"),
    ],
)
async def test_hooks_and_config_are_flagged_and_shown(terminal, repository, command, shown):
    preview = (await terminal.card(command)).approval.preview

    assert any("hooks or config" in warning for warning in preview.warnings)
    assert shown in preview.text


async def test_the_rest_of_the_users_git_settings_stay_out(terminal, repository, user_home):
    with (user_home / ".gitconfig").open("a") as file:
        file.write("[http]\nextraHeader = made-up words\n")

    result = await terminal.unasked("git config --list")

    assert "sam@example.com" in result and "made-up" not in result


@pytest.mark.parametrize("command", ["git mv d e", "git mv d e; seq 30"])
async def test_a_folder_rename_that_the_overlay_refuses_is_explained(terminal, repository, command):
    outside(repository, "mkdir d; touch d/a; git add d")

    assert "plain `mv` works" in await terminal.unasked(command)


async def test_a_library_is_not_masked_for_its_names(terminal, workspace):
    packages = workspace / ".venv/lib/site-packages"
    for name in ("cloud/credentials/__init__.py", "certifi/cacert.pem", "cloud/credentials/own.key"):
        (packages / name).parent.mkdir(parents=True, exist_ok=True)
        (packages / name).write_text("text")

    result = await terminal.unasked("grep -rls text .venv | sort | xargs basename -a")

    assert result == "Exit code 0.\ncacert.pem\n__init__.py"


async def test_packing_branches_is_no_change_to_them_and_deleting_a_packed_one_is(terminal, repository):
    outside(repository, "git branch topic")

    packing = await terminal.card("git pack-refs --all")
    assert "refs/heads" not in packing.approval.preview.text
    await terminal.approve(packing)

    text = (await terminal.card("git branch -D topic")).approval.preview.text
    commit = outside(repository, "git rev-parse topic")[:10]
    assert f"refs/heads/topic: {commit} → none" in text and "refs/heads/main" not in text
