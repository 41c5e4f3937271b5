import os
from pathlib import Path

import pytest

from sayso.journal import events as ev
from sayso.journal.values import RunOptions
from sayso.knowledge.skills import Skills
from sayso.knowledge.skills.format import SkillError, read_skill
from tests.support.model import call, calls, say

SHARED = Path(__file__).parents[3] / "shared" / "data" / "skills"
INVOICES = "---\nname: invoices\ndescription: Writes café invoices.\n---\n\nNumber them from 1001.\n"


def put(folder, content=INVOICES, **files):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_bytes(content if isinstance(content, bytes) else content.encode())
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def instructions(model):
    return model.requests[-1]["messages"][0]["content"]


def offered(model):
    return [tool["function"]["name"] for tool in model.requests[-1]["tools"]]


@pytest.mark.parametrize(
    "content",
    [
        INVOICES.encode("utf-8-sig"),
        INVOICES.encode("utf-16"),
        INVOICES.encode("cp1252"),
        INVOICES.replace("\n", "\r\n"),
        INVOICES.replace("\n", "  \r"),
        "\n\n" + INVOICES,
        INVOICES.replace("name: invoices", "name: Invoices # a comment\nargument-hint: [who] [sum]"),
        INVOICES.replace("name: invoices\n", "metadata:\n  name: other\n"),
        INVOICES.replace("Writes café", ">-\n  Writes\n\n  café"),
        INVOICES.replace("Writes café invoices.", '"Writes caf\\u00e9 invoices."'),
        INVOICES.replace("Writes café", "\n  Writes\n  café"),
    ],
)
def test_a_skill_loads_as_people_save_it(tmp_path, content):
    skill = read_skill(put(tmp_path / "invoices", content))

    assert (skill.name, skill.description) == ("invoices", "Writes café invoices.")
    assert skill.body == "Number them from 1001."


@pytest.mark.parametrize(
    "text", ["Use when: asked", "For issue #12", "[beta] Bills", '"Bills" and more', "no"]
)
def test_a_description_is_taken_as_written(tmp_path, text):
    assert read_skill(put(tmp_path, f"---\ndescription: {text}\n---")).description == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Just text", "between two lines"),
        ("---\nname: x\n", "between two lines"),
        ("---\nname: x\ndescription:\n---\n", "no description"),
        ("---\ndescription: >\nname: x\n---\n", "no description"),
        (b"\0\1\2\3\0\0\0", "not text"),
        pytest.param(INVOICES + "x" * 300_000, "over 256 KB", id="large"),
    ],
)
def test_a_skill_that_cannot_load_says_why(tmp_path, content, cause):
    with pytest.raises(SkillError, match=cause):
        read_skill(put(tmp_path, content))


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")
async def test_published_skills_load(chat, model):
    names = await chat.engine.skills.install(str(SHARED))
    theme = ("load_skill", {"name": "theme-factory", "file": "themes/arctic-frost.md"})
    model.script(calls(*(("load_skill", {"name": name}) for name in names), theme), say("Done."))

    await chat.ask()

    assert names == sorted(os.listdir(SHARED))
    assert set(chat.statuses) == {"ok"}
    for name, result in zip(names, model.results(), strict=False):
        assert (SHARED / name / "SKILL.md").read_text(encoding="utf-8").split("---", 2)[2].strip() in result


async def test_only_the_description_is_sent_until_it_is_loaded(chat, model, home):
    model.script(say("Hello."), call("load_skill", name="invoices"), say("Done."))
    await chat.ask()
    assert "load_skill" not in offered(model)

    put(home / "skills/invoices", **{"rates.csv": "day,400"})
    await chat.ask()

    assert "- invoices: Writes café invoices." in instructions(model)
    assert b"1001" not in model.bodies[1]
    assert "Number them from 1001." in model.results()[0]
    assert "rates.csv" in model.results()[0]


async def test_a_long_skill_arrives_whole(chat, model, home):
    put(home / "skills/invoices", INVOICES + "A rule to follow.\n" * 1000 + "The last rule.")
    model.script(call("load_skill", name="invoices"), say("Done."))

    await chat.ask()

    assert "The last rule." in model.results()[0]


