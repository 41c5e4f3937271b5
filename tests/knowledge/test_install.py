import os
import stat
import subprocess
import zipfile

import pytest

from sayso.knowledge.skills import Skills, git, install
from sayso.knowledge.skills.format import SkillError
from sayso.knowledge.skills.install import AlreadyInstalled
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders


def manifest(name, description="Does it."):
    return f"---\nname: {name}\ndescription: {description}\n---\nSteps."


@pytest.fixture
def skills(home, tmp_path):
    return Skills(SettingsFile(home), Folders(home, home, ""), os.environ | {"HOME": str(tmp_path)})


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return str(folder)


def zipped(folder, files):
    with zipfile.ZipFile(folder / "pack.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return str(folder / "pack.zip")


def tree(folder):
    return sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file())


def commit(folder, files):
    def run(*arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.check_output(command, cwd=folder, text=True).strip()

    write(folder, files)
    run("init", "-q")
    run("add", ".")
    run("commit", "-qm", "Change")
    return run("rev-parse", "HEAD")


async def test_a_folder_is_copied_replaced_on_request_and_removed(skills, tmp_path):
    source = write(tmp_path / "My Skill", {"SKILL.md": manifest("bills"), "old.txt": "", ".env": "PRIVATE"})
    assert await skills.install(source) == ["bills"]
    assert tree(skills.folder) == ["bills/.origin.json", "bills/SKILL.md", "bills/old.txt"]

    newer = zipped(tmp_path, {"SKILL.md": manifest("bills", "Newer.")})
    with pytest.raises(AlreadyInstalled, match="bills"):
        await skills.install(newer)
    await skills.install(newer, overwrite=True)
    [row] = await skills.list()
    assert (row.description, row.origin.source) == ("Newer.", newer)
    assert tree(skills.folder) == ["bills/.origin.json", "bills/SKILL.md"]

    await skills.remove(row.path)
    assert list(skills.folder.iterdir()) == []


async def test_a_zip_can_hold_several_and_one_can_be_chosen(skills, tmp_path):
    files = {"main/a/SKILL.md": manifest("a"), "main\\b\\SKILL.md": manifest("../../b")}
    source = zipped(tmp_path, files | {"__MACOSX/main/a/SKILL.md": "junk", "main/README.md": ""})

    assert await skills.install(source, subfolder="main/b") == ["b"]
    assert await skills.install(source, overwrite=True) == ["a", "b"]


def link():
    member = zipfile.ZipInfo("link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("../../../../escaped.txt", "", "could lead out"),
        ("..\\..\\..\\..\\escaped.txt", "", "could lead out"),
        ("/escaped.txt", "", "could lead out"),
        ("C:/escaped.txt", "", "could lead out"),
        (link(), "..", "is a link"),
        pytest.param("large.txt", "0" * 20_000, "can have", id="large"),
        ("deep/" * 40 + "file", "", "deep"),
    ],
)
async def test_a_bad_zip_leaves_nothing(skills, tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(install, "MOST_BYTES", 10_000)
    source = zipped(tmp_path, {"SKILL.md": manifest("bad"), name: content})

    with pytest.raises(SkillError, match=cause):
        await skills.install(source)

    assert tree(tmp_path) == ["pack.zip"]


async def test_what_is_no_skill_is_explained(skills, tmp_path):
    linked = write(tmp_path / "linked", {"SKILL.md": manifest("linked")})
    (tmp_path / "linked/all").symlink_to(tmp_path)
    causes = {
        linked: "is a link",
        write(tmp_path / "two", {"a/SKILL.md": manifest("a"), "b/SKILL.md": "Text"}): "b: SKILL.md must",
        write(tmp_path / "none", {"notes.txt": "Text"}): "No SKILL.md",
        str(tmp_path / "none/notes.txt"): "not a zip",
        str(tmp_path / "missing"): "no folder or zip",
        " ": "Give a folder",
    }
    for source, cause in causes.items():
        with pytest.raises(SkillError, match=cause):
            await skills.install(source)
    assert list(skills.folder.iterdir()) == []


async def test_git_gives_the_pinned_commit_and_runs_nothing(skills, tmp_path):
    repository, ran = tmp_path / "repository", tmp_path / "ran"
    attributes = "* filter=planted\nrun.sh export-ignore"
    first = commit(
        repository, {"SKILL.md": manifest("a", "First."), "run.sh": "", ".gitattributes": attributes}
    )
    second = commit(repository, {"SKILL.md": manifest("a", "Second.")})
    write(tmp_path, {"hooks/reference-transaction": f"#!/bin/sh\ntouch {ran}"})
    (tmp_path / "hooks/reference-transaction").chmod(0o755)
    planted = f'[filter "planted"]\nsmudge = touch {ran.as_posix()}\n'
    write(tmp_path, {".gitconfig": f"{planted}[core]\nhooksPath = {tmp_path.as_posix()}/hooks"})

    await skills.install(repository.as_uri(), first)
    [row] = await skills.list()
    assert (row.description, row.origin.commit) == ("First.", first)
    assert tree(skills.folder) == ["a/.origin.json", "a/SKILL.md", "a/run.sh"]

    await skills.install(repository.as_uri(), overwrite=True)
    assert (await skills.list())[0].origin.commit == second
    assert not ran.exists()


async def test_git_is_given_no_option_and_no_other_transport(skills, tmp_path, monkeypatch):
    pinned = commit(tmp_path / "repository", {"SKILL.md": manifest("a")})
    address, ran = (tmp_path / "repository").as_uri(), tmp_path / "ran"
    causes = {
        (f"ext::touch {ran}", ""): "must start with",
        ("ssh://-oProxyCommand=true/x", ""): "must start with",
        (f"--upload-pack=touch {ran}", "main"): "could not get",
        ("https://me:password@127.0.0.1:1/x", ""): "Leave the user name",
        (address, f"--upload-pack=touch {ran}"): "not the name of a commit",
        (address, "no-such-tag"): "could not get",
        (address, pinned[:8]): "40 characters",
    }
    for (source, revision), cause in causes.items():
        with pytest.raises(SkillError, match=cause):
            await skills.install(source, revision)
    monkeypatch.setattr(git, "MOST_BYTES", 200)
    with pytest.raises(SkillError, match="repository is over"):
        await skills.install(address)
    assert not ran.exists()
    assert list(skills.folder.iterdir()) == []
