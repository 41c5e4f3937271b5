import shutil
import subprocess

import pytest

from tests.support.model import say
from tests.ui.tools_page.pages import ask, click_row, open_section, refused, see_row, submit, tick


def write_skill(folder, body="Count the tea."):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(
        f"---\nname: {folder.name}\ndescription: For {folder.name}.\n---\n{body}"
    )
    return folder


def install(sayso, source, revision=""):
    open_section(sayso, "Skills")
    sayso.click("Install…")
    sayso.fill("Source", str(source))
    sayso.fill("Revision", revision)
    sayso.click("Install")


def instructions(sayso, model, answer):
    model.script(say(answer))
    ask(sayso, "Hello")
    sayso.see(answer)
    return model.requests[-1]["messages"][0]["content"]


def test_a_skill_is_installed_replaced_switched_off_and_removed(sayso, model, tmp_path):
    source = write_skill(tmp_path / "source/stocktake")
    install(sayso, source)
    sayso.see("Count the tea.")
    assert "For stocktake." in instructions(sayso, model, "One.")

    write_skill(source, "Weigh the tea.")
    install(sayso, shutil.make_archive(tmp_path / "skills", "zip", source.parent))
    sayso.click("Replace those that are installed already")
    submit(sayso, "Install")
    sayso.see("Weigh the tea.")

    tick(sayso, "Skills", "stocktake")
    assert "For stocktake." not in instructions(sayso, model, "Two.")

    open_section(sayso, "Skills")
    sayso.click("Remove…")
    sayso.click("Remove")
    sayso.see("No skills yet")
    assert source.exists()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_skill_is_installed_at_its_revision(sayso, tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=repository, text=True).strip()

    repository = write_skill(tmp_path / "repository/stocktake").parent
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"], ["tag", "v1"]):
        git(*command)
    write_skill(repository / "stocktake", "A later text.")
    git("commit", "-qam", "Second")

    install(sayso, repository.as_uri(), "v1")

    sayso.see(f"at commit {git('rev-parse', 'v1')[:12]}")
    sayso.see("Count the tea.")


def test_a_skill_that_does_not_load_says_why(sayso):
    (write_skill(sayso.engine.skills.folder / "broken") / "SKILL.md").write_text("No front matter")
    open_section(sayso, "Skills")

    click_row(sayso, "Skills", "broken, on, Does not load")
    sayso.see("must start with its name and description")


def test_a_workspace_is_read_then_trusted_then_revoked(sayso, model, workspace):
    write_skill(workspace / ".agents/skills/brewing", "Steep for three minutes.")
    (workspace / "AGENTS.md").write_text("Answer in French.")
    open_section(sayso, "Skills")
    sayso.see("offers 1 skill and AGENTS.md")
    sayso.click("Review…")
    sayso.see("Answer in French.")
    sayso.choose("File", "Skill 1 of 1: brewing")
    sayso.see("Steep for three minutes.")

    (workspace / "AGENTS.md").write_text("Answer in German.")
    assert "These files have changed meanwhile" in refused(sayso, "Trust this workspace")
    sayso.click("Cancel")
    assert "Answer in" not in instructions(sayso, model, "One.")

    open_section(sayso, "Skills")
    sayso.click("Review…")
    sayso.see("Answer in German.")
    submit(sayso, "Trust this workspace")
    see_row(sayso, "Skills", "brewing, on, From the workspace")
    assert "Answer in German." in instructions(sayso, model, "Two.")

    open_section(sayso, "Skills")
    sayso.click("Revoke trust")
    assert "Answer in German." not in instructions(sayso, model, "Three.")
