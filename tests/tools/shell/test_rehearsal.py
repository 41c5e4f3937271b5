import os

import pytest

from sayso.journal import events as ev
from sayso.settings.rules import Rule
from tests.support.chat import eventually


def streamed(chat):
    return "".join(event.output for event in chat.told(ev.CallProgress))


async def test_a_command_that_changes_nothing_runs_unasked(terminal, workspace):
    (workspace / "a.txt").write_text("hello\n")

    result = await terminal.unasked("pwd; cat a.txt; touch a.txt; echo oops >&2; exit 3")

    assert result == f"Exit code 3.\n{workspace}\nhello\noops"


async def test_changes_are_shown_then_applied_then_undone(terminal, chat, workspace):
    (workspace / "a.txt").write_text("one\n")
    (workspace / "old.txt").write_text("bye\n")

    card = await terminal.card("echo two >> a.txt; rm old.txt; mkdir d; ln -s ../a.txt d/link; echo ready")

    preview = card.approval.preview
    assert preview.lead.startswith("$ echo two") and preview.lead.endswith("\nready")
    assert all(line in preview.text for line in ("+two", "-bye", "d/link: created, a link to ../a.txt"))
    assert preview.undoable and not preview.warnings
    assert sorted(os.listdir(workspace)) == ["a.txt", "old.txt"]

    finished = await terminal.approve(card)
    assert finished.result == "Exit code 0. It changed a.txt; created d/link; deleted old.txt.\nready"
    assert (workspace / "d/link").read_text() == "one\ntwo\n"

    await chat.session.undo()
    assert {x.name: x.read_text() for x in workspace.iterdir()} == {"a.txt": "one\n", "old.txt": "bye\n"}


async def test_approval_after_a_restart_applies_what_was_shown(terminal, chat, workspace):
    card = await terminal.card("echo $RANDOM-$RANDOM-$RANDOM | tee luck.txt")
    shown = card.approval.preview.lead.splitlines()[-1]
    (workspace / "unrelated.txt").write_text("mine")

    await chat.restart()
    chat.session.resume(chat.options)
    await terminal.approve(await chat.card())

    assert (workspace / "luck.txt").read_text() == f"{shown}\n"
    assert streamed(chat) == f"{shown}\n"


@pytest.mark.parametrize(
    ("command", "edited"), [("echo more >> d/a.txt", "d/a.txt"), ("rm -r d", "d/new.txt")]
)
async def test_an_edit_while_the_card_waits_brings_a_fresh_card(terminal, chat, workspace, command, edited):
    (workspace / "d").mkdir()
    (workspace / "d/a.txt").write_text("one\n")
    card = await terminal.card(command)
    (workspace / edited).write_text("mine\n")

    chat.session.approve(card.id)

    await eventually(lambda: card.approval.notice)
    assert "mine" in card.approval.preview.text
    assert (workspace / edited).read_text() == "mine\n"


@pytest.mark.parametrize(("edit", "expected"), [("mine\n", "mine\nmore\n"), (None, "more\n")])
async def test_an_edit_during_the_rehearsal_is_not_lost(terminal, chat, workspace, edit, expected):
    file = workspace / "a.txt"
    file.write_text("one\n")
    terminal.start("echo more >> a.txt; echo waiting; until ls | grep -q go; do sleep 0.01; done")
    await eventually(lambda: "waiting" in streamed(chat))

    file.write_text(edit) if edit else file.unlink()
    (workspace / "go").touch()

    await terminal.approve(await chat.card())
    assert file.read_text() == expected


async def test_an_edited_command_gets_a_fresh_card_only_for_other_effects(terminal, chat, workspace):
    card = await terminal.card("echo a > a.txt; echo b > b.txt")

    chat.session.approve(card.id, {"command": "echo a > a.txt"})
    await eventually(lambda: card.approval.notice)
    assert os.listdir(workspace) == []

    chat.session.approve(card.id, {"command": "printf 'a\\n' > a.txt"})
    await chat.ending()
    assert os.listdir(workspace) == ["a.txt"]


async def test_caches_are_dropped_unless_they_are_deleted_whole(terminal, workspace):
    assert "caches were dropped" in await terminal.unasked("mkdir __pycache__ && touch __pycache__/a.pyc")
    assert os.listdir(workspace) == []

    (workspace / "__pycache__").mkdir()
    (workspace / "__pycache__/a.pyc").touch()
    await terminal.approve(await terminal.card("rm -r __pycache__"))
    assert os.listdir(workspace) == []


async def test_a_failure_that_changed_something_says_so_on_its_card(terminal, workspace):
    card = await terminal.card("printf '\\0\\1' > $'caf\\xe9'; printf '\\xff'; false")

    assert "exit code 1" in card.approval.preview.warnings[0]
    assert "caf\\xe9: created, a file of 2 B" in card.approval.preview.text
    assert (await terminal.approve(card)).status == "ok"
    assert os.listdir(os.fsencode(workspace)) == [b"caf\xe9"]


async def test_a_rule_covers_a_line_only_if_it_covers_every_part(terminal, chat, workspace):
    chat.settings.update(rules=(Rule(action="allow", tool="run_command", command="touch"),))

    await terminal.unasked("touch a && touch b")
    await terminal.card("touch c && rm a")

    assert sorted(os.listdir(workspace)) == ["a", "b"]


async def test_long_output_is_streamed_sparingly_and_its_end_reaches_the_model(terminal, chat):
    result = await terminal.unasked("seq 2000000")

    assert "\n2000000\n" in result and "read_result" in result
    assert len(streamed(chat)) < 600_000


@pytest.mark.parametrize(
    ("command", "hint"),
    [(" ", "empty"), ("a\0b", "NUL"), ("a" * 200_000, "Write it to a file")],
    ids=range(3),
)
async def test_a_command_that_cannot_be_run_is_a_clear_error(terminal, command, hint):
    assert hint in await terminal.unasked(command)