async def test_its_files_can_be_read_and_nothing_else(chat, model, home):
    folder = put(home / "skills/invoices", **dict.fromkeys([".env", "id_rsa"], "PRIVATE"), rates="day,400")
    (home / "private.txt").write_text("PRIVATE")
    (folder / "link").symlink_to(home / "private.txt")
    (folder / "up").symlink_to(home)
    outside = [
        "../../private.txt",
        "..\\..\\private.txt",
        str(home / "private.txt"),
        "link",
        "up/private.txt",
    ]
    files = ["./rates", *outside, ".env", "id_rsa", "a\0b", "."]
    model.script(calls(*(("load_skill", {"name": "invoices", "file": x}) for x in files)), say("Done."))

    await chat.ask()

    assert chat.results[0] == "day,400"
    assert set(chat.statuses[1:]) == {"error"}
    assert b"PRIVATE" not in model.bodies[-1]


async def test_allowed_tools_grants_nothing(chat, model, home):
    put(home / "skills/invoices", INVOICES.replace("name:", "allowed-tools: write_file Write\nname:"))
    model.script(call("load_skill", name="invoices"), call("write_file", path="a.txt", content="a"))

    chat.send("/invoices")

    assert (await chat.card()).tool == "write_file"


async def test_a_workspace_steers_the_model_only_while_it_is_trusted(chat, model, home, workspace):
    put(home / "skills/invoices")
    put(workspace / ".agents/skills/invoices", INVOICES.replace("café", "project"))
    (workspace / "CLAUDE.md").write_text("Answer in Welsh.")
    (workspace / "AGENTS.md").symlink_to("CLAUDE.md")
    skills = chat.engine.skills
    model.script(say("One."), say("Two."), say("Three."))

    await chat.ask()
    offer = await skills.offer_of(str(workspace))
    assert "Welsh" not in instructions(model) and "project" not in instructions(model)
    assert ([skill.name for skill in offer.skills], offer.guide) == (["invoices"], "Answer in Welsh.")

    chat.settings.update_workspace(str(workspace), trusted=True)
    await chat.ask()
    assert "Welsh" in instructions(model) and "project invoices" in instructions(model)
    assert [bool(row.problem) for row in await skills.list(str(workspace))] == [False, True]
    assert await skills.offer_of(str(workspace)) is None

    chat.settings.update_workspace(str(workspace), trusted=False)
    await chat.ask()
    assert instructions(model) == model.requests[0]["messages"][0]["content"]


async def test_a_trusted_workspace_cannot_link_to_other_things(chat, model, workspace, tmp_path):
    (workspace / ".env").write_text("PRIVATE")
    (workspace / "AGENTS.md").symlink_to(".env")
    put(tmp_path / "elsewhere/skills/invoices")
    (workspace / ".claude").symlink_to(tmp_path / "elsewhere")
    chat.settings.update_workspace(str(workspace), trusted=True)
    model.script(say("Hello."))

    await chat.ask()

    assert b"PRIVATE" not in model.bodies[0] and b"invoices" not in model.bodies[0]
    assert "AGENTS.md is a link" in chat.told(ev.Noticed)[0].text


async def test_the_list_has_errors_and_a_skill_can_be_switched_off(chat, model, home):
    put(home / "skills/invoices")
    put(home / "skills/broken", "No front matter")
    (home / "skills/README.md").write_text("Not a skill")
    skills = chat.engine.skills
    model.script(say("Hello."))

    skills.set_enabled("invoices", False)
    await chat.ask("/invoices")

    broken, invoices = await skills.list()
    assert "between two lines" in broken.problem
    assert (invoices.enabled, invoices.problem) == (False, "")
    assert "load_skill" not in offered(model) and b"1001" not in model.bodies[0]
    skills.set_enabled("invoices", True)
    assert [x.name for x in await chat.engine.outfitter.slash_commands(chat.options)] == ["invoices"]


async def test_sayso_home_keeps_the_users_other_skills_out(chat, tmp_path):
    folder = put(tmp_path / ".claude/skills/invoices")
    usual = Skills(chat.settings, chat.folders, {"HOME": str(tmp_path)})
    apart = Skills(chat.settings, chat.folders, {"HOME": str(tmp_path), "SAYSO_HOME": "elsewhere"})

    assert [tool.name for tool in await usual.tools(RunOptions())] == ["load_skill"]
    assert await apart.list() == []
    with pytest.raises(SkillError, match="did not install"):
        await usual.remove((await usual.list())[0].path)
    assert folder.is_dir()
